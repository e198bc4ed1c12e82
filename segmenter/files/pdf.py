"""Rebuild the paragraphs of a PDF from the positions of its lines.

PDFium supplies the text in reading order. A line continues on the next if it fills its column or
table cell. Unlike a count of characters, that holds for any font size, column layout or indent.
"""

import contextlib
import re
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.files.unwrap import (
    CJK,
    HAN,
    choose_separator,
    get_first_token,
    has_prose_punctuation,
    is_clause_end,
    is_list_marker,
    is_paragraph_boundary,
    is_sentence_end,
    remove_ocr_spaces,
)

# PDFium is not thread-safe, even across documents.
_PDFIUM_LOCK = threading.Lock()

# Distances, in ems: multiples of the font size.
_MIN_LATIN_SPACE = 0.1
_MIN_CHINESE_SPACE = 0.5  # justification, and the padding around Latin text, are narrower
_MIN_CELL_GAP = 0.9
_MAX_LINE_PITCH = 3.2
_MAX_INDENT = 4.5
_MIN_WRAPPED_WIDTH = 7
_MIN_PAGE_COLUMN_WIDTH = 12
_MAX_HEADING_WIDTH = 28

_EM_PER_BOX_HEIGHT = 0.9
_FONT_SIZE_TOLERANCE = 0.1  # relative
_LATIN_FONT_SIZE_TOLERANCE = 0.35  # the size is estimated from a box's height
_MIN_FILL = 0.8  # the part of its column that a ragged line fills, within a sentence
_MIN_TEXT_EXTENT = 0.75  # the part of the page's width that lies left of its right margin
_MARGIN_HEIGHT = 0.15  # the part of the page's height, at each end, that may hold a header
_MAX_MARGIN_ROWS = 2
_MAX_CELL_LINES = 20
_MAX_STAMP_LINES = 2  # a scanner may add its name and a page number
_NEIGHBOR_COUNT = 3  # the lines on each side that show how wide a line's column is

_HYPHEN = "\ufffe"  # PDFium's code for a hyphen that ends a line within a word
# Text that is measured as a whole: up to a space that may separate table cells, or to a quotation
# mark, which is often in a fallback font and out of order.
_RUN = re.compile(r"[^\s“”\ufffe]+(?: (?<=[!-~] )(?=[!-~])[^\s“”\ufffe]+)*\ufffe?|[“”]")
_CHARACTER_OR_LATIN_WORD = re.compile(r"[!-~]+|\S")
_CJK_CHARACTER = re.compile(f"[{CJK}]")
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_NON_BMP = re.compile("[\U00010000-\U0010ffff]")
# PDFium gives control codes for unmapped glyphs.
_NON_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\u00ad\u200b\ufeff\uffff]")
_NUMBER = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(
    r"[-—–·\s]*(?:(?:第|共|[Pp]age|of|[/，,])?\s*(?:\d{1,4}|[ivx]{1,6})(?![\divx])\s*[页頁]?\s*){1,2}"
    r"[-—–·\s]*"
)


class _Box(NamedTuple):
    """A rectangle, in coordinates in which text runs rightward and later lines are lower."""

    left: float
    bottom: float
    right: float
    top: float


@dataclass(slots=True, eq=False)
class _Line:
    """The text of one column or table cell on one baseline."""

    text: str
    left: float
    right: float
    y: float  # the vertical center
    em: float  # the font size
    is_after_space: bool = False  # a space character precedes it, rather than a mere gap
    page_margin: float = 0  # the x coordinate at which full-width text on its page wraps
    is_below_previous: bool = False  # in the same column or cell as the previous line
    cell_width: float = 0  # of the widest line in its table cell; 0 outside tables

    @property
    def width(self) -> float:
        return self.right - self.left


class _Page(NamedTuple):
    box: _Box
    lines: list[_Line]
    is_image: bool  # one image covers it, and it has hardly any text


def read_pdf(path: StrPath, unwrap: bool | None) -> list[str]:
    """Return the paragraphs of the PDF at `path`, or all its lines if `unwrap` is False.

    The paragraphs omit page numbers, and have each running header or footer once.
    """
    pages = _load_pages(path)
    if _is_scan(pages):
        raise InputError(f"{path}: has no text, so it is probably scanned; run OCR on it first")
    if unwrap is False:
        return [line.text.replace(_HYPHEN, "-") for page in pages for line in page.lines]
    paragraphs = [paragraph.replace(_HYPHEN, "") for paragraph in _join_pages(pages)]
    return list(map(remove_ocr_spaces, paragraphs)) if unwrap else paragraphs


