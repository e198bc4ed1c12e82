"""The sufficient statistics of the HMM. They are additive, so a corpus can be counted in chunks.

An *event* is an n-gram together with its transition, packed into one integer key.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from segmenter.model.ngrams import (
    CURRENT,
    PREVIOUS,
    PREVIOUS_TAG,
    SUFFIXES,
    TAG,
    TAG_COUNT,
    TAGS,
    FloatArray,
    Keys,
    Sparse,
    accumulate_tables,
)
from segmenter.native.constants_kernel import SENTENCE_PADDING, SYMBOL_BITS

_TRANSITION_BITS = 4
_TRANSITION_MASK = (1 << _TRANSITION_BITS) - 1
_WORD_FINAL_TAGS = [TAGS.index("E"), TAGS.index("S")]


@dataclass(frozen=True, eq=False)
class Counts:
    """Observed or expected counts. Tags are indexed as in `ngrams.TAGS`."""

    order: int
    start: FloatArray  # [first tag of a sentence]
    transition: FloatArray  # [tag, next tag]
    emission: Sparse  # symbol -> [tag]
    events: Sparse  # event key -> count; empty for order 1

    @classmethod
    def from_trigrams(
        cls, order: int, trigrams: Keys, transitions: Keys, weights: FloatArray
    ) -> "Counts":
        """Count `weights[i]` occurrences of `trigrams[i]` with `transitions[i]`, at `order`."""
        current_symbols = trigrams & CURRENT
        is_emitted = current_symbols != SENTENCE_PADDING
        follows_padding = (trigrams & PREVIOUS) >> SYMBOL_BITS == SENTENCE_PADDING
        tags = TAG[transitions]
        start = _compute_histogram(tags, weights * (is_emitted & follows_padding), TAG_COUNT)

        tag_pairs = PREVIOUS_TAG[transitions] * TAG_COUNT + tags
        pair_weights = weights * (is_emitted & ~follows_padding)
        transition = _compute_histogram(tag_pairs, pair_weights, TAG_COUNT * TAG_COUNT)

        emitted_symbols = current_symbols[is_emitted]
        symbols = np.flatnonzero(np.bincount(emitted_symbols))
        cell_indices = np.searchsorted(symbols, emitted_symbols) * TAG_COUNT + tags[is_emitted]
        emission = _compute_histogram(cell_indices, weights[is_emitted], TAG_COUNT * len(symbols))

        # The second of two padding symbols has probability 1, so it is not an event.
        is_event = (is_emitted | ~follows_padding) & (order > 1)
        event_keys = make_event_keys(trigrams[is_event], transitions[is_event], order)
        return cls(
            order,
            start,
            transition.reshape(TAG_COUNT, TAG_COUNT),
            Sparse(symbols, emission.reshape(-1, TAG_COUNT)),
            Sparse.from_unsorted(event_keys, weights[is_event]),
        )

    @classmethod
    def sum(cls, parts: Iterable["Counts"]) -> "Counts":
        """Return the sum of the non-empty stream `parts`, without holding all of it in memory."""
        return accumulate_tables(parts, cls.__add__, lambda part: len(part.events.keys))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.order,
            self.start + other.start,
            self.transition + other.transition,
            Sparse.sum([self.emission, other.emission]),
            Sparse.sum([self.events, other.events]),
        )

    def reduce_order(self, order: int) -> "Counts":
        """Return the counts that the same corpus gives at the lower `order`."""
        ngrams, transitions = unpack_events(self.events.keys)
        events = Sparse.from_unsorted(
            make_event_keys(ngrams, transitions, order), self.events.values
        )
        events = events.select(np.full(len(events.keys), order > 1))
        return Counts(order, self.start, self.transition, self.emission, events)

    def compute_ngram_counts(self) -> Sparse:
        """Return the count of each bigram, and at order 3 of each trigram, regardless of tags."""
        ngrams, _ = unpack_events(self.events.keys)
        suffixes = [ngrams & SUFFIXES[length] for length in range(2, self.order + 1)]
        keys = np.concatenate([ngrams[:0], *suffixes])  # the empty slice covers order 1
        return Sparse.from_unsorted(keys, np.tile(self.events.values, len(suffixes)))

    @property
    def sentence_count(self) -> float:
        """The number of sentences, which are runs of text between whitespace."""
        return float(self.start.sum())

    @property
    def word_count(self) -> float:
        """The number of words, which is the number of E and S tags."""
        return float(self.emission.values[:, _WORD_FINAL_TAGS].sum())


def make_event_keys(trigrams: Keys, transitions: Keys, length: int) -> Keys:
    """Return the event key of the last `length` symbols of each trigram, with their tags."""
    gap_mask = (1 << (length + 1)) - 1  # `length` symbols have `length + 1` gaps
    return pack_events(trigrams & SUFFIXES[length], transitions & gap_mask)


def pack_events(ngrams: Keys, transitions: Keys | int) -> Keys:
    """Combine `ngrams` and their `transitions` into event keys."""
    return ngrams << _TRANSITION_BITS | transitions


def unpack_events(event_keys: Keys) -> tuple[Keys, Keys]:
    """Split `event_keys` into n-grams and transitions."""
    return event_keys >> _TRANSITION_BITS, event_keys & _TRANSITION_MASK


def _compute_histogram(bin_indices: Keys, weights: FloatArray, bin_count: int) -> FloatArray:
    return np.bincount(bin_indices, weights, bin_count).astype(float)
