"""Estimation of smoothed log-probabilities from counts, as additive score rows.

A step's log-probability for each of the 16 transitions is the sum of the rows of the n-grams that
end there (`ngrams.score_trigrams`). Each row holds the difference between its n-gram's estimate and
that of the shorter n-grams, so an unseen n-gram needs no row, and back-off is plain addition.
"""

from typing import NamedTuple

import numpy as np

from segmenter.hmm.lattice import normalize_rows
from segmenter.model.counts import Counts, make_event_keys, pack_events, unpack_events
from segmenter.model.ngrams import (
    BIAS,
    BIGRAM,
    CAN_FOLLOW,
    CAN_START,
    CURRENT,
    FIRST_TWO_TAGS,
    LAST_TWO_TAGS,
    PADDING_BIGRAM,
    PREVIOUS,
    PREVIOUS_TAG,
    TAG,
    TAG_COUNT,
    TAGS,
    FloatArray,
    Keys,
    Sparse,
)
from segmenter.native.constants_kernel import SENTENCE_PADDING, SYMBOL_BITS

_MIN_PROBABILITY = 1e-26  # replaces zero, so that every text has a segmentation
_AFTER_PADDING = SENTENCE_PADDING << SYMBOL_BITS  # the key for a previous symbol that is padding
# The pseudo-count with which P(tag | previous tag) smooths P(tag | previous tag, previous symbol).
_TRANSITION_PRIOR = 4.0
# The number of transitions, and so the row width, of n-grams of each length.
_UNIGRAM_ROW_WIDTH, _BIGRAM_ROW_WIDTH, _TRIGRAM_ROW_WIDTH = 4, 8, 16
_UNSEEN_ROW = -1  # the last row of an emission matrix, shared by all unseen symbols


class FirstOrderParameters(NamedTuple):
    """The parameters of the first-order HMM. Tags are indexed as in `ngrams.TAGS`."""

    start: FloatArray  # [tag]
    transition: FloatArray  # [tag, next tag]; zero where CAN_FOLLOW is false
    emission: Sparse  # symbol -> [tag]
    unseen: FloatArray  # [tag]: the emission probability of any other symbol


class _DiscountedOrder(NamedTuple):
    """The two terms of one order of Kneser-Ney smoothing."""

    discounted: Sparse  # n-gram -> [transition]: its discounted count / its context's count
    log_backoff: Sparse  # context -> [the context's gaps]: the log of its back-off weight


class _LowestOrder(NamedTuple):
    """The lowest-order distribution, log P1, as a default row plus differences from it."""

    bias: FloatArray
    current: Sparse  # current symbol -> its difference
    previous: Sparse  # previous symbol -> its difference

    def compute_probabilities(self, bigrams: Keys) -> FloatArray:
        """Return P1 for each of `bigrams` and each transition."""
        differences = self.current.get_values(bigrams & CURRENT) + self.previous.get_values(
            bigrams & PREVIOUS
        )
        return np.exp(self.bias + differences)

    def get_tables(self) -> list[Sparse]:
        """Return the tables of score rows whose sum is log P1."""
        return [Sparse(np.array([BIAS]), self.bias[None]), self.current, self.previous]


def estimate_first_order_hmm(counts: Counts, smoothing: float) -> FirstOrderParameters:
    """Estimate the first-order HMM, adding `smoothing` to each count of a valid tag sequence."""
    symbols, emission_counts = counts.emission
    emission = _estimate_emission(emission_counts, smoothing)
    return FirstOrderParameters(
        normalize_rows((counts.start + smoothing) * CAN_START, CAN_START),
        normalize_rows((counts.transition + smoothing) * CAN_FOLLOW, CAN_FOLLOW),
        Sparse(symbols, emission[:_UNSEEN_ROW]),
        emission[_UNSEEN_ROW],
    )


def estimate_log_probabilities(counts: Counts, smoothing: float) -> Sparse:
    """Return the score rows of the HMM estimated from `counts`, with additive `smoothing`."""
    if counts.order == 1:
        return _build_first_order_rows(estimate_first_order_hmm(counts, smoothing))
    return _build_kneser_ney_rows(counts, smoothing)