def _load_pages(path: StrPath) -> list[_Page]:
    """Extract the positioned lines of each page of the PDF at `path`."""
    with _PDFIUM_LOCK, Path(path).open("rb") as file:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if pdfium.FPDF_GetLastError() in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise InputError(f"{path}: is encrypted; save a copy without a password") from error
            raise
        # Each object is closed here, or the garbage collector would do so without the lock.
        with contextlib.closing(document):
            return [_load_page(page) for page in document]


def _load_page(page: pypdfium2.PdfPage) -> _Page:
    """Extract the positioned lines of `page`, and close it."""
    with contextlib.closing(page):  # which closes its text pages too
        reader = _PageReader(page, turn_count=0)
        turn_count = reader.detect_turn_count()
        if turn_count or page.get_rotation():
            # PDFium orders text as if it ran from left to right on the displayed page.
            page.set_rotation(-90 * turn_count % 360)
            reader = _PageReader(page, turn_count)
        box = _rotate_box(_Box(*page.get_bbox()), turn_count)
        lines = [line for line in reader.read_lines() if _is_on_page(line, box)]
        return _Page(box, lines, len(lines) <= _MAX_STAMP_LINES and _has_full_page_image(page))


def _has_full_page_image(page: pypdfium2.PdfPage) -> bool:
    """Return whether one image covers more than half of `page`."""
    for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        matrix = image.get_matrix()  # maps the unit square to the image's area
        if (
            2 * abs(matrix.a * matrix.d - matrix.b * matrix.c)
            > page.get_width() * page.get_height()
        ):
            return True
    return False


def _is_scan(pages: Sequence[_Page]) -> bool:
    """Return whether `pages` have no text, or are images with only a number and one stamp."""
    if not all(page.is_image or not page.lines for page in pages):
        return False
    texts = {line.text for page in pages for line in page.lines if not _is_page_number([line])}
    return len(texts) <= 1


class _PageReader:
    """The text of one page, and the positions of its characters."""

    def __init__(self, page: pypdfium2.PdfPage, turn_count: int) -> None:
        self._text_page = page.get_textpage()
        self._handle = self._text_page.raw
        self._text: str = self._text_page.get_text_range()
        self._runs = list(_RUN.finditer(self._text))
        self._non_bmp_offsets = [match.start() for match in _NON_BMP.finditer(self._text)]
        self._turn_count = turn_count  # applied to every box

    def detect_turn_count(self) -> int:
        """Return the counterclockwise quarter turns that make the longest run horizontal."""
        if not self._runs:
            return 0
        longest_run = max(self._runs, key=lambda run: len(run[0]))
        start, end = self._get_box(longest_run.start()), self._get_box(longest_run.end() - 1)
        rise = end.top - start.top
        if abs(rise) <= abs(end.left - start.left):
            return 0
        return 1 if rise < 0 else 3

    def read_lines(self) -> list[_Line]:
        """Return the page's lines in reading order."""
        lines = []
        for start_offset, end_offset, pieces in self._iter_rows():
            # Characters of a fallback font may be drawn after the rest of their row.
            pieces.sort(key=attrgetter("left"))
            if any(after.left < before.right - before.em for before, after in pairwise(pieces)):
                matches = _CHARACTER_OR_LATIN_WORD.finditer(self._text, start_offset, end_offset)
                characters = sorted(map(self._measure_match, matches), key=attrgetter("left"))
                # Text that is printed over other text must not be interleaved with it.
                if all(b.left > a.right - a.width / 2 for a, b in pairwise(characters)):
                    pieces = characters
            lines += _merge_pieces([piece for piece in pieces if piece.text])
        return lines

    def _iter_rows(self) -> Iterator[tuple[int, int, list[_Line]]]:
        """Yield the start offset, end offset and measured runs of each row of text."""
        start_offset = end_offset = 0
        pieces: list[_Line] = []
        for run in self._runs:
            piece = self._measure_match(run)
            if pieces and abs(piece.y - pieces[0].y) > max(piece.em, pieces[0].em) / 2:
                yield start_offset, end_offset, pieces
                start_offset, pieces = run.start(), []
            pieces.append(piece)
            end_offset = run.end()
        yield start_offset, end_offset, pieces

    def _measure_match(self, match: re.Match[str]) -> _Line:
        """Return the text of `match` with its position and font size."""
        text, start = match[0], match.start()
        first, last = self._get_box(start), self._get_box(match.end() - 1)
        # A Chinese character is one em wide, whereas a box's height depends on the font.
        if han := _HAN_CHARACTER.search(text):
            box = self._get_box(start + han.start()) if han.start() else first
            em = box.right - box.left
        else:
            em = _EM_PER_BOX_HEIGHT * (first.top - first.bottom)
        is_after_space = self._text[start - 1 : start] in (" ", "\u3000", "\u00a0") and (
            not pdfium.FPDFText_IsGenerated(self._handle, self._get_index(start - 1))
        )
        y = (first.top + first.bottom) / 2
        return _Line(_NON_TEXT.sub("", text), first.left, last.right, y, em, is_after_space)

    def _get_index(self, offset: int) -> int:
        """Return PDFium's index of the character at `offset` in the text."""
        utf16_offset = offset + bisect_left(self._non_bmp_offsets, offset)
        return pdfium.FPDFText_GetCharIndexFromTextIndex(self._handle, utf16_offset)

    def _get_box(self, offset: int) -> _Box:
        """Return the box of the character at `offset` in the text."""
        rectangle = pdfium.FS_RECTF()
        pdfium.FPDFText_GetLooseCharBox(self._handle, self._get_index(offset), rectangle)
        box = _Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
        return _rotate_box(box, self._turn_count) if self._turn_count else box


