"""The word lists of a model: its vocabulary and its learned words.

The n-grams find fine words without any list. The *vocabulary* merges fine words into compounds,
protects known words from user words, and supplies the terms of search mode and full mode.

*Learned words* come from raw text or from corrections, and are kept whole like user words. Unlike
n-gram scores, they can span letters and Han characters, and can have a tag. User words override
them.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import regex

from segmenter.text.normalization import make_fold_function

MAX_WORD_LENGTH = 32  # in characters
# A single character needs no entry, and the rules find the words that have no Han character.
_VOCABULARY_WORD_REGEX = regex.compile(rf"(?=.*\p{{Han}})[^\s\p{{C}}]{{2,{MAX_WORD_LENGTH}}}")


class WordCounts(NamedTuple):
    """Sorted words and their counts. One string loads much faster than a list of strings."""

    words: str = ""  # each word is followed by a space
    counts: tuple[int, ...] = ()

    @classmethod
    def from_counts(cls, counts: Mapping[str, float]) -> "WordCounts":
        """Build from `counts`, rounding each to an integer >= 1."""
        words = sorted(counts)
        rounded_counts = tuple(max(round(counts[word]), 1) for word in words)
        return cls("".join(word + " " for word in words), rounded_counts)

    def as_dict(self) -> dict[str, int]:
        """Return a mapping from each word to its count."""
        return dict(zip(self.words.split(" ")[:-1], self.counts, strict=True))


class Vocabulary(NamedTuple):
    """The known words of a model, in folded characters, in two disjoint groups."""

    joined: WordCounts = WordCounts()  # compounds: matching runs of fine words are merged
    others: WordCounts = WordCounts()

    @classmethod
    def from_counts(
        cls, counts: Mapping[str, float], fold: Mapping[str, str], joined: Collection[str] = ()
    ) -> "Vocabulary":
        """Build from the eligible words of `counts`, after applying `fold` to them.

        `joined` holds the folded forms of the words that are compounds.
        """
        fold_text = make_fold_function(fold)
        compounds: dict[str, float] = {}
        other_words: dict[str, float] = {}
        for word, count in counts.items():
            folded_word = fold_text(word)
            if _VOCABULARY_WORD_REGEX.fullmatch(folded_word):
                group = compounds if folded_word in joined else other_words
                group[folded_word] = group.get(folded_word, 0) + count
        return cls(WordCounts.from_counts(compounds), WordCounts.from_counts(other_words))

    @property
    def size(self) -> int:
        """The number of words."""
        return len(self.joined.counts) + len(self.others.counts)

    def add_counts(self, counts: Mapping[str, float], fold: Mapping[str, str]) -> "Vocabulary":
        """Return a copy to which `counts` are added, after applying `fold` to their words.

        An empty vocabulary is returned unchanged: its model derives a fallback vocabulary from the
        n-grams, and adding a few words would disable that.
        """
        if not self.size:
            return self
        total_counts = self.get_counts()
        total_counts.update(counts)
        return Vocabulary.from_counts(total_counts, fold, self.joined.as_dict())

    def get_counts(self) -> Counter[str]:
        """Return the count of every word in both groups."""
        return Counter(self.joined.as_dict() | self.others.as_dict())


class LearnedWord(NamedTuple):
    """The attributes of a word that a model keeps whole."""

    count: int = 1  # type: ignore[assignment]  # on jieba's scale; 1 means no count
    tag: str = ""  # if empty, the tagger chooses the tag
    is_compound: bool = False  # if true, the word is kept whole at the coarse granularity only


LearnedWords = Mapping[str, LearnedWord]
EMPTY_VOCABULARY = Vocabulary()


def pack_learned_words(words: LearnedWords) -> bytes:
    """Encode `words` as a score table section, so that using them needs no parsed model."""
    return json.dumps(dict(words)).encode() if words else b""


def unpack_learned_words(section: memoryview) -> LearnedWords:
    """Decode the learned words from a `section` that `pack_learned_words` encoded."""
    words = json.loads(bytes(section)) if section else {}
    return {word: LearnedWord(*fields) for word, fields in words.items()}
