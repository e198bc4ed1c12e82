"""Score segmentation against a gold standard, as the SIGHAN bakeoffs did, and score tagging."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import accumulate, chain, islice, tee, zip_longest
from operator import eq

import numpy as np
from numpy.typing import NDArray

from segmenter.api.segmenter import Segmenter
from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.files.corpus import (
    Sentence,
    TaggedSentence,
    TaggedWords,
    iter_tagged_sentences,
    iter_word_lists,
)
from segmenter.files.word_list import parse_word_list, read_word_list
from segmenter.pickle_compat import pickle_as_top_level

SentencePair = tuple[Sequence[str], Sequence[str]]  # (gold words, predicted words)

_BATCH_SIZE = 1000  # sentences
_MAX_EXCERPT_LENGTH = 10  # characters of a text mismatch that an error message quotes
_MAX_TAGS_SHOWN = 5  # in an error message
_MISMATCH_REMEDY = "give both the same text, sentence for sentence"


@pickle_as_top_level
@dataclass(frozen=True)
class Scores:
    """The word counts of a segmentation's evaluation, and the metrics derived from them.

    `evaluate` returns this type. Adding two instances adds their counts. A ratio whose denominator
    is zero is 0.

    Attributes
    ----------
    gold_words : int
        The number of words in the gold sentences.
    predicted_words : int
        The number of words in the prediction.
    correct_words : int
        The number of predicted words with the same start and end as a gold word.
    crossings : int
        The number of predicted words that span a gold boundary and also split a gold word, as 和尚
        does in 和尚/未 for 和/尚未. A crossing is wrong under any standard, whereas F1 also
        penalises a difference of granularity.
    oov_words : int
        The number of out-of-vocabulary gold words: those not among the training words.
    correct_oov_words : int
        The number of out-of-vocabulary gold words that were predicted correctly.
    sentences_left_out : int
        The number of sentences skipped because their predicted and gold characters differ.

    Examples
    --------
    >>> import segmenter
    >>> scores = segmenter.Scores(gold_words=10, predicted_words=8, correct_words=6)
    >>> scores.precision, scores.recall
    (0.75, 0.6)
    >>> (scores + scores).gold_words
    20
    """

    gold_words: int = 0
    predicted_words: int = 0
    correct_words: int = 0
    crossings: int = 0
    oov_words: int = 0
    correct_oov_words: int = 0
    sentences_left_out: int = 0

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def to_dict(self, *, oov: bool) -> dict[str, float]:
        """Return the counts and metrics that `hmmseg eval` reports.

        Parameters
        ----------
        oov : bool
            Whether to include `oov_rate` and `oov_recall`.

        Returns
        -------
        dict of str to float
            The values, keyed by attribute name.
        """
        names = ["gold_words", "predicted_words", "precision", "recall", "f1", "crossings_per_1000"]
        if oov:
            names += ["oov_rate", "oov_recall"]
        return {name: getattr(self, name) for name in names}

    @property
    def precision(self) -> float:
        """The fraction of predicted words that are correct."""
        return self.correct_words / max(self.predicted_words, 1)

    @property
    def recall(self) -> float:
        """The fraction of gold words that were predicted correctly."""
        return self.correct_words / max(self.gold_words, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.correct_words / max(self.gold_words + self.predicted_words, 1)

    @property
    def crossings_per_1000(self) -> float:
        """The number of crossings per 1,000 gold words."""
        return 1000 * self.crossings / max(self.gold_words, 1)

    @property
    def oov_rate(self) -> float:
        """The fraction of gold words that are not among the training words."""
        return self.oov_words / max(self.gold_words, 1)

    @property
    def oov_recall(self) -> float:
        """The fraction of out-of-vocabulary gold words that were predicted correctly."""
        return self.correct_oov_words / max(self.oov_words, 1)


@pickle_as_top_level
@dataclass(frozen=True)
class TagScores:
    """The word counts of a part-of-speech evaluation, and the metrics derived from them.

    `evaluate_tags` returns this type.

    Attributes
    ----------
    gold_words : int
        The number of words in the gold sentences.
    predicted_words : int
        The number of words that the segmenter produced from the unsegmented text.
    correct_words : int
        The number of predicted words with the same span and tag as a gold word.
    correct_tags : int
        The number of correct tags when the tagger is given the gold words.

    Examples
    --------
    >>> import segmenter
    >>> scores = segmenter.evaluate_tags(["我/r 爱/v 北京/ns"], segmenter.Segmenter())
    >>> scores
    TagScores(gold_words=3, predicted_words=3, correct_words=3, correct_tags=3)
    >>> scores.accuracy, scores.f1
    (1.0, 1.0)
    """

    gold_words: int
    predicted_words: int
    correct_words: int
    correct_tags: int

    @property
    def accuracy(self) -> float:
        """The fraction of correct tags when the tagger is given the gold words."""
        return self.correct_tags / max(self.gold_words, 1)

    @property
    def f1(self) -> float:
        """The joint F1 of segmentation and tagging."""
        return 2 * self.correct_words / max(self.gold_words + self.predicted_words, 1)


def evaluate(
    gold: Iterable[Sentence],
    predicted: Segmenter | Iterable[Sentence],
    training_words: Iterable[str] | StrPath | None = None,
) -> Scores:
    """Score a segmenter, or already segmented sentences, against a gold standard.

    Parameters
    ----------
    gold : iterable of str or of sequence of str
        The gold sentences, such as a `Corpus`. Each is a list of words, or a string with
        whitespace between its words. Blank sentences are ignored.
    predicted : Segmenter or iterable of str or of sequence of str
        A segmenter to run on the gold text, or one predicted sentence for each gold sentence. A
        predicted sentence whose characters differ from the gold sentence's is skipped, and counted
        in `sentences_left_out`.
    training_words : iterable of str, str, os.PathLike or text file, optional
        The training vocabulary, for the out-of-vocabulary metrics: the words themselves, or a word
        list as a path or an open file. By default no word is out of vocabulary.

    Returns
    -------
    Scores
        The word counts, with precision, recall and F1.

    Raises
    ------
    InputError
        If the segmenter drops words, if the two sides have different numbers of sentences, or if
        the characters differ in at least half of the sentences.
    TypeError
        If `gold` or `predicted` is a single string or a path.

    Examples
    --------
    >>> import segmenter
    >>> gold = ["和 尚未 结婚 的"]
    >>> scores = segmenter.evaluate(gold, ["和尚 未 结婚 的"])
    >>> scores.f1, scores.crossings
    (0.5, 1)
    >>> segmenter.evaluate(["我 爱 北京"], segmenter.Segmenter()).f1
    1.0
    """
    if isinstance(training_words, str | os.PathLike):
        training_words = read_word_list(training_words)
    elif isinstance(training_words, io.TextIOBase):
        name = getattr(training_words, "name", "training_words")
        training_words = parse_word_list(training_words, name)
    return score_alignment(align_sentences(gold, predicted), training_words)


def evaluate_tags(gold: Iterable[TaggedSentence], segmenter: Segmenter) -> TagScores:
    """Score a segmenter's part-of-speech tags against a gold standard.

    Parameters
    ----------
    gold : Corpus or iterable of str or of sequence of (str, str)
        The gold sentences. Each is a list of (word, tag) pairs, or a string in the word/tag format.
        A sentence with an untagged word is skipped.
    segmenter : Segmenter
        A segmenter whose model has a tagger with the same tag set as `gold`.

    Returns
    -------
    TagScores
        The word counts, with the tagging accuracy and the joint F1 of segmentation and tagging.

    Raises
    ------
    InputError
        If `gold` is mostly untagged, or most of its tags are not in `segmenter.tag_set`.
    NoTagsError
        If the model has no tagger.
    TypeError
        If `gold` is a single string or a path, or a sentence is a list of words without tags.

    Examples
    --------
    >>> import segmenter
    >>> gold = [[("我", "r"), ("爱", "v"), ("北京", "ns")]]
    >>> segmenter.evaluate_tags(gold, segmenter.Segmenter()).accuracy
    1.0
    """
    model_tags = set(segmenter.tag_set)
    unknown_tags: set[str] = set()
    gold_words = predicted_words = correct_words = correct_tags = known_tag_count = 0
    for gold_pairs in iter_tagged_sentences(gold):
        if not gold_pairs or not all(tag for _, tag in gold_pairs):
            continue
        words, tags = zip(*gold_pairs, strict=True)
        predicted_pairs = segmenter.tag("".join(words))
        gold_words += len(gold_pairs)
        predicted_words += len(predicted_pairs)
        correct_words += len(_to_tagged_spans(gold_pairs) & _to_tagged_spans(predicted_pairs))
        correct_tags += sum(map(eq, tags, (tag for _, tag in segmenter.tag_words(words))))
        known_tag_count += sum(map(model_tags.__contains__, tags))
        unknown_tags.update(set(tags) - model_tags)
    if 2 * known_tag_count < gold_words:
        gold_examples = ", ".join(sorted(unknown_tags)[:_MAX_TAGS_SHOWN])
        model_examples = ", ".join(segmenter.tag_set[:_MAX_TAGS_SHOWN])
        raise InputError(
            f"the gold text has tags such as {gold_examples}, and the model has {model_examples}; "
            "score a model of the same tag set"
        )
    return TagScores(gold_words, predicted_words, correct_words, correct_tags)


def align_sentences(
    gold: Iterable[Sentence], predicted: Segmenter | Iterable[Sentence]
) -> Iterator[SentencePair | None]:
    """Yield the gold and predicted words of each sentence, or None if their characters differ.

    A few mismatches are tolerated, since the published input and gold files of standard test sets
    have some. Raise `InputError` if at least half of the sentences differ, if one side has more
    sentences, or if `predicted` is a segmenter that drops words.
    """
    name = getattr(predicted, "name", "the prediction")
    gold_sentences = _normalize_sentences(gold)
    is_segmenter = isinstance(predicted, Segmenter)
    if isinstance(predicted, Segmenter):
        gold_sentences, input_sentences = tee(gold_sentences)
        predicted = _resegment_sentences(predicted, input_sentences)
    first_mismatch = ""
    sentence_count = mismatch_count = 0
    for gold_words, predicted_words in zip_longest(gold_sentences, _normalize_sentences(predicted)):
        sentence_count += 1
        gold_text = "".join(gold_words or ())
        predicted_text = "".join(predicted_words or ())
        if gold_text == predicted_text:
            yield gold_words, predicted_words
            continue
        mismatch_count += 1
        if not first_mismatch:
            description = _describe_mismatch(gold_text, predicted_text)
            first_mismatch = f"{name}: sentence {sentence_count} {description}"
        if is_segmenter:  # its text differs from its input only if it drops words
            raise InputError(f"{first_mismatch}; use a segmenter that drops no words")
        if not (gold_words and predicted_words):
            comparison = "more" if predicted_words else "fewer"
            raise InputError(
                f"{first_mismatch}, and it has {comparison} sentences; {_MISMATCH_REMEDY}"
            )
        yield None
    if mismatch_count and 2 * mismatch_count >= sentence_count:
        raise InputError(
            f"{first_mismatch}, and {mismatch_count:,} of {sentence_count:,} differ in all; "
            f"{_MISMATCH_REMEDY}"
        )


def score_alignment(
    pairs: Iterable[SentencePair | None], training_words: Iterable[str] | None = None
) -> Scores:
    """Score (gold, predicted) sentence `pairs`. Each None counts in `sentences_left_out`.

    A gold word is out of vocabulary if `training_words` is given and does not contain it.
    """
    vocabulary = None if training_words is None else frozenset(training_words)
    total = Scores()
    pairs = iter(pairs)
    while batch := list(islice(pairs, _BATCH_SIZE)):
        aligned_pairs = list(filter(None, batch))
        gold = list(chain.from_iterable(words for words, _ in aligned_pairs))
        predicted = list(chain.from_iterable(words for _, words in aligned_pairs))
        total += _score_words(gold, predicted, vocabulary)
        total += Scores(sentences_left_out=len(batch) - len(aligned_pairs))
    return total


def _describe_mismatch(gold_text: str, predicted_text: str) -> str:
    """Describe the first difference between two unequal texts, for an error message."""
    character_pairs = enumerate(zip_longest(gold_text, predicted_text))
    offset = next(index for index, (gold, predicted) in character_pairs if gold != predicted)
    excerpt = slice(offset, offset + _MAX_EXCERPT_LENGTH)
    return (
        f"differs at character {offset + 1}: the gold text has {gold_text[excerpt]!r}, "
        f"the predicted {predicted_text[excerpt]!r}"
    )


def _score_words(
    gold: list[str], predicted: list[str], vocabulary: frozenset[str] | None
) -> Scores:
    """Score `predicted` against `gold`, two segmentations of the same text.

    If `vocabulary` is None, no word is out of vocabulary.
    """
    gold_offsets = _compute_boundary_offsets(gold)
    predicted_offsets = _compute_boundary_offsets(predicted)
    has_gold_ends, is_within_gold_word = _compare_boundaries(predicted_offsets, gold_offsets)
    is_crossing = ~has_gold_ends & ~is_within_gold_word
    has_predicted_ends, is_unsplit = _compare_boundaries(gold_offsets, predicted_offsets)
    is_correct = has_predicted_ends & is_unsplit
    is_oov = np.zeros(len(gold), bool)
    if vocabulary is not None:
        is_oov = ~np.fromiter(map(vocabulary.__contains__, gold), bool, len(gold))
    return Scores(
        gold_words=len(gold),
        predicted_words=len(predicted),
        correct_words=int(is_correct.sum()),
        crossings=int(is_crossing.sum()),
        oov_words=int(is_oov.sum()),
        correct_oov_words=int((is_correct & is_oov).sum()),
    )


def _compute_boundary_offsets(words: list[str]) -> NDArray[np.int64]:
    """Return the start offset of each of `words`, followed by the end offset of the last."""
    return np.r_[0, np.fromiter(map(len, words), np.int64, len(words)).cumsum()]


def _compare_boundaries(
    offsets: NDArray[np.int64], reference_offsets: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Compare the words that `offsets` delimit with the boundaries in `reference_offsets`.

    Return two flags for each word: whether both of its ends are reference boundaries, and whether
    it has no reference boundary inside.
    """
    is_boundary = np.zeros(reference_offsets[-1] + 1, bool)
    is_boundary[reference_offsets] = True
    cumulative_counts = is_boundary.cumsum()
    starts, ends = offsets[:-1], offsets[1:]
    has_matching_ends = is_boundary[starts] & is_boundary[ends]
    is_unsplit = cumulative_counts[ends - 1] == cumulative_counts[starts]
    return has_matching_ends, is_unsplit


def _normalize_sentences(sentences: Iterable[Sentence]) -> Iterator[list[str]]:
    """Yield each non-blank sentence as a list of words that contain no whitespace."""
    return filter(None, (" ".join(words).split() for words in iter_word_lists(sentences)))


def _resegment_sentences(segmenter: Segmenter, sentences: Iterator[list[str]]) -> Iterator[str]:
    """Join each sentence's words, and yield `segmenter`'s output with spaces between words."""
    while batch := list(islice(sentences, _BATCH_SIZE)):
        yield from segmenter.cut_joined("\n".join(map("".join, batch))).split("\n")


def _to_tagged_spans(sentence: TaggedWords) -> set[tuple[int, str, str]]:
    """Return `(end_offset, word, tag)` for each word of `sentence`."""
    ends = accumulate(len(word) for word, _ in sentence)
    return {(end, word, tag) for end, (word, tag) in zip(ends, sentence, strict=True)}
