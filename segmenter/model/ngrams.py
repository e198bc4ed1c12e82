"""N-grams as integer keys, and sparse tables indexed by those keys.

The n-gram of symbols a, b, c is `a << 40 | b << 20 | c`, where c is the symbol at the current
position and 0 is a wildcard. A *transition* has one bit for each of the four gaps around the three
symbols, earliest first; 1 is a boundary. The two bits around a symbol are its tag. A *shape* is a
bit mask that selects the symbols on which a score depends: `trigram & shape` is that score's key.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from segmenter.hmm.lattice import FloatArray as FloatArray
from segmenter.native.constants_kernel import (
    SENTENCE_PADDING,
    SYMBOL_BITS,
    SYMBOL_MASK,
    TRANSITION_COUNT,
)

Keys = NDArray[np.int64]
Table = TypeVar("Table")

TAGS = "MEBS"  # indexed by two bits: boundary before, boundary after
TAG_COUNT = len(TAGS)
_BOUNDARY_BEFORE, _BOUNDARY_AFTER = np.divmod(np.arange(TAG_COUNT), 2)  # [tag]
CAN_START = _BOUNDARY_BEFORE == 1  # [tag]
CAN_FOLLOW = _BOUNDARY_AFTER[:, None] == _BOUNDARY_BEFORE  # [tag, next tag]

# Look-up tables, indexed by transition.
TRANSITIONS = np.arange(TRANSITION_COUNT)
TAG = TRANSITIONS & 0b11  # the tag of the current symbol
PREVIOUS_TAG = TRANSITIONS >> 1 & 0b11
LAST_TWO_TAGS = TRANSITIONS & 0b111  # the three gaps of the previous and current symbols
FIRST_TWO_TAGS = TRANSITIONS >> 1  # the three gaps of the two symbols before the current one

# Shapes.
BIAS = 0
CURRENT = SYMBOL_MASK
PREVIOUS = CURRENT << SYMBOL_BITS
FIRST = PREVIOUS << SYMBOL_BITS
BIGRAM = PREVIOUS | CURRENT
TRIGRAM = FIRST | BIGRAM
SHAPES = {"___": BIAS, "__c": CURRENT, "_b_": PREVIOUS, "_bc": BIGRAM, "abc": TRIGRAM}
SUFFIXES = (BIAS, CURRENT, BIGRAM, TRIGRAM)  # indexed by length

SYMBOL_SHIFTS = np.array([2 * SYMBOL_BITS, SYMBOL_BITS, 0])  # of a, b and c
PADDING_BIGRAM = SENTENCE_PADDING << SYMBOL_BITS | SENTENCE_PADDING  # between two sentences

_SHAPE_ARRAY = np.array(list(SHAPES.values()))
# For fewer keys, one look-up with duplicates is faster than deduplicating them first.
_MIN_KEYS_TO_DEDUPLICATE = 1000


class Sparse(NamedTuple):
    """A table of sorted, distinct keys, each with a value or a row of values.

    The value of every absent key is zero.
    """

    keys: Keys
    values: NDArray[Any]

    @classmethod
    def from_unsorted(cls, keys: Keys, values: FloatArray) -> "Sparse":
        """Build a table from unsorted `keys`, summing the `values` of equal keys."""
        if not len(keys):
            return cls(keys, values)
        order = np.argsort(keys, kind="stable")
        keys, values = keys[order], values[order]
        group_starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        if len(group_starts) == len(keys):
            return cls(keys, values)
        return cls(keys[group_starts], np.add.reduceat(values, group_starts))

    @classmethod
    def sum(cls, tables: Iterable["Sparse"]) -> "Sparse":
        """Return the sum of one or more `tables`."""
        keys, values = zip(*tables, strict=True)
        return cls.from_unsorted(np.concatenate(keys), np.concatenate(values))

    @classmethod
    def accumulate(cls, tables: Iterable["Sparse"]) -> "Sparse":
        """Return the sum of the non-empty stream `tables`, without holding all of it in memory."""
        return accumulate_tables(
            tables, lambda left, right: cls.sum([left, right]), lambda table: len(table.keys)
        )

    def find(self, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the index of each of `keys`, and whether it is present.

        The index of an absent key is arbitrary, but is in bounds unless the table is empty.
        """
        if not len(self.keys):
            return np.zeros(keys.shape, np.intp), np.zeros(keys.shape, bool)
        indices = np.searchsorted(self.keys[:-1], keys)
        return indices, self.keys[indices] == keys

    def get_values(self, keys: Keys) -> FloatArray:
        """Return the value of each of `keys`, or zero where it is absent."""
        if not len(self.keys):
            return np.zeros(keys.shape + self.values.shape[1:], self.values.dtype)
        indices, is_found = self.find(keys)
        values = self.values.take(indices, axis=0)
        values[~is_found] = 0
        return values

    def select(self, condition: NDArray[np.bool_]) -> "Sparse":
        """Return a table of the entries for which `condition` is true."""
        return Sparse(self.keys[condition], self.values[condition])

    def scale(self, factor: float) -> "Sparse":
        """Return a table with every value multiplied by `factor`."""
        return Sparse(self.keys, self.values * factor)


