"""Fine-tuning a base model on a corpus of corrections. `finetune_model` lists the steps."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, get_args

import numpy as np
import regex

from segmenter.api.options import Granularity
from segmenter.api.segmenter import Segmenter
from segmenter.files.corpus import TaggedWords
from segmenter.model.loader import CompiledModel
from segmenter.model.model import Model
from segmenter.model.ngrams import (
    BIGRAM,
    CURRENT,
    PADDING_BIGRAM,
    FloatArray,
    Keys,
    Sparse,
    compute_transitions,
    compute_trigram_keys,
    make_empty_rows,
    score_trigrams,
)
from segmenter.model.vocabulary import LearnedWord, LearnedWords, Vocabulary
from segmenter.native.constants_kernel import (
    FORCED_BOUNDARY,
    MAX_USER_WORD_LENGTH,
    SENTENCE_PADDING,
    SYMBOL_BITS,
)
from segmenter.posterior.trellis import Trellis
from segmenter.progress import Progress
from segmenter.text.alphabet import build_alphabet, encode_words, scan_string
from segmenter.text.normalization import add_radicals, make_fold_function
from segmenter.training.crf import GRADIENT_PRECONDITIONER, CrfSettings, Sentences, train_crf
from segmenter.training.lexicon import WordList, merge_word_lists
from segmenter.training.progress import track_steps

_PERSON_TAG = "nr"
_SYMBOL_PSEUDOCOUNT = 0.5
# A letter of a script that is written with spaces, or an accent on one.
_SPACED_LETTER = regex.compile(r"[\p{Cased_Letter}\p{Hangul}\p{InCombiningDiacriticalMarks}]")

# Up to the first number of distinct errors, corrections are treated as isolated. From the second,
# they are treated as a new segmentation standard.
_MAX_ISOLATED_ERRORS = 40
_MIN_SYSTEMATIC_ERRORS = 120
# The base's scores are scaled by this for CRF training; unscaled, they are too confident to change.
_BASE_SCORE_SCALE = 0.5

# Only a corpus of up to this many words is fitted exactly. A larger one repeats each convention
# often enough for the CRF to learn it, and has labelling errors that are better ignored.
_MAX_EXACT_FIT_WORDS = 50_000
_MAX_FIT_ITERATIONS = 60  # a corpus that contradicts itself never converges
_TARGET_POSTERIOR = 0.7  # of each gold transition; the excess over 0.5 allows for rounding
_FIT_LEARNING_RATE = 2.0  # nats
# An n-gram that is rarer than a threshold gets a full update, and a more frequent one
# proportionally less. The threshold grows with each iteration, so frequent n-grams change only
# where rare ones were not enough.
_INITIAL_FREQUENCY_THRESHOLD = 1e-5  # occurrences per word
_FREQUENCY_THRESHOLD_GROWTH = 1.2

_MAX_NGRAM_LENGTH = 3  # characters; no n-gram covers a longer word
# A compound is merged in every context. So the corpus must contain a word once for each occurrence
# expected in this many words of general text: one 我的 does not change every 我|的.
_COMPOUND_REFERENCE_WORDS = 20_000


class Mismatch(NamedTuple):
    """A corpus sentence that a model does not reproduce.

    If only the tags differ, each item of `expected` and `found` has the form word/tag.

    Attributes
    ----------
    number : int
        The sentence's position in the corpus, counting from 1 and skipping empty sentences.
    expected : sequence of str
        The corpus's words.
    found : sequence of str
        The model's words.
    """

    number: int
    expected: Sequence[str]
    found: Sequence[str]


class FrequencyEstimator:
    """An estimator of how often a string occurs per word of a model's training text.

    The frequency measures how much other text a change to that string would affect. Only symbol
    and bigram counts are used, because pruning discards the trigram counts.
    """

    def __init__(self, model: Model) -> None:
        counts = model.counts
        symbol_counts = Sparse(counts.emission.keys, counts.emission.values.sum(1))
        padding_keys = np.array([SENTENCE_PADDING, PADDING_BIGRAM])
        padding_counts = Sparse(padding_keys, np.full(len(padding_keys), counts.sentence_count))
        self._ngram_counts = Sparse.sum(
            [symbol_counts, padding_counts, counts.compute_ngram_counts()]
        )
        self._word_count = counts.word_count
        self._fold = model.fold

    def estimate_bigrams(self, keys: Keys) -> FloatArray:
        """Return the frequencies of the bigram `keys`, assuming independence for unseen ones."""
        first, second = keys >> SYMBOL_BITS, keys & CURRENT
        if_independent = self._estimate_symbols(first) * self._estimate_symbols(second)
        observed = self._ngram_counts.get_values(keys) / self._word_count
        return np.where(observed > 0, observed, if_independent)

    def estimate_trigrams(self, keys: Keys) -> FloatArray:
        """Return the frequencies of the trigram `keys`, as f(abc) = f(ab) f(bc) / f(b)."""
        first, last = keys >> SYMBOL_BITS, keys & BIGRAM
        middle = self._estimate_symbols(first & CURRENT)
        return self.estimate_bigrams(first) * self.estimate_bigrams(last) / middle

    def estimate_words(self, words: Sequence[str]) -> FloatArray:
        """Return an upper bound on the frequency of each of `words`: that of its rarest bigram."""
        text = make_fold_function(self._fold)("".join(words))
        symbols = np.fromiter(map(ord, text), np.int64, len(text))
        frequencies = self.estimate_bigrams(symbols << SYMBOL_BITS | np.roll(symbols, -1))
        offsets = np.cumsum([0, *map(len, words)])
        frequencies[offsets[1:] - 1] = np.inf  # these bigrams span two words
        return np.minimum.reduceat(frequencies, offsets[:-1])

    def _estimate_symbols(self, symbols: Keys) -> FloatArray:
        """Return the smoothed frequency of each of `symbols`."""
        return (self._ngram_counts.get_values(symbols) + _SYMBOL_PSEUDOCOUNT) / self._word_count


def finetune_model(
    compiled_base: CompiledModel,
    counted_model: Model,
    corpus: Sentences,
    word_lists: Sequence[WordList],
    settings: CrfSettings,
    history_entry: dict[str, object],
    progress: Progress,
) -> tuple[Model, float]:
    """Return the model of `compiled_base` fine-tuned on `corpus`, and the generalization strength.

    `counted_model` holds the counts of `corpus`. The steps are:

    1. If the base makes many errors, train a CRF, so that the corpus's conventions generalize.
    2. Add the corpus's counts, and update the learned words.
    3. If the corpus is small, adjust the weights until it is reproduced exactly.
    4. Add the corpus and `word_lists` to the vocabulary, and update its compounds.
    """
    model = base = compiled_base.model
    with track_steps(progress, "finding the base's errors", 2) as finish_step:
        fine_mismatches = _find_segmentation_mismatches(compiled_base, corpus, "fine")
        finish_step()
        coarse_mismatches = _find_segmentation_mismatches(compiled_base, corpus, "coarse")
    # A corpus that follows either of the base's granularities is not a new standard.
    error_count = min(
        len(_collect_missed_words(fine_mismatches)), len(_collect_missed_words(coarse_mismatches))
    )
    strength = compute_generalization_strength(error_count)

    with track_steps(progress, "fine-tuning", 5) as finish_step:
        if strength:
            model = _interpolate_with_crf(base, corpus, word_lists, strength, settings, progress)
        finish_step()

        learned_words = _update_learned_words(base, corpus, fine_mismatches + coarse_mismatches)
        model = replace(model, counts=base.counts + counted_model.counts, own_words=learned_words)
        finish_step()

        weights, estimator = model.weights, FrequencyEstimator(base)
        if counted_model.counts.word_count <= _MAX_EXACT_FIT_WORDS:
            weights = Sparse.sum([weights, _fit_corrections(model, corpus, estimator)])
        model = model.with_weights(weights, history_entry | {"strength": round(strength, 2)})
        finish_step()

        # An empty vocabulary is inferred from the n-grams, which a stored one would disable.
        if base.vocabulary.size:
            compounds = _select_compounds(model, corpus, coarse_mismatches, estimator)
            finish_step()

            word_counts = (
                base.vocabulary.get_counts()
                + counted_model.vocabulary.get_counts()
                + merge_word_lists(word_lists)
            )
            vocabulary = Vocabulary.from_counts(word_counts, base.fold, compounds)
            model = replace(model, vocabulary=vocabulary)
    return model, strength


def compute_generalization_strength(error_count: int) -> float:
    """Return how far to generalize, from 0 to 1, from a base's `error_count` distinct errors."""
    return float(np.interp(error_count, [_MAX_ISOLATED_ERRORS, _MIN_SYSTEMATIC_ERRORS], [0, 1]))


