"""Read the records of JSON Lines, CSV and spreadsheet files in batches."""

import io
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from segmenter.concurrency import BATCH_CHAR_COUNT
from segmenter.errors import InputError
from segmenter.files import OnBadLine
from segmenter.files.diagnostics import OnWarning, Reporter
from segmenter.files.json_lines import Records, encode_lines, parse_json_lines
from segmenter.files.tables import InputTable, Row, read_delimited_table
from segmenter.files.text import TextFile, is_spreadsheet, normalize_block, split_block

ConvertTexts = Callable[[list[str]], Iterable[object]]  # maps texts to one JSON value each

_JSON_START = re.compile(r"\s*(\{|\[\s*(\{|$))")  # an object, or a list of objects
_ROWS_PER_CHUNK = 64  # a batch grows by this many rows, since a loop over each row would be slow


class JsonBatch(NamedTuple):
    """A block of JSON Lines. It is parsed on use, so that worker threads share the parsing."""

    name: str
    block: str
    field: str
    first_line_number: int
    on_bad_line: OnBadLine

    @property
    def header(self) -> None:
        """Always None, since each JSON record names its own fields."""

    @property
    def texts(self) -> list[str]:
        """The non-null values of `field`."""
        return self.to_records().texts

    def to_records(self) -> Records:
        """Parse the block, and return its records and their texts."""
        lines = split_block(normalize_block(self.block))
        return parse_json_lines(
            lines, self.field, self.name, self.first_line_number, self.on_bad_line
        )


class TableBatch(NamedTuple):
    """Consecutive rows of a table."""

    name: str
    header: Row
    column_index: int  # of the requested field
    rows: list[Row]

    @property
    def texts(self) -> list[str]:
        """The requested column's cell in each row."""
        return list(map(itemgetter(self.column_index), self.rows))

    def to_records(self) -> Records:
        """Convert the rows to JSON records. Duplicate column names get a numeric suffix."""
        field_names: list[str] = []
        for column_name in self.header:
            field_names.append(make_unique_name(column_name, field_names))
        records = [dict[str, object](zip(field_names, row, strict=True)) for row in self.rows]
        return Records(list(records), records, self.texts, field_names[self.column_index])


Batch = JsonBatch | TableBatch


def read_batches(
    files: Iterable[TextFile],
    field: str,
    sheets: Sequence[str],
    on_bad_line: OnBadLine,
    on_warning: OnWarning,
) -> Iterator[Batch | None]:
    """Yield the records of `files` in batches, and None before each wait on an idle pipe.

    `field` names the text's column or JSON field. `sheets` selects the sheets of a workbook; if it
    is empty, every visible sheet with that column is read.
    """
    for file in files:
        reporter = Reporter(file.name, on_bad_line, on_warning)
        if is_spreadsheet(file.path):
            from segmenter.files.spreadsheets import read_workbook

            for table in read_workbook(file.path, field, sheets, reporter):
                yield from _iter_table_batches(table)
        else:
            yield from _iter_text_file_batches(file, field, reporter)


def require_same_header(batches: Iterable[Batch | None]) -> Iterator[Batch | None]:
    """Yield `batches` for one output file, and raise `InputError` if their headers differ."""
    first_batch = None
    for batch in batches:
        first_batch = first_batch or batch
        if batch and first_batch and batch.header != first_batch.header:
            raise InputError(
                f"{batch.name}: has other columns than {first_batch.name}; "
                "process each file separately"
            )
        yield batch


def convert_to_json_lines(
    batch: Batch, convert: ConvertTexts, new_field: str | None = None
) -> bytes:
    """Apply `convert` to the texts of `batch`, and return its records as JSON Lines.

    Each result is added as `new_field`, or replaces the text if `new_field` is None.
    """
    records = batch.to_records()
    for record, value in zip(records.text_records, convert(records.texts), strict=True):
        field = make_unique_name(new_field, record) if new_field else records.field
        record[field] = value
    return encode_lines(records.lines)


def make_unique_name(name: str, existing_names: Container[str]) -> str:
    """Return the first of `name`, `name`_2, `name`_3... that is not in `existing_names`."""
    candidate = name
    suffix = 1
    while candidate in existing_names:
        suffix += 1
        candidate = f"{name}_{suffix}"
    return candidate


def _iter_text_file_batches(
    file: TextFile, field: str, reporter: Reporter
) -> Iterator[Batch | None]:
    """Yield the batches of `file`, as JSON Lines or CSV according to its first non-blank block."""
    blocks = file.iter_raw_blocks()
    head = []
    is_table = False
    for line_number, block in blocks:
        head.append((line_number, block))
        if block.strip():
            is_table = not _is_json_lines(block)
            break
    blocks = chain(head, blocks)
    if is_table:
        # Unlike `str.splitlines`, this ends a line only where CSV does.
        lines = chain.from_iterable(io.StringIO(block, newline="") for _, block in blocks)
        yield from _iter_table_batches(read_delimited_table(lines, field, reporter))
        return
    for line_number, block in blocks:
        if block:
            yield JsonBatch(file.name, block, field, line_number, reporter.on_bad_line)
        else:
            yield None


def _is_json_lines(block: str) -> bool:
    """Return whether the first line of `block`, or at least half of its lines, start like JSON.

    A block of only blank or undecodable lines counts as JSON Lines.
    """
    lines = filter(str.strip, split_block(normalize_block(block)))
    is_json = [bool(_JSON_START.match(line)) for line in lines]
    return not is_json or is_json[0] or 2 * sum(is_json) >= len(is_json)


def _iter_table_batches(table: InputTable) -> Iterator[TableBatch]:
    """Yield the rows of `table` in batches of about `BATCH_CHAR_COUNT` characters.

    The last batch may be empty, so that a table without rows keeps its header.
    """
    header = table.header
    make_batch = partial(TableBatch, header.reporter.name, header.names, header.column_index)
    rows: list[Row] = []
    char_count = 0
    while chunk := list(islice(table.rows, _ROWS_PER_CHUNK)):
        rows += chunk
        separator_count = len(chunk) * len(header.names)
        char_count += sum(map(len, chain.from_iterable(chunk))) + separator_count
        if char_count >= BATCH_CHAR_COUNT:
            yield make_batch(rows)
            rows, char_count = [], 0
    yield make_batch(rows)
