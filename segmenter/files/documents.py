"""Read the visible text of PDF, Word, HTML, EPUB and subtitle files.

The libraries for these formats are the extra `documents`, and each is imported on first use.

Readers may run in threads, but gain little from them: they hold the GIL, and a lock admits one
thread at a time to PDFium, which is not thread-safe. To read on all cores, submit
`load_paragraphs` to a process pool; its arguments, result and errors can be pickled. A pool that
forks must start while no thread is reading a PDF.
"""

import contextlib
import copy
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.encoding import resolve_codec
from segmenter.files.text import SUBTITLE_SUFFIXES, TextFile, is_document
from segmenter.files.unwrap import unwrap_lines

if TYPE_CHECKING:
    from zipfile import ZipFile

    from selectolax.lexbor import LexborNode

# The limit on how much larger a .docx or .epub file becomes when it is unpacked. Images hardly
# compress, so they do not count against it.
MAX_EXPANSION_BYTES = 200_000_000
_CHUNK_SIZE = 1_000_000  # bytes
_ZIP_ENCRYPTED_FLAG = 1
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WORD_SKIPPED_TAGS = {"del", "moveFrom", "rt", "pPr", "rPr"}
_WORD_FALSE_VALUES = ("0", "false", "off")

_HTML_BLOCK_TAGS = frozenset(
    "address article aside blockquote br button caption center dd details dialog div dl dt "  # noqa: SIM905
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main "
    "menu nav ol option p pre section summary table td text textarea th tr ul".split()
)
_HTML_INVISIBLE_TAGS = frozenset(
    "annotation audio canvas datalist desc head iframe noembed noframes noscript rp rt rtc "  # noqa: SIM905
    "script style template title video".split()
)
_HIDDEN_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_DECLARED_ENCODING = re.compile(rb"<(?:meta[^<>]+charset|\?xml[^<>]+encoding)=[\"']?([\w-]+)", re.I)
_DECLARATION_BYTES = 4096  # of the start of a file, where its encoding is declared
_SELF_CLOSING_TAG = re.compile(r"<(?!br\b)([\w:]+)(\s[^<>]*)?/>")
_HTML_WHITESPACE = re.compile(r"[ \t\n\r\f]+")
_INVISIBLE_CHARACTERS = re.compile("[\u00ad\u200b\u2060\ufeff]")  # mostly line-breaking hints

# From the tag \p1 to the tag \p0. pysubs2's `is_drawing` would discard the text beside it too.
_ASS_DRAWING = re.compile(r"\{[^{}]*\\p[1-9].*?(?:\\p0[^{}]*\}|\Z)")
_VTT_RUBY_OR_TIMESTAMP = re.compile(r"<rt>[^<]*(?:</rt>)?|<\d[\d:.]*>")


def read_document(
    path: StrPath, encoding: str | None = None, *, unwrap: bool | None = None
) -> Iterator[str]:
    """Yield the paragraphs of a PDF, Word, HTML, EPUB, subtitle or plain text file.

    Parameters
    ----------
    path : str or path
        The file. The extensions .pdf, .docx, .html, .htm, .epub, .srt, .ass and .vtt select a
        format, and need the extra `hmmseg[documents]`. Any other file is plain text.
    encoding : str, optional
        The encoding of a plain text, HTML or subtitle file. By default it is detected.
    unwrap : bool, optional
        Whether to join hard-wrapped lines. By default they are joined in a PDF, and in any other
        file that is plainly wrapped at one width. True also removes the single spaces that OCR
        leaves between Chinese characters.

    Yields
    ------
    str
        Each paragraph, heading or table cell that a reader would see, without surrounding
        whitespace. None is empty.

    Raises
    ------
    InputError
        If the file is damaged, encrypted, a scan without text, or an archive that expands by more
        than 200 MB; or if the extra is not installed.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import pathlib, tempfile, segmenter
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "report.txt")
    ...     _ = path.write_text("合作社试行了节水灌\\n溉。\\n", encoding="gbk")
    ...     list(segmenter.read_document(path, "gbk", unwrap=True))
    ['合作社试行了节水灌溉。']
    """
    paragraphs: Iterable[str]
    if is_document(path):
        with _translate_errors(path):
            paragraphs = list(_read_formatted_file(path, encoding, unwrap))
    else:
        _, paragraphs = unwrap_lines(TextFile(path, encoding), unwrap)
    yield from filter(None, map(str.strip, paragraphs))