def find_all_mismatches(
    model: CompiledModel,
    corpus: Sentences,
    tagged_corpus: Sequence[TaggedWords],
    progress: Progress,
) -> list[Mismatch]:
    """Return one mismatch for each sentence that `model` does not reproduce, in corpus order.

    A segmentation error at either granularity takes precedence over a tagging error.
    """
    granularities = get_args(Granularity)
    with track_steps(progress, "verifying corrections", 1 + len(granularities)) as finish_step:
        mismatches = list(find_tag_mismatches(model, tagged_corpus))
        for granularity in granularities:
            finish_step()
            mismatches += _find_segmentation_mismatches(model, corpus, granularity)
    last_by_number = {mismatch.number: mismatch for mismatch in mismatches}
    return sorted(last_by_number.values())


def find_tag_mismatches(
    model: CompiledModel, tagged_corpus: Iterable[TaggedWords]
) -> Iterator[Mismatch]:
    """Yield the sentences of `tagged_corpus` whose gold words `model` tags differently."""
    segmenter = Segmenter(model)
    for number, sentence in enumerate(tagged_corpus, 1):
        predicted = segmenter.tag_words(word for word, _ in sentence)
        # A word that the corpus leaves untagged may have any tag.
        expected = [
            (word, gold_tag or predicted_tag)
            for (word, gold_tag), (_, predicted_tag) in zip(sentence, predicted, strict=True)
        ]
        if expected != predicted:
            yield Mismatch(number, list(map("/".join, expected)), list(map("/".join, predicted)))


