"""Training a segmenter on unlabelled text, by Baum-Welch on the constrained BMES trellis."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.hmm.discrete import run_em
from segmenter.model.counts import Counts
from segmenter.model.model import Model
from segmenter.model.ngrams import (
    BIGRAM,
    CURRENT,
    TAG,
    TRANSITIONS,
    FloatArray,
    Keys,
    Sparse,
    accumulate_tables,
    compute_trigram_keys,
    make_empty_rows,
    score_trigrams,
)
from segmenter.model.smoothing import estimate_log_probabilities
from segmenter.native.constants_kernel import SYMBOL_BITS
from segmenter.posterior.trellis import Trellis
from segmenter.progress import Progress, hide_progress
from segmenter.text.alphabet import build_alphabet, build_fold, encode_string
from segmenter.training.counting import DEFAULT_SMOOTHING, validate_settings
from segmenter.training.spooling import EMPTY_TEXTS_MESSAGE, spool_texts

Statistics = TypeVar("Statistics")

DEFAULT_ORDER = 2  # order 3 can memorize its own initialization, and is less accurate
DEFAULT_ITERATIONS = 5
_TOLERANCE = 1e-5  # nats per word
# Above order 1, a transition with a lower posterior is not counted. Otherwise every n-gram would
# have counts for all 16 transitions.
_MIN_POSTERIOR = 0.02

# The initial scores, in nats. All are small, so that Baum-Welch can move away from them.
_AUTONOMY_WEIGHT = 0.4  # per nat of autonomy, and per character of the word
_COHESION_WEIGHT = 0.8  # against splitting a bigram, per nat of its mutual information
_TWO_CHAR_WORD_BONUS = 0.6  # most Chinese words have two characters
_BIGRAM_DISCOUNT = 0.7  # without it, every bigram seen once would score as a word
_COUNT_EXPONENT = 0.75  # dampens the weight of frequent n-grams in a mean

# Boolean masks over the 16 transitions.
_IS_ONE_CHAR_WORD = TAG == 0b11
_IS_TWO_CHAR_WORD = TRANSITIONS & 0b111 == 0b101
_IS_BIGRAM_UNSPLIT = TRANSITIONS & 0b10 == 0


class CorpusPass(Protocol):
    """One map-reduce pass over the text, on one machine or on a cluster.

    It calls `map_partition(chunks, shared)` on each partition of the text, and combines the
    results with `merge`.
    """

    def __call__(
        self,
        map_partition: Callable[[Iterable[str], Any], Statistics],
        shared: Any,
        merge: Callable[[Statistics, Statistics], Statistics],
        /,
    ) -> Statistics: ...


class ExpectedCounts(NamedTuple):
    """The result of an E-step."""

    log_likelihood: float
    counts: Counts

    def merge(self, other: "ExpectedCounts") -> "ExpectedCounts":
        """Return the sum of these statistics and `other`."""
        return ExpectedCounts(
            self.log_likelihood + other.log_likelihood, self.counts + other.counts
        )


def train_unsupervised(
    texts: Iterable[str],
    order: int = DEFAULT_ORDER,
    *,
    smoothing: float = DEFAULT_SMOOTHING,
    base: Model | StrPath | None = None,
    iterations: int = DEFAULT_ITERATIONS,
    progress: Progress = hide_progress,
    on_iteration: Callable[[int, float], object] | None = None,
) -> Model:
    """Train a model on unsegmented text, by Baum-Welch.

    Without `base`, the parameters are initialized from the branching entropy of the text.

    Parameters
    ----------
    texts : iterable of str
        The unsegmented text, such as a list of lines or an open file. It is iterated once, and
        spooled to a temporary file.
    order : {1, 2, 3}, default 2
        The length of the counted n-grams. Order 1 is exact textbook Baum-Welch.
    smoothing : float, default 0.5
        The additive smoothing constant, from 0 to 1e9.
    base : Model, str or path-like, optional
        A model whose tag statistics are the initial parameters, or its path. Requires `order` 1.
        Baum-Welch raises a trained model's likelihood but lowers its accuracy; to improve a
        trained model on raw text, use `adapt`.
    iterations : int, default 5
        The maximum number of iterations. Training stops earlier if the likelihood converges.
    progress : callable, optional
        A wrapper for long loops, called as `progress(items, description)`, such as `tqdm.tqdm`.
    on_iteration : callable, optional
        Called as `on_iteration(number, log_likelihood)` after each iteration, counting from 1.

    Returns
    -------
    Model
        The trained model. The last entry of its `history` lists the log-likelihoods.

    Raises
    ------
    InputError
        If `texts` is empty, if `order`, `smoothing` or `iterations` is out of range, or if `base`
        is given and `order` is not 1.
    TypeError
        If `texts` is a single string or path.

    Examples
    --------
    >>> import segmenter
    >>> texts = ["我们喜欢音乐", "他们喜欢电影", "我们研究电影", "他们研究音乐"] * 5
    >>> model = segmenter.train_unsupervised(texts)
    >>> segmenter.Segmenter(model).cut("我们喜欢电影")
    ['我们', '喜欢', '电影']
    """
    with spool_texts(texts) as read_chunks:

        def run_local_pass(
            map_partition: Callable[[Iterable[str], Any], Statistics], shared: Any, _merge: object
        ) -> Statistics:
            return map_partition(progress(read_chunks(), "counting n-grams"), shared)

        return run_baum_welch(run_local_pass, order, smoothing, base, iterations, on_iteration)


def run_baum_welch(
    run_pass: CorpusPass,
    order: int,
    smoothing: float,
    base: Model | StrPath | None,
    iterations: int,
    on_iteration: Callable[[int, float], object] | None = None,
) -> Model:
    """Train a model by Baum-Welch on the text that `run_pass` maps over.

    `train_unsupervised` documents the other parameters.
    """
    validate_settings(order, smoothing)
    if iterations < 1:
        raise InputError(f"iterations must be >= 1, got {iterations}")
    if base is not None and order != 1:
        raise InputError(
            f"order must be 1 when Baum-Welch starts from a base, got {order}; "
            "to improve a trained model from raw text, use adapt"
        )
    base = base if base is None or isinstance(base, Model) else Model.load(base)
    fold = base.fold if base else build_fold({})
    iteration_numbers = count(1)

    def run_e_step(rows: Sparse) -> ExpectedCounts:
        map_partition = partial(_compute_partition_counts, order=order)
        expected = run_pass(map_partition, (rows, fold), ExpectedCounts.merge)
        if not expected.counts.word_count:
            raise InputError(EMPTY_TEXTS_MESSAGE)
        return expected

    def run_iteration(counts: Counts) -> tuple[float, Counts]:
        if base and counts is initial_counts:
            log_likelihood, counts = run_e_step(estimate_log_probabilities(counts, base.smoothing))
            log_likelihood -= _compute_unseen_symbol_cost(initial_counts, counts)
        else:
            # At order 1, smoothing would void the guarantee that the likelihood never decreases.
            pseudocount = smoothing * (order > 1)
            log_likelihood, counts = run_e_step(estimate_log_probabilities(counts, pseudocount))
        if on_iteration:
            on_iteration(next(iteration_numbers), log_likelihood)
        return log_likelihood, counts

    if base:
        initial_counts = base.counts.reduce_order(1)
    else:
        trigrams = run_pass(_count_trigrams, fold, lambda left, right: Sparse.sum([left, right]))
        initial_rows = _build_initial_rows(trigrams) if len(trigrams.keys) else make_empty_rows()
        initial_counts = run_e_step(initial_rows).counts
    tolerance = _TOLERANCE * initial_counts.word_count
    fit = run_em(initial_counts, run_iteration, range(iterations), tolerance)
    history_entry = {
        "step": "baum-welch",
        "start": "base" if base else "branching entropy",
        "log_likelihoods": fit.log_likelihoods,
        "stopped": "converged" if fit.converged else "iteration limit",
    }
    history = (*base.history, history_entry) if base else (history_entry,)
    return Model(fit.model, fold, smoothing, history=history, tagger=base.tagger if base else None)


def compute_entropies(contexts: Keys, counts: FloatArray) -> Sparse:
    """Return the entropy, in nats, of the outcomes of each distinct context.

    `counts[i]` is the count of one outcome in the context `contexts[i]`.
    """
    sums = Sparse.from_unsorted(contexts, np.stack([counts, counts * np.log(counts)], 1))
    totals, weighted_log_sums = sums.values.T
    return Sparse(sums.keys, np.log(totals) - weighted_log_sums / totals)


def _compute_unseen_symbol_cost(base_counts: Counts, text_counts: Counts) -> float:
    """Return the nats by which a model of `base_counts` overstates the text's log-likelihood.

    The model gives each unseen symbol the probability of all unseen symbols together. Dividing that
    among the distinct unseen symbols of `text_counts` normalizes the emissions, so the likelihood
    is comparable with the next iteration's. Every tag is scaled alike, so no posterior changes.
    """
    _, is_seen = base_counts.emission.find(text_counts.emission.keys)
    unseen_counts = text_counts.emission.values[~is_seen]
    return float(unseen_counts.sum() * np.log(max(len(unseen_counts), 1)))


def _compute_partition_counts(
    chunks: Iterable[str], shared: tuple[Sparse, Mapping[str, str]], order: int
) -> ExpectedCounts:
    """Run the E-step on `chunks`. `shared` is the current model's score rows and its fold."""
    rows, fold = shared
    alphabet = build_alphabet(fold)
    chunks = chain([""], chunks)  # a cluster's partition may be empty, and a sum needs one term
    return accumulate_tables(
        (_compute_chunk_counts(chunk, rows, alphabet, order) for chunk in chunks),
        ExpectedCounts.merge,
        lambda expected: len(expected.counts.events.keys),
    )