def load_paragraphs(
    path: StrPath, encoding: str | None = None, unwrap: bool | None = None
) -> list[str]:
    """Return the paragraphs of `read_document` as a list, which a worker process can send back."""
    return list(read_document(path, encoding, unwrap=unwrap))


def _read_formatted_file(path: StrPath, encoding: str | None, unwrap: bool | None) -> Iterable[str]:
    """Return the paragraphs of `path`, whose extension is one of `DOCUMENT_SUFFIXES`."""
    from segmenter.files.unwrap import remove_ocr_spaces, unwrap_lines

    suffix = get_format_suffix(path)
    if suffix == ".pdf":
        from segmenter.files.pdf import read_pdf

        return read_pdf(path, unwrap)
    if suffix in SUBTITLE_SUFFIXES:
        lines = _read_subtitles(path, encoding)
        return map(remove_ocr_spaces, lines) if unwrap else lines
    if suffix == ".docx":
        blocks = _read_docx(path)
    elif suffix == ".epub":
        blocks = _read_epub(path)
    else:
        blocks = _read_html(path, encoding)
    lines = (line for block in blocks for line in _INVISIBLE_CHARACTERS.sub("", block).splitlines())
    return unwrap_lines(lines, unwrap)[1]


@contextlib.contextmanager
def _translate_errors(path: StrPath) -> Iterator[None]:
    """Convert the format libraries' exceptions to an `InputError` that names `path`."""
    Path(path).open("rb").close()  # a missing or unreadable file raises its own OSError
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{path}: reading {get_format_suffix(path)} files needs the extra 'documents' "
            f'({error}); run: pip install "hmmseg[documents]"'
        ) from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the libraries raise a dozen unrelated types for damaged input
        raise InputError(
            f"{path}: is damaged, or not a {get_format_suffix(path)} file ({error}); "
            "copy or export it again"
        ) from error


def _open_archive(path: StrPath) -> "ZipFile":
    """Open the zip archive `path`, unless it is encrypted or exceeds `MAX_EXPANSION_BYTES`."""
    import zipfile

    with contextlib.ExitStack() as stack:
        archive = stack.enter_context(zipfile.ZipFile(path))
        max_size = Path(path).stat().st_size + MAX_EXPANSION_BYTES
        unpacked_size = 0
        for member in archive.infolist():
            if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
                raise InputError(f"{path}: is encrypted; save a copy without a password")
            # Neither format allows another method, and zipfile cannot bound their output.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile(f"compression method {member.compress_type}")
            # The declared size may be false, so the data is unpacked and counted.
            unbounded_member = copy.copy(member)
            unbounded_member.file_size = 2 * max_size
            with archive.open(unbounded_member) as file:
                while chunk := file.read(_CHUNK_SIZE):
                    unpacked_size += len(chunk)
                    if unpacked_size > max_size:
                        raise InputError(
                            f"{path}: expands by more than the limit of "
                            f"{MAX_EXPANSION_BYTES // 1_000_000} MB when unpacked; "
                            "split it, or save it as plain text"
                        )
        stack.pop_all()
    return archive


def _read_docx(path: StrPath) -> Iterator[str]:
    """Yield the paragraphs of the Word document `path`: its body, then notes and headers."""
    import docx
    from docx.oxml import parse_xml

    with Path(path).open("rb") as file:
        if file.read(len(_OLE_SIGNATURE)) == _OLE_SIGNATURE:
            raise InputError(
                f"{path}: is encrypted, or in the old .doc format; "
                "save it as .docx without a password"
            )
        _open_archive(path).close()
        document = docx.Document(file)
    hidden_styles = {
        style.get(f"{_WORD}styleId") for style in document.styles.element if _has_vanish(style)
    }
    roots = [document.element] + [
        parse_xml(relationship.target_part.blob)
        for relationship in document.part.rels.values()
        if relationship.reltype.endswith(("/footnotes", "/endnotes", "/header", "/footer"))
    ]
    for root in roots:
        paragraphs: list[list[str]] = []
        _collect_word_text(root, [], paragraphs, hidden_styles)
        yield from map("".join, paragraphs)


