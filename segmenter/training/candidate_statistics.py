"""The statistics of word discovery: the strings that a text repeats, and their features.

Two engines take part. The reference engine segments and tags the text, so it must use the bundled
tag set. The target engine holds the model that is being adapted, and may be the same object.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.api.engine import Engine
from segmenter.api.options import Options
from segmenter.model.loader import CompiledModel
from segmenter.model.ngrams import FloatArray, Keys, Sparse
from segmenter.progress import Progress
from segmenter.training.spooling import ChunkReader
from segmenter.training.substring_kernel import (
    SubstringMatcher,
    copy_span_ends_and_tags,
    count_repeated_runs,
    look_up_vocabulary_counts,
)
from segmenter.training.unsupervised import compute_entropies

BoolArray = NDArray[np.bool_]
IndexArray = NDArray[np.intp]

MAJORITY = 0.5  # as a fraction of a string's occurrences
LEFT, RIGHT = _SIDES = range(2)
_NON_PERSON, _PERSON = _WORD_TYPES = range(2)
# As neighbors, all characters beyond the Basic Multilingual Plane count as one character.
_NEIGHBOR_BITS = 16
_NEIGHBOR_ALPHABET_SIZE = 1 << _NEIGHBOR_BITS
_MAX_NEIGHBOR = _NEIGHBOR_ALPHABET_SIZE - 1
_NO_DROPPED_CLASSES = 0

PERSON_TAG = "nr"
_NAME_TAGS = [PERSON_TAG, "ns", "nt", "nz"]
NOUN_TAGS = ["n", "ng", "vn", *_NAME_TAGS]
_VERB_LIKE_TAGS = ["c", "d", "p", "v"]  # conjunction, adverb, preposition and verb
_PLACE_TAGS = ["ns", "nt", "s"]  # place name, organization and place word
_LOCATIVE_TAGS = ["f", "k"]
# Adverbs, prepositions, conjunctions, particles, pronouns, numbers and the like.
_FUNCTION_TAGS = [*"cdefkmopqrtuy", "ud", "ug", "uj", "ul", "uv", "uz"]

# A string must occur 3 times in up to 100,000 characters, and more often in a longer text.
_MIN_OCCURRENCES = 3
_REFERENCE_TEXT_LENGTH = 100_000
# In a few lines, a repetition is weak evidence, so the string must be in nearly every line.
_MIN_OCCURRENCES_IN_SHORT_TEXT = 7
_SHORT_TEXT_LENGTH = 2_000

# A string with one neighbor in this fraction of its occurrences is part of a longer string.
_MAX_NEIGHBOR_FRACTION = 0.8
_MIN_ALIGNED_FRACTION = 0.2  # of occurrences that start and end at word boundaries
_OUT_OF_VOCABULARY_RATE = 2e-7  # the assumed occurrences per character of an unknown word

# The pseudocounts that smooth `NeighborFeatures.name_likeness`.
_CHAR_PSEUDOCOUNT = 0.5  # of each character, as a neighbor of non-person words
_PERSON_NEIGHBOR_PSEUDOCOUNT = 200  # neighbors of person names, distributed as for other words
_OCCURRENCE_PSEUDOCOUNT = 10  # occurrences of each string, with uninformative neighbors


class CandidateFeatures(NamedTuple):
    """The features of some occurrences, or their means over the occurrences of each string.

    All but the two posteriors are Boolean for an occurrence, so their means are fractions.
    """

    reference_posterior: NDArray[Any]  # the reference model's probability that it is a word
    target_posterior: NDArray[Any]  # the target model's probability that it is a word
    aligned: NDArray[Any]  # it starts and ends at word boundaries
    single_word: NDArray[Any]  # it is exactly one word
    tagged_as_person: NDArray[Any]  # it is exactly one word, tagged as a person
    starts_as_person: NDArray[Any]
    starts_as_verb: NDArray[Any]  # or as an adverb, a preposition or a conjunction
    ends_as_noun: NDArray[Any]
    ends_as_place: NDArray[Any]  # or as an organization
    has_name: NDArray[Any]
    has_function_word: NDArray[Any]
    before_locative: NDArray[Any]


class CandidateStatistics(NamedTuple):
    """The repeated strings of a text. A string's ID is its index in `strings` and in the arrays."""

    text_length: int  # characters
    strings: list[str]  # the first spelling of each in the text
    folded_strings: list[str]
    occurrences: FloatArray
    features: CandidateFeatures
    # Shape (strings, 2): the counts of each without its last character, and without its first.
    substring_counts: FloatArray
    # The occurrences that the reference vocabulary predicts; 0 for a string that it lacks.
    expected_occurrences: FloatArray
    # The key is `(2 * string_id + side) << _NEIGHBOR_BITS | character`.
    string_neighbor_counts: Sparse
    # The neighbors of all words of two or more characters, indexed by [side, word type, character].
    word_neighbor_counts: FloatArray