def _compute_chunk_counts(
    chunk: str, rows: Sparse, alphabet: NDArray[np.uint32], order: int
) -> ExpectedCounts:
    """Run forward-backward on `chunk` with the score `rows`, and return the expected counts."""
    encoded = encode_string(chunk, alphabet)
    keys = compute_trigram_keys(encoded.symbols)
    posteriors = Trellis(score_trigrams(rows, keys), encoded.constraints).compute_posteriors()
    probabilities = posteriors.transition_probabilities
    if order < 3:
        # Marginalize out the oldest gap, which is the high bit of a transition.
        probabilities = probabilities[:, :8] + probabilities[:, 8:]
    steps, transitions = np.nonzero(probabilities > (_MIN_POSTERIOR if order > 1 else 0.0))
    weights = probabilities[steps, transitions]
    counts = Counts.from_trigrams(order, keys[steps], transitions, weights)
    return ExpectedCounts(posteriors.log_total, counts)


def _count_trigrams(chunks: Iterable[str], fold: Mapping[str, str]) -> Sparse:
    """Count the occurrences of each symbol trigram in `chunks`, after applying `fold`."""
    alphabet = build_alphabet(fold)
    chunks = chain([""], chunks)  # a cluster's partition may be empty, and a sum needs one term
    keys_by_chunk = (
        compute_trigram_keys(encode_string(chunk, alphabet).symbols) for chunk in chunks
    )
    return Sparse.accumulate(
        Sparse.from_unsorted(keys, np.ones(len(keys))) for keys in keys_by_chunk
    )