def _build_first_order_rows(hmm: FirstOrderParameters) -> Sparse:
    """Return score rows that sum to log P(tag | previous tag) + log P(symbol | tag) in `hmm`."""
    log_transition = _compute_log(hmm.transition[PREVIOUS_TAG, TAG])
    log_unseen = _compute_log(hmm.unseen[TAG])
    # Padding is always tagged S. After it, the start probability replaces the transition's.
    follows_s = TAGS.index("S") == PREVIOUS_TAG
    start_correction = (_compute_log(hmm.start[TAG]) - log_transition) * follows_s
    special_rows = {
        BIAS: log_transition + log_unseen,
        SENTENCE_PADDING: -log_transition - log_unseen,  # cancels the bias: padding scores 0
        _AFTER_PADDING: start_correction,
        PADDING_BIGRAM: -start_correction,  # padding does not start a sentence
    }
    log_emission = _compute_log(hmm.emission.values[:, TAG])
    return Sparse.sum(
        [
            Sparse(np.array(list(special_rows)), np.array(list(special_rows.values()))),
            Sparse(hmm.emission.keys, log_emission - log_unseen),
        ]
    )


def _build_kneser_ney_rows(counts: Counts, smoothing: float) -> Sparse:
    """Return the score rows of interpolated modified Kneser-Ney (Chen and Goodman 1998).

    With x, x' and x'' the current and the two preceding (symbol, tag) pairs:

        P3(x | x'' x') = discounted3(x'' x' x) + backoff3(x'' x') * P2(x | x')
        P2(x | x')     = discounted2(x' x)     + backoff2(x')     * P1(x | x')
        P1(x | x')     = P(tag | x') * P(symbol | tag)

    The second term of each sum is its *fallback*. Every step scores log P1 plus the logs of the
    back-off weights, which gives the fallback. The row of a seen n-gram adds log(P / fallback).
    """
    trigram_events, bigram_events = _split_events_by_order(counts)
    order3 = _discount_events(trigram_events)
    order2 = _discount_events(bigram_events)
    order1 = _estimate_lowest_order(bigram_events, smoothing)

    bigrams = order2.discounted.keys
    backoff2 = np.exp(order2.log_backoff.get_values(bigrams >> SYMBOL_BITS)[:, PREVIOUS_TAG])
    fallback2 = backoff2 * order1.compute_probabilities(bigrams)
    bigram_probabilities = order2.discounted.values[:, LAST_TWO_TAGS] + fallback2
    # A back-off weight depends only on its context. That of a bigram context is known one step
    # early, so it is added to the bigram's row. That of a unigram gets a row of shape PREVIOUS.
    log_backoff3 = order3.log_backoff.get_values(bigrams)[:, LAST_TWO_TAGS]
    bigram_rows = Sparse(bigrams, np.log(bigram_probabilities / fallback2) + log_backoff3)
    contexts, log_backoff2 = order2.log_backoff
    previous_rows = Sparse(contexts << SYMBOL_BITS, log_backoff2[:, PREVIOUS_TAG])

    trigrams = order3.discounted.keys
    context_indices, _ = order3.log_backoff.find(trigrams >> SYMBOL_BITS)
    suffix_indices, _ = order2.discounted.find(trigrams & BIGRAM)
    fallback3 = np.exp(order3.log_backoff.values)[context_indices][:, FIRST_TWO_TAGS]
    fallback3 *= bigram_probabilities[suffix_indices]
    trigram_rows = Sparse(trigrams, np.log1p(order3.discounted.values / fallback3))

    unigram_rows = Sparse.sum([*order1.get_tables(), previous_rows])
    padding_row = _build_padding_bigram_row(unigram_rows)
    return Sparse.sum([unigram_rows, padding_row, bigram_rows, trigram_rows])


def _split_events_by_order(counts: Counts) -> tuple[Sparse, Sparse]:
    """Return the counts of the trigram events, and those of the bigram events."""
    ngrams, transitions = unpack_events(counts.events.keys)
    event_counts = counts.events.values
    # Only padding precedes the first symbol of a sentence, so that event is a bigram.
    is_trigram = (counts.order == 3) & (ngrams >> SYMBOL_BITS != PADDING_BIGRAM)
    # A lower order uses continuation counts: the number of distinct contexts of each event.
    continuation_counts = np.where(is_trigram, np.minimum(event_counts, 1), event_counts)
    bigram_events = Sparse.from_unsorted(
        make_event_keys(ngrams, transitions, 2), continuation_counts
    )
    return counts.events.select(is_trigram), bigram_events


def _build_padding_bigram_row(unigram_rows: Sparse) -> Sparse:
    """Return the row that cancels `unigram_rows` for PADDING_BIGRAM, whose probability is 1."""
    keys = np.array([BIAS, SENTENCE_PADDING, _AFTER_PADDING])
    return Sparse(np.array([PADDING_BIGRAM]), -unigram_rows.get_values(keys).sum(0, keepdims=True))