class NeighborFeatures(NamedTuple):
    """The features of the characters adjacent to some strings, each indexed by [string, side]."""

    entropy: FloatArray  # the branching entropy, in nats
    max_fraction: FloatArray  # the fraction of occurrences that have the most frequent neighbor
    name_likeness: FloatArray  # the mean log-likelihood ratio of person names to other words


class Candidates:
    """The repeated strings that are frequent and independent enough to be words.

    Attributes with one entry per candidate:
        strings, folded_strings  its first spelling in the text, and its folded form
        lengths, occurrences     its length in characters, and its count in the text
        features, neighbors      its `CandidateFeatures` and `NeighborFeatures`
        is_in_vocabulary         whether the reference vocabulary has it
        log_frequency_ratio      the log of its occurrences over those that the vocabulary predicts
        substring_ratio          its count over the count of its rarer one-shorter substring

    Other attributes:
        statistics               the `CandidateStatistics` of all the repeated strings
        person_fraction          of the words of two or more characters, those tagged as a person
    """

    def __init__(self, statistics: CandidateStatistics) -> None:
        neighbors = _compute_neighbor_features(statistics)
        is_kept = statistics.occurrences >= compute_min_occurrences(statistics.text_length)
        is_kept &= neighbors.max_fraction.max(1) < _MAX_NEIGHBOR_FRACTION
        is_kept &= statistics.features.aligned > _MIN_ALIGNED_FRACTION
        self.statistics = statistics
        self.strings = list(compress(statistics.strings, is_kept))
        self.folded_strings = list(compress(statistics.folded_strings, is_kept))
        self.lengths = np.fromiter(map(len, self.strings), np.intp)
        self.occurrences = statistics.occurrences[is_kept]
        self.features = CandidateFeatures(*(values[is_kept] for values in statistics.features))
        self.neighbors = NeighborFeatures(*(values[is_kept] for values in neighbors))
        expected = statistics.expected_occurrences[is_kept]
        self.is_in_vocabulary = expected > 0
        smoothed_expected = expected + _OUT_OF_VOCABULARY_RATE * statistics.text_length
        self.log_frequency_ratio = np.log(self.occurrences / smoothed_expected)
        self.substring_ratio = self.occurrences / statistics.substring_counts[is_kept].min(1)
        non_person_count, person_count = statistics.word_neighbor_counts[LEFT].sum(1)
        self.person_fraction = person_count / max(non_person_count + person_count, 1)

    def get_person_neighbor_count(self, side: int, char: str) -> float:
        """Return how often the folded `char` is on `side` of a word tagged as a person."""
        return self.statistics.word_neighbor_counts[side, _PERSON, min(ord(char), _MAX_NEIGHBOR)]


