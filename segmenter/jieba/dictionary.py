"""A mutable dictionary of user words, implemented with immutable `Segmenter` instances."""

import math
import threading
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from itertools import chain
from typing import Any

import regex

from segmenter.api.options import load_fold_function
from segmenter.api.segmenter import Segmenter
from segmenter.errors import InputError
from segmenter.files.dictionary_entry import (
    BLOCKED,
    BLOCKED_ENTRY,
    NO_COUNT,
    DictionaryEntry,
    Entries,
    normalize_word,
)
from segmenter.jieba.model import get_jieba_model, get_model_word_counts
from segmenter.native.constants_kernel import MAX_USER_WORD_LENGTH

# The costs of building a `Segmenter`, relative to the time of one substring look-up.
_SEGMENTER_COST = 500
_WORD_COST = 8
_BLOCKED_WORD_COST = 1000

_SINGLE_GRAPHEME_REGEX = regex.compile(r"\X?")
_HAN_REGEX = regex.compile(r"\p{Han}")
_LOCK = threading.Lock()  # shared by all instances, so that they can be pickled and copied


class Dictionary(MutableMapping[str, int]):
    """User words with counts and optional tags. As a mapping, it includes the model's words.

    Building a `Segmenter` takes time linear in the number of words, so a loop that alternates
    between adding a word and segmenting would be quadratic. After a change, each text therefore
    gets a small segmenter with only the words that occur in it. The full segmenter is rebuilt once
    the small ones have cost as much as it would.
    """

    def __init__(self) -> None:
        # Stored pickles contain the names of these attributes.
        self.own: dict[str, int] = {}  # user word -> count; overrides `main`
        self.tags: dict[str, str] = {}  # user word -> tag
        self.main: dict[str, int] = {}  # word of the main dictionary -> count
        self.main_tags: dict[str, str] = {}
        self.whole: Segmenter | None = None  # the full segmenter; None after a change
        # Folded form -> words, because a word matches text in either script and either width.
        self._spellings: dict[str, tuple[str, ...]] = {}
        self._lengths: set[int] = set()  # the distinct word lengths
        self._blocked = 0  # an upper bound on the number of blocked words
        self._spent = 0  # the cost of the small segmenters since the last change

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore `state`, rebuilding the index of spellings that release 0.2.0 did not store."""
        Dictionary.__init__(self)
        self._record_change(chain(state["main"], state["own"]))
        vars(self).update(state)

    def add_word(self, word: str, entry: DictionaryEntry) -> None:
        """Add the user word `word`, or override its count and tag with those that `entry` gives.

        An invalid word is rejected here, because it would make every later segmentation fail.
        """
        if not isinstance(word, str):
            raise TypeError(f"word must be a str, got {word!r}")
        word = normalize_word(word)
        if len(word) > MAX_USER_WORD_LENGTH:
            raise InputError(
                f"word length must be <= {MAX_USER_WORD_LENGTH} characters, "
                f"got {len(word)}: {word[:20]!r}"
            )
        with _LOCK:
            count, tag = entry.override(DictionaryEntry(self.own.get(word), self.tags.get(word)))
            if entry.is_blocked:
                self._blocked += 1
            elif self._blocked:
                self._unblock_spellings(word)
            self.own[word] = NO_COUNT if count is None or count < 0 else math.ceil(count)
            if tag:
                self.tags[word] = str(tag)
            self._record_change([word])

    def set_main_dictionary(self, entries: Entries, *, with_tags: bool) -> None:
        """Replace the main dictionary with `entries`, and use their tags if `with_tags`.

        Blocked entries are omitted, since only user words can be blocked.
        """
        with _LOCK:
            self.main = {
                word: math.ceil(entry.count or NO_COUNT)
                for word, entry in entries.items()
                if not entry.is_blocked and len(word) <= MAX_USER_WORD_LENGTH
            }
            self.main_tags = {word: tag for word, (_, tag) in entries.items() if tag and with_tags}
            self._record_change(self.main)

    def with_counts(self, counts: Mapping[str, int]) -> "Dictionary":
        """Return a dictionary with the same tags, whose words are those of jieba's table `counts`.

        In that table, each prefix of a word has the count 0, as a deleted word does. Items that
        only repeat the model's counts add no user word.
        """
        dictionary = Dictionary()
        dictionary.tags, dictionary.main_tags = self.tags, self.main_tags
        model_counts = get_model_word_counts()
        prefixes = {word[:-1] for word in counts}
        for word, count in counts.items():
            is_implied = count == model_counts.get(word) or (count == BLOCKED and word in prefixes)
            if not is_implied or ((word in self.own or word in self.main) and self[word] == count):
                dictionary[word] = count
        return dictionary

    def copy(self) -> dict[str, int]:
        """Return the count of every word, as a plain `dict`."""
        return dict(self)

    def get_segmenter(self, text: str | None) -> Segmenter:
        """Return a segmenter with every word that occurs in `text`, or all words if it is None."""
        with _LOCK:
            if self.whole:
                return self.whole
            if isinstance(text, str):
                self._spent += _SEGMENTER_COST + len(text) * len(self._lengths)
                word_count = len(self.own) + len(self.main)
                rebuild_cost = _WORD_COST * word_count + _BLOCKED_WORD_COST * self._blocked
                if self._spent < rebuild_cost:
                    return self._build_segmenter(self._find_words(text))
            self.whole = self._build_segmenter(chain(self.main, self.own))
            return self.whole

    def __getitem__(self, word: str) -> int:
        """Return the count of `word`: the user's if there is one, and otherwise the model's."""
        count = self.own.get(word, self.main.get(word))
        if count is None:
            return get_model_word_counts()[word]
        return get_model_word_counts().get(word, count) if count == NO_COUNT else count

    def __setitem__(self, word: str, count: int) -> None:
        self.add_word(word, DictionaryEntry(int(count)))

    def __delitem__(self, word: str) -> None:
        """Remove `word` from the user words. The model's words cannot be removed."""
        with _LOCK:
            self.own.pop(word, None)
            self._record_change([])

    def clear(self) -> None:
        """Remove all user words."""
        for word in list(self.own):
            del self[word]

    def __iter__(self) -> Iterator[str]:
        return iter(get_model_word_counts() | self.main | self.own)

    def __len__(self) -> int:
        model_words = get_model_word_counts()
        return len(model_words) + sum(word not in model_words for word in self.main | self.own)

    def _unblock_spellings(self, word: str) -> None:
        """Remove the blocked user words that spell `word` in any script or width."""
        for spelling in self._spellings.get(load_fold_function()(word), ()):
            if self.own.get(spelling) == BLOCKED:
                del self.own[spelling]

    def _record_change(self, new_words: Iterable[str]) -> None:
        """Index `new_words` for `_find_words`, and invalidate the full segmenter."""
        for word in new_words:
            folded_word = load_fold_function()(word)
            spellings = self._spellings.get(folded_word, ())
            if word not in spellings:
                self._spellings[folded_word] = (*spellings, word)
            self._lengths.add(len(word))
        self.whole = None
        self._spent = 0

    def _find_words(self, text: str) -> list[str]:
        """Return the user and main-dictionary words that occur in `text`, after folding both."""
        folded_text = load_fold_function()(text)
        substrings = (
            folded_text[start : start + length]
            for length in self._lengths
            for start in range(len(folded_text))
        )
        matches = chain.from_iterable(filter(None, map(self._spellings.get, substrings)))
        # The index still contains words that were removed.
        return [word for word in matches if word in self.own or word in self.main]

    def _build_segmenter(self, words: Iterable[str]) -> Segmenter:
        """Build a segmenter with those of `words` that affect segmentation in jieba."""
        entries: Entries = {}
        blocked_entries: Entries = {}
        for word in words:
            count = self.own[word] if word in self.own else self.main[word]
            if count == BLOCKED:
                # jieba never splits a deleted number or English word, but blocking it would.
                if _HAN_REGEX.search(word) and not _SINGLE_GRAPHEME_REGEX.fullmatch(word):
                    blocked_entries[word] = BLOCKED_ENTRY
            # In jieba, a single character's count is only a hint. Here it would split names.
            elif len(word) > 1 or word in self.tags:
                tag = self.tags.get(word) or self.main_tags.get(word)
                entries[word] = DictionaryEntry(count, tag)
        user_words = entries | blocked_entries  # a block overrides the word's other spellings
        return Segmenter(get_jieba_model(), user_words=user_words, split_whitespace=True)