def compute_word_spans(words: Sequence[str]) -> set[tuple[int, str]]:
    """Return a (start offset, word) pair for each of the `words` of one sentence."""
    return set(zip(accumulate(map(len, words), initial=0), words, strict=False))


def _find_segmentation_mismatches(
    model: CompiledModel, corpus: Sentences, granularity: Granularity
) -> list[Mismatch]:
    """Return the sentences of `corpus` that `model` segments differently at `granularity`."""
    segmenter = Segmenter(model, granularity=granularity, drop_whitespace=True)
    predicted = segmenter.cut_batch("".join(_restore_spaces(words)) for words in corpus)
    expected = ([word for word in words if word.strip()] for words in corpus)
    comparisons = map(Mismatch, range(1, len(corpus) + 1), expected, predicted)
    return [comparison for comparison in comparisons if comparison.expected != comparison.found]


def _collect_missed_words(mismatches: Sequence[Mismatch]) -> set[str]:
    """Return the expected words of `mismatches` that the model did not output at their offsets."""
    return {
        word
        for mismatch in mismatches
        for _, word in compute_word_spans(mismatch.expected) - compute_word_spans(mismatch.found)
    }


def _restore_spaces(words: Sequence[str]) -> list[str]:
    """Return `words` with a space token wherever the text must have had one, as in New York."""
    tokens = list(words[:1])
    for previous_word, word in pairwise(words):
        needs_space = _SPACED_LETTER.match(word) and _SPACED_LETTER.match(previous_word[-1:])
        tokens += [" ", word] if needs_space else [word]
    return tokens


