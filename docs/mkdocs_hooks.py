"""MkDocs hooks that build the site from Markdown that is written to be read on a git host."""

import posixpath
import re
from pathlib import Path

from latex2mathml.converter import convert as convert_to_mathml
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

_ROOT = Path(__file__).parent.parent
# The pages outside docs/: each path in the repository, and its path in the site.
_SITE_PATHS = {
    "CHANGELOG.md": "project/changelog.md",
    "CONTRIBUTING.md": "project/contributing.md",
    "corpora/README.md": "project/corpora.md",
    "models/README.md": "project/models.md",
}
_REPOSITORY_PATHS = {site_path: path for path, site_path in _SITE_PATHS.items()}

_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_FILE_FENCE = re.compile(r"^(```\w+) file=(\S+)$", re.MULTILINE)
_DISPLAY_FORMULA = re.compile(r"^\$\$(.+)\$\$$", re.MULTILINE)
_HELP_EXAMPLES = re.compile(r"<p>(Examples?:)\n(.*?)</p>", re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages outside docs/ to the site."""
    for path, site_path in _SITE_PATHS.items():
        files.append(File.generated(config, site_path, abs_src_path=str(_ROOT / path)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Rewrite relative links, title each `file=NAME` block, and render formulas as MathML."""
    markdown = _RELATIVE_LINK.sub(lambda link: _resolve_link(link[0], page.file.src_uri), markdown)
    markdown = _FILE_FENCE.sub(r'\1 title="\2"', markdown)
    return _DISPLAY_FORMULA.sub(
        lambda formula: convert_to_mathml(formula[1], display="block"), markdown
    )


def on_page_content(html: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Render the examples in each command's help text as a code block, keeping their lines."""
    return _HELP_EXAMPLES.sub(r"<p><strong>\1</strong></p><pre><code>\2</code></pre>", html)


def _resolve_link(target: str, page_path: str) -> str:
    """Convert `target`, a link that is relative in the repository, to one relative in the site.

    `page_path` is the site path of the page that has the link. MkDocs warns if the target is not
    part of the site.
    """
    source_path = _REPOSITORY_PATHS.get(page_path, f"docs/{page_path}")
    target_path = posixpath.normpath(posixpath.join(posixpath.dirname(source_path), target))
    site_path = _SITE_PATHS.get(target_path, target_path.removeprefix("docs/"))
    return posixpath.relpath(site_path, posixpath.dirname(page_path) or ".")