def _collect_word_text(
    parent: Any, parts: list[str], paragraphs: list[list[str]], hidden_styles: set[str]
) -> None:
    """Add the visible text below the XML element `parent` to `parts`, its paragraph's strings.

    Each paragraph below `parent`, as in a table or a text box, is added to `paragraphs`.
    python-docx's own `text` omits text boxes, content controls and tracked insertions.
    """
    for element in parent.iterchildren("{*}*"):
        tag = element.tag.rpartition("}")[2]
        if tag == "t":
            parts.append(element.text or "")
        elif tag in _WORD_CHARACTERS:
            parts.append(_WORD_CHARACTERS[tag])
        elif tag in _WORD_SKIPPED_TAGS or _is_word_element_hidden(element, hidden_styles):
            continue
        elif tag == "p":
            paragraphs.append([])
            _collect_word_text(element, paragraphs[-1], paragraphs, hidden_styles)
        elif tag == "AlternateContent":  # each child has the same text, for another Word version
            for alternative in element[:1]:
                _collect_word_text(alternative, parts, paragraphs, hidden_styles)
        else:
            _collect_word_text(element, parts, paragraphs, hidden_styles)


def _is_word_element_hidden(element: Any, hidden_styles: set[str]) -> bool:
    """Return whether `element` is hidden text, or a cell that continues a merged cell."""
    if element.tag == f"{_WORD}tc":
        merge = element.find(f"{_WORD}tcPr/{_WORD}vMerge")
        return merge is not None and merge.get(f"{_WORD}val") != "restart"
    if hidden_styles:
        for pattern in (f"{_WORD}rPr/{_WORD}rStyle", f"{_WORD}pPr/{_WORD}pStyle"):
            if any(style.get(f"{_WORD}val") in hidden_styles for style in element.findall(pattern)):
                return True
    return _has_vanish(element)


def _has_vanish(element: Any) -> bool:
    """Return whether the run or style `element` has Word's property for hidden text."""
    vanish = element.find(f"{_WORD}rPr/{_WORD}vanish")
    return vanish is not None and vanish.get(f"{_WORD}val") not in _WORD_FALSE_VALUES


def _read_epub(path: StrPath) -> Iterator[str]:
    """Yield the text blocks of the EPUB book `path`, in the reading order of its spine."""
    from urllib.parse import unquote
    from xml.etree import ElementTree

    with _open_archive(path) as archive:

        def find_elements(member_name: str, pattern: str) -> list[dict[str, str]]:
            root = ElementTree.fromstring(archive.read(member_name))
            return [element.attrib for element in root.iterfind(pattern)]

        encrypted_names = set()
        if "META-INF/encryption.xml" in archive.namelist():  # it may list only fonts
            references = find_elements("META-INF/encryption.xml", ".//{*}CipherReference")
            encrypted_names = {unquote(reference["URI"]) for reference in references}
        package = find_elements("META-INF/container.xml", ".//{*}rootfile")[0]["full-path"]
        items = {item["id"]: item for item in find_elements(package, "{*}manifest/{*}item")}
        spine = [item["idref"] for item in find_elements(package, "{*}spine/{*}itemref")]
        names = [
            posixpath.normpath(posixpath.join(package, "..", unquote(items[item_id]["href"])))
            for item_id in spine
            if not items[item_id].get("media-type", "").startswith("image/")
        ]
        for name in dict.fromkeys(names):
            if name in encrypted_names:
                raise InputError(f"{path}: is encrypted by DRM; use a copy without DRM")
            data = archive.read(name)
            is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            markup = data.decode("utf-16" if is_utf16 else _find_declared_encoding(data) or "utf-8")
            yield from _iter_html_blocks(markup, is_xhtml=True)


