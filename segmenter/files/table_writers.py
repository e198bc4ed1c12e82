"""Write rows as CSV, TSV, JSON Lines or an Excel workbook, according to the file's suffix."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.diagnostics import InputWarning, OnWarning
from segmenter.files.encoding import BOM

# Each column holds either texts or numbers. A text may be UTF-8 bytes, which avoids decoding it
# only to encode it again.
Rows = Sequence[Sequence[Any]]
WriteRows = Callable[[Rows], object]

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_SIGNED_NUMBER = r"[-+](?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?%?"
# A spreadsheet evaluates a cell that starts with one of these signs, except a number or a dash.
_FORMULA = re.compile(rf"(?! *(?:{_SIGNED_NUMBER}|[-－]+) *\Z)(?:\s*[-+=@－＋＝＠]|[\t\r])")
_CELL_PREFIX = b"\xff"  # marks each cell of a joined column; UTF-8 never contains this byte
# Finds the cells of a joined column that may be formulas. A cell is safe if it is empty, or starts
# with a letter, a digit or a common Chinese character.
_POSSIBLE_FORMULA = re.compile(rb"\xff[^\xffA-Za-z0-9\xe4-\xe9]")
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'  # integers, which `in` finds much faster than bytes


class CsvEncoder:
    """A CSV encoder that prefixes an apostrophe to each cell that a spreadsheet would evaluate.

    The output otherwise matches that of `csv.writer`, which is slower than segmentation itself.
    This encoder searches a whole column at once, and most columns need no per-cell work.
    """

    def __init__(self, separator: str) -> None:
        self.separator = separator.encode()
        self.escaped_formula_count = 0

    def encode_rows(self, rows: Rows) -> bytes:
        """Return `rows`, which must be equally wide, as UTF-8 CSV with CRLF line endings."""
        columns = [self._escape_cells(_encode_column(column)) for column in zip(*rows, strict=True)]
        if len(columns) == 1:  # a blank line would not be read as a row
            columns = [[cell or b'""' for cell in columns[0]]]
        lines = map(self.separator.join, zip(*columns, strict=True))
        return b"\r\n".join([*lines, b""])

    def _escape_cells(self, cells: list[bytes]) -> list[bytes]:
        """Escape the formulas among a column's `cells`, and quote the cells that need it."""
        joined_cells = _CELL_PREFIX.join([b"", *cells])
        index, offset = 0, 0
        for match in _POSSIBLE_FORMULA.finditer(joined_cells):
            index += joined_cells.count(_CELL_PREFIX, offset, match.start())
            offset = match.start()
            if _FORMULA.match(cells[index].decode()):
                cells[index] = b"'" + cells[index]
                self.escaped_formula_count += 1
        [separator] = self.separator
        if not any(byte in joined_cells for byte in (separator, _QUOTE, _NEWLINE, _RETURN)):
            return cells
        return [
            b'"%b"' % cell.replace(b'"', b'""')
            if separator in cell or _QUOTE in cell or _NEWLINE in cell or _RETURN in cell
            else cell
            for cell in cells
        ]


def write_rows(
    file: BinaryIO,
    path: str | None,
    header: Sequence[str],
    rows: Rows,
    on_warning: OnWarning,
    *,
    is_word_list: bool = False,
) -> None:
    """Write `header` and all `rows` to `file`, in the format that the suffix of `path` selects.

    If `is_word_list`, the rows are a word list, which has no header in CSV and defaults to TSV.
    """
    with open_row_writer(file, path, header, on_warning, is_word_list=is_word_list) as write:
        write(rows)


@contextlib.contextmanager
def open_row_writer(
    file: BinaryIO,
    path: str | None,
    header: Sequence[str],
    on_warning: OnWarning,
    *,
    is_word_list: bool = False,
) -> Iterator[WriteRows]:
    """Yield a function that appends rows to `file`, under the column names in `header`.

    The suffix of `path` selects .xlsx, .jsonl or .tsv, and the default is CSV. If `is_word_list`,
    the rows are a word list that must be readable as a dictionary: it has no header in CSV, and its
    default is unquoted tab-separated lines. `on_warning` is called if any formula was escaped.
    """
    suffix = get_format_suffix(path or "")
    if path and suffix == ".xlsx":
        from segmenter.files.xlsx_writer import open_xlsx_writer

        with open_xlsx_writer(file, path) as append_rows:
            append_rows([header])
            yield lambda rows: append_rows(_decode_rows(rows))
    elif suffix == ".jsonl":
        from segmenter.files.json_lines import encode_lines

        yield lambda rows: file.write(encode_lines(_to_records(header, _decode_rows(rows))))
    elif is_word_list and suffix != ".csv":
        yield lambda rows: file.write(_encode_unquoted_tsv(_decode_rows(rows)))
    else:
        encoder = CsvEncoder("\t" if suffix == ".tsv" else ",")
        # Without the byte-order mark, Excel would not read the file as UTF-8.
        file.write(BOM.encode() + encoder.encode_rows([] if is_word_list else [header]))
        yield lambda rows: file.write(encoder.encode_rows(rows))
        if cell_count := encoder.escaped_formula_count:
            on_warning(_make_formula_warning(path or "standard output", cell_count))


def _encode_column(column: Sequence[Any]) -> list[bytes]:
    """Return the cells of `column`, which are all bytes, all strings or all numbers, as UTF-8."""
    if isinstance(column[0], bytes):
        return list(column)
    try:
        return list(map(str.encode, column))
    except (TypeError, UnicodeEncodeError):  # numbers, or a lone surrogate from JSON
        return [str(cell).encode(errors="backslashreplace") for cell in column]


def _decode_rows(rows: Rows) -> Rows:
    return [[cell.decode() if isinstance(cell, bytes) else cell for cell in row] for row in rows]


def _to_records(header: Sequence[str], rows: Rows) -> list[dict[str, Any]]:
    return [dict(zip(header, row, strict=True)) for row in rows]


def _encode_unquoted_tsv(rows: Rows) -> bytes:
    lines = ("\t".join(map(str, row)) + "\n" for row in rows)
    return "".join(lines).encode(errors="backslashreplace")


def _make_formula_warning(name: str, cell_count: int) -> InputWarning:
    """Return the warning that `cell_count` formulas were escaped in the output file `name`."""
    cells = "1 cell" if cell_count == 1 else f"{cell_count:,} cells"
    return InputWarning(
        name,
        f"put an apostrophe before {cells} that a spreadsheet would run as a formula; "
        "for the exact text, write to an .xlsx or .jsonl file",
    )
