"""Selection of the bundled model's vocabulary from the open word lists.

No list is usable unfiltered. jieba's has phrases and fragments (今天天气, 尔伯), Wikipedia's titles
are arbitrary strings, and CC-CEDICT has entries that mostly occur by coincidence (中的, 我去). A
word is therefore accepted when independent sources agree on it.
"""

from collections import Counter
from collections.abc import Iterable

import regex

from segmenter import Model, Segmenter
from segmenter.model.vocabulary import Vocabulary

from .compounds import NUMERAL_PATTERN, CompoundClassifier, find_splittable_words
from .labels import LabelledText
from .organizations import collect_organizations
from .sources import WordLists
from .usage import UsageStatistics

MIN_IDIOM_LENGTH = 4

# For each list, the minimum count that confirms that an entry is in real use.
_GENERAL_MIN_COUNTS = {"hanlp-core": 5, "jieba": 30, "wordfreq": 200, "jionlp": 3000}
_TECHNICAL_MIN_COUNTS = {
    "thuocl-it": 300,
    "thuocl-medical": 30,
    "thuocl-caijing": 300,
    "thuocl-law": 1000,
    "thuocl-food": 300,
    "thuocl-car": 300,
    "medical-diagnoses": 1,
}
# HanLP's tags for common nouns: general ones, diseases, drugs, foods, occupations and sciences.
_HANLP_NOUN_TAGS = ["n", "nhd", "nhm", "nf", "nmc", "nba", "nnd", "nnt"]
_HANLP_NOUN_TAGS += ["g", "gb", "gc", "gg", "gi", "gm", "gp"]
_MIN_TERM_LENGTH = 3
_MAX_TERM_LENGTH = 8  # a longer title is a description
_MIN_TEACHER_COUNT = 3  # occurrences as a single word in the teacher-labelled text
_MIN_VOTE_COUNT = 2  # sources that must agree on a word

_WORDFREQ_TOTAL = 10**9  # wordfreq's counts, and so the vocabulary's, are per billion words
_MIN_FREQUENCY = 10  # the lowest count in wordfreq

# Words such as A股 and 维生素C.
_MIXED_SCRIPT_PATTERN = regex.compile(r"[A-Z]{1,2}\p{Han}{1,2}|\p{Han}{1,3}[A-Z]{1,2}")
_DIVISION_PATTERN = regex.compile(r"\p{Han}{2,3}[省市县区]")
_HAN_PATTERN = regex.compile(r"\p{Han}+")


def build_vocabulary(model: Model, word_lists: WordLists, text: LabelledText) -> Vocabulary:
    """Build the vocabulary and compounds for `model`, which was trained on `text`."""
    always_merged = collect_idioms(word_lists) | _collect_names(word_lists)
    entries = word_lists.read_dictionary_words() | _collect_terms(word_lists)
    pairs = {word for word in word_lists.read_counts("jieba") if len(word) == 2}
    usage = UsageStatistics(text, word_lists, entries | pairs)
    classifier = CompoundClassifier(word_lists, usage)
    # No dictionary lists every member of a productive class.
    entries.update(filter(classifier.is_demonstrative_with_measure, pairs))
    entries.update(filter(classifier.is_verb_with_complement, pairs))
    compounds = {
        word
        for word, parts in find_splittable_words(entries | always_merged, model).items()
        if word in always_merged or classifier.is_compound(word, parts)
    }
    words = entries | always_merged | _collect_common_words(model, word_lists, usage)
    return Vocabulary.from_counts(estimate_frequencies(words, word_lists), model.fold, compounds)


def collect_idioms(word_lists: WordLists) -> set[str]:
    """Return the idioms of THUOCL and HanLP, and those of jieba's that Wiktionary confirms."""
    idioms = {
        *word_lists.read_counts("thuocl-chengyu"),
        *word_lists.read_counts("hanlp-core", tags=["i"]),
    }
    # jieba's tags are automatic, so they need a second source.
    jieba_idioms = word_lists.read_counts("jieba-pos", tags=["i"])
    idioms |= jieba_idioms.keys() & word_lists.read_counts("titles-wiktionary")
    return {idiom for idiom in idioms if len(idiom) >= MIN_IDIOM_LENGTH}


