"""The named tuples that a segmenter returns."""

from typing import NamedTuple

from segmenter.pickle_compat import pickle_as_top_level


@pickle_as_top_level
class Token(NamedTuple):
    """A word and its character offsets, such that `text[start:end] == word`.

    Attributes
    ----------
    word : str
        The word, exactly as it appears in the text.
    start : int
        The index of its first character.
    end : int
        The index after its last character.
    """

    word: str
    start: int
    end: int


@pickle_as_top_level
class Tagged(NamedTuple):
    """A word and its part-of-speech tag.

    Attributes
    ----------
    word : str
        The word, exactly as it appears in the text.
    tag : str
        Its part-of-speech tag, such as "n" or "v".
    """

    word: str
    tag: str


@pickle_as_top_level
class TaggedToken(NamedTuple):
    """A word, its character offsets and its part-of-speech tag.

    Attributes
    ----------
    word : str
        The word, equal to `text[start:end]`.
    start : int
        The index of its first character.
    end : int
        The index after its last character.
    tag : str
        Its part-of-speech tag, such as "n" or "v".
    """

    word: str
    start: int
    end: int
    tag: str


@pickle_as_top_level
class Keyword(NamedTuple):
    """A keyword of a text and its weight.

    Attributes
    ----------
    word : str
        The word or phrase.
    weight : float
        Its importance in the text. A higher weight ranks first.
    """

    word: str
    weight: float


@pickle_as_top_level
class ScoredToken(NamedTuple):
    """A word, its character offsets and its posterior probability.

    Attributes
    ----------
    word : str
        The word, equal to `text[start:end]`.
    start : int
        The index of its first character.
    end : int
        The index after its last character.
    probability : float
        The probability that exactly this span is one word, from 0 to 1.
    """

    word: str
    start: int
    end: int
    probability: float


@pickle_as_top_level
class ScoredCut(NamedTuple):
    """One segmentation of a text and its posterior probability.

    Attributes
    ----------
    words : list of str
        The words, in order.
    probability : float
        The probability of this segmentation given the text, from 0 to 1.
    """

    words: list[str]
    probability: float


def to_bmes_tags(words: list[str]) -> str:
    """Return one tag per character of `words`: B(egin), M(iddle), E(nd) or S(ingle)."""
    return "".join(
        ["S" if length == 1 else f"B{'M' * (length - 2)}E" for length in map(len, words)]
    )