def _estimate_lowest_order(bigram_events: Sparse, smoothing: float) -> _LowestOrder:
    """Estimate P1 from the distinct `bigram_events`, with additive `smoothing`.

    P1 is a first-order HMM whose transitions also depend on the previous symbol.
    """
    bigrams, transitions = unpack_events(bigram_events.keys)
    continuation_counts = np.minimum(bigram_events.values, 1)
    unigram_events = Sparse.from_unsorted(
        make_event_keys(bigrams, transitions, 1), continuation_counts
    )
    emission_counts = _group_events_into_rows(unigram_events, _UNIGRAM_ROW_WIDTH)
    log_emission = _compute_log(_estimate_emission(emission_counts.values, smoothing))
    log_unseen = log_emission[_UNSEEN_ROW]

    context_events = Sparse.from_unsorted(
        pack_events(bigrams & PREVIOUS, transitions), continuation_counts
    )
    context_counts = _group_events_into_rows(context_events, _BIGRAM_ROW_WIDTH)
    # [previous symbol, previous tag, whether the current symbol ends a word]
    transition_counts = context_counts.values.reshape(-1, TAG_COUNT, 2)
    given_tag = normalize_rows(transition_counts.sum(0) + smoothing, 1.0)
    given_symbol = normalize_rows(transition_counts + _TRANSITION_PRIOR * given_tag, 1.0)
    log_given_tag = _compute_log(given_tag)
    log_ratios = (_compute_log(given_symbol) - log_given_tag).reshape(-1, _BIGRAM_ROW_WIDTH)
    return _LowestOrder(
        bias=log_given_tag.ravel()[LAST_TWO_TAGS] + log_unseen[TAG],
        current=Sparse(emission_counts.keys, (log_emission[:_UNSEEN_ROW] - log_unseen)[:, TAG]),
        previous=Sparse(context_counts.keys, log_ratios[:, LAST_TWO_TAGS]),
    )


def _discount_events(events: Sparse) -> _DiscountedOrder:
    """Discount the counts of `events`, and give the freed mass to their contexts for back-off."""
    ngrams, transitions = unpack_events(events.keys)
    # Expected counts from Baum-Welch are fractional, so the discounts are interpolated.
    discounts = np.interp(events.values, [0, 1, 2, 3], _estimate_discounts(events.values))
    # A context is an event without its last symbol and its last gap.
    event_contexts = pack_events(ngrams >> SYMBOL_BITS, transitions >> 1)
    contexts, context_indices = np.unique(event_contexts, return_inverse=True)
    context_counts = np.bincount(context_indices, events.values, len(contexts))
    context_discounts = np.bincount(context_indices, discounts, len(contexts))
    discounted = Sparse(events.keys, (events.values - discounts) / context_counts[context_indices])
    log_backoff = Sparse(contexts, _compute_log(context_discounts / context_counts))
    return _DiscountedOrder(
        _group_events_into_rows(discounted, _TRIGRAM_ROW_WIDTH),
        _group_events_into_rows(log_backoff, _BIGRAM_ROW_WIDTH),
    )


def _estimate_discounts(counts: FloatArray) -> FloatArray:
    """Return the discounts for counts of 0, 1, 2 and >= 3, estimated from the event `counts`.

    With n[k] events seen k times, D[k] = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k].
    To support a tiny corpus, 1 is added to each n[k], and D[k] is clipped to [0.1 k, 0.9 k].
    """
    overflow_bin = 5  # the formula reads only n[1] to n[4]
    bins = np.minimum(np.rint(counts), overflow_bin).astype(int)
    n = np.bincount(bins, minlength=overflow_bin + 1) + 1.0
    k = np.arange(1, 4)
    estimates = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
    return np.r_[0.0, np.clip(estimates, 0.1 * k, 0.9 * k)]


def _group_events_into_rows(events: Sparse, row_width: int) -> Sparse:
    """Convert `events` to a table from each n-gram to `row_width` values, indexed by transition."""
    ngrams, transitions = unpack_events(events.keys)
    keys, row_indices = np.unique(ngrams, return_inverse=True)
    rows = np.zeros((len(keys), row_width))
    rows[row_indices, transitions] = events.values
    return Sparse(keys, rows)


def _estimate_emission(counts: FloatArray, smoothing: float) -> FloatArray:
    """Return P(symbol | tag) from `counts[symbol, tag]`, with a last row for unseen symbols."""
    return normalize_rows(np.vstack([counts, np.zeros(TAG_COUNT)]).T + smoothing, 1.0).T


def _compute_log(probabilities: FloatArray) -> FloatArray:
    """Return the logarithm of `probabilities`, clamped below at _MIN_PROBABILITY."""
    return np.log(np.maximum(probabilities, _MIN_PROBABILITY))
