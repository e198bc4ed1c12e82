"""The options of a segmenter, and their conversion from and to the arguments of `Segmenter`."""

import functools
import io
import json
from collections.abc import Callable, Iterable, Mapping
from itertools import filterfalse
from typing import Any, Literal, NamedTuple, TypeVar

from segmenter.bundled import STOP_WORDS_PATH
from segmenter.errors import InputError
from segmenter.files.dictionary_entry import (
    BLOCKED,
    BLOCKED_ENTRY,
    NO_COUNT,
    DictionaryEntry,
    Entries,
    merge_entries,
    normalize_words,
    parse_entries,
)
from segmenter.model.source import BUNDLED_NAME
from segmenter.model.vocabulary import LearnedWords
from segmenter.text.normalization import add_radicals, load_default_fold, make_fold_function

Item = TypeVar("Item")
Granularity = Literal["coarse", "fine"]

_MAX_COUNT = 1e18  # JSON has no infinity


class Options(NamedTuple):
    """The rules of a segmenter. Words are sorted, so that equal options serialize to equal bytes.

    The field names are the JSON keys of stored pickles. `user_tags` and `user_counts` have items
    for only some of `user_words`. If `folds_word_lists`, blocked words and stop words match in
    either script and width; in pickles of release 0.3.0 and earlier they match only as written.
    """

    user_words: list[str]
    blocked_words: list[str]
    patterns: list[str]
    stop_words: list[str]
    drop_whitespace: bool
    drop_punctuation: bool
    granularity: Granularity = "coarse"
    split_whitespace: bool = False
    user_tags: Mapping[str, str] = {}
    user_counts: Mapping[str, float] = {}
    folds_word_lists: bool = True

    @classmethod
    def from_json(cls, text: str) -> "Options":
        """Parse the `text` that `to_json` returned. Its words are not normalized again."""
        return cls(**{"folds_word_lists": False, **json.loads(text)})

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], folds_word_lists: bool) -> "Options":
        """Restore options from the stored result of `to_arguments`."""
        options = cls(**{**arguments, "user_words": [], "folds_word_lists": folds_word_lists})
        return options.with_words(arguments["user_words"], ())

    def to_json(self) -> str:
        """Serialize the options as a JSON object."""
        return json.dumps(self._asdict(), ensure_ascii=False)

    def to_arguments(self) -> dict[str, Any]:
        """Return the options as keyword arguments of `Segmenter`, in new lists and dicts."""
        arguments = json.loads(self.to_json())
        del arguments["folds_word_lists"]
        tags, counts = arguments.pop("user_tags"), arguments.pop("user_counts")
        if tags or counts:
            pairs = {word: [counts[word], tags[word]] for word in tags.keys() & counts.keys()}
            unlabeled_words = dict.fromkeys(self.user_words, NO_COUNT)
            arguments["user_words"] = unlabeled_words | counts | tags | pairs
        return arguments

    def with_words(self, user_words: Iterable[str], blocked_words: Iterable[str]) -> "Options":
        """Return a copy with `user_words` and `blocked_words`, which override existing entries.

        Raise `InputError` if the same word, in any script or width, is in both arguments.
        """
        user_entries = _read_entries(user_words, "user_words")
        blocked_entries = dict.fromkeys(_read_words(blocked_words, "blocked_words"), BLOCKED_ENTRY)
        if user_entries and blocked_entries:
            self._reject_conflicts(user_entries, blocked_entries)
        return self._with_entries(self._to_entries(), user_entries, blocked_entries)

    def merge_learned_words(self, learned_words: LearnedWords) -> "Options":
        """Return a copy with `learned_words` as user words. The existing entries override them."""
        if not learned_words:
            return self
        learned_entries = {
            word: DictionaryEntry(learned.count, learned.tag or None)
            for word, learned in learned_words.items()
            if self.granularity == "coarse" or not learned.is_compound
        }
        return self._with_entries(learned_entries, self._to_entries())

    def _to_entries(self) -> Entries:
        """Return the user words and the blocked words as one dictionary."""
        entries = {
            word: DictionaryEntry(self.user_counts.get(word), self.user_tags.get(word))
            for word in self.user_words
        }
        return entries | dict.fromkeys(self.blocked_words, BLOCKED_ENTRY)

    def _with_entries(self, *dictionaries: Entries) -> "Options":
        """Return a copy whose user words and blocked words are the merged `dictionaries`."""
        entries = merge_entries(*(dictionary.items() for dictionary in dictionaries))
        blocked_words = {word for word, entry in entries.items() if entry.count == BLOCKED}
        if 0 < len(blocked_words) < len(entries):
            entries = self._drop_overridden_spellings(entries)
        user_words = sorted(filterfalse(blocked_words.__contains__, entries))
        user_tags, user_counts = {}, {}
        for word in user_words:
            entry = entries[word]
            if entry.tag:
                user_tags[word] = entry.tag
            if entry.count and entry.count > NO_COUNT:
                user_counts[word] = float(entry.count if entry.count < _MAX_COUNT else _MAX_COUNT)
        return self._replace(
            user_words=user_words,
            blocked_words=sorted(blocked_words.intersection(entries)),
            user_tags=user_tags,
            user_counts=user_counts,
        )

    def _drop_overridden_spellings(self, entries: Entries) -> Entries:
        """Return `entries` without those that a later spelling of the word blocks or unblocks."""
        folded_words = list(map(self._get_fold_function(), entries))
        last_entries = dict(zip(folded_words, entries.values(), strict=True))
        return {
            word: entry
            for (word, entry), folded_word in zip(entries.items(), folded_words, strict=True)
            if entry.is_blocked == last_entries[folded_word].is_blocked
        }

    def _reject_conflicts(self, user_entries: Entries, blocked_words: Iterable[str]) -> None:
        """Raise `InputError` if `user_entries` keeps a spelling of one of `blocked_words` whole."""
        fold = self._get_fold_function()
        blocked_spellings = {fold(word): word for word in blocked_words}
        for word, entry in user_entries.items():
            if (blocked_word := blocked_spellings.get(fold(word))) and not entry.is_blocked:
                spelling = "" if blocked_word == word else f" (as {blocked_word!r})"
                raise InputError(
                    f"{word!r} is both a user word and blocked{spelling}; remove one entry"
                )

    def _get_fold_function(self) -> Callable[[str], str]:
        """Return the function that maps all matching spellings of a word to one string."""
        return load_fold_function() if self.folds_word_lists else str