def _interpolate_with_crf(
    base: Model,
    corpus: Sentences,
    word_lists: Sequence[WordList],
    strength: float,
    settings: CrfSettings,
    progress: Progress,
) -> Model:
    """Interpolate between `base` (`strength` 0) and `base` refined by a CRF on `corpus` (1)."""
    crf_rows = train_crf(
        corpus,
        base.fold,
        settings,
        word_lists=[*_extract_word_lists(base), *word_lists],
        base_rows=base.compute_rows().scale(_BASE_SCORE_SCALE),
        progress=progress,
    )
    base_scale = 1 - strength * (1 - _BASE_SCORE_SCALE)
    weights = Sparse.sum([base.weights.scale(base_scale), crf_rows.scale(strength)])
    return replace(base, hmm_weight=base.hmm_weight * base_scale, weights=weights)


def _extract_word_lists(model: Model) -> list[WordList]:
    """Return `model`'s vocabulary and its tagger's person names, omitting either if it is empty.

    The names are a separate list because standards differ on how to segment them.
    """
    compute_default_tags = model.tagger.compute_default_tags() if model.tagger else {}
    person_names = [word for word, tag in compute_default_tags.items() if tag == _PERSON_TAG]
    return [words for words in (model.vocabulary.get_counts(), person_names) if words]


def _fit_corrections(model: Model, corpus: Sentences, estimator: FrequencyEstimator) -> Sparse:
    """Return the rows to add to `model` so that it reproduces `corpus` and changes little else.

    In CRF training, one sentence cannot outweigh a confident base model, but a correction is
    deliberate and must hold. Several bigrams and trigrams score each gap, so most of the update
    goes to the rarest of them, according to `estimator`. A new name then changes wherever it
    occurs, and a frequent word changes only in the context that it had in the correction.
    """
    encoded = encode_words(list(map(_restore_spaces, corpus)), build_alphabet(model.fold))
    gold_transitions = compute_transitions(encoded.labels == FORCED_BOUNDARY)
    trigram_keys = compute_trigram_keys(encoded.symbols)
    bigram_keys = trigram_keys & BIGRAM
    ngram_keys = np.stack([trigram_keys, bigram_keys])
    frequencies = np.stack(
        [estimator.estimate_trigrams(trigram_keys), estimator.estimate_bigrams(bigram_keys)]
    )
    base_scores = score_trigrams(model.compute_rows(), trigram_keys)
    added_rows = make_empty_rows()
    for iteration in range(_MAX_FIT_ITERATIONS):
        scores = base_scores + added_rows.get_values(ngram_keys).sum(0)
        posteriors = (
            Trellis(scores, encoded.constraints).compute_posteriors().transition_probabilities
        )
        needs_update = posteriors[np.arange(len(scores)), gold_transitions] < _TARGET_POSTERIOR
        if not needs_update.any():
            break
        gradients = (
            GRADIENT_PRECONDITIONER[gold_transitions[needs_update]]
            - posteriors[needs_update] @ GRADIENT_PRECONDITIONER
        )
        threshold = _INITIAL_FREQUENCY_THRESHOLD * _FREQUENCY_THRESHOLD_GROWTH**iteration
        update_scales = np.minimum(threshold / frequencies[:, needs_update], 1)
        updates = _FIT_LEARNING_RATE * update_scales[:, :, None] * gradients
        added_rows = Sparse.sum([added_rows, *map(Sparse, ngram_keys[:, needs_update], updates)])
    return added_rows


