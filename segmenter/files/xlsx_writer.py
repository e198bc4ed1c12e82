"""Write an Excel workbook row by row, storing every string as text and never as a formula."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from segmenter.errors import InputError

# Excel's limits. XlsxWriter would silently drop anything beyond them.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767  # UTF-16 code units
# The format escapes a control character as _x0001_. XlsxWriter protects text that looks like such
# an escape, but misses two escapes that share an underscore.
_OVERLAPPING_ESCAPES = re.compile(
    r"_x[\dA-Fa-f]{4}(?:_x[\dA-Fa-f]{4}_|[\0-\x08\x0b-\x1f\ufffe\uffff])"
)


@contextlib.contextmanager
def open_xlsx_writer(
    file: BinaryIO, name: str
) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
    """Yield a function that appends rows to a sheet, and write the workbook to `file` on exit.

    The rows are spooled to disk. Error messages refer to the file as `name`.
    """
    with tempfile.TemporaryDirectory(prefix="hmmseg-") as spool_directory:
        options = {"constant_memory": True, "tmpdir": spool_directory, "use_zip64": True}
        workbook = xlsxwriter.Workbook(file, options)
        sheet = workbook.add_worksheet()
        row_indices = count()

        def append_rows(rows: Sequence[Sequence[Any]]) -> None:
            for row in rows:
                row_index = next(row_indices)
                if cause := _diagnose_unwritable_row(row_index, row):
                    raise InputError(
                        f"{name}, row {row_index + 1:,}: {cause}; "
                        "name a .csv or .jsonl file instead"
                    )
                _write_row(sheet, row_index, row)

        with sheet.row_data_fh:  # Windows cannot remove the directory while this file is open
            yield append_rows
            try:
                workbook.close()
            except FileCreateError as error:
                raise error.args[0] from None  # the underlying OSError, such as a full disk


def _diagnose_unwritable_row(row_index: int, row: Sequence[Any]) -> str | None:
    """Return why Excel cannot store `row` unchanged at `row_index`, or None if it can."""
    if row_index >= MAX_ROWS or len(row) > MAX_COLUMNS:
        return f"Excel holds at most {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns"
    for cell in row:
        if not isinstance(cell, str):
            continue
        # A character is at most two UTF-16 code units, so only long cells need to be encoded.
        if (
            2 * len(cell) > MAX_CELL_LENGTH
            and len(cell.encode("utf-16-le", "replace")) // 2 > MAX_CELL_LENGTH
        ):
            return f"a cell is longer than Excel's limit of {MAX_CELL_LENGTH:,} characters"
        if match := _OVERLAPPING_ESCAPES.search(cell):
            return f"Excel would change the text {match[0]!r}"
    return None


def _write_row(sheet: Any, row_index: int, row: Sequence[Any]) -> None:
    """Write the numbers and non-empty strings of `row` to the XlsxWriter worksheet `sheet`."""
    for column_index, cell in enumerate(row):
        if not isinstance(cell, str):
            sheet.write_number(row_index, column_index, cell)
        elif cell or (column_index == 0 and not any(row)):  # a row exists only if it has a cell
            # A string from JSON may contain a lone surrogate, which XML cannot represent.
            text = cell.encode(errors="backslashreplace").decode()
            sheet.write_string(row_index, column_index, text)