class ChunkOccurrences:
    """The occurrences of `matcher`'s strings in `chunk`, aligned with `engine`'s tagged words.

    Attributes:
        text                     the chunk, with a newline at each end; all offsets index this
        tag_names                the name of each tag ID
        word_ends, word_lengths  one entry per word
        char_tag_ids             for each character, the tag ID of its word

    Attributes with one entry per occurrence:
        string_ids               the index of its string in the matcher
        starts, ends             its character range
        is_aligned               whether it starts and ends at word boundaries
        is_single_word           whether it is exactly one word
    """

    def __init__(self, chunk: str, engine: Engine, matcher: SubstringMatcher) -> None:
        def read_workspace(workspace: Any) -> tuple[IndexArray, ...]:
            return *matcher.find_occurrences(workspace), *copy_span_ends_and_tags(workspace)

        self.text = _pad_chunk(chunk)
        pipeline = engine.tagging_pipeline
        self.tag_names: list[str] = pipeline.tag_names
        arrays = pipeline.run_with_callback(self.text, _NO_DROPPED_CLASSES, read_workspace)
        self.string_ids, self.starts, self.ends, self.word_ends, word_tag_ids = arrays
        self.word_lengths = np.diff(self.word_ends, prepend=0)
        word_indices = np.arange(len(self.word_ends)).repeat(self.word_lengths)  # per character
        self.char_tag_ids = word_tag_ids[word_indices]
        is_word_start = np.diff(word_indices, prepend=-1) > 0
        self.is_aligned = is_word_start[self.starts] & is_word_start[self.ends]
        is_within_word = word_indices[self.starts] == word_indices[self.ends - 1]
        self.is_single_word = self.is_aligned & is_within_word

    def has_tag(self, tags: Iterable[str]) -> BoolArray:
        """Return, for each character of `text`, whether its word has one of `tags`."""
        return np.isin(self.tag_names, list(tags))[self.char_tag_ids]

    def overlaps_tag(self, tags: Iterable[str]) -> BoolArray:
        """Return, for each occurrence, whether it overlaps a word that has one of `tags`."""
        prefix_sums = np.r_[0, self.has_tag(tags).cumsum()]
        return prefix_sums[self.ends] > prefix_sums[self.starts]

    def compute_word_posteriors(self, engine: Engine) -> NDArray[np.float64]:
        """Return, for each occurrence, the probability under `engine` that it is a word."""

        def read_posteriors(analysis: Any) -> NDArray[np.float64]:
            posteriors = map(
                analysis.compute_span_probability, self.starts.tolist(), self.ends.tolist()
            )
            return np.fromiter(posteriors, np.float64, len(self.starts))

        return engine.run_analysis(self.text, read_posteriors)


def build_fine_engine(
    compiled: CompiledModel, user_words: Mapping[str, int] | None = None
) -> Engine:
    """Build an engine for `compiled` that has the fine granularity and drops no tokens.

    `user_words` maps the words to keep whole to their counts.
    """
    options = Options(
        user_words=[],
        blocked_words=[],
        patterns=[],
        stop_words=[],
        drop_whitespace=False,
        drop_punctuation=False,
        granularity="fine",
    )
    return Engine(compiled, options.with_words(user_words or (), ()))


def compute_min_occurrences(text_length: int) -> int:
    """Return how often a string must occur, in `text_length` characters, to be learned."""
    if text_length < _SHORT_TEXT_LENGTH:
        return _MIN_OCCURRENCES_IN_SHORT_TEXT
    return round(_MIN_OCCURRENCES * max(text_length / _REFERENCE_TEXT_LENGTH, 1) ** (1 / 3))


