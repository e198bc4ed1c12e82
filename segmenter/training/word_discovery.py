"""Discovering the person names, new words and terms of a text, and adapting a model to them.

A term is a noun phrase that the model's standard splits, but that the text uses as a unit.

Adaptation learns vocabulary only. Plain Baum-Welch makes a trained model worse, because it uses the
BMES tags to predict the text, and they stop marking words.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import regex

from segmenter.api.engine import Engine
from segmenter.api.segmenter import Segmenter
from segmenter.files.dictionary_entry import JIEBA_CORPUS_LENGTH
from segmenter.model.loader import CompiledModel, ModelLike
from segmenter.model.model import Model
from segmenter.model.ngrams import FloatArray
from segmenter.model.vocabulary import LearnedWord
from segmenter.native.constants_kernel import DEFAULT_MODE
from segmenter.pickle_compat import pickle_as_top_level
from segmenter.progress import Progress, hide_progress
from segmenter.training.candidate_statistics import (
    MAJORITY,
    NOUN_TAGS,
    PERSON_TAG,
    BoolArray,
    Candidates,
    ChunkOccurrences,
    build_fine_engine,
    collect_candidate_statistics,
    compute_min_occurrences,
)
from segmenter.training.person_names import (
    MIN_LOG_FREQUENCY_RATIO,
    detect_names_with_context,
    detect_titled_names,
    load_person_classifier,
)
from segmenter.training.spooling import spool_texts
from segmenter.training.substring_kernel import SubstringMatcher, look_up_vocabulary_counts

_NOUN_TAG = "n"
_OTHER_NAME_TAG = "nz"

# Decision thresholds of the person-name classifier. Frequent candidates use a lower one, because a
# missed main character costs more than a false positive. An ordinary word, such as 老头子, gets a
# smaller reduction.
_PERSON_THRESHOLD = 0.6
_FREQUENT_PERSON_THRESHOLD = 0.3
_FREQUENT_ORDINARY_WORD_THRESHOLD = 0.5
_FREQUENT_MULTIPLIER = 4  # a frequent candidate has this multiple of the minimum occurrences
_MAX_ORDINARY_PERSON_FRACTION = 0.1  # of an ordinary word's occurrences, those tagged as a person
_MIN_TITLED_NAME_PROBABILITY = 0.7
# Below this probability, the classifier overrides the tagger's person tag. The tagger is more
# reliable on a vocabulary word, which may be a famous name.
_NON_PERSON_THRESHOLD = 0.2
_NON_PERSON_THRESHOLD_IN_VOCABULARY = 0.05

# Thresholds on the mean word posterior.
_LOW_POSTERIOR = 0.05
_MEDIUM_POSTERIOR = 0.3
_HIGH_POSTERIOR = 0.7
# A name is a compound if the target model's posterior is below this multiple of the reference's.
_SPLIT_NAME_POSTERIOR_RATIO = 0.05

_MIN_BRANCHING_ENTROPY = 0.5  # nats, on each side of a new word
# Limits on fractions of a candidate's occurrences.
_MIN_ALIGNED_FRACTION = 0.7
_MAX_FUNCTION_WORD_FRACTION = 0.3
_MAX_TERM_VERB_FRACTION = 0.7

_MIN_TERM_COHESION = 0.6  # see `_compute_cohesions`
_MIN_TERM_LENGTH = 3  # characters
# Addresses repeat 杭州市萧山区, but that is two place names and not a term.
_PLACE_NAME_PATTERN = regex.compile(r"..+[省市区县镇乡村街路道]")

# A shorter text is scaled as if it had this many characters, so that counts are not inflated.
_MIN_SCALED_TEXT_LENGTH = 100_000

_MAX_CONTEXT_LENGTH = 12  # characters of an example, on each side of its word
# An example stays within its sentence. It starts with a letter, and has no double quotes or control
# characters, so that a spreadsheet or a terminal treats it as plain text.
_CONTEXT_CHAR = r'[^。！？!?"\s\p{C}]'
_LEFT_CONTEXT_PATTERN = regex.compile(rf"(?:\p{{L}}{_CONTEXT_CHAR}*)?\Z")
_RIGHT_CONTEXT_PATTERN = regex.compile(rf"{_CONTEXT_CHAR}*")


@pickle_as_top_level
class NewWord(NamedTuple):
    """A person name, word or term that `discover` found in a text.

    Attributes
    ----------
    word : str
        The string, as the text first spells it.
    occurrences : int
        The number of occurrences of the string, whether or not it is a word in each.
    probability : float
        The probability that it is a person name, or that it is a word. For a term, this is its
        cohesion: the fraction of the occurrences of its rarest word that are inside the term.
    example : str
        Its first occurrence as a word, with up to 12 characters of context on each side.
    tag : str
        Its part-of-speech tag, from the bundled model's tag set. A person name has "nr".

    Examples
    --------
    >>> import segmenter
    >>> texts = ["蓝银草看了他一眼。", "我们都喜欢蓝银草。", "老师问蓝银草去哪里。",
    ...          "这是蓝银草的东西。", "昨天蓝银草也来了。", "她和蓝银草是朋友。",
    ...          "只有蓝银草知道答案。", "大家对蓝银草很满意。"]
    >>> new_word = segmenter.discover(texts)[0]
    >>> new_word.word, new_word.example
    ('蓝银草', '蓝银草看了他一眼')
    """

    word: str
    occurrences: int
    probability: float
    example: str
    tag: str = ""


class _DiscoveryResult(NamedTuple):
    """The discovered words, best first, in the formats of `discover` and of a model."""

    new_words: list[NewWord]
    learned_words: dict[str, LearnedWord]


class _SelectedWord(NamedTuple):
    """A candidate that the adapted model should keep whole."""

    word: str
    occurrences: int
    probability: float
    is_person: bool
    is_compound: bool  # it is kept whole at the coarse granularity only
    has_name: bool  # it usually overlaps a word that is tagged as a proper noun


class _WordUsage(NamedTuple):
    """The occurrences of one word as a token, when the bundled model keeps it whole."""

    token_count: int
    most_frequent_tag: str
    example: str


def discover(
    texts: Iterable[str], model: ModelLike = None, *, progress: Progress = hide_progress
) -> list[NewWord]:
    """List the person names, words and terms that `adapt` would learn from `texts`.

    Parameters
    ----------
    texts : iterable of str
        The unsegmented text, such as a list of lines or an open file. It is iterated once, and
        spooled to a temporary file.
    model : Model, str or path-like, optional
        The model to find new words for, or its path. The default is the bundled model.
    progress : callable, optional
        A wrapper for long loops, called as `progress(items, description)`, such as `tqdm.tqdm`.

    Returns
    -------
    list of NewWord
        The words, in descending order of `occurrences` times `probability`. Their tags come from
        the bundled model's tag set whatever `model` is, and a person name has "nr".

    Raises
    ------
    InputError
        If `texts` is empty or only whitespace.
    ModelError
        If `model` is not a valid model file.
    TypeError
        If `texts` is a single string or path.

    Examples
    --------
    >>> import segmenter
    >>> texts = ["蓝银草看了他一眼。", "我们都喜欢蓝银草。", "老师问蓝银草去哪里。",
    ...          "这是蓝银草的东西。", "昨天蓝银草也来了。", "她和蓝银草是朋友。",
    ...          "只有蓝银草知道答案。", "大家对蓝银草很满意。"]
    >>> [(new_word.word, new_word.occurrences) for new_word in segmenter.discover(texts)]
    [('蓝银草', 8)]
    """
    return _find_new_words(texts, CompiledModel.load(model), progress).new_words


def adapt(
    texts: Iterable[str], model: ModelLike = None, *, progress: Progress = hide_progress
) -> Model:
    """Adapt a model to unlabelled text, by learning its person names, words and terms.

    The adapted model keeps each learned word whole and gives it one tag. A word that the model's
    segmentation standard would split is kept whole at the coarse granularity only.

    Parameters
    ----------
    texts : iterable of str
        The unsegmented text, such as a list of lines or an open file. It is iterated once, and
        spooled to a temporary file.
    model : Model, str or path-like, optional
        The model to adapt, or its path. The default is the bundled model.
    progress : callable, optional
        A wrapper for long loops, called as `progress(items, description)`, such as `tqdm.tqdm`.

    Returns
    -------
    Model
        A copy of `model` with the learned words added. Its scores are unchanged.

    Raises
    ------
    InputError
        If `texts` is empty or only whitespace.
    ModelError
        If `model` is not a valid model file.
    TypeError
        If `texts` is a single string or path.

    Examples
    --------
    >>> import segmenter
    >>> texts = ["胎面花纹块的高度不同。", "每个胎面花纹块都有凹槽。",
    ...          "在胎面花纹块上形成图案。", "相邻胎面花纹块之间有间隙。",
    ...          "该胎面花纹块由橡胶制成。", "增大胎面花纹块可以排水。",
    ...          "多个胎面花纹块沿周向排列。", "磨损后胎面花纹块会变形。"]
    >>> "胎面花纹块" in segmenter.cut("检查胎面花纹块")
    False
    >>> segmenter.Segmenter(segmenter.adapt(texts)).cut("检查胎面花纹块")
    ['检查', '胎面花纹块']
    """
    compiled = CompiledModel.load(model)
    learned_words = learn_words(texts, compiled, progress)
    base = compiled.model
    history_entry = {"step": "adapt", "new_words": len(learned_words)}
    return replace(
        base,
        own_words={**base.own_words, **learned_words},
        history=(*base.history, history_entry),
        compiled_base=compiled,
    )


def learn_words(
    texts: Iterable[str], compiled: CompiledModel, progress: Progress
) -> dict[str, LearnedWord]:
    """Return the words to add to `compiled` to adapt it to `texts`.

    A tag that is not in the model's tag set is cleared, so that its own tagger chooses one.
    """
    learned_words = _find_new_words(texts, compiled, progress).learned_words
    tag_set = Segmenter(compiled).tag_set
    return {
        word: entry if entry.tag in tag_set else entry._replace(tag="")
        for word, entry in learned_words.items()
    }


def _find_new_words(
    texts: Iterable[str], compiled: CompiledModel, progress: Progress
) -> _DiscoveryResult:
    """Select words for `compiled` from the repeated strings of `texts`, and verify them on `texts`.

    The bundled model is always the reference, because the features depend on its tag set.
    """
    reference_engine = build_fine_engine(CompiledModel.load(None))
    target_engine = reference_engine if compiled.is_bundled else build_fine_engine(compiled)
    with spool_texts(texts) as read_chunks:
        statistics = collect_candidate_statistics(
            read_chunks, reference_engine, target_engine, progress
        )
        selection = _select_words(Candidates(statistics), reference_engine, target_engine)
        scale = JIEBA_CORPUS_LENGTH / max(statistics.text_length, _MIN_SCALED_TEXT_LENGTH)
        # Only a person name gets a count, which lets 史进 win over an overlapping 历史.
        counts = {
            selected.word: round(scale * selected.occurrences) if selected.is_person else 1
            for selected in selection
        }
        usages = _measure_word_usage(counts, progress(read_chunks(), "verifying words"))

    fold = reference_engine.compiled.table.fold
    already_learned = {word.translate(fold) for word in compiled.learned_words}
    # A word that is seldom a token occurs mostly inside longer words.
    min_token_count = compute_min_occurrences(statistics.text_length) / 2
    result = _DiscoveryResult([], {})
    for selected in sorted(selection, key=_get_sort_key):
        word, usage = selected.word, usages[selected.word]
        if usage.token_count < min_token_count or word.translate(fold) in already_learned:
            continue
        tag = _choose_tag(selected, usage.most_frequent_tag)
        new_word = NewWord(word, selected.occurrences, selected.probability, usage.example, tag)
        result.new_words.append(new_word)
        result.learned_words[word] = LearnedWord(counts[word], tag, selected.is_compound)
    return result


def _select_words(
    candidates: Candidates, reference_engine: Engine, target_engine: Engine
) -> list[_SelectedWord]:
    """Select the `candidates` that the model of `target_engine` should learn.

    They are the person names, the words mistagged as person names, the new words and the terms.
    `reference_engine` is the engine that segmented and tagged the text.
    """
    features = candidates.features
    is_titled = detect_titled_names(candidates)
    person_probabilities = np.maximum(
        load_person_classifier().predict_probabilities(candidates),
        _MIN_TITLED_NAME_PROBABILITY * is_titled,
    )
    is_person = person_probabilities > _compute_person_thresholds(candidates)

    is_word = _detect_target_words(candidates)
    is_new = _detect_independent_strings(candidates)
    is_new &= _detect_unknown_strings(candidates, target_engine)
    cohesions = _compute_cohesions(candidates, is_new & ~is_word, is_person, reference_engine)
    is_term = cohesions >= _MIN_TERM_COHESION
    # A mistagged word is learned even if it is known, so that it gets another tag.
    is_mistagged = is_word & _detect_false_person_tags(candidates, person_probabilities)
    is_selected = is_person | is_mistagged | (is_new & is_word) | is_term
    is_selected &= ~detect_names_with_context(candidates, is_person)
    # Where the classifier is uncertain, the tagger decides.
    is_person |= (features.tagged_as_person > MAJORITY) & ~is_mistagged

    # Some standards split a surname from a given name, and nearly all split it from a title.
    is_split_name = (
        features.target_posterior < _SPLIT_NAME_POSTERIOR_RATIO * features.reference_posterior
    )
    is_compound = np.where(is_person, is_split_name | (is_titled & ~is_word), ~is_word)
    probabilities = np.select(
        [is_person, is_word], [person_probabilities, features.target_posterior], cohesions
    )
    return [
        _SelectedWord(
            word=candidates.strings[index],
            occurrences=int(candidates.occurrences[index]),
            probability=float(probabilities[index]),
            is_person=bool(is_person[index]),
            is_compound=bool(is_compound[index]),
            has_name=bool(features.has_name[index] > MAJORITY),
        )
        for index in np.flatnonzero(is_selected)
    ]


def _compute_person_thresholds(candidates: Candidates) -> FloatArray:
    """Return the probability above which each of `candidates` is classified as a person name."""
    min_occurrences = compute_min_occurrences(candidates.statistics.text_length)
    is_frequent = candidates.occurrences >= _FREQUENT_MULTIPLIER * min_occurrences
    is_seldom_person = candidates.features.tagged_as_person < _MAX_ORDINARY_PERSON_FRACTION
    is_ordinary_word = candidates.is_in_vocabulary & is_seldom_person
    frequent_thresholds = np.where(
        is_ordinary_word, _FREQUENT_ORDINARY_WORD_THRESHOLD, _FREQUENT_PERSON_THRESHOLD
    )
    return np.where(is_frequent, frequent_thresholds, _PERSON_THRESHOLD)


def _detect_false_person_tags(
    candidates: Candidates, person_probabilities: FloatArray
) -> BoolArray:
    """Return a mask of the `candidates` tagged as a person despite low `person_probabilities`."""
    thresholds = np.where(
        candidates.is_in_vocabulary, _NON_PERSON_THRESHOLD_IN_VOCABULARY, _NON_PERSON_THRESHOLD
    )
    is_tagged_as_person = candidates.features.tagged_as_person > MAJORITY
    # At a lower ratio, the probability is 0 only because the classifier skipped the candidate.
    is_overrepresented = candidates.log_frequency_ratio > MIN_LOG_FREQUENCY_RATIO
    return is_tagged_as_person & (person_probabilities < thresholds) & is_overrepresented


def _detect_target_words(candidates: Candidates) -> BoolArray:
    """Return a mask of the `candidates` that are words in the target model's standard.

    A model gives an unseen word a low posterior, but gives a far lower one to a phrase that its
    standard splits. So where the reference model is confident, a low target posterior suffices.
    """
    target = candidates.features.target_posterior
    reference = candidates.features.reference_posterior
    # Standards differ on whether a suffix is part of its word, so a longer candidate needs a higher
    # posterior. Below that, it may still be a term.
    thresholds = np.where(candidates.lengths < _MIN_TERM_LENGTH, _MEDIUM_POSTERIOR, _HIGH_POSTERIOR)
    return (target > thresholds) | ((target > _LOW_POSTERIOR) & (reference > thresholds))


def _detect_independent_strings(candidates: Candidates) -> BoolArray:
    """Return a mask of the `candidates` that occur as free units, with varied neighbors.

    Numbers, plurals and phrases with function words are excluded. So is a string that is often
    inside a longer word, because keeping it whole would split that word.
    """
    features = candidates.features
    has_varied_neighbors = candidates.neighbors.entropy.min(1) > _MIN_BRANCHING_ENTROPY
    is_aligned = features.aligned > _MIN_ALIGNED_FRACTION
    is_plural = np.array([string.endswith("们") for string in candidates.folded_strings], bool)
    is_content = features.has_function_word < _MAX_FUNCTION_WORD_FRACTION
    return has_varied_neighbors & is_aligned & ~is_plural & is_content


def _detect_unknown_strings(candidates: Candidates, target_engine: Engine) -> BoolArray:
    """Return a mask of the `candidates` that the model of `target_engine` does not know.

    That model may have no vocabulary, so a word of the reference vocabulary also counts as known
    if the model segments it confidently.
    """
    target_counts = look_up_vocabulary_counts(target_engine.pipeline.decoder, candidates.strings)
    is_confident = candidates.features.target_posterior > _HIGH_POSTERIOR
    is_known = (target_counts > 0) | (candidates.is_in_vocabulary & is_confident)
    return ~is_known


def _compute_cohesions(
    candidates: Candidates, is_eligible: BoolArray, is_person: BoolArray, engine: Engine
) -> FloatArray:
    """Return the cohesion of each of `candidates` that may be a term, and 0 for the others.

    A term is a noun phrase among those marked by `is_eligible`. `engine` splits it into words, and
    its cohesion is the fraction of its rarest word's occurrences that are inside it. A term would
    hide the mentions of a name that it contains, so if `is_person` marks any of its words, the most
    frequent of those is used instead.
    """
    features, statistics = candidates.features, candidates.statistics
    is_eligible = is_eligible & (candidates.lengths >= _MIN_TERM_LENGTH)
    is_eligible &= features.ends_as_noun > MAJORITY
    is_eligible &= features.starts_as_verb < _MAX_TERM_VERB_FRACTION
    counts = dict(zip(statistics.folded_strings, statistics.occurrences, strict=True))
    names = set(compress(candidates.folded_strings, is_person))
    cohesions = np.zeros(len(is_eligible))
    for index in np.flatnonzero(is_eligible):
        string = candidates.folded_strings[index]
        words = engine.pipeline.cut(string, DEFAULT_MODE, False)
        if any(map(_PLACE_NAME_PATTERN.fullmatch, words[:-1])):
            continue
        if name_counts := [counts[word] for word in words if word in names]:
            cohesions[index] = counts[string] / max(name_counts)
        elif word_counts := [counts[word] for word in words if word in counts]:
            cohesions[index] = counts[string] / min(word_counts)
    return cohesions.clip(max=1)


def _measure_word_usage(
    user_words: Mapping[str, int], chunks: Iterable[str]
) -> dict[str, _WordUsage]:
    """Tag `chunks` with the bundled model plus `user_words`, and return each user word's usage."""
    engine = build_fine_engine(CompiledModel.load(None), user_words)
    matcher = SubstringMatcher(list(user_words), engine.compiled.table.fold)
    tag_names = engine.tagging_pipeline.tag_names
    tag_counts = np.zeros((len(user_words), len(tag_names)), np.int64)
    examples = [""] * len(user_words)
    for chunk in chunks:
        occurrences = ChunkOccurrences(chunk, engine, matcher)
        is_token = occurrences.is_single_word
        word_ids = occurrences.string_ids[is_token]
        starts, ends = occurrences.starts[is_token], occurrences.ends[is_token]
        np.add.at(tag_counts, (word_ids, occurrences.char_tag_ids[starts]), 1)
        for word_id, first in zip(*np.unique(word_ids, return_index=True), strict=True):
            if not examples[word_id]:
                examples[word_id] = _extract_example(occurrences.text, starts[first], ends[first])
    return {
        word: _WordUsage(int(counts.sum()), tag_names[counts.argmax()], example)
        for word, counts, example in zip(user_words, tag_counts, examples, strict=True)
    }


def _extract_example(text: str, start: int, end: int) -> str:
    """Return `text[start:end]` with some context from the same sentence on each side."""
    left = _LEFT_CONTEXT_PATTERN.findall(text[max(start - _MAX_CONTEXT_LENGTH, 0) : start])[0]
    right = _RIGHT_CONTEXT_PATTERN.findall(text[end : end + _MAX_CONTEXT_LENGTH])[0]
    return left + text[start:end] + right


def _get_sort_key(selected: _SelectedWord) -> tuple[float, str]:
    """Return a key that sorts by descending expected count, and then by word."""
    return -selected.occurrences * selected.probability, selected.word


def _choose_tag(selected: _SelectedWord, tagger_tag: str) -> str:
    """Return the tag to store for `selected`: `tagger_tag`, unless that is unreliable for it."""
    if selected.is_person:
        return PERSON_TAG
    # The tagger was trained on no terms, and guesses from the last character: 收发电路/ns.
    if selected.is_compound and not (selected.has_name and tagger_tag in NOUN_TAGS):
        return _NOUN_TAG
    return _OTHER_NAME_TAG if tagger_tag == PERSON_TAG else tagger_tag
