"""Find a table's header, and read CSV with any separator.

The header is the first row that names the requested column, and it determines the separator. Valid
CSV is read as Python's `csv` reads it. Any other row is kept, with a warning if its text may be in
the wrong column.
"""

import csv
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.files.diagnostics import Reporter
from segmenter.files.encoding import UNDECODABLE

Row = list[str]
NumberedRow = tuple[int, Row]  # (line_number, cells)

MAX_HEADER_LINE = 30
_SEPARATORS = ",\t;|，；^~\x01"
_NO_SEPARATOR = "\ud800"  # for a one-column table; decoded text never contains a surrogate
# Limits on the excerpt in a missing-column error.
_MAX_EXCERPT_LINES = 3
_MAX_EXCERPT_LENGTH = 200


class Header(NamedTuple):
    """A table's header row, and the reporter for the rows that do not match it."""

    names: Row
    column_index: int  # of the requested field
    line_number: int
    reporter: Reporter

    def normalize_row(self, line_number: int, cells: Row) -> Row:
        """Pad or trim `cells` to the header's width, and report an irregular row.

        A row with extra non-blank cells is a bad line. If it is skipped, it becomes empty.
        """
        width = len(self.names)
        if cells == self.names:
            self.reporter.report_warning(line_number, "repeats the header, and is read as a row")
        elif len(cells) < width:
            self.reporter.report_warning(
                line_number, "has fewer cells than the header; check for a stray line break"
            )
        elif _has_text(cells[width:]):
            self.reporter.report_bad_line(
                line_number,
                f"has {len(cells)} cells, but the header on line {self.line_number} has {width}; "
                "put quotation marks around a cell that holds the separator",
            )
            cells = []
        return (cells + [""] * width)[:width]


class InputTable(NamedTuple):
    """The header of a file or sheet, and its data rows, each as wide as the header."""

    header: Header
    rows: Iterator[Row]


def read_delimited_table(lines: Iterator[str], field: str, reporter: Reporter) -> InputTable:
    """Return the table with the column `field` in `lines`, which include their line endings."""
    head = list(islice(lines, MAX_HEADER_LINE))
    candidates: list[NumberedRow] = []
    for index in range(len(head)):
        splits = [_parse_first_row(head[index:], separator) for separator in _SEPARATORS]
        # For each line, prefer the separator that gives the most cells.
        candidates += [(index + 1, cells) for cells in sorted(splits, key=len, reverse=True)]
    header = find_header(candidates, field, reporter)
    if header is None:
        raise make_missing_column_error(reporter.name, field, head)
    table_head = head[header.line_number - 1 :]
    separator = next(
        separator
        for separator in _NO_SEPARATOR + _SEPARATORS
        if _parse_first_row(table_head, separator) == header.names
    )
    return InputTable(header, _iter_data_rows(header, chain(table_head, lines), separator))


def find_header(rows: list[NumberedRow], field: str, reporter: Reporter) -> Header | None:
    """Return the first of `rows` that has the column name `field`, or None.

    A line may occur in `rows` once for each separator. Lines above the header get a warning. So do
    later lines that contain `field`, since the first may have been only a title.
    """
    matching_rows = [(number, cells) for number, cells in rows if _find_columns(cells, field)]
    if not matching_rows:
        return None
    header_line, names = matching_rows[0]
    column_indices = _find_columns(names, field)
    if len(column_indices) > 1:
        raise InputError(
            f"{reporter.name}: has {len(column_indices)} columns called {field!r}; rename the rest"
        )

    skipped_lines = {number for number, cells in rows if number < header_line and _has_text(cells)}
    for line_number in sorted(skipped_lines):
        reporter.report_warning(
            line_number, f"is left out, since it is above the header on line {header_line}"
        )

    last_header_line = header_line + "".join(names).count("\n")  # a name may have line breaks
    later_lines = {number for number, _ in matching_rows if number > last_header_line}
    # `Header.normalize_row` reports exact repetitions of the header.
    repeated_lines = {number for number, cells in matching_rows if cells == names}
    for line_number in sorted(later_lines - repeated_lines):
        reporter.report_warning(
            line_number, f"names {field!r} too, but line {header_line} is taken as the header"
        )
    return Header(names, column_indices[0], header_line, reporter)


