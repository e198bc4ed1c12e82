"""Data augmentation: short sentences assembled from fragments of the teacher-labelled text.

That text is mostly formal, so a word such as 研究 between two nouns is usually a noun. In the short
sentences that users type, it is usually the verb: 政府发展经济. These sentences cover that case.
"""

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from .lexicon import TaggedSentence

_CLAUSE_COUNT = 170_000
_NOUN_COMPOUND_COUNT = 14_000
_MEASUREMENT_COUNT = 600
_PREPOSITIONAL_PHRASE_PROBABILITY = 0.3
_FULL_STOP_PROBABILITY = 0.5
_PROGRESSIVE_PROBABILITY = 0.2
_PROGRESSIVE_MARKER = ("在", "d")  # as in 他在研究, which is rare in formal text
_MIN_NOUN_COUNT = 10  # a verb that occurs less often as a noun is seldom mistagged as one
_NOMINAL_TAGS = ("n", "nr", "ns", "nt", "nz", "r")
_FULL_STOP = ("。", "x")
_COMMA = (",", "x")
_UNITS_BY_DIMENSION = dict.fromkeys("长宽高深厚", "米 厘米 尺") | {"重": "吨 公斤 千克 克 斤"}
_NUMERALS = [*"一两三四五六七八九十", "5", "20", "1.5"]

Fragment = tuple[tuple[str, str], ...]  # consecutive (word, tag) pairs


class _FragmentCounts(NamedTuple):
    """The corpus counts of each type of fragment."""

    subjects: Counter[Fragment]  # 政府
    prepositional_phrases: Counter[Fragment]  # 在 北京
    predicates: Counter[Fragment]  # 发展 经济
    noun_compounds: Counter[Fragment]  # 市场 调查 报告, which must remain nouns in isolation


def generate_short_sentences(corpus: list[TaggedSentence]) -> Iterator[TaggedSentence]:
    """Yield clauses, noun compounds and measurements made from fragments of `corpus`.

    Clauses have the form 政府(在北京)发展经济 or 政府在发展(经济), and measurements 桥长三米.
    """
    random = Random(0)
    fragments = _count_fragments(corpus)

    def sample_fragments(counts: Counter[Fragment], sample_size: int) -> list[Fragment]:
        # Without the square root, nearly every subject would be a pronoun.
        weights = [count**0.5 for count in counts.values()]
        return random.choices(list(counts), weights, k=sample_size) if counts else []

    subjects = sample_fragments(fragments.subjects, _CLAUSE_COUNT)
    phrases = sample_fragments(fragments.prepositional_phrases, _CLAUSE_COUNT)
    predicates = sample_fragments(fragments.predicates, _CLAUSE_COUNT)
    for subject, phrase, predicate in zip(subjects, phrases, predicates, strict=False):
        if random.random() < _PROGRESSIVE_PROBABILITY:
            predicate = (_PROGRESSIVE_MARKER, *random.choice([predicate, predicate[:1]]))
        elif random.random() < _PREPOSITIONAL_PHRASE_PROBABILITY:
            predicate = phrase + predicate
        punctuation = [_FULL_STOP] if random.random() < _FULL_STOP_PROBABILITY else []
        yield [*subject, *predicate, *punctuation]

    yield from map(list, sample_fragments(fragments.noun_compounds, _NOUN_COMPOUND_COUNT))

    for subject in sample_fragments(fragments.subjects, _MEASUREMENT_COUNT):
        dimension = random.choice(sorted(_UNITS_BY_DIMENSION))
        numeral = random.choice(_NUMERALS)
        unit = random.choice(_UNITS_BY_DIMENSION[dimension].split())
        prefix = random.choice([subject, (*subject, _COMMA)])
        yield [*prefix, (dimension, "a"), (numeral, "m"), (unit, "q")]


def _count_fragments(corpus: list[TaggedSentence]) -> _FragmentCounts:
    """Count the fragments of `corpus`, by matching tag patterns in windows of four words."""
    noun_counts = Counter(
        word for sentence in corpus for word, tag in sentence if tag in ("n", "vn")
    )
    fragments = _FragmentCounts(Counter(), Counter(), Counter(), Counter())
    for sentence in corpus:
        padded = [_FULL_STOP, *sentence, _FULL_STOP]
        for window in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
            words, tags = zip(*window, strict=True)
            if tags[0] == "x" and tags[1] in _NOMINAL_TAGS and tags[2] in ("v", "p"):
                fragments.subjects[window[1:2]] += 1
            elif tags[1] == "p" and tags[2] in (*_NOMINAL_TAGS, "s", "eng") and tags[3] == "v":
                fragments.prepositional_phrases[window[1:3]] += 1
            elif tags[1:] == ("v", "n", "x") and noun_counts[words[1]] >= _MIN_NOUN_COUNT:
                fragments.predicates[window[1:3]] += 1
            elif tags == ("n", "vn", "n", "x"):
                fragments.noun_compounds[window[:3]] += 1
    return fragments
