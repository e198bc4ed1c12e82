"""The build step that writes the files of `model.prebuilt`, run after the kernels are compiled."""

import shutil
from collections.abc import Mapping
from typing import Any

import numpy as np

from segmenter.bundled import PREBUILT_DIRECTORY
from segmenter.jieba.model import JiebaSource, add_jieba_words
from segmenter.model.compiler import compile_sections
from segmenter.model.model import Model
from segmenter.model.ngrams import SYMBOL_SHIFTS, Sparse
from segmenter.model.prebuilt import (
    PACKED_FILE_NAME,
    STAMP_FILE_NAME,
    TABLE_FILE_NAME,
    PackedSections,
    VariantSections,
    compute_stamp,
)
from segmenter.model.source import BundledSource
from segmenter.native.buffers import HashMapSections, pack_sections, unpack_sections
from segmenter.native.constants_kernel import ENTRY_BITS, SYMBOL_MASK


def build_prebuilt_table() -> None:
    """Write the prebuilt files to PREBUILT_DIRECTORY, replacing those of an earlier build."""
    # Delete rather than overwrite, because a running process may have the files mapped.
    if PREBUILT_DIRECTORY.exists():
        shutil.rmtree(PREBUILT_DIRECTORY)
    model = BundledSource().load_model(tags=False)
    PREBUILT_DIRECTORY.mkdir()
    for file_name, data in _build_table_files(model, add_jieba_words(model)).items():
        (PREBUILT_DIRECTORY / file_name).write_bytes(data)
    # Write the stamp last, so that the files of an interrupted build are not used.
    (PREBUILT_DIRECTORY / STAMP_FILE_NAME).write_text(compute_stamp(), "ascii")


def _build_table_files(model: Model, jieba_model: Model) -> Mapping[str, memoryview]:
    """Return the contents of each prebuilt file except the stamp, by file name.

    `jieba_model` must equal `model`, except for additional short words in its vocabulary.
    """
    sections, index_items = compile_sections(model)
    jieba_sections, jieba_items = compile_sections(jieba_model)
    shared_sections = jieba_sections._replace(index=sections.index, vocabulary=sections.vocabulary)
    if (
        pack_sections(shared_sections) != pack_sections(sections)
        or not np.isin(index_items.keys, jieba_items.keys).all()
    ):
        raise ValueError(
            "jieba-words.txt may only add short words whose characters the bundled model knows"
        )
    indices, is_found = index_items.find(jieba_items.keys)
    changed_items = jieba_items.select(
        ~is_found | (index_items.values[indices] != jieba_items.values)
    )
    # The jieba model's keys are a superset, so its pilots serve both models.
    index = unpack_sections(HashMapSections, jieba_sections.index)
    packed = PackedSections(
        value_bits=index.value_bits,
        slot_count=np.array([len(index.slots.cast("Q"))], np.intc),
        ngrams=_encode_ngram_planes(index_items),
        rows=_encode_planes(sections.rows),
        symbol_rows=_encode_planes(sections.symbol_rows),
        fold=_encode_planes(sections.fold),
        pilots=_encode_planes(index.pilots),
    )
    mapped = sections._replace(index=b"", rows=b"", symbol_rows=b"", fold=b"")
    differences = VariantSections(_encode_ngram_planes(changed_items), jieba_sections.vocabulary)
    return {
        TABLE_FILE_NAME: pack_sections(mapped),
        PACKED_FILE_NAME: pack_sections(packed),
        JiebaSource.prebuilt_variant: pack_sections(differences),
    }


def _encode_ngram_planes(index_items: Sparse) -> bytes:
    """Encode the sorted n-grams and values of `index_items` in the format of `fill_slots`."""
    columns = []
    has_same_prefix = np.ones(len(index_items.keys), bool)  # as the previous n-gram
    for shift in SYMBOL_SHIFTS:
        symbol_ids = index_items.keys >> shift & SYMBOL_MASK
        deltas = np.diff(symbol_ids, prepend=0)
        columns.append(np.where(has_same_prefix, deltas, symbol_ids))
        has_same_prefix &= deltas == 0
    row_indices, entries = np.divmod(index_items.values, 1 << ENTRY_BITS)
    columns += [row_indices, entries]
    max_value, limit = np.max(columns), np.iinfo(np.uint16).max
    if max_value > limit:
        raise ValueError(
            f"the bundled model's symbol IDs and row indices must be <= {limit}, got {max_value}"
        )
    return b"".join(_encode_planes(column.astype(np.uint16)) for column in columns)


def _encode_planes(buffer: Any) -> bytes:
    """Return the low bytes of the 16-bit values in `buffer`, followed by their high bytes."""
    little_endian = np.frombuffer(buffer, np.uint16).astype("<u2")
    return little_endian.view(np.uint8).reshape(-1, 2).T.tobytes()