@functools.cache
def load_fold_function() -> Callable[[str], str]:
    """Return the function that folds a string as the bundled model does."""
    return make_fold_function(add_radicals(load_default_fold()))


def normalize_stop_words(words: Iterable[str]) -> list[str]:
    """Return the distinct, normalized stop `words`, sorted. "bundled" names the bundled list."""
    if isinstance(words, str) and words == BUNDLED_NAME:
        words = STOP_WORDS_PATH.read_text("utf-8").split()
    return sorted(set(_read_words(words, "stop_words")))


def require_collection(items: Iterable[Item], name: str) -> Iterable[Item]:
    """Return `items`, the argument `name`. Raise `TypeError` if it is a `str` or not iterable."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(
            f"{name} must be a list or other collection, not one {type(items).__name__}; "
            "read a file with segmenter.read_word_list"
        )
    return items


def _read_entries(words: Iterable[str], name: str) -> Entries:
    """Return the entries of the argument `name`: a collection, a mapping or an open text file."""
    if isinstance(words, io.TextIOBase):
        from segmenter.files.word_list import parse_dictionary  # slow to import

        return parse_dictionary(words, str(getattr(words, "name", name)))
    return parse_entries(require_collection(words, name), name)


def _read_words(words: Iterable[str], name: str) -> Iterable[str]:
    """Return the normalized words of the argument `name`, ignoring any counts and tags."""
    if isinstance(words, io.TextIOBase):
        return _read_entries(words, name)
    return normalize_words(require_collection(words, name), name)
