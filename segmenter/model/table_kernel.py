"""The score table that every model compiles to, and the inner loops that build and unpack it.

The score of a step is the sum of four rows, each with one score per transition: the rows of its
trigram, its bigram, its symbol and the previous symbol. One look-up of a bigram or trigram gives
both its row index and its vocabulary entry. Several n-grams may share a row.

The prebuilt table stores 16-bit arrays as *byte planes*: all the low bytes, followed by all the
high bytes. Planes compress better than the array does.
"""

from typing import Any, NamedTuple

import cython
from cython.cimports.libc.math import fabsf
from cython.cimports.segmenter.model.table_kernel import NgramSlots
from cython.cimports.segmenter.native.capi import prefetch
from cython.cimports.segmenter.native.constants_kernel import (
    BLOCK_SIZE,
    ENTRY_BITS,
    PADDING_LENGTH,
    SYMBOL_BITS,
    TRANSITION_COUNT,
)
from cython.cimports.segmenter.native.containers_kernel import PerfectHashMap, Trie, WordMatcher
from cython.cimports.segmenter.native.hashing import (
    compute_fibonacci_hash,
    compute_slot_index,
    extract_slot_value,
    reduce_to_range,
)

from segmenter.native.buffers import unpack_sections

# The rows of `ScoreTable.scales`.
_NATS_SCALE = cython.declare(cython.const[cython.int], 0)
_WEIGHT_SCALE = cython.declare(cython.const[cython.int], 1)

# The columns that describe a prebuilt n-gram, in the order in which their planes are stored.
_FIRST_SYMBOL = cython.declare(cython.const[cython.int], 0)
_SECOND_SYMBOL = cython.declare(cython.const[cython.int], 1)
_THIRD_SYMBOL = cython.declare(cython.const[cython.int], 2)
_ROW_INDEX = cython.declare(cython.const[cython.int], 3)
_VOCABULARY_ENTRY = cython.declare(cython.const[cython.int], 4)
_COLUMN_COUNT = cython.declare(cython.const[cython.int], 5)

# A cast to an integer truncates toward zero, which equals floor only for positive values. This
# offset exceeds the magnitude of every score, and is added before the cast.
_ROUNDING_OFFSET = cython.declare(cython.int, 8192)
_PREFETCH_DISTANCE = cython.declare(cython.const[cython.int], 16)  # in rows


class ScoreTableSections(NamedTuple):
    """The buffers of a score table. `ScoreTable` documents those that have no comment here."""

    scales: Any
    symbol_ids: Any
    fold: Any
    index: Any
    rows: Any
    symbol_rows: Any
    trie: Any  # the vocabulary words that are not entries of `index`
    vocabulary: Any  # two doubles: `total_word_count` and `has_compounds`
    ngrams: Any
    learned_words: Any  # read by `vocabulary.unpack_learned_words`, not by the kernels