def estimate_frequencies(words: Iterable[str], word_lists: WordLists) -> dict[str, float]:
    """Return each of `words`' count per billion: wordfreq's, or else the other lists' mean.

    wordfreq's text was segmented by jieba, so it lacks any word that jieba lacks, however common.
    """
    wordfreq_counts = word_lists.read_counts("wordfreq")
    other_lists = [
        word_lists.read_counts(name) for name in _GENERAL_MIN_COUNTS if name != "wordfreq"
    ]
    scaled_lists = [
        (counts, _WORDFREQ_TOTAL / counts.total() / len(other_lists)) for counts in other_lists
    ]

    def compute_mean_frequency(word: str) -> float:
        return max(sum(counts[word] * scale for counts, scale in scaled_lists), _MIN_FREQUENCY)

    return {word: wordfreq_counts[word] or compute_mean_frequency(word) for word in words}


def _collect_names(word_lists: WordLists) -> set[str]:
    """Return organizations, administrative divisions and mixed-script words such as A股."""
    divisions = filter(_DIVISION_PATTERN.fullmatch, word_lists.read_counts("divisions"))
    names = {*collect_organizations(word_lists), *divisions}
    # The characters of a two-character name, such as 高通, are often adjacent by coincidence.
    names = {name for name in names if len(name) >= _MIN_TERM_LENGTH}
    return names.union(filter(_MIXED_SCRIPT_PATTERN.fullmatch, word_lists.read_counts("jieba")))


def _collect_terms(word_lists: WordLists) -> set[str]:
    """Return Wikipedia titles that a frequency list confirms, and short nouns in two sources."""
    titles = word_lists.read_counts("titles-wikipedia").keys()
    terms = titles & _find_frequent_words(word_lists, _GENERAL_MIN_COUNTS | _TECHNICAL_MIN_COUNTS)
    nouns = _find_frequent_words(word_lists, _TECHNICAL_MIN_COUNTS)
    nouns.update(word_lists.read_counts("hanlp-core", tags=_HANLP_NOUN_TAGS))
    headwords = titles | word_lists.read_counts("titles-wiktionary").keys()
    votes = Counter(
        word
        for source in (nouns, headwords, word_lists.read_counts("jieba"))
        for word in source
        if len(word) == _MIN_TERM_LENGTH
    )
    terms.update(word for word, vote_count in votes.items() if vote_count >= _MIN_VOTE_COUNT)
    return {
        term
        for term in terms
        if _MIN_TERM_LENGTH <= len(term) <= _MAX_TERM_LENGTH and _HAN_PATTERN.fullmatch(term)
    }


def _collect_common_words(model: Model, word_lists: WordLists, usage: UsageStatistics) -> set[str]:
    """Return words, in a dictionary or not, that are in use and that `model` does not split."""
    teacher_words = {
        word for word, count in usage.word_counts.items() if count >= _MIN_TEACHER_COUNT
    }
    frequent_by_list = {
        name: _find_frequent_words(word_lists, {name: min_count})
        for name, min_count in _GENERAL_MIN_COUNTS.items()
    }
    votes = Counter(teacher_words)
    for frequent_words in frequent_by_list.values():
        votes.update(frequent_words)
    # The other lists were counted from jieba's output, so they are not independent sources.
    candidates = sorted(
        word
        for word in teacher_words | frequent_by_list["hanlp-core"]
        if votes[word] >= _MIN_VOTE_COUNT and not NUMERAL_PATTERN.fullmatch(word)
    )
    segmentations = Segmenter(model, granularity="fine").cut_batch(candidates)
    return {word for word, parts in zip(candidates, segmentations, strict=True) if len(parts) == 1}


def _find_frequent_words(word_lists: WordLists, min_counts: dict[str, int]) -> set[str]:
    """Return the words whose count in some list `name` is at least `min_counts[name]`."""
    return {
        word
        for name, min_count in min_counts.items()
        for word, count in word_lists.read_counts(name).items()
        if count >= min_count
    }
