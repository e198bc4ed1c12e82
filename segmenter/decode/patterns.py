"""Serialization and matching of the user's regular expressions."""

import re
from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import TypeAlias

import regex

from segmenter.errors import InputError
from segmenter.native.constants_kernel import MAX_SHORT_TEXT_LENGTH

Pattern: TypeAlias = "str | re.Pattern[str] | regex.Pattern[str]"

# The inline form of each flag. The two packages give their flags different values.
_RE_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}
_REGEX_FLAGS = {
    regex.ASCII: "a",
    regex.BESTMATCH: "b",
    regex.ENHANCEMATCH: "e",
    regex.FULLCASE: "f",
    regex.IGNORECASE: "i",
    regex.MULTILINE: "m",
    regex.POSIX: "p",
    regex.REVERSE: "r",
    regex.DOTALL: "s",
    regex.WORD: "w",
    regex.VERBOSE: "x",
    regex.V1: "V1",
}
# The scanner marks most grapheme clusters as INSIDE_CLUSTER. These characters indicate the others,
# CR LF and Indic conjuncts, which are only INSIDE_SYMBOL, so that a pattern could split them.
_UNMARKED_CLUSTER_PATTERN = r"[\r\p{InCB=Linker}]"


def get_pattern_source(pattern: Pattern) -> str:
    """Return `pattern` as a string. A compiled pattern's flags become inline flags."""
    if isinstance(pattern, str):
        return pattern
    if not isinstance(pattern, re.Pattern | regex.Pattern) or isinstance(pattern.pattern, bytes):
        raise TypeError(f"patterns must contain strings or compiled str patterns, got {pattern!r}")
    flag_letters = _RE_FLAGS if isinstance(pattern, re.Pattern) else _REGEX_FLAGS
    flags = "".join(letter for flag, letter in flag_letters.items() if pattern.flags & flag)
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


class PatternMatcher:
    """The compiled form of the regular expressions in `sources`."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._patterns = list(map(_compile_pattern, sources))
        self._unmarked_cluster = regex.compile(_UNMARKED_CLUSTER_PATTERN)

    def find_matches(self, string: str, separators: Sequence[int] | None) -> "array[int] | None":
        """Return the sorted, flattened (start, end) pairs of all matches in `string`, or None.

        For a batch, `separators` has the index of each separator, and each text is matched alone.
        """
        if separators is None:
            # For a short text, reacquiring the GIL would take longer than the search.
            releases_gil = len(string) > MAX_SHORT_TEXT_LENGTH
            # Most texts have no match, and `search` detects that faster than `finditer`.
            for pattern in self._patterns:
                if pattern.search(string, None, None, releases_gil):
                    break
            else:
                return None
            spans = self._find_spans(string)
        else:
            spans = []
            for previous_separator, text_end in pairwise([-1, *separators, len(string)]):
                offset = previous_separator + 1
                text_spans = self._find_spans(string[offset:text_end])
                spans += [(offset + start, offset + end) for start, end in text_spans]
        return array("I", chain.from_iterable(sorted(spans))) if spans else None

    def _find_spans(self, text: str) -> list[tuple[int, int]]:
        """Return the span of each match in `text`, except those that split an unmarked cluster."""
        spans = [match.span() for pattern in self._patterns for match in pattern.finditer(text)]
        if spans and self._unmarked_cluster.search(text):
            cluster_boundaries = {0, *accumulate(map(len, regex.findall(r"\X", text)))}
            return list(filter(cluster_boundaries.issuperset, spans))
        return spans


def _compile_pattern(source: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(source)
    except regex.error as error:
        raise InputError(f"the pattern {source!r} is not a regular expression: {error}") from error