class ScoreTable:
    """A read-only view of the sections that `compiler.compile_sections` builds.

    Attributes:
        unit              the nats per integer score, at the model's temperature
        scales            every integer score in ascending order, as nats and as exp(nats)
        symbol_ids        code point -> `char_class << SYMBOL_BITS | symbol_id`
        fold              code point -> folded code point
        index             bigram or trigram of symbol IDs -> `row_index << ENTRY_BITS | entry`
        rows              the rows of those n-grams; row 0, for unknown n-grams, is all zeros
        symbol_rows       two rows per symbol: as the current symbol, and as the previous one
        vocabulary        the matcher of vocabulary words; None if the model has no vocabulary
        total_word_count  the sum of the vocabulary's counts
        has_compounds     whether any vocabulary word is a compound
        ngrams            the keys of `index` as bytes; empty if the model has a vocabulary
    """

    def __init__(self, buffer: Any) -> None:
        sections = unpack_sections(ScoreTableSections, buffer)
        scale_length = len(sections.scales.cast("d")) // 2
        self.scales = sections.scales.cast("d", (2, scale_length))
        self.unit = self.scales[_NATS_SCALE, self.scales.shape[1] // 2 + 1]  # the score 1
        self.symbol_ids = sections.symbol_ids.cast("I")
        self.fold = sections.fold.cast("I")
        self.index = PerfectHashMap(sections.index)
        self.ngrams = sections.ngrams
        self.rows = sections.rows.cast("h")
        self.symbol_rows = sections.symbol_rows.cast("h")
        self.total_word_count, self.has_compounds = sections.vocabulary.cast("d")
        if self.total_word_count:
            self.vocabulary = WordMatcher(Trie(sections.trie, self.fold))

    def compute_scores(
        self, symbols: cython.const[cython.uint][::1], out: cython.double[:, ::1]
    ) -> None:
        """Fill `out[step, transition]` with the scores of the padded `symbols`, in nats."""
        step_count: cython.Py_ssize_t = symbols.shape[0] - PADDING_LENGTH
        if step_count > 0:  # an empty array has no first item to take the address of
            with cython.nogil:
                self._compute_scaled_scores(
                    cython.address(symbols[0]), step_count, cython.address(out[0, 0]), _NATS_SCALE
                )

    def compute_weights(
        self, symbols: cython.p_const_uint, step_count: cython.Py_ssize_t, out: cython.p_double
    ) -> cython.void:
        """Fill `out` with exp(score) for each transition of `step_count` steps of `symbols`."""
        self._compute_scaled_scores(symbols, step_count, out, _WEIGHT_SCALE)

    def look_up_ngrams(
        self,
        symbols: cython.p_const_uint,
        step_count: cython.Py_ssize_t,
        results: cython.pointer[NgramSlots],
    ) -> cython.void:
        """Set `results[k]` to the `index` values of the n-grams that end at `symbols[k + 2]`.

        `step_count` must be <= BLOCK_SIZE. Memory latency dominates a look-up, so each pass
        prefetches, for the whole block, what the next pass reads. Both n-grams are always looked
        up: testing first whether the trigram can exist adds more latency than it saves.
        """
        hashes = cython.declare(NgramSlots[BLOCK_SIZE])
        pilots, bucket_count = cython.address(self.index.pilots[0]), self.index.pilots.shape[0]
        slots, slot_count = cython.address(self.index.slots[0]), self.index.slots.shape[0]
        rows, symbol_rows = cython.address(self.rows[0]), cython.address(self.symbol_rows[0])
        value_bits = self.index.value_bits
        bigram: cython.ulonglong = (
            cython.cast(cython.ulonglong, symbols[0]) << SYMBOL_BITS | symbols[1]
        )
        # Pass 1: hash the n-grams, and prefetch their pilots.
        for k in range(step_count):
            hashes[k].trigram = trigram_hash = compute_fibonacci_hash(
                bigram << SYMBOL_BITS | symbols[k + 2]
            )
            bigram = cython.cast(cython.ulonglong, symbols[k + 1]) << SYMBOL_BITS | symbols[k + 2]
            hashes[k].bigram = bigram_hash = compute_fibonacci_hash(bigram)
            prefetch(pilots + reduce_to_range(trigram_hash, bucket_count))
            prefetch(pilots + reduce_to_range(bigram_hash, bucket_count))
        # Pass 2: store the slot indices in `results`, and prefetch the slots.
        for k in range(step_count):
            trigram_hash, bigram_hash = hashes[k].trigram, hashes[k].bigram
            results[k].trigram = compute_slot_index(
                trigram_hash, pilots[reduce_to_range(trigram_hash, bucket_count)], slot_count
            )
            results[k].bigram = compute_slot_index(
                bigram_hash, pilots[reduce_to_range(bigram_hash, bucket_count)], slot_count
            )
            prefetch(slots + results[k].trigram)
            prefetch(slots + results[k].bigram)
        # Pass 3: replace the slot indices with the values, and prefetch the rows for the caller.
        for k in range(step_count):
            results[k].trigram = extract_slot_value(
                slots[results[k].trigram], hashes[k].trigram, value_bits
            )
            results[k].bigram = extract_slot_value(
                slots[results[k].bigram], hashes[k].bigram, value_bits
            )
            prefetch(rows + TRANSITION_COUNT * (results[k].trigram >> ENTRY_BITS))
            prefetch(rows + TRANSITION_COUNT * (results[k].bigram >> ENTRY_BITS))
            prefetch(symbol_rows + 2 * TRANSITION_COUNT * symbols[k + 2])

    def _compute_scaled_scores(
        self,
        symbols: cython.p_const_uint,
        step_count: cython.Py_ssize_t,
        out: cython.p_double,
        scale_index: cython.int,
    ) -> cython.void:
        """Fill `out` with the scores of `step_count` steps, mapped by `scales[scale_index]`."""
        ngram_slots = cython.declare(NgramSlots[BLOCK_SIZE])
        # The pointer is to the score 0, so that a signed score can index it.
        scale = cython.address(self.scales[scale_index, self.scales.shape[1] // 2])
        rows, symbol_rows = cython.address(self.rows[0]), cython.address(self.symbol_rows[0])
        for block_index in range((step_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
            block_length: cython.Py_ssize_t = min(BLOCK_SIZE, step_count - block_index * BLOCK_SIZE)
            self.look_up_ngrams(symbols, block_length, ngram_slots)
            for k in range(block_length):
                trigram_row = rows + TRANSITION_COUNT * (ngram_slots[k].trigram >> ENTRY_BITS)
                bigram_row = rows + TRANSITION_COUNT * (ngram_slots[k].bigram >> ENTRY_BITS)
                current_row = symbol_rows + 2 * TRANSITION_COUNT * symbols[k + PADDING_LENGTH]
                previous_row = (
                    symbol_rows
                    + 2 * TRANSITION_COUNT * symbols[k + PADDING_LENGTH - 1]
                    + TRANSITION_COUNT
                )
                for transition in range(TRANSITION_COUNT):
                    score = (
                        trigram_row[transition]
                        + bigram_row[transition]
                        + current_row[transition]
                        + previous_row[transition]
                    )
                    out[TRANSITION_COUNT * k + transition] = scale[score]
            symbols, out = symbols + BLOCK_SIZE, out + TRANSITION_COUNT * BLOCK_SIZE


def decode_planes(planes: cython.const[cython.uchar][::1], out: cython.ushort[::1]) -> None:
    """Fill `out` with the 16-bit values whose byte planes are `planes`."""
    for index in range(out.shape[0]):
        out[index] = _read_plane_value(cython.address(planes[0]), out.shape[0], 0, index)


def fill_slots(
    ngram_planes: cython.const[cython.uchar][::1],
    pilots: cython.const[cython.ushort][::1],
    slots: cython.ulonglong[::1],
    value_bits: cython.int,
) -> None:
    """Insert n-grams into the `slots` of a `PerfectHashMap` whose `pilots` were chosen for them.

    `ngram_planes` holds the byte planes of five columns: three symbol IDs, a row index and a
    vocabulary entry. The n-grams are sorted and delta-coded: while the preceding symbols equal
    those of the previous n-gram, a symbol is stored as a difference from that n-gram's.
    """
    ngram_count: cython.Py_ssize_t = ngram_planes.shape[0] // (2 * _COLUMN_COUNT)
    planes = cython.address(ngram_planes[0])
    first: cython.ulonglong = 0
    second: cython.ulonglong = 0
    third: cython.ulonglong = 0
    slot_indices = cython.declare(cython.Py_ssize_t[BLOCK_SIZE])
    slot_contents = cython.declare(cython.ulonglong[BLOCK_SIZE])
    for block_index in range((ngram_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
        start: cython.Py_ssize_t = block_index * BLOCK_SIZE
        block_length: cython.Py_ssize_t = min(BLOCK_SIZE, ngram_count - start)
        for k in range(block_length):
            first_delta = _read_plane_value(planes, ngram_count, _FIRST_SYMBOL, start + k)
            second_delta = _read_plane_value(planes, ngram_count, _SECOND_SYMBOL, start + k)
            third_delta = _read_plane_value(planes, ngram_count, _THIRD_SYMBOL, start + k)
            first += first_delta
            second = second * (first_delta == 0) + second_delta
            third = third * (first_delta | second_delta == 0) + third_delta
            key_hash = compute_fibonacci_hash(
                (first << SYMBOL_BITS | second) << SYMBOL_BITS | third
            )
            slot_indices[k] = compute_slot_index(
                key_hash, pilots[reduce_to_range(key_hash, pilots.shape[0])], slots.shape[0]
            )
            prefetch(cython.address(slots[slot_indices[k]]))
            row_index = _read_plane_value(planes, ngram_count, _ROW_INDEX, start + k)
            entry = _read_plane_value(planes, ngram_count, _VOCABULARY_ENTRY, start + k)
            slot_contents[k] = (
                key_hash >> value_bits << value_bits | row_index << ENTRY_BITS | entry
            )
        for k in range(block_length):
            slots[slot_indices[k]] = slot_contents[k]


def compute_max_abs_score(
    rows: cython.const[cython.float][:, ::1], terms: cython.const[cython.int][:, ::1]
) -> float:
    """Return the largest magnitude of any score in the row sums that `terms` specifies.

    Each row of `terms` holds the indices of the `rows` that make one sum; -1 adds nothing.
    """
    row_sum = cython.declare(cython.float[TRANSITION_COUNT])
    maxima = cython.declare(cython.float[TRANSITION_COUNT])  # one each, so the loop vectorizes
    for transition in range(TRANSITION_COUNT):
        maxima[transition] = 0
    for sum_index in range(terms.shape[0]):
        _sum_rows(rows, terms, sum_index, row_sum)
        for transition in range(TRANSITION_COUNT):
            maxima[transition] = max(maxima[transition], fabsf(row_sum[transition]))
    return max([maxima[transition] for transition in range(TRANSITION_COUNT)])


def round_row_sums(
    rows: cython.const[cython.float][:, ::1],
    terms: cython.const[cython.int][:, ::1],
    unit: cython.float,
    out: cython.short[:, ::1],
) -> None:
    """Fill `out` with the row sums that `terms` specifies, rounded to multiples of `unit`.

    Each row of `terms` holds the indices of the `rows` that make one sum; -1 adds nothing.
    """
    row_sum = cython.declare(cython.float[TRANSITION_COUNT])
    for sum_index in range(terms.shape[0]):
        _sum_rows(rows, terms, sum_index, row_sum)
        rounded_row = cython.address(out[sum_index, 0])
        for transition in range(TRANSITION_COUNT):
            rounded_row[transition] = (
                cython.cast(cython.int, row_sum[transition] / unit + (_ROUNDING_OFFSET + 0.5))
                - _ROUNDING_OFFSET
            )


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _read_plane_value(
    planes: cython.p_const_uchar,
    length: cython.Py_ssize_t,
    column: cython.int,
    index: cython.Py_ssize_t,
) -> cython.uint:
    """Return item `index` of `column`, where each column of `planes` has `length` items."""
    return planes[2 * column * length + index] | planes[(2 * column + 1) * length + index] << 8


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _sum_rows(
    rows: cython.const[cython.float][:, ::1],
    terms: cython.const[cython.int][:, ::1],
    sum_index: cython.Py_ssize_t,
    out: cython.restrict[cython.p_float],
) -> cython.void:
    """Set `out` to the sum of the `rows` whose indices are in `terms[sum_index]`.

    Only differences within a row affect decoding, so each row's last score is subtracted from it.
    """
    for transition in range(TRANSITION_COUNT):
        out[transition] = 0
    for k in range(terms.shape[1]):
        prefetch_index = terms[min(sum_index + _PREFETCH_DISTANCE, terms.shape[0] - 1), k]
        if prefetch_index >= 0:
            prefetch(cython.address(rows[prefetch_index, 0]))
            prefetch(cython.address(rows[prefetch_index, TRANSITION_COUNT - 1]))
        if terms[sum_index, k] >= 0:
            row = cython.address(rows[terms[sum_index, k], 0])
            for transition in range(TRANSITION_COUNT):
                out[transition] += row[transition] - row[TRANSITION_COUNT - 1]
