"""Segment Arrow columns, the format in which data frames and Spark hold text."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from segmenter.concurrency import BATCH_CHAR_COUNT, run_ordered
from segmenter.errors import InputError
from segmenter.output.arrow_kernel import Utf8Rows

if TYPE_CHECKING:
    from segmenter.decode.pipeline_kernel import SegmentationPipeline

WORD_TYPE = pa.string()
TAGGED_TYPE = pa.struct([("word", pa.string()), ("tag", pa.string())])

_BATCH_BYTES = 3 * BATCH_CHAR_COUNT  # a Chinese character has three bytes in UTF-8
_MAX_ARRAY_BYTES = (1 << 31) - 1  # an Arrow `string` array has 32-bit offsets
_CONVERSION_HINT = "convert it first, as with astype('string') in pandas"
_TEXT_TYPE_NAMES = (
    "string",
    "large_string",
    "string_view",
    "binary",
    "large_binary",
    "binary_view",
    "null",
)
# The indices of two of the `buffers()` of a `large_binary` array.
_OFFSETS_BUFFER = 1
_DATA_BUFFER = 2


def segment_column(pipeline: "SegmentationPipeline", column: Any, jobs: int, mode: int) -> Any:
    """Segment each row of `column` in the output `mode`, using `jobs` threads.

    Return a list array of words, or of word and tag structs if `pipeline` has a tagger. The result
    is chunked unless `column` is a `pyarrow.Array` and the words fit in one.
    """
    result_type = pa.list_(WORD_TYPE if pipeline.tag_names is None else TAGGED_TYPE)
    batches = _iter_batches(_to_binary_chunks(column))
    results: list[pa.Array] = []
    run_ordered(batches, partial(_segment_batch, pipeline, mode), results.append, jobs)
    chunked_result = pa.chunked_array(results, result_type)
    if not isinstance(column, pa.Array) or chunked_result.nbytes > _MAX_ARRAY_BYTES:
        return chunked_result
    if not results:
        return pa.array([], result_type)
    return results[0] if len(results) == 1 else pa.concat_arrays(results)


def _to_binary_chunks(column: Any) -> list[pa.Array]:
    """Convert `column` to `large_binary` arrays. Raise `TypeError` unless it holds text."""
    if isinstance(column, str | bytes):
        raise TypeError(
            f"column must be a column of texts, got {type(column).__name__}; use cut for one text"
        )
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = _to_arrow(column)
    if column.null_count == len(column):  # pandas gives an empty column a numeric type
        column = pa.nulls(len(column))
    is_dictionary = pa.types.is_dictionary(column.type)
    value_type = column.type.value_type if is_dictionary else column.type
    if str(value_type) not in _TEXT_TYPE_NAMES:
        raise TypeError(f"column must hold strings, got {column.type}; {_CONVERSION_HINT}")
    if is_dictionary:
        column = column.cast(pa.dictionary(column.type.index_type, pa.large_binary()))
    column = column.cast(pa.large_binary())
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def _to_arrow(column: Any) -> Any:
    """Convert a data frame's `column`, or a Python sequence, to an Arrow array or chunked array."""
    is_stream = hasattr(column, "__arrow_c_stream__")
    try:
        return pa.chunked_array(column) if is_stream else pa.array(column, from_pandas=True)
    except UnicodeEncodeError as error:
        raise InputError(
            f"a row of column has the lone surrogate {error.object[error.start]!a}, "
            "which Arrow cannot store; replace it, or use cut_batch"
        ) from error
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise TypeError(f"column must hold only strings and nulls; {_CONVERSION_HINT}") from error


def _iter_batches(chunks: list[pa.Array]) -> Iterator[pa.Array]:
    """Yield consecutive slices of `chunks`, each of about _BATCH_BYTES and at least one row."""
    for chunk in filter(len, chunks):
        count_bytes_before = partial(_count_bytes_before, _get_row_offsets(chunk))
        start = 0
        while start < len(chunk):
            limit = count_bytes_before(start) + _BATCH_BYTES
            end = bisect_right(range(len(chunk)), limit, start + 1, key=count_bytes_before)
            yield chunk[start:end]
            start = end


def _count_bytes_before(row_offsets: memoryview, row_index: int) -> int:
    """Return the byte offset of row `row_index`, plus one separator for each preceding row."""
    return row_offsets[row_index] + row_index


def _get_row_offsets(rows: pa.Array) -> memoryview:
    """Return the byte offset of each of the `large_binary` `rows`, and of their end."""
    byte_count = 8 * (rows.offset + len(rows) + 1)
    return memoryview(rows.buffers()[_OFFSETS_BUFFER])[:byte_count].cast("q")[rows.offset :]


def _segment_batch(pipeline: "SegmentationPipeline", mode: int, rows: pa.Array) -> pa.Array:
    """Return the word list of each of `rows`. Nulls stay null, and invalid UTF-8 is replaced."""
    is_null = None
    if rows.null_count:
        is_null = rows.is_null()
        rows = rows.fill_null(b"")  # a null row may still have bytes
    try:
        list_offsets, words = _segment_utf8_rows(pipeline, mode, rows)
    except UnicodeError:
        valid_rows = [row.decode(errors="replace").encode() for row in rows.to_pylist()]
        list_offsets, words = _segment_utf8_rows(pipeline, mode, pa.array(valid_rows, rows.type))
    return pa.ListArray.from_arrays(list_offsets, words, mask=is_null)


def _segment_utf8_rows(
    pipeline: "SegmentationPipeline", mode: int, rows: pa.Array
) -> tuple[pa.Array, pa.Array]:
    """Return the offsets of the word lists of `rows`, and all their words in one array.

    `rows` must have no nulls. Raise `UnicodeError` if a row is not valid UTF-8.
    """
    row_data = rows.buffers()[_DATA_BUFFER] or pa.py_buffer(b"")
    row_offsets = _get_row_offsets(rows)
    source = Utf8Rows(memoryview(row_data).cast("B"), row_offsets)
    try:
        buffers = pipeline.run_with_callback(source, 0, source.build_word_buffers, mode)
    except OverflowError as error:
        raise InputError("the words of one row must total < 2 GiB; split the row") from error
    list_offsets, word_offsets, copied_data, tag_ids = buffers
    word_data = row_data[row_offsets[0] : row_offsets[-1]] if copied_data is None else copied_data
    words = _wrap_buffers(WORD_TYPE, len(word_offsets) - 1, word_offsets, word_data)
    if tag_ids is not None:
        tags = pa.array(pipeline.tag_names).take(_wrap_buffers(pa.uint16(), len(words), tag_ids))
        words = pa.StructArray.from_arrays([words, tags], fields=list(TAGGED_TYPE))
    return _wrap_buffers(pa.int32(), len(list_offsets), list_offsets), words


def _wrap_buffers(array_type: pa.DataType, length: int, *buffers: Any) -> pa.Array:
    """Return an array of `length` non-null items that shares the memory of `buffers`."""
    validity_bitmap = None
    return pa.Array.from_buffers(array_type, length, [validity_bitmap, *map(pa.py_buffer, buffers)])