def accumulate_tables(
    tables: Iterable[Table], add: Callable[[Table, Table], Table], get_size: Callable[[Table], int]
) -> Table:
    """Sum the non-empty stream `tables` with `add`, in memory proportional to the result.

    Only tables of similar `get_size` are merged, which keeps the total time at O(n log n).
    """
    stack: list[Table] = []
    for table in tables:
        stack.append(table)
        while len(stack) > 1 and get_size(stack[-2]) <= 2 * get_size(stack[-1]):
            stack[-2:] = [add(stack[-2], stack[-1])]
    return reduce(add, reversed(stack))


def make_empty_rows() -> Sparse:
    """Return an empty table whose rows have one score per transition."""
    return Sparse(np.empty(0, np.int64), np.empty((0, TRANSITION_COUNT)))


def compute_trigram_keys(symbols: NDArray[np.uint32]) -> Keys:
    """Return the trigram that ends at each of `symbols` after the initial padding."""
    keys = symbols.astype(np.int64)
    return keys[:-2] << 2 * SYMBOL_BITS | keys[1:-1] << SYMBOL_BITS | keys[2:]


def compute_transitions(boundaries: NDArray[np.bool_]) -> Keys:
    """Return the transition of each step. The last axis of `boundaries` has one item per gap."""
    bits = boundaries.astype(np.int64)
    return bits[..., :-3] << 3 | bits[..., 1:-2] << 2 | bits[..., 2:-1] << 1 | bits[..., 3:]


def compute_shapes(keys: Keys) -> Keys:
    """Return the shape of each of `keys`: the bit mask of its symbols that are not wildcards."""
    return reduce(np.add, (np.where(keys & mask, mask, 0) for mask in (FIRST, PREVIOUS, CURRENT)))


def score_trigrams(rows: Sparse, trigrams: Keys) -> FloatArray:
    """Return the (N, 16) scores of N `trigrams`: the sum of their `rows` over all shapes."""
    if len(trigrams) < _MIN_KEYS_TO_DEDUPLICATE:
        return rows.get_values(_SHAPE_ARRAY[:, None] & trigrams).sum(0)
    distinct_trigrams, inverse_indices = np.unique(trigrams, return_inverse=True)
    scores = reduce(
        np.add, (rows.get_values(distinct_trigrams & shape) for shape in SHAPES.values())
    )
    return scores[inverse_indices]


def unpack_ngrams(keys: Keys, shape: int = TRIGRAM) -> NDArray[np.int64]:
    """Return the symbols of `keys` that `shape` selects, with one row per key."""
    return keys[:, None] >> _get_symbol_shifts(shape) & SYMBOL_MASK


def pack_ngrams(symbols: NDArray[np.integer], shape: int = TRIGRAM) -> Keys:
    """Return a key of `shape` for each row of `symbols`."""
    keys = np.zeros(len(symbols), np.int64)
    for column, shift in zip(symbols.T, _get_symbol_shifts(shape), strict=True):
        keys |= column.astype(np.int64) << shift
    return keys


def _get_symbol_shifts(shape: int) -> NDArray[np.int64]:
    """Return the bit offsets of the symbols that `shape` selects."""
    return SYMBOL_SHIFTS[shape >> SYMBOL_SHIFTS & 1 == 1]
