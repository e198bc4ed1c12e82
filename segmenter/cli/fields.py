"""The output of `--field`: each input record, together with the command's result for its text."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from segmenter.cli.inputs import InputFiles
from segmenter.cli.outputs import write_and_flush
from segmenter.concurrency import run_ordered
from segmenter.errors import InputError
from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.records import (
    Batch,
    ConvertTexts,
    TableBatch,
    convert_to_json_lines,
    make_unique_name,
    require_same_header,
)
from segmenter.files.table_writers import TABLE_SUFFIXES, Rows, open_row_writer, write_rows

CellConverter = Callable[[list[str]], Sequence[str | bytes]]  # bytes are UTF-8


class ResultField(NamedTuple):
    """The column or JSON field in which a command stores its result for each record.

    Attributes
    ----------
    name : str
        The name of the new column or field.
    to_json_values : callable
        Maps a list of texts to one JSON value for each.
    to_cells : callable or None
        Maps a list of texts to one table cell for each. None if the result does not fit in a
        cell, which forces JSON Lines output.
    replaces_text : bool
        Whether the result overwrites the text field instead of adding a field. It applies only if
        the input is JSON Lines or `to_cells` is None.
    """

    name: str
    to_json_values: ConvertTexts
    to_cells: CellConverter | None
    replaces_text: bool = False


def write_records(
    input_files: InputFiles,
    result_field: ResultField,
    output: BinaryIO,
    output_path: str | None,
    jobs: int = 1,
) -> None:
    """Write each record of `input_files` to `output` with `result_field`, using `jobs` threads.

    JSON Lines input gives JSON Lines. A table gives a table, unless `output_path` ends in .jsonl
    or the result does not fit in a cell.
    """
    if input_files.has_filter:
        result_field = _filter_texts(result_field, input_files.filter_field)
    on_warning = input_files.on_warning
    batches = require_same_header(input_files.iter_record_batches())
    first_batch = next(filter(None, batches), None)
    if first_batch is None:
        # Even without records, an .xlsx file must be a valid workbook.
        write_rows(output, output_path, [], [], on_warning, is_word_list=True)
        return
    batches = chain([first_batch], batches)
    suffix = get_format_suffix(output_path or "")
    input_header = first_batch.header  # None for JSON Lines
    if input_header is None or result_field.to_cells is None:
        if suffix in TABLE_SUFFIXES:
            raise InputError(
                f"{output_path}: the output is JSON Lines, not a table; name a .jsonl file"
            )
        new_field = None if result_field.replaces_text else result_field.name
        _write_json_lines(batches, result_field.to_json_values, new_field, output, jobs)
    elif suffix == ".jsonl":
        _write_json_lines(batches, result_field.to_json_values, result_field.name, output, jobs)
    else:
        header = [*input_header, make_unique_name(result_field.name, input_header)]
        with open_row_writer(output, output_path, header, on_warning) as write_batch:
            run_ordered(batches, partial(_append_column, result_field.to_cells), write_batch, jobs)


def _filter_texts(result_field: ResultField, filter_text: Callable[[str], str]) -> ResultField:
    """Return a `result_field` that is computed from the result of `filter_text` for each text."""

    def convert_filtered(convert: Callable[[list[str]], Any], texts: list[str]) -> Any:
        return convert(list(map(filter_text, texts)))

    return result_field._replace(
        to_json_values=partial(convert_filtered, result_field.to_json_values),
        to_cells=result_field.to_cells and partial(convert_filtered, result_field.to_cells),
    )


def _write_json_lines(
    batches: Iterable[Batch | None],
    to_json_values: ConvertTexts,
    new_field: str | None,
    output: BinaryIO,
    jobs: int,
) -> None:
    """Write `batches` as JSON Lines, with each result in `new_field`, or over the text if None."""

    def encode_batch(batch: Batch) -> bytes:
        return convert_to_json_lines(batch, to_json_values, new_field)

    run_ordered(batches, encode_batch, partial(write_and_flush, output), jobs)


def _append_column(to_cells: CellConverter, batch: Batch) -> Rows:
    """Append the cell that `to_cells` computes to each row of `batch`, and return the rows."""
    assert isinstance(batch, TableBatch)
    rows: list[list[Any]] = batch.rows
    for row, cell in zip(rows, to_cells(batch.texts), strict=True):
        row.append(cell)
    return rows
