"""Build the alphabet from Unicode properties, and use it to encode text as NumPy arrays.

An *alphabet* maps each code point to its character class and its symbol. A *fold* maps variant
characters, such as traditional and full-width forms, to canonical ones. The encoded arrays are the
input of training and of the general lattice.
"""

import functools
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from segmenter.native import constants_kernel as constants
from segmenter.native.constants_kernel import (
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    INSIDE_SYMBOL,
    UNCONSTRAINED,
)
from segmenter.native.text_buffer_kernel import TextBuffer
from segmenter.text.normalization import add_radicals
from segmenter.text.scanner_kernel import encode_text, scan_text

# Controls, surrogates and planes 4 and above occur in no word, so they all share this symbol.
OTHER_SYMBOL = 0xFFFD
_PLANE_4_START = 0x40000
SYMBOL_RANGE = range(constants.SENTENCE_PADDING, _PLANE_4_START)
_HAN_PLANES = range(0x20000, _PLANE_4_START)  # reserved for Han, including unassigned code points
_TAG_CHARACTERS = range(0xE0000, 0xE1000)  # the only ones in higher planes that are classified
_SURROGATES = slice(0xD800, 0xE000)
_COMPATIBILITY_RANGES = (
    range(0xF900, 0xFB00),  # compatibility ideographs
    range(0xFE10, 0xFE70),  # vertical and small punctuation
    range(0xFF01, 0xFF66),  # full-width ASCII
)

# Each character class, and the `regex` character set of its members. Later items take precedence.
_CHAR_CLASS_SETS = (
    (constants.PUNCTUATION, r"\p{P}!-~！-～"),
    (constants.NAME_DOT, r"·•‧・"),
    (constants.REPEATABLE, r"…—―─⋯\-－.．"),
    (constants.COLON, r":∶"),
    (constants.LOWER, r"\p{L}²³¹⁰⁴-⁹₀-₉"),
    (constants.UPPER, r"\p{Lu}\p{Lt}"),
    (constants.DIGIT, r"\p{Nd}"),
    (constants.CONNECTOR, r"_＿"),
    (constants.SYLLABLE, r"\p{L}&&[\p{LB=SA}\p{Hira}\p{Kana}\p{Hang}\p{Bopo}\p{Yi}\p{Tibt}ーｰ]"),
    # ○ is the usual way to type the zero in 二○○一年.
    (constants.HAN, r"\p{Han}○"),
    (constants.PICTOGRAPH, r"\p{Extended_Pictographic}"),
    (constants.REGIONAL, r"\p{GCB=RI}"),
    (constants.MARK, r"\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=ZWJ}\p{GCB=V}\p{GCB=T}"),
    (constants.PREPEND, r"\p{GCB=Prepend}"),
    (constants.CONTROL, r"\p{GCB=Control}"),
    (constants.SPACE, r"\s\x1c-\x1f"),  # as str.isspace
)

# Characters with the same function in a sentence, which neither Unicode nor OpenCC relates.
_EXTRA_VARIANTS = dict(zip("「」『』•‧・―─⋯○著妳", "“”‘’···——…〇着你", strict=True))


class EncodedText(NamedTuple):
    """N symbols and their N + 1 gaps, including the padding that `constants_kernel` describes."""

    symbols: NDArray[np.uint32]
    offsets: NDArray[np.uint32]  # the character index at which each symbol starts
    constraints: NDArray[np.uint8]  # the boundary constraint of each gap
    labels: NDArray[np.uint8]  # the constraints, with each labelled gap forced or forbidden

    @classmethod
    def from_buffer(cls, text: TextBuffer, alphabet: NDArray[np.uint32]) -> "EncodedText":
        """Encode the whole of a scanned `text` with `alphabet`, and copy out the result."""
        encode_text(text, alphabet)
        symbol_count = text.symbol_count
        symbols = np.asarray(text.symbols)[:symbol_count].copy()
        offsets = np.asarray(text.offsets)[:symbol_count].copy()
        constraints = np.asarray(text.symbol_constraints)[: symbol_count + 1].astype(np.uint8)
        return cls(symbols, offsets, constraints, labels=constraints)