def collect_candidate_statistics(
    read_chunks: ChunkReader, reference_engine: Engine, target_engine: Engine, progress: Progress
) -> CandidateStatistics:
    """Make two passes over `read_chunks()`: to find the repeated strings, then to measure them."""
    spellings, text_length = _find_repeated_strings(
        progress(read_chunks(), "finding candidates"), reference_engine
    )
    strings = list(spellings.values())
    table = reference_engine.compiled.table
    matcher = SubstringMatcher(strings, table.fold)
    fold = np.asarray(table.fold)
    occurrence_counts = np.zeros(len(strings))
    feature_sums = np.zeros((len(CandidateFeatures._fields), len(strings)))
    word_neighbor_counts = np.zeros((len(_SIDES), len(_WORD_TYPES), _NEIGHBOR_ALPHABET_SIZE))

    def process_chunk(chunk: str) -> Sparse:
        """Add `chunk` to the three arrays above, and return its strings' neighbor counts."""
        occurrences = ChunkOccurrences(chunk, reference_engine, matcher)
        occurrence_counts[:] += np.bincount(occurrences.string_ids, minlength=len(strings))
        features = _extract_features(occurrences, reference_engine, target_engine)
        for feature_sum, values in zip(feature_sums, features, strict=True):
            feature_sum += np.bincount(occurrences.string_ids, values, minlength=len(strings))
        chars = _fold_code_points(occurrences.text, fold)
        _add_word_neighbors(occurrences, chars, word_neighbor_counts)
        return _count_string_neighbors(occurrences, chars)

    chunks = progress(read_chunks(), "measuring candidates")
    string_neighbor_counts = Sparse.accumulate(map(process_chunk, chunks))
    substring_counts = [
        (matcher.get_count(string[:-1]), matcher.get_count(string[1:])) for string in strings
    ]
    vocabulary_counts = look_up_vocabulary_counts(reference_engine.pipeline.decoder, strings)
    word_count = word_neighbor_counts[LEFT].sum()
    return CandidateStatistics(
        text_length=text_length,
        strings=strings,
        folded_strings=list(spellings),
        occurrences=occurrence_counts,
        features=CandidateFeatures(*feature_sums / occurrence_counts),
        substring_counts=np.reshape(substring_counts, (-1, 2)),
        expected_occurrences=vocabulary_counts * word_count / table.total_word_count,
        string_neighbor_counts=string_neighbor_counts,
        word_neighbor_counts=word_neighbor_counts,
    )


def _pad_chunk(chunk: str) -> str:
    """Add a newline at each end of `chunk`, so that every string in it has two neighbors."""
    return f"\n{chunk}\n"


def _find_repeated_strings(chunks: Iterable[str], engine: Engine) -> tuple[dict[str, str], int]:
    """Find the words, and runs of words, that repeat in `engine`'s segmentation of `chunks`.

    Return a mapping from each folded string to its first spelling, and the length of the text.
    Only repeats within one chunk are counted, so that memory does not grow with the text. That
    misses some occurrences, as segmentation errors do, so half the minimum count suffices here.
    """
    fold = engine.compiled.table.fold
    count_runs = partial(count_repeated_runs, fold)
    run_counts: Counter[str] = Counter()
    text_length = 0
    for chunk in chunks:
        run_counts.update(
            engine.pipeline.run_with_callback(_pad_chunk(chunk), _NO_DROPPED_CLASSES, count_runs)
        )
        text_length += len(chunk)
    min_count = compute_min_occurrences(text_length) / 2
    spellings: dict[str, str] = {}
    for run, count in run_counts.items():
        if count >= min_count:
            spellings.setdefault(run.translate(fold), run)
    return spellings, text_length


def _extract_features(
    occurrences: ChunkOccurrences, reference_engine: Engine, target_engine: Engine
) -> CandidateFeatures:
    """Return the features of each of `occurrences`, with a word posterior from each engine."""
    starts, ends = occurrences.starts, occurrences.ends
    target_posteriors = reference_posteriors = occurrences.compute_word_posteriors(reference_engine)
    if target_engine is not reference_engine:
        target_posteriors = occurrences.compute_word_posteriors(target_engine)
    starts_as_person = occurrences.has_tag([PERSON_TAG])[starts]
    return CandidateFeatures(
        reference_posterior=reference_posteriors,
        target_posterior=target_posteriors,
        aligned=occurrences.is_aligned,
        single_word=occurrences.is_single_word,
        tagged_as_person=occurrences.is_single_word & starts_as_person,
        starts_as_person=starts_as_person,
        starts_as_verb=occurrences.has_tag(_VERB_LIKE_TAGS)[starts],
        ends_as_noun=occurrences.has_tag(NOUN_TAGS)[ends - 1],
        ends_as_place=occurrences.has_tag(_PLACE_TAGS)[ends - 1],
        has_name=occurrences.overlaps_tag(_NAME_TAGS),
        has_function_word=occurrences.overlaps_tag(_FUNCTION_TAGS),
        before_locative=occurrences.has_tag(_LOCATIVE_TAGS)[ends],
    )


def _fold_code_points(text: str, fold: Keys) -> Keys:
    """Map the code points of `text` through the table `fold`, clipped to `_MAX_NEIGHBOR`."""
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    return fold[code_points.clip(max=_MAX_NEIGHBOR)].clip(max=_MAX_NEIGHBOR).astype(np.int64)