def _rotate_box(box: _Box, turn_count: int) -> _Box:
    """Return `box` after `turn_count` counterclockwise quarter turns about the origin."""
    for _ in range(turn_count):
        box = _Box(-box.top, box.left, -box.bottom, box.right)
    return box


def _merge_pieces(pieces: list[_Line]) -> list[_Line]:
    """Merge the `pieces` of one row, except across the gaps between columns or table cells."""
    # OCR and letter spacing put a space after every character or word.
    space_count = sum(piece.is_after_space for piece in pieces)
    is_letter_spaced = space_count > max(2, sum(len(piece.text) for piece in pieces) / 3)
    lines = pieces[:1]
    for piece in pieces[1:]:
        line = lines[-1]
        gap = (piece.left - line.right) / (max(line.em, piece.em) or 1)
        if gap > (_MAX_INDENT if is_list_marker(line.text) else _MIN_CELL_GAP):
            lines.append(piece)
            continue
        cjk_count = len(_CJK_CHARACTER.findall(line.text[-1] + piece.text[0]))
        if cjk_count == 2 and is_letter_spaced:
            has_space = False
        else:
            min_gap = _MIN_CHINESE_SPACE if cjk_count else _MIN_LATIN_SPACE
            has_space = piece.is_after_space or gap > min_gap
        if _HAN_CHARACTER.search(piece.text) and (
            len(piece.text) > len(line.text) or not _HAN_CHARACTER.search(line.text)
        ):
            line.em = piece.em
        line.text += " " + piece.text if has_space else piece.text
        line.right = max(line.right, piece.right)
    return lines


def _is_on_page(line: _Line, page_box: _Box) -> bool:
    """Return whether `line` is within `page_box`; text that was cropped away is invisible."""
    is_within_width = line.right >= page_box.left and line.left <= page_box.right
    return is_within_width and page_box.bottom <= line.y <= page_box.top


def _join_pages(pages: Sequence[_Page]) -> list[str]:
    """Return the paragraphs of `pages`. What interrupts a paragraph is placed after it."""
    font_sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            font_sizes[round(line.em, 1)] += len(line.text)
    [(body_em, _)] = font_sizes.most_common(1)

    margin_rows = [list(_iter_margin_rows(page, body_em)) for page in pages]
    row_counts = Counter(_make_row_key(row) for rows in margin_rows for row in rows)
    seen_headers: set[str] = set()
    body_lines: list[_Line] = []
    asides: dict[int, list[str]] = {}  # by the number of body lines before them
    for page, rows in zip(pages, margin_rows, strict=True):
        headers = [
            line
            for row in rows
            if row_counts[_make_row_key(row)] > 1 or _is_page_number(row)
            for line in row
        ]
        lines, notes = _split_notes([line for line in page.lines if line not in headers], body_em)
        _mark_layout(lines, page.box)
        _mark_layout(notes, page.box)
        body_lines += lines
        page_asides = asides.setdefault(len(body_lines), [])
        page_asides += [paragraph for paragraph, _ in _join_lines(notes)]
        for line in headers:
            if line.text not in seen_headers and not _is_page_number([line]):
                seen_headers.add(line.text)
                page_asides.append(line.text)

    paragraphs = asides.pop(0, [])
    for paragraph, line_numbers in _join_lines(body_lines):
        paragraphs.append(paragraph)
        for line_number in line_numbers:
            paragraphs += asides.get(line_number, [])
    return paragraphs