def _update_learned_words(
    base: Model, corpus: Sentences, mismatches: Sequence[Mismatch]
) -> LearnedWords:
    """Return the learned words of `base`, updated to agree with `corpus`.

    Add the words in `mismatches` that no scores could keep whole, because a rule or a shorter
    learned word splits them. Remove the words that `corpus` splits.
    """
    fold_text = make_fold_function(add_radicals(base.fold))
    inherited_words = {fold_text(word) for word in base.own_words}
    required_words = _find_words_split_by_rules(_collect_missed_words(mismatches), base.fold)
    crossing_words = set()  # folded learned words that cross a gold boundary
    for mismatch in mismatches:
        gold_spans = compute_word_spans(mismatch.expected)
        for start, word in compute_word_spans(mismatch.found) - gold_spans:
            if fold_text(word) not in inherited_words:
                continue
            # A learned word is split from its neighbors, unless it is inside a longer one.
            gold_start, gold_word = max(span for span in gold_spans if span[0] <= start)
            if start + len(word) <= gold_start + len(gold_word):
                required_words.add(gold_word)
            else:
                crossing_words.add(fold_text(word))

    entries = dict(base.own_words)
    for word in sorted(required_words):
        if len(word) <= MAX_USER_WORD_LENGTH:
            entries[word] = entries.get(word, LearnedWord())._replace(is_compound=False)
    folded_words = {fold_text(word) for word in entries}
    removed_words = crossing_words | _find_words_split_by_corpus(folded_words, corpus, base.fold)
    return {word: entry for word, entry in entries.items() if fold_text(word) not in removed_words}


def _select_compounds(
    model: Model, corpus: Sentences, mismatches: Sequence[Mismatch], estimator: FrequencyEstimator
) -> set[str]:
    """Return the folded compounds of the fine-tuned vocabulary.

    They are the compounds of `model`, plus the missed words of `mismatches` that are frequent
    enough in `corpus` and need merging, minus any that `corpus` splits.
    """
    word_counts = Counter(chain.from_iterable(corpus))
    missed_words = sorted(_collect_missed_words(mismatches))
    min_counts = estimator.estimate_words(missed_words) * _COMPOUND_REFERENCE_WORDS
    attested_words = [
        word
        for word, min_count in zip(missed_words, min_counts, strict=True)
        if word_counts[word] >= min_count
    ]
    fold_text = make_fold_function(model.fold)
    compounds = {fold_text(word) for word in _find_words_to_merge(attested_words, model)}
    compounds.update(model.vocabulary.joined.as_dict())
    return compounds - _find_words_split_by_corpus(compounds, corpus, model.fold)


def _find_words_to_merge(words: list[str], model: Model) -> set[str]:
    """Return the `words` that the n-grams of `model` cannot reliably keep whole.

    A short word that the n-grams keep whole in isolation needs no merging. If they split it in a
    sentence, as in 才|能, the context requires that, and it must stay split.
    """
    segmentations = Segmenter(model, granularity="fine").cut_batch(words) if words else []
    return {
        word
        for word, segmentation in zip(words, segmentations, strict=True)
        if len(segmentation) > 1 or len(word) > _MAX_NGRAM_LENGTH
    }


def _find_words_split_by_rules(words: Collection[str], fold: Mapping[str, str]) -> set[str]:
    """Return the `words` that contain a boundary forced by the rules, as PD-1|抑制剂 does."""
    scanned = scan_string("\n".join(words), build_alphabet(fold))
    constraints = np.asarray(scanned.boundary_constraints)
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return {
        word
        for word, start in zip(words, starts, strict=False)
        if FORCED_BOUNDARY in constraints[start + 1 : start + len(word)]
    }


def _find_words_split_by_corpus(
    folded_words: Collection[str], corpus: Sentences, fold: Mapping[str, str]
) -> set[str]:
    """Return the `folded_words` that occur in `corpus` as a run of two or more words."""
    fold_text = make_fold_function(fold)
    prefixes = {word[:end] for word in folded_words for end in range(1, len(word))}
    split_words: set[str] = set()
    for sentence in corpus:
        open_runs: list[str] = []  # the runs that end at the previous word and are in `prefixes`
        for word in sentence:
            folded = fold_text(word)
            extended_runs = [run + folded for run in open_runs]
            split_words.update(run for run in extended_runs if run in folded_words)
            open_runs = [run for run in (*extended_runs, folded) if run in prefixes]
    return split_words