def _read_html(path: StrPath, encoding: str | None) -> Iterator[str]:
    """Return the text blocks of the HTML file `path`."""
    with Path(path).open("rb") as file:
        declared_encoding = _find_declared_encoding(file.read(_DECLARATION_BYTES))
    markup = "\n".join(TextFile(path, encoding or declared_encoding))
    return _iter_html_blocks(markup, is_xhtml=markup.startswith("<?xml"))


def _find_declared_encoding(markup: bytes) -> str | None:
    """Return the codec that `markup` declares, or None if it is unknown or a form of Unicode."""
    if match := _DECLARED_ENCODING.search(markup, 0, _DECLARATION_BYTES):
        with contextlib.suppress(InputError):
            codec = resolve_codec(match[1].decode())
            return None if codec.startswith("utf") else codec
    return None


def _iter_html_blocks(markup: str, *, is_xhtml: bool) -> Iterator[str]:
    """Yield the visible text between the block-level tags of `markup`."""
    from selectolax.lexbor import LexborHTMLParser

    if is_xhtml:  # an HTML parser would read the rest of the file as the content of <title/>
        markup = _SELF_CLOSING_TAG.sub(r"<\1\2></\1>", markup)
    parts: list[str] = []
    format_block: Callable[[str], str] = _collapse_whitespace
    # A stack, since unclosed tags nest deeper than Python can recurse. A function marks a block's
    # boundary, and formats the text after it.
    stack: list[LexborNode | Callable[[str], str] | None] = [
        format_block,
        LexborHTMLParser(markup.removeprefix("\ufeff")).root,
    ]
    while stack:
        node = stack.pop()
        if callable(node):
            yield format_block("".join(parts))
            parts, format_block = [], node
        elif node is None:
            continue
        elif node.tag == "-text":
            parts.append(node.text_content or "")
        elif _is_html_node_visible(node):
            children = list(node.iter(include_text=True))[::-1]
            if node.tag in _HTML_BLOCK_TAGS:
                stack += [format_block, *children, str if node.tag == "pre" else format_block]
            else:
                stack += children


def _is_html_node_visible(node: "LexborNode") -> bool:
    """Return whether `node` is an element that neither its tag nor its attributes hide."""
    if not node.tag or not node.tag[0].isalpha() or node.tag in _HTML_INVISIBLE_TAGS:
        return False
    attributes = node.attributes
    return "hidden" not in attributes and not _HIDDEN_STYLE.search(attributes.get("style") or "")


def _collapse_whitespace(text: str) -> str:
    """Collapse the whitespace of `text` as CSS does: a line break in Chinese is no space."""
    from segmenter.files.unwrap import choose_separator

    text = text.strip(" \t\n\r\f")

    def replace_whitespace(match: re.Match[str]) -> str:
        if "\n" not in match[0]:
            return " "
        start, end = match.span()
        return choose_separator(text[max(start - 2, 0) : start], text[end : end + 2])

    return _HTML_WHITESPACE.sub(replace_whitespace, text)


def _read_subtitles(path: StrPath, encoding: str | None) -> Iterator[str]:
    """Yield each displayed line of the subtitle file `path`."""
    import html

    import pysubs2

    subtitle_format = get_format_suffix(path).removeprefix(".")
    text = "\n".join(TextFile(path, encoding))
    if subtitle_format == "vtt" and text.lstrip().startswith("WEBVTT"):
        # pysubs2 would read comments, cue identifiers and inline timestamps as text.
        blocks = re.split(r"\n\s*\n", _VTT_RUBY_OR_TIMESTAMP.sub("", text))
        cues = [re.search(r"^.*-->(?s:.*)", block, re.MULTILINE) for block in blocks]
        text = "\n\n".join(cue[0] for cue in cues if cue)
    events = pysubs2.SSAFile.from_string(text, subtitle_format)
    if not events and text.strip() and "[Events]" not in text:
        raise ValueError("no timed lines")
    for event in events:
        if not event.is_comment:
            event.text = _ASS_DRAWING.sub("", event.text)
            cue_text = event.plaintext
            yield from (
                cue_text if subtitle_format == "ass" else html.unescape(cue_text)
            ).splitlines()