def make_missing_column_error(name: str, field: str, lines: Iterable[str]) -> InputError:
    """Return the error for a table `name` without the column `field`, quoting its first `lines`."""
    excerpts = [repr(line.strip()[:_MAX_EXCERPT_LENGTH]) for line in lines if line.strip()]
    if not excerpts:
        return InputError(f"{name}: is empty, so it has no column {field!r}")
    return InputError(
        f"{name}: has no column {field!r}; it begins {', '.join(excerpts[:_MAX_EXCERPT_LINES])}"
    )


def _parse_first_row(lines: list[str], separator: str) -> Row:
    """Return the first CSV row of `lines`. Invalid quoting, as in `"好"的`, is kept as text."""
    try:
        return next(csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return lines[0].rstrip("\r\n").split(separator)


def _iter_data_rows(header: Header, lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Yield the CSV rows below `header`. `lines` start with the header itself."""
    names = header.names
    last_line = header.line_number - 1  # the number of the last line consumed
    while True:
        # The parser reads a copy, so that its lines can be parsed again after a quoting error.
        parser_lines, lines = tee(lines)
        parser = csv.reader(parser_lines, delimiter=separator, strict=True)
        line_offset = last_line
        try:
            for cells, line in zip(parser, lines, strict=True):
                first_line, last_line = last_line + 1, line_offset + parser.line_num
                is_regular = first_line == last_line and len(cells) == len(names) and cells != names
                if is_regular and UNDECODABLE not in line:
                    yield cells
                else:
                    row_lines = [line, *islice(lines, last_line - first_line)]
                    yield from _repair_row(header, first_line, cells, row_lines, separator)
            return
        except csv.Error:
            row_lines = [next(lines)]
            last_line += 1
            cells = _parse_first_row(row_lines, separator)
            yield from _repair_row(header, last_line, cells, row_lines, separator)


def _repair_row(
    header: Header, line_number: int, cells: Row, lines: list[str], separator: str
) -> list[Row]:
    """Normalize the irregular row `cells`, parsed from `lines`, and return it in a list.

    The list is empty for the header itself, and for a blank line in a table of several columns.
    """
    width = len(header.names)
    if line_number == header.line_number or (len(cells) <= 1 < width and not _has_text(cells)):
        return []
    if UNDECODABLE in "".join(lines):  # `TextFile` has already reported the bad line
        return [[""] * width]
    if len(lines) > 1 and all(line.count(separator) == width - 1 for line in lines if line.strip()):
        header.reporter.report_warning(
            line_number, "has a cell that looks like rows; check for a stray quote"
        )
    if len(cells) > width and len(lines) == 1:  # a space may precede a quoted cell: 1, "a,b"
        [reparsed_cells] = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        if len(reparsed_cells) == width:
            cells = reparsed_cells
    return [header.normalize_row(line_number, cells or [""])]


def _find_columns(names: Row, field: str) -> list[int]:
    """Return the indices of `names` that equal `field`, or else equal it after normalization."""
    if exact_indices := [index for index, name in enumerate(names) if name == field]:
        return exact_indices
    normalized_field = _normalize_name(field)
    return [index for index, name in enumerate(names) if _normalize_name(name) == normalized_field]


def _normalize_name(name: str) -> str:
    """Fold the case and character width of `name`, and strip its whitespace and quotes."""
    return unicodedata.normalize("NFKC", name).strip().strip('"').casefold()


def _has_text(cells: Row) -> bool:
    return any(map(str.strip, cells))
