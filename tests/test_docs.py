import re
import shutil
import sys

import pytest
from examples import HOST_PAGES, extract_code_blocks, run_examples
from helpers import ROOT

import segmenter

READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[cm]o*/README.md")])


def get_block_languages(page):
    return {language for language, _, _ in extract_code_blocks(page)}


@pytest.mark.parametrize(
    "page",
    # .ci/run runs the READMEs, in a fresh clone.
    [p for p in PAGES if p not in HOST_PAGES + READMES and get_block_languages(p) - {"bash"}],
    ids=lambda page: page.name,
)
def test_page_examples_print_documented_output(page, working_directory):
    if sys.platform == "win32" and "console" in get_block_languages(page):
        pytest.skip("console blocks need a POSIX shell")
    # The default, copy2, calls a function that Wine 8 lacks.
    shutil.copytree(ROOT / "corpora", "corpora", copy_function=shutil.copy)
    run_examples(page)


@pytest.mark.parametrize("page", READMES, ids=lambda page: page.name)
def test_readme_comparison_table_matches_cut(page):
    rows = re.findall(r"^\| ([^ |(]+/[^ |]+) \|", page.read_text("utf-8"), re.M)
    assert len(rows) > 3
    assert rows == ["/".join(segmenter.cut(row.replace("/", ""))) for row in rows]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for target, anchor in links:
        text = (page.parent / target if target else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        anchors = [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"
