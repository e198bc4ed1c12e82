"""Programs that import jieba themselves, each run in a subprocess after `install()`."""

import json
import subprocess
import sys

import pytest

INSTALL_CODE = "import segmenter.jieba; segmenter.jieba.install()"
pytestmark = pytest.mark.usefixtures("working_directory")
# The real jieba keeps 今天天气 whole, so the output identifies the implementation.
TEXT = "今天天气很好，我们在電視台研究人工智能。"


def run_python(code, preamble=INSTALL_CODE):
    program = f"{preamble}\n{code}"
    process = subprocess.run([sys.executable, "-X", "utf8", "-c", program], capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


def run_module(name, *arguments, preamble=INSTALL_CODE):
    argv_code = f"import runpy, sys; sys.argv[1:] = {arguments!r}"
    run_python(f"{argv_code}; runpy.run_module({name!r}, run_name='__main__')", preamble)


def test_install_makes_every_import_form_share_one_dictionary():
    code = """
import jieba.analyse, jieba.posseg as pseg
from jieba import add_word
from jieba.analyse.textrank import TextRank
from jieba.analyse.analyzer import ChineseAnalyzer
add_word("青禾科技", tag="nt")
print(*pseg.cut("青禾科技"), *jieba.analyse.textrank("青禾科技", allowPOS=["nt"]),
      *(token.text for token in ChineseAnalyzer()("青禾科技", mode="query")))"""
    assert run_python(code) == "青禾科技/nt 青禾科技 青禾科技\n"


@pytest.mark.parametrize(
    ("code", "warning_count"),
    [
        ("import segmenter.jieba as jieba; import jieba.posseg, jieba.analyse", 1),
        ("import jieba; import segmenter.jieba", 1),
        (f"{INSTALL_CODE}; import jieba.posseg", 0),
        ("import segmenter.jieba, importlib.util; importlib.util.find_spec('jieba')", 0),
    ],
)
def test_import_warns_only_if_real_jieba_is_also_imported(code, warning_count):
    pytest.importorskip("jieba")
    preamble = "import warnings; warnings.showwarning = lambda message, *_: print(message)"
    assert run_python(code, preamble).count("segmenter.jieba.install()") == warning_count


def test_whoosh_searches_and_highlights_with_adapter():
    code = f"""
from jieba.analyse import ChineseAnalyzer
from whoosh import fields, index, qparser
schema = fields.Schema(text=fields.TEXT(stored=True, analyzer=ChineseAnalyzer()))
with index.create_in(".", schema).writer() as writer:
    writer.add_document(text="{TEXT}Running tests")
with index.open_dir(".").searcher() as searcher:
    for query in ["智能", "人工智能天气", "test", "研究生"]:
        hits = searcher.search(qparser.QueryParser("text", schema).parse(query))
        print([hit.highlights("text").count("<b ") for hit in hits])"""
    assert run_python(code).split() == ["[1]", "[2]", "[1]", "[]"]


def test_sphinx_builds_search_index_with_adapter(working_directory):
    (working_directory / "conf.py").write_text(f"{INSTALL_CODE}\nlanguage = 'zh_CN'\n", "utf-8")
    (working_directory / "index.rst").write_text(f"Title\n=====\n\n{TEXT}\n", "utf-8")
    run_module("sphinx", "-q", ".", "site", preamble="")
    script = (working_directory / "site/searchindex.js").read_text("utf-8")
    terms = json.loads(script[script.index("{") : script.rindex("}") + 1])["terms"]
    assert {"電視台", "人工智能", "智能", "天气"} <= terms.keys()
    assert "今天天气" not in terms


def test_mkdocs_material_builds_search_index_with_user_dictionary(working_directory):
    (working_directory / "docs").mkdir()
    (working_directory / "docs/index.md").write_text(TEXT, "utf-8")
    (working_directory / "words.txt").write_text("很好 3\n", "utf-8")
    config = (
        "site_name: a\ntheme: {name: material}\nplugins: [search: {jieba_dict_user: words.txt}]"
    )
    (working_directory / "mkdocs.yml").write_text(config, "utf-8")
    run_module("mkdocs", "build", "-q")
    [page] = json.loads((working_directory / "site/search/search_index.json").read_bytes())["docs"]
    assert {"今天", "天气", "很好", "電視台"} <= set(page["text"].split("\u200b"))


def test_spacy_jieba_segmenter_uses_adapter():
    code = f"""
import spacy
nlp = spacy.blank("zh", config={{"nlp": {{"tokenizer": {{"segmenter": "jieba"}}}}}})
print(*nlp("{TEXT}"))"""
    assert run_python(code) == "今天 天气 很 好 ， 我们 在 電視台 研究 人工智能 。\n"