def _count_string_neighbors(occurrences: ChunkOccurrences, chars: Keys) -> Sparse:
    """Count the folded `chars` beside `occurrences`, keyed by string ID, side and character."""
    contexts = np.r_[2 * occurrences.string_ids + LEFT, 2 * occurrences.string_ids + RIGHT]
    neighbors = chars[np.r_[occurrences.starts - 1, occurrences.ends]]
    return Sparse(*np.unique(contexts << _NEIGHBOR_BITS | neighbors, return_counts=True))


def _add_word_neighbors(occurrences: ChunkOccurrences, chars: Keys, counts: FloatArray) -> None:
    """Add the folded `chars` beside each word of a chunk to `counts[side, word type, character]`.

    One-character words are skipped, because every candidate has at least two characters.
    """
    is_counted = occurrences.word_lengths > 1
    is_counted[[0, -1]] = False  # these hold the padding newlines, and lack one neighbor
    ends, lengths = occurrences.word_ends[is_counted], occurrences.word_lengths[is_counted]
    is_person = occurrences.has_tag([PERSON_TAG])[ends - 1]
    word_types: Any = np.where(is_person, _PERSON, _NON_PERSON)  # NumPy's stubs reject the index
    np.add.at(counts, (LEFT, word_types, chars[ends - lengths - 1]), 1)
    np.add.at(counts, (RIGHT, word_types, chars[ends]), 1)


def _compute_neighbor_features(statistics: CandidateStatistics) -> NeighborFeatures:
    """Summarize the left and right neighbors of each string in `statistics`."""
    keys, counts = statistics.string_neighbor_counts
    contexts = keys >> _NEIGHBOR_BITS  # 2 * string_id + side
    context_count = len(_SIDES) * len(statistics.strings)
    max_counts = np.zeros(context_count)
    np.maximum.at(max_counts, contexts, counts)
    log_ratios = _compute_person_log_ratios(statistics)
    log_ratio_sums = np.bincount(contexts, counts * log_ratios, context_count)
    shape, occurrences = (-1, len(_SIDES)), statistics.occurrences[:, None]
    return NeighborFeatures(
        entropy=compute_entropies(contexts, counts).values.reshape(shape),
        max_fraction=max_counts.reshape(shape) / occurrences,
        name_likeness=log_ratio_sums.reshape(shape) / (occurrences + _OCCURRENCE_PSEUDOCOUNT),
    )


def _compute_person_log_ratios(statistics: CandidateStatistics) -> FloatArray:
    """Return log(P(neighbor | person) / P(neighbor | other word)) for each string's neighbors.

    The result has one entry per key of `statistics.string_neighbor_counts`. The probabilities come
    from the text itself: 袭人 is a person because it has the same neighbors as 宝玉. A string's own
    occurrences are subtracted, so that they are not evidence for itself.
    """
    keys, counts = statistics.string_neighbor_counts
    string_ids, sides = np.divmod(keys >> _NEIGHBOR_BITS, len(_SIDES))
    # Each of the following 2-D arrays is indexed by [key, word type].
    neighbor_counts = statistics.word_neighbor_counts[sides, :, keys % _NEIGHBOR_ALPHABET_SIZE]
    word_counts = statistics.word_neighbor_counts.sum(2)[sides]
    person_fractions = statistics.features.tagged_as_person[string_ids]
    word_fractions = statistics.features.single_word[string_ids]
    type_fractions = np.stack([word_fractions - person_fractions, person_fractions], 1)
    neighbor_counts = neighbor_counts - counts[:, None] * type_fractions
    word_counts = word_counts - statistics.occurrences[string_ids, None] * type_fractions

    non_person_counts, person_counts = neighbor_counts.clip(0).T
    non_person_totals, person_totals = word_counts.clip(1).T
    given_non_person = (non_person_counts + _CHAR_PSEUDOCOUNT) / non_person_totals
    smoothed_counts = person_counts + _PERSON_NEIGHBOR_PSEUDOCOUNT * given_non_person
    given_person = smoothed_counts / (person_totals + _PERSON_NEIGHBOR_PSEUDOCOUNT)
    return np.log(given_person / given_non_person)