def _iter_margin_rows(page: _Page, body_em: float) -> Iterator[list[_Line]]:
    """Yield the outermost rows of `page` that could be its header, footer or page number."""
    margin_height = _MARGIN_HEIGHT * (page.box.top - page.box.bottom)
    for edge in (page.box.top, page.box.bottom):
        lines = sorted(page.lines, key=lambda line: abs(line.y - edge))
        for _ in range(_MAX_MARGIN_ROWS):
            row = [line for line in lines if abs(line.y - lines[0].y) <= lines[0].em / 2]
            lines = [line for line in lines if line not in row]
            if not lines:
                break
            is_title = row[0].em > (1 + _FONT_SIZE_TOLERANCE) * body_em
            is_text = is_title or any("，" in line.text or "。" in line.text for line in row)
            is_separate = abs(lines[0].y - row[0].y) > 2 * body_em
            if _is_page_number(row) and (is_separate or abs(row[0].y - edge) < margin_height):
                yield row
            elif is_text or abs(row[0].y - edge) > margin_height:
                break
            else:
                yield row


def _make_row_key(row: Sequence[_Line]) -> tuple[str, int]:
    """Return what a running header has in common on all pages: its wording and its height."""
    return _NUMBER.sub("0", "".join(sorted(line.text for line in row))), round(row[0].y / 4)


def _is_page_number(row: Sequence[_Line]) -> bool:
    return len(row) == 1 and bool(_PAGE_NUMBER.fullmatch(row[0].text))


def _split_notes(lines: list[_Line], body_em: float) -> tuple[list[_Line], list[_Line]]:
    """Split a page's `lines` into its body, and the small print above and below all of that."""
    heights = [line.y for line in lines if line.em > (1 - _FONT_SIZE_TOLERANCE) * body_em]
    if not heights:
        return lines, []
    bottom, top = min(heights) - body_em, max(heights) + body_em
    if (
        sum(line.y > top for line in lines) > _MAX_MARGIN_ROWS
    ):  # a table or a quotation, which is no header
        top = float("inf")
    body = [line for line in lines if bottom <= line.y <= top]
    return body, [line for line in lines if not bottom <= line.y <= top]


def _mark_layout(lines: Sequence[_Line], page_box: _Box) -> None:
    """Set the `page_margin`, `is_below_previous` and `cell_width` of one page's `lines`."""
    min_margin = page_box.left + _MIN_TEXT_EXTENT * (page_box.right - page_box.left)
    # A long URL or a table may overrun the margin, so an edge that several lines share is used.
    right_edges = [round(line.right) for line in lines if line.right > min_margin]
    edge, line_count = max(Counter(right_edges).items(), key=itemgetter(1, 0), default=(0, 0))
    page_margin = edge if line_count > 1 else max(right_edges, default=min_margin)
    blocks: list[list[_Line]] = []
    for line in lines:
        line.page_margin = page_margin
        line.is_below_previous = bool(blocks) and _is_stacked(blocks[-1][-1], line)
        if line.is_below_previous:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    # A block is a table cell if the one before or after it in reading order is beside it.
    for index, block in enumerate(blocks):
        if len(block) > _MAX_CELL_LINES:
            continue
        first, last = block[0], block[-1]
        is_after_cell = index > 0 and (
            (previous := blocks[index - 1][-1]).right < min(line.left for line in block)
            and previous.y < first.y + first.em / 2
            and len(blocks[index - 1]) <= _MAX_CELL_LINES
        )
        is_before_cell = index + 1 < len(blocks) and (
            (following := blocks[index + 1][0]).left > max(line.right for line in block)
            and following.y > (first.y + last.y - first.em / 2) / 2
        )
        if is_after_cell or is_before_cell:
            cell_width = max(line.width for line in block)
            for line in block:
                line.cell_width = cell_width


def _is_stacked(line: _Line, next_line: _Line) -> bool:
    """Return whether `next_line` is directly below `line`, and aligned with it."""
    left_shift, right_shift = next_line.left - line.left, next_line.right - line.right
    is_aligned = (
        abs(left_shift) < _MAX_INDENT * line.em
        or min(abs(right_shift), abs(left_shift + right_shift)) < line.em
    )
    is_overlapping = next_line.left < line.right and line.left < next_line.right + 3 * line.em
    pitch = line.y - next_line.y
    return is_aligned and is_overlapping and line.em / 2 < pitch < _MAX_LINE_PITCH * line.em


