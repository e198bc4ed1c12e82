"""Compilation of the bundled IDFs, terms and stop words into the buffer of an `IdfTable`.

This module does not import NumPy, so that a process with no cache stays small.
"""

import gzip
import string
from array import array
from itertools import repeat

import msgspec

from segmenter.extraction.ranker_kernel import (
    IDF_STEPS_PER_NAT,
    IS_STOP_WORD,
    IS_TERM,
    IdfSections,
    IdfTable,
)
from segmenter.native.buffers import pack_sections, release_freed_memory
from segmenter.native.containers_kernel import pack_hash_map
from segmenter.text.normalization import build_fold_table, load_default_fold


class IdfFile(msgspec.Struct):
    """The contents of the IDF file. Each string is a list of folded, space-terminated words."""

    idf: dict[float, str]  # IDF -> the words that have it
    terms: str
    stop_words: str


def compile_idf_table(data: bytes) -> memoryview:
    """Compile `data`, an `IdfFile` as gzipped JSON, and return the buffer of its `IdfTable`."""
    fold = _build_lowercase_fold_table()
    keys, values = _decode_entries(data, fold)
    release_freed_memory()
    # A word's IDF and flags occupy different bits, so the values of a repeated key can be merged.
    hash_map = pack_hash_map(keys, values, merge=True)
    release_freed_memory()
    return pack_sections(IdfSections(fold, hash_map))


def _decode_entries(data: bytes, fold: "array[int]") -> tuple["array[int]", "array[int]"]:
    """Return the table's keys and values for the IDF file `data`, hashing words with `fold`.

    A word has one entry for its IDF, and one for each of its flags.
    """
    idf_file = msgspec.json.decode(gzip.decompress(data), type=IdfFile)
    release_freed_memory()
    groups = [(round(idf * IDF_STEPS_PER_NAT), words) for idf, words in idf_file.idf.items()]
    groups += [(IS_TERM, idf_file.terms), (IS_STOP_WORD, idf_file.stop_words)]
    keys, values = array("Q"), array("Q")
    # An empty table is enough to compute keys, which depend only on `fold`.
    empty_table = IdfTable(pack_sections(IdfSections(fold, pack_hash_map(keys, values))))
    for value, words in groups:
        empty_table.append_keys(words, keys)
        values.extend(repeat(value, len(keys) - len(values)))
    return keys, values


def _build_lowercase_fold_table() -> "array[int]":
    """Build the bundled fold table, extended to convert Latin letters to lowercase."""
    lowercase = dict(zip(string.ascii_uppercase, string.ascii_lowercase, strict=True))
    fold = load_default_fold()
    lowercase_fold = {char: lowercase.get(folded, folded) for char, folded in fold.items()}
    return build_fold_table(lowercase_fold | lowercase)
