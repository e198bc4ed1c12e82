"""Loading of the bundled model's prebuilt score table, whose files `segmenter.prebuild` writes.

The slots of a perfect hash map are incompressible, and would make the wheel too large. The package
therefore ships the sorted n-grams and their pilots, and each process fills the slots.
The files are optional: without them, the bundled model is compiled and cached like any other.
"""

import functools
import mmap
import os
import zlib
from array import array
from typing import Any, NamedTuple

import regex

from segmenter.bundled import JIEBA_WORDS_PATH, MODEL_PATH, PREBUILT_DIRECTORY
from segmenter.model.table_kernel import ScoreTableSections, decode_planes, fill_slots
from segmenter.native.buffers import HashMapSections, allocate_sections, unpack_sections
from segmenter.native.cache import TABLE_VERSION

# The files in PREBUILT_DIRECTORY. Each variant has one more, named after it.
TABLE_FILE_NAME = "table"  # the `ScoreTableSections` that are used directly from the memory map
PACKED_FILE_NAME = "packed"  # `PackedSections`
STAMP_FILE_NAME = "stamp"  # the result of `compute_stamp`

_SLOT_BYTES = 8
_GZIP_TRAILER_BYTES = 8  # the CRC-32 and the size of the uncompressed contents
# Unicode planes 0 and 1, to which every version of Unicode has added characters.
_DIGEST_CODE_POINTS = range(0x20000)


class PackedSections(NamedTuple):
    """The sections of the score table that each process unpacks into huge pages."""

    value_bits: Any
    slot_count: Any
    ngrams: Any  # in the format of `fill_slots`
    # The remaining sections are byte planes, for `decode_planes`.
    rows: Any
    symbol_rows: Any
    fold: Any
    pilots: Any


class VariantSections(NamedTuple):
    """The differences between a variant's score table and the bundled model's."""

    ngrams: Any  # the n-grams that are new or have another entry, in the format of `fill_slots`
    vocabulary: Any  # replaces `ScoreTableSections.vocabulary`


def compute_stamp() -> str:
    """Return three lines that identify the inputs of the prebuilt files, as installed."""
    return "\n".join([_compute_source_digest(), regex.__version__, _compute_unicode_digest()])


@functools.cache
def is_usable() -> bool:
    """Return whether the prebuilt files exist and were built from the installed inputs."""
    try:
        stamp = (PREBUILT_DIRECTORY / STAMP_FILE_NAME).read_text("ascii")
        source_digest, regex_version, unicode_digest = stamp.split("\n")
    except (OSError, ValueError):
        return False
    # The table stores character classes, which come from the Unicode data of regex. Most releases
    # of regex do not change that data.
    has_same_unicode = (
        regex_version == regex.__version__ or unicode_digest == _compute_unicode_digest()
    )
    return has_same_unicode and source_digest == _compute_source_digest()


def load_sections(variant: str | None = None) -> ScoreTableSections:
    """Load the score table of the bundled model, or of its variant named `variant`."""
    sections = unpack_sections(ScoreTableSections, _map_file(TABLE_FILE_NAME))
    packed = unpack_sections(PackedSections, _map_file(PACKED_FILE_NAME))
    [value_bits] = packed.value_bits.cast("i")
    [slot_count] = packed.slot_count.cast("i")

    plane_sections = packed.rows, packed.symbol_rows, packed.fold, packed.pilots
    *buffers, slots = allocate_sections([*map(len, plane_sections), slot_count * _SLOT_BYTES])
    for planes, buffer in zip(plane_sections, buffers, strict=True):
        decode_planes(planes, buffer.cast("H"))
    rows, symbol_rows, fold, pilots = buffers
    fill_slots(packed.ngrams, pilots.cast("H"), slots.cast("Q"), value_bits)

    if variant:
        differences = unpack_sections(VariantSections, _map_file(variant))
        fill_slots(differences.ngrams, pilots.cast("H"), slots.cast("Q"), value_bits)
        sections = sections._replace(vocabulary=differences.vocabulary)
    # Copy `value_bits`, because a view would keep the packed file mapped.
    index = HashMapSections(memoryview(bytes(packed.value_bits)), pilots, slots)
    return sections._replace(index=index, rows=rows, symbol_rows=symbol_rows, fold=fold)


def _map_file(file_name: str) -> memoryview:
    """Memory-map the prebuilt file `file_name` read-only, so that processes share its pages."""
    with (PREBUILT_DIRECTORY / file_name).open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _compute_source_digest() -> str:
    """Return a string that changes with TABLE_VERSION, the bundled model or jieba's word list."""
    with MODEL_PATH.open("rb") as model_file:
        trailer_offset = model_file.seek(-_GZIP_TRAILER_BYTES, os.SEEK_END)
        trailer = model_file.read()
    jieba_words_checksum = zlib.crc32(JIEBA_WORDS_PATH.read_bytes())
    return f"{TABLE_VERSION} {trailer_offset} {trailer.hex()} {jieba_words_checksum}"


def _compute_unicode_digest() -> str:
    """Return a checksum of the code points that regex treats as unassigned.

    It identifies the Unicode version of regex, which that package does not expose.
    """
    characters = array("I", _DIGEST_CODE_POINTS).tobytes().decode("utf-32", "surrogatepass")
    unassigned = "".join(regex.findall(r"\p{Cn}+", characters))
    return str(zlib.crc32(unassigned.encode()))