def _join_lines(lines: Sequence[_Line]) -> Iterator[tuple[str, range]]:
    """Yield each paragraph of `lines`, with the 1-based numbers of its lines."""
    parts = []
    start = 0
    for index, line in enumerate(lines):
        parts.append(line.text)
        if index + 1 < len(lines) and line.text.endswith(_HYPHEN):
            continue
        if index + 1 < len(lines) and _is_wrapped(lines, index):
            parts.append(choose_separator(line.text, lines[index + 1].text))
        else:
            yield "".join(parts), range(start + 1, index + 2)
            parts, start = [], index + 1


def _is_wrapped(lines: Sequence[_Line], index: int) -> bool:
    """Return whether `lines[index]` continues on the next line."""
    line, next_line = lines[index], lines[index + 1]
    if _is_font_changed(line, next_line) or is_paragraph_boundary(line.text, next_line.text):
        return False
    token = get_first_token(next_line.text)
    needed_width = line.em * (0.5 + sum(0.6 if char.isascii() else 1 for char in token))
    is_finished = is_sentence_end(line.text)
    if not is_finished:
        needed_width += line.em  # another line's hanging punctuation may extend the margin
    if next_line.is_below_previous:
        if is_finished and _is_set_apart(lines, index):
            return False
        if line.cell_width and line.width + needed_width > line.cell_width:
            return not (is_finished or (line.text.isascii() and next_line.text.isascii()))
    elif is_finished:
        return False
    elif line.cell_width or next_line.cell_width:
        # The short columns of a page resemble cells, but are wide, and equally so.
        is_wide = line.is_below_previous and line.width > _MIN_PAGE_COLUMN_WIDTH * line.em
        if not is_wide or abs(line.width - next_line.width) > _MAX_INDENT * line.em:
            return False
    if line.width < _MIN_WRAPPED_WIDTH * line.em:
        return False
    return line.right + needed_width > line.page_margin or _fills_column(lines, index, needed_width)


def _fills_column(lines: Sequence[_Line], index: int, needed_width: float) -> bool:
    """Return whether `lines[index]` is prose that leaves less than `needed_width` in its column.

    The neighboring lines show where the column's margin is. A list or a poem has none.
    """
    line, next_line = lines[index], lines[index + 1]
    neighbors = [
        other
        for other in lines[max(index - _NEIGHBOR_COUNT, 0) : index + _NEIGHBOR_COUNT + 1]
        if other.left < line.right and line.left < other.right
    ]
    margin = max(other.right for other in neighbors)
    is_full = line.right + needed_width > margin
    full_lines = [other for other in neighbors if other.right + line.em > margin]
    if is_clause_end(line.text):
        return is_full and not all(is_clause_end(other.text) for other in full_lines)
    is_nearly_full = line.width + needed_width > _MIN_FILL * (margin - line.left)
    is_longest = len(line.text) == max(len(other.text) for other in neighbors)
    is_long = line.width > _MAX_HEADING_WIDTH * line.em
    if has_prose_punctuation(line.text + next_line.text if is_long else line.text):
        return is_nearly_full or is_longest
    is_within_prose = any(has_prose_punctuation(other.text) for other in full_lines)
    return is_full and (is_within_prose or is_sentence_end(next_line.text))


def _is_font_changed(line: _Line, next_line: _Line) -> bool:
    """Return whether two lines differ in font size, as a heading does from its text."""
    is_exact = _HAN_CHARACTER.search(line.text) and _HAN_CHARACTER.search(next_line.text)
    tolerance = _FONT_SIZE_TOLERANCE if is_exact else _LATIN_FONT_SIZE_TOLERANCE
    return abs(line.em - next_line.em) > tolerance * max(line.em, next_line.em)


def _is_set_apart(lines: Sequence[_Line], index: int) -> bool:
    """Return whether an indent or extra space starts a paragraph after `lines[index]`."""
    line, next_line = lines[index], lines[index + 1]
    if not line.is_below_previous:
        return next_line.left > line.left - line.em
    previous = lines[index - 1]
    is_indented = next_line.left > min(line.left, previous.left) + line.em
    return is_indented or line.y - next_line.y > 1.2 * (previous.y - line.y)