def _build_initial_rows(trigrams: Sparse) -> Sparse:
    """Score one- and two-character words from the counts in `trigrams`, to initialize Baum-Welch.

    The next character is predictable inside a word, and unpredictable after it (Harris 1955). So a
    string is autonomous if the branching entropy rises at both its ends (Magistry and Sagot 2012).
    """
    bigrams = Sparse.from_unsorted(trigrams.keys & BIGRAM, trigrams.values)
    unigrams = Sparse.from_unsorted(bigrams.keys & CURRENT, bigrams.values)
    first_symbols, second_symbols = bigrams.keys >> SYMBOL_BITS, bigrams.keys & CURRENT
    entropy_after_unigram = compute_entropies(first_symbols, bigrams.values)
    entropy_before_unigram = compute_entropies(second_symbols, bigrams.values)
    entropy_after_bigram = compute_entropies(trigrams.keys >> SYMBOL_BITS, trigrams.values)
    entropy_before_bigram = compute_entropies(trigrams.keys & BIGRAM, trigrams.values)

    unigram_autonomy = _subtract_weighted_mean(
        entropy_after_unigram.get_values(unigrams.keys)
        + entropy_before_unigram.get_values(unigrams.keys),
        unigrams.values,
    )
    unigram_rows = np.outer(_AUTONOMY_WEIGHT * unigram_autonomy, _IS_ONE_CHAR_WORD)

    right_rise = entropy_after_bigram.get_values(bigrams.keys) - entropy_after_unigram.get_values(
        first_symbols
    )
    left_rise = entropy_before_bigram.get_values(bigrams.keys) - entropy_before_unigram.get_values(
        second_symbols
    )
    bigram_autonomy = _subtract_weighted_mean(right_rise + left_rise, bigrams.values)
    word_scores = 2 * _AUTONOMY_WEIGHT * bigram_autonomy + _TWO_CHAR_WORD_BONUS

    independent_counts = (
        unigrams.get_values(first_symbols)
        * unigrams.get_values(second_symbols)
        / unigrams.values.sum()
    )
    mutual_information = np.log((bigrams.values - _BIGRAM_DISCOUNT) / independent_counts)
    cohesion_scores = _COHESION_WEIGHT * _subtract_weighted_mean(mutual_information, bigrams.values)

    bigram_rows = np.outer(word_scores, _IS_TWO_CHAR_WORD)
    bigram_rows += np.outer(cohesion_scores, _IS_BIGRAM_UNSPLIT)
    return Sparse.sum([Sparse(unigrams.keys, unigram_rows), Sparse(bigrams.keys, bigram_rows)])


def _subtract_weighted_mean(values: FloatArray, counts: FloatArray) -> FloatArray:
    """Center `values`, weighted by `counts`, so that strings of different lengths compare."""
    return np.asarray(values - np.average(values, weights=counts**_COUNT_EXPONENT))