def build_alphabet(fold: Mapping[str, str], *, fold_radicals: bool = True) -> NDArray[np.uint32]:
    """Return `char_class << SYMBOL_BITS | symbol` for each code point.

    The symbol is the code point after applying `fold`, or `add_radicals(fold)` if `fold_radicals`.
    """
    if fold_radicals:
        fold = add_radicals(fold)
    char_classes = get_char_classes()
    symbols = np.arange(len(char_classes), dtype=np.uint32)
    symbols[list(map(ord, fold))] = list(map(ord, fold.values()))
    symbols[_PLANE_4_START:] = OTHER_SYMBOL
    symbols[_SURROGATES] = OTHER_SYMBOL
    symbols[char_classes == constants.CONTROL] = OTHER_SYMBOL
    symbols[char_classes == constants.SPACE] = constants.SENTENCE_PADDING
    symbols |= char_classes.astype(np.uint32) << np.uint32(constants.SYMBOL_BITS)
    return symbols


def build_fold(simplified: Mapping[str, str]) -> dict[str, str]:
    """Extend the traditional-to-simplified map `simplified` with width and punctuation variants."""
    replacements = {}
    for char in map(chr, chain(*_COMPATIBILITY_RANGES)):
        normalized = unicodedata.normalize("NFKC", char)
        if len(normalized) == 1:
            replacements[char] = normalized
    replacements.update(simplified)
    replacements.update(_EXTRA_VARIANTS)
    fold = replacements
    for _ in range(2):  # a compatibility form may map to a traditional one, which maps again
        fold = {variant: replacements.get(target, target) for variant, target in fold.items()}
    return {variant: target for variant, target in sorted(fold.items()) if variant != target}


@functools.cache
def get_char_classes() -> NDArray[np.uint8]:
    """Return a read-only array of the character class of each code point. It is computed once."""
    code_points = np.r_[0 : _HAN_PLANES.start, _TAG_CHARACTERS.start : _TAG_CHARACTERS.stop]
    characters = code_points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    char_classes = np.full(sys.maxunicode + 1, constants.SYMBOL, np.uint8)
    char_classes[_HAN_PLANES.start : _HAN_PLANES.stop] = constants.HAN
    for char_class, char_set in _CHAR_CLASS_SETS:
        for match in regex.finditer(f"[{char_set}]+", characters, regex.V1):
            char_classes[code_points[match.start() : match.end()]] = char_class
    char_classes.flags.writeable = False
    return char_classes


def to_code_points(text: str) -> NDArray[np.uint32]:
    """Return the code point of each character of `text`."""
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def scan_string(string: str, alphabet: NDArray[np.uint32]) -> TextBuffer:
    """Return a new buffer of `string`, its character classes and its default constraints."""
    text = TextBuffer(len(string))
    text.load(string)
    scan_text(text, alphabet)
    return text


def encode_string(string: str, alphabet: NDArray[np.uint32]) -> EncodedText:
    """Encode the unsegmented `string` with `alphabet`, under the default rules."""
    return EncodedText.from_buffer(scan_string(string, alphabet), alphabet)


def encode_words(sentences: Sequence[Sequence[str]], alphabet: NDArray[np.uint32]) -> EncodedText:
    """Encode segmented `sentences` with `alphabet`, using their word boundaries as labels."""
    tokens = list(chain.from_iterable((*words, "\n") for words in sentences))
    text = scan_string("".join(tokens), alphabet)
    token_ends = np.fromiter(map(len, tokens), np.int64, len(tokens)).cumsum()
    is_boundary = np.zeros(text.char_count + 1, bool)
    is_boundary[token_ends] = True
    # Concatenated words (New, York) scan as one unit, so restore the boundary between them.
    constraints = np.asarray(text.boundary_constraints[: text.char_count + 1])
    constraints[is_boundary & (constraints == INSIDE_SYMBOL)] = FORCED_BOUNDARY
    encoded = EncodedText.from_buffer(text, alphabet)
    labels = encoded.constraints.copy()
    unconstrained_gaps = np.flatnonzero(labels == UNCONSTRAINED)
    labels[unconstrained_gaps] = np.where(
        is_boundary[encoded.offsets[unconstrained_gaps]], FORCED_BOUNDARY, FORBIDDEN_BOUNDARY
    )
    return encoded._replace(labels=labels)
