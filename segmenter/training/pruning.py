"""Reducing a model's size by dropping its least important n-gram rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segmenter.model.counts import Counts
from segmenter.model.model import Model
from segmenter.model.ngrams import BIGRAM, TRIGRAM, FloatArray, Keys, compute_shapes
from segmenter.text.alphabet import build_alphabet
from segmenter.training.lexicon import TOKEN_COUNT_COLUMNS, WordList, count_ngram_positions

_MIN_FREQUENCY = 1e-8  # of an n-gram that is in neither the corpus nor a word list
_MIN_WORD_LIST_TOTAL = 1e6  # lower bound on the divisor that normalizes a word list's counts
# A rare bigram is far more likely to recur in new text than a trigram with the same count.
_BIGRAM_IMPORTANCE_FACTOR = 16
_ROWS_PER_EVENT = 3  # a pruned model keeps at most one counted event for this many rows


def prune_model(model: Model, max_rows: int, word_lists: Sequence[WordList] = ()) -> Model:
    """Return `model` with only its `max_rows` most important bigram and trigram rows.

    A row's importance is the variance of its scores times the frequency of its n-gram, which is
    estimated from the model's counts and `word_lists`. The counted HMM's rows are merged into the
    weights. Its counts are kept, because likelihoods are computed from them, but are pruned so
    that they do not dominate the file.
    """
    rows = model.compute_rows()
    shapes = compute_shapes(rows.keys)
    is_prunable = np.isin(shapes, [BIGRAM, TRIGRAM])
    if is_prunable.sum() <= max_rows:
        return model
    variances = rows.values.var(1).round(3)  # rounded, so that every machine ranks rows alike
    importance = variances * estimate_ngram_frequencies(rows.keys, model, word_lists)
    importance[shapes == BIGRAM] *= _BIGRAM_IMPORTANCE_FACTOR
    ranked_indices = np.argsort(-np.where(is_prunable, importance, np.inf), kind="stable")
    is_kept = np.zeros(len(ranked_indices), bool)
    is_kept[ranked_indices[: max_rows + (~is_prunable).sum()]] = True
    counts = _prune_counts(model.counts, max_rows // _ROWS_PER_EVENT)
    history_entry = {"step": "prune", "rows": max_rows}
    return model.with_weights(rows.select(is_kept), history_entry, counts=counts, hmm_weight=0.0)


def estimate_ngram_frequencies(
    keys: Keys, model: Model, word_lists: Sequence[WordList] = ()
) -> FloatArray:
    """Sum the relative frequencies of each of `keys` in `model`'s corpus and in `word_lists`."""
    corpus_counts = model.counts.compute_ngram_counts().get_values(keys)
    frequencies = _MIN_FREQUENCY + corpus_counts / max(model.counts.word_count, 1)
    alphabet = build_alphabet(model.fold, fold_radicals=False)
    for words in word_lists:
        position_counts = count_ngram_positions(words, model.fold, alphabet).get_values(keys)
        list_counts = position_counts[:, TOKEN_COUNT_COLUMNS].sum(1, dtype=float)
        frequencies += list_counts / max(list_counts.sum(), _MIN_WORD_LIST_TOTAL)
    return frequencies


def _prune_counts(counts: Counts, max_events: int) -> Counts:
    """Reduce `counts` to at most `max_events` events.

    Reduce the order to 2 first, then keep the most frequent bigrams. If none is left, reduce the
    order to 1.
    """
    if len(counts.events.keys) <= max_events:
        return counts
    bigram_counts = counts.reduce_order(2)
    if len(bigram_counts.events.keys) <= max_events:
        return bigram_counts
    max_dropped_count = np.sort(bigram_counts.events.values)[-max_events - 1]
    events = bigram_counts.events.select(bigram_counts.events.values > max_dropped_count)
    return replace(bigram_counts, events=events) if len(events.keys) else counts.reduce_order(1)
