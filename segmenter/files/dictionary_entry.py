"""The entries of user dictionaries: how they are normalized, validated and merged.

Arguments, files, commands and the jieba adapter all convert their words to `Entries`. This module
is imported at every start, so it must have no slow imports.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple, SupportsFloat

from segmenter.errors import InputError

BLOCKED = 0  # the count that blocks a word
NO_COUNT = 1  # the count that stands for none, where a number is required

# A user's counts are on the scale of jieba's dictionary. These are three measures of its corpus.
JIEBA_TOTAL_COUNT = 60_000_000  # all words
JIEBA_MULTI_CHAR_TOTAL_COUNT = 34_000_000  # the words of two or more characters
JIEBA_CORPUS_LENGTH = 100_000_000  # characters

# Invisible characters that text from the web or an editor often has: the soft hyphen, zero-width
# spaces, direction marks and the byte-order mark.
_INVISIBLE = "[\xad\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
# Joiners are part of the spelling inside an emoji or a Persian word, but not at a word's edge or
# beside a Chinese or ASCII character.
_STRAY_JOINERS = (
    "(?<![^\0-\x7f\u3000-\u9fff])[\u200c\u200d]+|[\u200c\u200d]+(?![^\0-\x7f\u3000-\u9fff])"
)


class DictionaryEntry(NamedTuple):
    """The count and the tag that a dictionary gives a word. Each is None if it is not given."""

    count: float | None = None  # type: ignore[assignment]
    tag: str | None = None

    @property
    def is_blocked(self) -> bool:
        """Whether the word must never be a token."""
        return self.count == BLOCKED

    def override(self, earlier: "DictionaryEntry") -> "DictionaryEntry":
        """Return this entry, with the count and the tag of `earlier` where it gives none.

        An earlier block is not inherited, since listing a word again unblocks it.
        """
        inherits_count = self.count is None and not earlier.is_blocked
        return DictionaryEntry(
            earlier.count if inherits_count else self.count, self.tag or earlier.tag
        )


Entries = dict[str, DictionaryEntry]  # by normalized word, in order of last occurrence

UNLABELED_ENTRY = DictionaryEntry()
BLOCKED_ENTRY = DictionaryEntry(BLOCKED)


def merge_entries(*dictionaries: Iterable[tuple[str, DictionaryEntry]]) -> Entries:
    """Merge the (word, entry) pairs of `dictionaries`. A later entry overrides an earlier one."""
    merged: Entries = {}
    for word, entry in chain(*dictionaries):
        merged[word] = entry.override(merged.pop(word)) if word in merged else entry
    return merged


def parse_entries(words: Iterable[str], name: str) -> Entries:
    """Validate and normalize `words`, the value of the argument `name`. Drop any empty word.

    If `words` is a mapping, each value is a count, a tag, a (count, tag) pair or None.
    """
    if not isinstance(words, Mapping):
        return dict.fromkeys(normalize_words(words, name), UNLABELED_ENTRY)
    # A long list has few distinct values. Equal counts may have different tags, so the key is the
    # value's ID, which is unique while `values` keeps it alive.
    values = list(words.values())
    entry_by_id: dict[int, DictionaryEntry] = {}

    def iter_pairs() -> Iterator[tuple[str, DictionaryEntry]]:
        for word, value in zip(words, values, strict=True):
            entry = entry_by_id.get(id(value))
            if entry is None:
                entry = entry_by_id[id(value)] = _parse_value(value, word, name)
            if normalized_word := normalize_word(word, name):
                yield normalized_word, entry

    return merge_entries(iter_pairs())


def normalize_words(words: Iterable[str], name: str) -> list[str]:
    """Return the normalized, non-empty `words`. Error messages refer to the list as `name`."""
    return [normalized for word in words if (normalized := normalize_word(word, name))]


def normalize_word(word: str, name: str = "a word list") -> str:
    r"""Return `word` as a plain `str`, without invisible characters and surrounding whitespace.

    A word that has nothing else, such as the stop word " " or "\n", is kept, minus any line ending
    that follows it. Raise `TypeError`, naming the list `name`, if `word` is not a string.
    """
    if type(word) is not str:
        if not isinstance(word, str):
            raise TypeError(f"{name} must contain only strings, got {word!r}")
        word = str.__str__(word)  # converts a subclass, such as NumPy's
    if word.isalnum():
        return word
    return remove_invisible(word).strip() or word.rstrip("\r\n") or word


def remove_invisible(text: str) -> str:
    """Return `text` without byte-order marks and other zero-width characters."""
    return text if text.isprintable() else re.sub(f"{_INVISIBLE}|{_STRAY_JOINERS}", "", text)


def _parse_value(value: Any, word: str, name: str) -> DictionaryEntry:
    """Return the entry for the `value` that the mapping `name` gives `word`."""
    if type(value) is DictionaryEntry:
        return value
    if isinstance(value, (float, int)):
        count, tag = value, getattr(value, "tag", None)  # `read_word_list` attaches tags to counts
    elif isinstance(value, str):
        count, tag = None, value
    elif isinstance(value, (tuple, list)) and len(value) == len(DictionaryEntry._fields):
        count, tag = value
    else:
        count, tag = value, None

    # pandas represents a missing tag or count as NaN.
    is_tag_valid = (
        tag is None or isinstance(tag, str) or (isinstance(tag, float) and math.isnan(tag))
    )
    if not (is_tag_valid and (count is None or _is_number(count))):
        raise TypeError(
            f"{name}[{word!r}] must be a count, a tag, a (count, tag) pair or None, got {value!r}; "
            "to use only the keys of a mapping, pass list(mapping)"
        )
    if count is not None and count < 0:
        raise InputError(f"the count of {name}[{word!r}] must be >= 0, got {count!r}")
    has_count = count is not None and (count > NO_COUNT or count == BLOCKED)
    return DictionaryEntry(
        count if has_count else None,
        (normalize_word(tag) or None) if isinstance(tag, str) else None,
    )


def _is_number(value: object) -> bool:
    """Return whether `value` is a real number of any type, such as NumPy's or `Decimal`."""
    if isinstance(value, (float, int)):  # much faster than testing a protocol
        return True
    return isinstance(value, SupportsFloat) and not isinstance(value, Iterable)
