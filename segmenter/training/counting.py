"""Supervised HMM estimation: counting the tags and symbols of a segmented corpus in batches."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from segmenter.concurrency import iter_batches
from segmenter.errors import InputError
from segmenter.model.counts import Counts
from segmenter.model.model import Model
from segmenter.model.ngrams import compute_transitions, compute_trigram_keys
from segmenter.model.vocabulary import Vocabulary
from segmenter.native.constants_kernel import FORCED_BOUNDARY
from segmenter.text.alphabet import build_alphabet, encode_words

DEFAULT_SMOOTHING = 0.5
_MAX_SMOOTHING = 1e9
_WORDS_PER_BATCH = 1 << 17


class CorpusCounts(NamedTuple):
    """The n-gram counts and word counts of a corpus, or of one partition of it."""

    ngrams: Counts
    words: Counter[str]

    def merge(self, other: "CorpusCounts") -> "CorpusCounts":
        """Return the sum of these counts and `other`."""
        return CorpusCounts(self.ngrams + other.ngrams, self.words + other.words)


def train_by_counting(
    sentences: Iterable[Sequence[str]], order: int, fold: Mapping[str, str], smoothing: float
) -> Model:
    """Estimate an HMM of the given `order` from the counts of `sentences`, with no CRF weights."""
    return build_counted_model(count_corpus(sentences, order, fold), fold, smoothing)


def count_corpus(
    sentences: Iterable[Sequence[str]], order: int, fold: Mapping[str, str]
) -> CorpusCounts:
    """Count the words of `sentences`, and their n-grams of length `order` after applying `fold`.

    `sentences` is streamed, so memory grows only with the number of distinct n-grams and words.
    """
    alphabet = build_alphabet(fold, fold_radicals=False)
    word_counts: Counter[str] = Counter()

    def count_batch(batch: list[Sequence[str]]) -> Counts:
        word_counts.update(chain.from_iterable(batch))
        encoded = encode_words(batch, alphabet)
        keys = compute_trigram_keys(encoded.symbols)
        transitions = compute_transitions(encoded.labels == FORCED_BOUNDARY)
        return Counts.from_trigrams(order, keys, transitions, np.ones(len(keys)))

    # `Counts.sum` needs at least one batch, even for an empty corpus.
    batches = chain([[]], iter_batches(sentences, _WORDS_PER_BATCH))
    return CorpusCounts(Counts.sum(map(count_batch, batches)), word_counts)


def build_counted_model(
    corpus_counts: CorpusCounts, fold: Mapping[str, str], smoothing: float
) -> Model:
    """Build a model from `corpus_counts`. It follows the corpus's standard, with no compounds."""
    counts = corpus_counts.ngrams
    if not counts.word_count:
        raise InputError("the corpus is empty; give sentences with spaces between their words")
    history_entry = {
        "step": "count",
        "sentences": int(counts.sentence_count),
        "words": int(counts.word_count),
    }
    vocabulary = Vocabulary.from_counts(corpus_counts.words, fold)
    return Model(counts, fold, smoothing, history=(history_entry,), vocabulary=vocabulary)


def validate_settings(order: int, smoothing: float) -> None:
    """Raise `InputError` if `order` or `smoothing` is out of range."""
    if order not in (1, 2, 3):
        raise InputError(f"order must be 1, 2 or 3, got {order!r}")
    if not 0 <= smoothing <= _MAX_SMOOTHING:
        raise InputError(f"smoothing must be from 0 to {_MAX_SMOOTHING:,.0f}, got {smoothing!r}")
