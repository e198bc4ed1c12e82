"""Discriminative refinement: a conditional random field (CRF) on the BMES trellis.

Counting models the text as well as its segmentation. The CRF models the segmentation alone, by
maximizing the probability of each sentence's labels given its characters (Lafferty et al. 2001).
It is trained separately from the HMM, which fits its own corpus too well to leave errors to learn
from. The two models' scores are then added: their errors differ, so the sum beats each.

Every feature is a function of one n-gram, so its weights can be summed into that n-gram's row of
the score table. There are two types of feature:

- An identity feature is the n-gram itself.
- A lexicon feature is a bucketed count of the n-gram in the word lists. Many n-grams share each
  bucket, which is how a small corpus can teach the use of a large word list.

A feature template gives each n-gram one integer code, where 0 means no feature.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.model.ngrams import (
    BIAS,
    BIGRAM,
    CURRENT,
    PADDING_BIGRAM,
    PREVIOUS,
    SHAPES,
    TRANSITIONS,
    TRIGRAM,
    FloatArray,
    Keys,
    Sparse,
    compute_shapes,
    compute_transitions,
    compute_trigram_keys,
    score_trigrams,
)
from segmenter.native.constants_kernel import (
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    PADDING_LENGTH,
    SYMBOL_BITS,
    TRANSITION_COUNT,
)
from segmenter.posterior.trellis import Trellis
from segmenter.progress import Progress, hide_progress
from segmenter.text.alphabet import EncodedText, build_alphabet, encode_words
from segmenter.training.crf_kernel import add_scores, apply_adagrad_update
from segmenter.training.lexicon import WHOLE_WORD_COLUMN, WordList, count_ngram_positions

Sentences = Sequence[Sequence[str]]
FeatureIds = NDArray[np.intc]  # shape (n-grams, columns); ID 0 means no feature

_STEPS_PER_BATCH = 512
# Longer sentences are split; otherwise a book on one line would be a single batch.
_MAX_SENTENCE_WORDS = 700

_MAIN_STANDARD = 0  # the ID of the segmentation standard to learn; the others start at 1
# The n-gram shapes that have identity features, and the relative learning rate of each.
_IDENTITY_RATES = {BIAS: 1.0, CURRENT: 1.0, PREVIOUS: 0.5, BIGRAM: 2.0, TRIGRAM: 1.0}
# The relative learning rates of a feature's shared copy and its standard-specific copy. The
# specific copy learns faster, so that it absorbs that standard's differences first.
_COPY_RATES = (1.0, 2.0)
# Most trigrams occur once. Identity features for those would use much memory and add no accuracy.
_MIN_TRIGRAM_COUNT = 2

MARGIN = 2.0  # nats by which the gold segmentation should beat another, per differing gap
# The margin cost, indexed by the gold label of a step's newest gap and by transition.
_MARGIN_COSTS = np.zeros((FORBIDDEN_BOUNDARY + 1, TRANSITION_COUNT))
_MARGIN_COSTS[FORCED_BOUNDARY, TRANSITIONS & 1 == 0] = MARGIN
_MARGIN_COSTS[FORBIDDEN_BOUNDARY, TRANSITIONS & 1 == 1] = MARGIN
# The constraints on the gaps that precede the first step of a trellis.
_INITIAL_CONSTRAINTS = np.full(PADDING_LENGTH + 1, FORCED_BOUNDARY, np.uint8)

# An update to one transition also moves the transitions that agree with it on some gaps. That is
# equivalent to giving every feature weights for those gaps too, and makes rare features generalize.
# Each key is a bit mask of the gaps that must agree, and its value is the strength of the coupling.
_COUPLING_BY_GAP_MASK = {
    0b1111: 0.3,  # the whole transition
    **dict.fromkeys([0b0111, 0b1110], 1),  # two tags
    **dict.fromkeys([0b0011, 0b0110, 0b1100], 1),  # one tag
    **dict.fromkeys([0b0001, 0b0010, 0b0100, 0b1000], 0.5),  # one gap
}
GRADIENT_PRECONDITIONER = np.asarray(
    sum(
        coupling * ((TRANSITIONS[:, None] ^ TRANSITIONS) & gap_mask == 0)
        for gap_mask, coupling in _COUPLING_BY_GAP_MASK.items()
    )
    / sum(_COUPLING_BY_GAP_MASK.values())
)


@dataclass(frozen=True)
class CrfSettings:
    """The hyperparameters of CRF training."""

    epochs: int
    identity_rate: float = 0.3  # the learning rate of identity features
    lexicon_rate: float = 0.1  # the learning rate of lexicon features
    held_out_part_count: int = 4  # see `build_training_set`
    use_trigram_features: bool = False  # give trigrams identity features; needs a very large corpus
    seed: int = 0


class FeatureColumn(NamedTuple):
    """The output of one feature template."""

    codes: Keys  # one per n-gram
    code_count: int  # every code is below this


class FeatureSpace:
    """The assignment of IDs to the features of a training set.

    Each additional segmentation standard gets its own copy of every feature. That copy absorbs the
    standard's differences, so the shared copy learns what all standards agree on (Daumé 2007).

    Attributes:
        feature_count  the number of IDs allocated so far, including the reserved ID 0
        identity_keys  for each shape, the sorted n-grams that have an identity feature
    """

    def __init__(
        self, trigram_keys: Keys, other_standard_count: int, use_trigram_features: bool
    ) -> None:
        self._copy_count = 2 if other_standard_count else 1
        self._first_ids: dict[tuple[int, int, int], int] = {}  # by shape, standard and column
        self.feature_count = 1
        distinct_keys, counts = np.unique(trigram_keys, return_counts=True)
        shapes = [shape for shape in _IDENTITY_RATES if shape != TRIGRAM]
        self.identity_keys = {shape: np.unique(distinct_keys & shape) for shape in shapes}
        if use_trigram_features:
            self.identity_keys[TRIGRAM] = distinct_keys[counts >= _MIN_TRIGRAM_COUNT]

    def extract_features(
        self, shape: int, keys: Keys, lexicons: Sequence[Sparse], standard_id: int = _MAIN_STANDARD
    ) -> FeatureIds:
        """Return a row of feature IDs for each of `keys`, which are n-grams of one `shape`.

        The columns are the identity feature, the features from `lexicons`, and then the copies of
        both for `standard_id`. A column's IDs are allocated on its first use.
        """
        columns = _extract_lexicon_features(shape, keys, lexicons)
        if shape in self.identity_keys:
            columns.insert(0, self._extract_identity_feature(shape, keys))
        features = np.zeros((len(keys), self._copy_count, len(columns)), np.intc)
        for copy_index, copy_standard_id in enumerate(sorted({_MAIN_STANDARD, standard_id})):
            for column_index, (codes, code_count) in enumerate(columns):
                first_id = self._allocate_ids((shape, copy_standard_id, column_index), code_count)
                features[:, copy_index, column_index] = np.where(codes > 0, first_id + codes, 0)
        return features.reshape(len(keys), self._copy_count * len(columns))

    def compute_learning_rates(
        self, shape: int, column_count: int, settings: CrfSettings
    ) -> FloatArray:
        """Return a learning rate for each of the `column_count` feature columns of `shape`."""
        rates = np.full(column_count // self._copy_count, settings.lexicon_rate)
        if shape in self.identity_keys:
            rates[0] = settings.identity_rate * _IDENTITY_RATES[shape]
        return np.outer(_COPY_RATES[: self._copy_count], rates).ravel()

    def _extract_identity_feature(self, shape: int, keys: Keys) -> FeatureColumn:
        """Code each of `keys` as 1 + its index in `identity_keys[shape]`, or 0 if it is absent."""
        known_keys = self.identity_keys[shape]
        indices, is_known = Sparse(known_keys, known_keys).find(keys)
        return FeatureColumn(np.where(is_known, indices + 1, 0), len(known_keys) + 1)

    def _allocate_ids(self, column_key: tuple[int, int, int], id_count: int) -> int:
        """Return the first of the `id_count` IDs of a column, allocating them on first use."""
        if column_key not in self._first_ids:
            self._first_ids[column_key] = self.feature_count
            self.feature_count += id_count
        return self._first_ids[column_key]


class FeatureTable(NamedTuple):
    """The feature IDs for one n-gram shape. Trellis steps with the same n-gram share a row."""

    rows: FeatureIds
    row_indices: NDArray[np.intc]  # one per step


class TrainingSet(NamedTuple):
    """The CRF's training data. The first four arrays have one entry per trellis step."""

    constraints: NDArray[np.uint8]  # the rules' constraint on the newest gap of each step
    labels: NDArray[np.uint8]  # the gold label of that gap
    transitions: Keys  # the gold transitions
    trigram_keys: Keys
    feature_tables: dict[int, FeatureTable]  # by shape
    feature_space: FeatureSpace
    lexicons: list[Sparse]  # the word lists' statistics with nothing held out, as at inference

    def iter_shuffled_batches(self, rng: np.random.Generator) -> Iterator[Keys]:
        """Shuffle the sentences, and return the step indices of each batch of whole sentences."""
        sentence_ends = np.flatnonzero(self.trigram_keys & BIGRAM == PADDING_BIGRAM) + 1
        permutation = rng.permutation(len(sentence_ends))
        lengths = np.diff(sentence_ends, prepend=0)[permutation]
        shuffled_ends = lengths.cumsum()
        shifts = np.repeat(sentence_ends[permutation] - shuffled_ends, lengths)
        step_indices = shifts + np.arange(len(self.trigram_keys))
        is_batch_end = np.diff(shuffled_ends // _STEPS_PER_BATCH, prepend=0) > 0
        return filter(len, np.split(step_indices, shuffled_ends[is_batch_end]))


class _Partition(NamedTuple):
    """Sentences that use the same lexicons and follow the same segmentation standard."""

    encoded: EncodedText
    lexicons: list[Sparse]
    standard_id: int


class _LogBuckets(NamedTuple):
    """Logarithmic buckets: 0 for a zero count, 1 below `base`, 2 below its square, and so on."""

    base: int
    bucket_count: int = 16

    def bucketize(self, counts: FloatArray) -> FeatureColumn:
        """Code each of `counts` as the index of its bucket."""
        upper_bounds = np.r_[0, self.base ** np.arange(1.0, self.bucket_count - 1) - 0.5]
        return FeatureColumn(np.searchsorted(upper_bounds, counts), self.bucket_count)


# A template that crosses several counts needs wider buckets, or each code would be too rare.
_POSITION_BUCKETS = _LogBuckets(base=3)
_WHOLE_WORD_BUCKETS = _LogBuckets(base=4)
_PREVIOUS_SYMBOL_BUCKETS = _LogBuckets(base=8)
_BIGRAM_SYMBOL_BUCKETS = _LogBuckets(base=10, bucket_count=8)


def train_crf(
    sentences: Sentences,
    fold: Mapping[str, str],
    settings: CrfSettings,
    *,
    word_lists: Sequence[WordList] = (),
    other_standards: Sequence[Sentences] = (),
    base_rows: Sparse | None = None,
    progress: Progress = hide_progress,
) -> Sparse:
    """Train a CRF on `sentences`, and return its weights as one row of scores per n-gram.

    `word_lists` supply the lexicon features. `other_standards` are corpora that follow other
    segmentation standards. If `base_rows` is given, the result is trained to be added to it.
    """
    training_set = build_training_set(
        sentences,
        fold,
        word_lists,
        other_standards,
        settings.held_out_part_count,
        settings.use_trigram_features,
        progress,
    )
    base_scores = None
    if base_rows is not None:
        base_scores = score_trigrams(base_rows, training_set.trigram_keys).astype(float)
    weights = _fit_weights(training_set, settings, base_scores, progress)
    return _sum_weights_by_ngram(training_set, weights, progress)


def build_training_set(
    sentences: Sentences,
    fold: Mapping[str, str],
    word_lists: Sequence[WordList],
    other_standards: Sequence[Sentences],
    held_out_part_count: int,
    use_trigram_features: bool = False,
    progress: Progress = hide_progress,
) -> TrainingSet:
    """Encode `sentences` and the corpora in `other_standards`, and extract their features.

    If `held_out_part_count` is positive, the words of `sentences` form one more word list, and the
    corpus is split into that many parts. Each part's list has only the other parts' words, so
    that training meets out-of-vocabulary words as inference does.
    """
    sentences = [
        sentence[start : start + _MAX_SENTENCE_WORDS]
        for sentence in sentences
        for start in range(0, len(sentence), _MAX_SENTENCE_WORDS)
    ]
    alphabet = build_alphabet(fold, fold_radicals=False)
    external_lexicons = [
        count_ngram_positions(words, fold, alphabet)
        for words in progress(word_lists, "indexing word lists")
    ]

    def build_lexicons(corpus_words: Counter[str]) -> list[Sparse]:
        if not held_out_part_count:
            return external_lexicons
        return [*external_lexicons, count_ngram_positions(corpus_words, fold, alphabet)]

    bounds = np.linspace(0, len(sentences), max(held_out_part_count, 1) + 1).astype(int)
    parts = [sentences[start:end] for start, end in pairwise(bounds)]
    words_by_part = [Counter(chain.from_iterable(part)) for part in parts]
    all_words = sum(words_by_part, Counter())
    lexicons = build_lexicons(all_words)
    partitions = [
        _Partition(encode_words(part, alphabet), build_lexicons(all_words - words), _MAIN_STANDARD)
        for part, words in zip(progress(parts, "encoding the corpus"), words_by_part, strict=True)
    ]
    partitions += [
        _Partition(encode_words(corpus, alphabet), lexicons, standard_id)
        for standard_id, corpus in enumerate(other_standards, _MAIN_STANDARD + 1)
    ]

    texts = [partition.encoded for partition in partitions]
    trigram_keys = np.concatenate([compute_trigram_keys(text.symbols) for text in texts])
    feature_space = FeatureSpace(trigram_keys, len(other_standards), use_trigram_features)
    first_gap = len(_INITIAL_CONSTRAINTS)
    return TrainingSet(
        constraints=np.concatenate([text.constraints[first_gap:] for text in texts]),
        labels=np.concatenate([text.labels[first_gap:] for text in texts]),
        transitions=np.concatenate(
            [compute_transitions(text.labels == FORCED_BOUNDARY) for text in texts]
        ),
        trigram_keys=trigram_keys,
        feature_tables={
            shape: _build_feature_table(feature_space, shape, partitions)
            for shape in progress(SHAPES.values(), "extracting features")
        },
        feature_space=feature_space,
        lexicons=lexicons,
    )


def compute_gradient(
    scores: FloatArray, constraints: NDArray[np.uint8], labels: NDArray[np.uint8], transitions: Keys
) -> FloatArray:
    """Return the preconditioned gradient of the objective with respect to `scores`.

    `scores` has shape (steps, 16) and covers whole sentences. `constraints`, `labels` and
    `transitions` are the matching entries of a `TrainingSet`. The softmax-margin objective (Gimpel
    and Smith 2010), which is maximized, is

        score(gold) - log sum over segmentations s of exp(score(s) + MARGIN * wrong gaps in s)

    Its gradient at each step is the one-hot gold transition minus the transition posteriors. The
    result is that gradient times `GRADIENT_PRECONDITIONER`.
    """
    augmented_scores = scores + _MARGIN_COSTS.take(labels, axis=0)
    trellis = Trellis(augmented_scores, np.concatenate([_INITIAL_CONSTRAINTS, constraints]))
    posteriors = trellis.compute_posteriors().transition_probabilities
    return GRADIENT_PRECONDITIONER.take(transitions, axis=0) - posteriors @ GRADIENT_PRECONDITIONER


def _fit_weights(
    training_set: TrainingSet,
    settings: CrfSettings,
    base_scores: FloatArray | None,
    progress: Progress,
) -> FloatArray:
    """Run AdaGrad, and return each feature's weights averaged over the second half of the epochs.

    `base_scores`, if given, holds fixed scores that are added at each step of `training_set`.
    """
    feature_space, tables = training_set.feature_space, training_set.feature_tables
    weights, weight_sum = np.zeros((2, feature_space.feature_count, TRANSITION_COUNT))
    squared_norm_sums = np.ones(feature_space.feature_count)
    rates_by_shape = [
        feature_space.compute_learning_rates(shape, table.rows.shape[1], settings)
        for shape, table in tables.items()
    ]
    rng = np.random.default_rng(settings.seed)
    averaged_epochs = range(settings.epochs // 2, settings.epochs)
    for epoch in progress(range(settings.epochs), "training the CRF"):
        for batch in training_set.iter_shuffled_batches(rng):
            features_by_shape = [
                table.rows.take(table.row_indices[batch], axis=0) for table in tables.values()
            ]
            if base_scores is None:
                scores = np.zeros((len(batch), TRANSITION_COUNT))
            else:
                scores = base_scores[batch]
            for features in features_by_shape:
                add_scores(features, weights, scores)
            gradients = compute_gradient(
                scores,
                training_set.constraints[batch],
                training_set.labels[batch],
                training_set.transitions[batch],
            )
            for features, rates in zip(features_by_shape, rates_by_shape, strict=True):
                apply_adagrad_update(features, gradients, weights, squared_norm_sums, rates)
        if epoch in averaged_epochs:
            weight_sum += weights
    return weight_sum / len(averaged_epochs)


def _sum_weights_by_ngram(
    training_set: TrainingSet, weights: FloatArray, progress: Progress
) -> Sparse:
    """Return a row for each n-gram that has any feature: the sum of its features' `weights`."""
    feature_space, lexicons = training_set.feature_space, training_set.lexicons
    no_keys = np.empty(0, np.int64)
    lexicon_keys = np.concatenate([no_keys, *(lexicon.keys for lexicon in lexicons)])
    previous_symbol_keys = lexicon_keys[lexicon_keys <= CURRENT] << SYMBOL_BITS
    lexicon_keys = np.r_[lexicon_keys, previous_symbol_keys]
    lexicon_shapes = compute_shapes(lexicon_keys)
    tables = []
    for shape in progress(SHAPES.values(), "summing weights"):
        identity_keys = feature_space.identity_keys.get(shape, no_keys)
        keys = np.union1d(lexicon_keys[lexicon_shapes == shape], identity_keys)
        scores = np.zeros((len(keys), TRANSITION_COUNT))
        add_scores(feature_space.extract_features(shape, keys, lexicons), weights, scores)
        tables.append(Sparse(keys, scores))
    return Sparse.sum(tables)


def _build_feature_table(
    feature_space: FeatureSpace, shape: int, partitions: list[_Partition]
) -> FeatureTable:
    """Extract the features of each distinct n-gram of `shape` in each of `partitions`."""
    blocks: list[FeatureIds] = []
    row_indices = []
    for encoded, lexicons, standard_id in partitions:
        step_keys = compute_trigram_keys(encoded.symbols) & shape
        keys, block_indices = np.unique(step_keys, return_inverse=True)
        first_row = sum(map(len, blocks))
        row_indices.append((block_indices + first_row).astype(np.intc))
        blocks.append(feature_space.extract_features(shape, keys, lexicons, standard_id))
    return FeatureTable(np.concatenate(blocks), np.concatenate(row_indices))


def _extract_lexicon_features(
    shape: int, keys: Keys, lexicons: Sequence[Sparse]
) -> list[FeatureColumn]:
    """Apply every lexicon template to `keys`, which are n-grams of one `shape`.

    Each of `lexicons` is a table from `count_ngram_positions`.
    """
    if shape == BIAS:
        return []
    if shape == PREVIOUS:
        symbols = keys >> SYMBOL_BITS
        return [
            _PREVIOUS_SYMBOL_BUCKETS.bucketize(lexicon.get_values(symbols)[:, WHOLE_WORD_COLUMN])
            for lexicon in lexicons
        ]
    columns: list[FeatureColumn] = []
    whole_word_columns = []
    for lexicon in lexicons:
        position_counts = lexicon.get_values(keys)
        whole_word = _WHOLE_WORD_BUCKETS.bucketize(position_counts[:, WHOLE_WORD_COLUMN])
        whole_word_columns.append(whole_word)
        # How often the n-gram is the middle, the end, the beginning and the whole of a word.
        columns += map(_POSITION_BUCKETS.bucketize, position_counts.T)
        if shape == BIGRAM:
            columns.append(_cross_bigram_with_symbols(keys, lexicon, whole_word, position_counts))
    if shape in (BIGRAM, TRIGRAM):
        # Whether each lexicon agrees with the next one that the n-gram is a word.
        columns += starmap(_cross_columns, pairwise(whole_word_columns))
    return columns


def _cross_bigram_with_symbols(
    keys: Keys, lexicon: Sparse, whole_word: FeatureColumn, position_counts: FloatArray
) -> FeatureColumn:
    """Cross each bigram's `whole_word` bucket with the whole-word buckets of its two symbols.

    A bigram must be frequent to beat two frequent one-character words. A bigram whose
    `position_counts` in `lexicon` are all zero gets no feature.
    """
    symbol_columns = [
        _BIGRAM_SYMBOL_BUCKETS.bucketize(lexicon.get_values(symbols)[:, WHOLE_WORD_COLUMN])
        for symbols in (keys >> SYMBOL_BITS, keys & CURRENT)
    ]
    codes, code_count = _cross_columns(whole_word, *symbol_columns)
    return FeatureColumn(codes * position_counts.any(1), code_count)


def _cross_columns(first: FeatureColumn, *others: FeatureColumn) -> FeatureColumn:
    """Return a column with one code for each combination of the codes of `first` and `others`."""
    codes, code_count = first
    for other in others:
        codes = codes * other.code_count + other.codes
        code_count *= other.code_count
    return FeatureColumn(codes, code_count)
