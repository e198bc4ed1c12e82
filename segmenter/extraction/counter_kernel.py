"""Hash tables that count words and terms without allocating a string for each occurrence."""

from typing import Any

import cython
from cython.cimports.libc.stdlib import free, qsort
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.segmenter.decode.workspace_kernel import Workspace
from cython.cimports.segmenter.extraction.counter_kernel import Entry
from cython.cimports.segmenter.native.capi import PyUnicode_FromKindAndData, prefetch
from cython.cimports.segmenter.native.constants_kernel import (
    CHARACTER_BITS,
    DIGIT,
    HAN,
    INSIDE_CLUSTER,
    INSIDE_SYMBOL,
    LOWER,
    NO_BOUNDARY,
    TEXT_SEPARATOR,
    TRIE_ROOT,
    UPPER,
    WORD_BOUNDARY,
)
from cython.cimports.segmenter.native.containers_kernel import Trie, TrieNode
from cython.cimports.segmenter.native.hashing import compute_fibonacci_hash, mix_hash, update_hash
from cython.cimports.segmenter.native.text_buffer_kernel import reallocate

_PREFETCH_DISTANCE = cython.declare(cython.const[cython.int], 12)  # in words
# A term of at least this many characters is rarely a spurious match.
_MIN_LONG_TERM_LENGTH = cython.declare(cython.const[cython.int], 4)
# Replaces the key of a span that is counted as part of a later one.
_MERGED_SPAN_KEY = cython.declare(cython.const[cython.ulonglong], 0)

# An entry as `qsort` needs it: a comparator cannot reach `HashCounter.chars`.
_SortItem = cython.struct(count=cython.longlong, chars=cython.p_uint, length=cython.uint)


class HashCounter:
    """A hash table of word counts. The caller computes each word's 64-bit key.

    Attributes:
        entries      `size` entries in order of first occurrence, with space for `capacity`
        chars        the first spelling of each entry: `char_count` code points in all
        slots        `2 * capacity` slots, each an entry's index plus one, or 0 if it is empty
        token_count  the number of words that a subclass has read, whether it counted them or not
    """

    def __init__(self) -> None:
        self.token_count = 0

    def __dealloc__(self) -> None:
        free(self.entries)
        free(self.slots)
        free(self.chars)

    def reserve_capacity(
        self, extra_entries: cython.Py_ssize_t, extra_chars: cython.Py_ssize_t
    ) -> cython.int:
        """Ensure capacity for `extra_entries` more entries, of `extra_chars` characters in all."""
        if self.char_count + extra_chars >= self.char_capacity:
            char_capacity = 2 * self.char_count + extra_chars + 1
            char_bytes = char_capacity * cython.sizeof(cython.uint)
            self.chars = cython.cast(cython.p_uint, reallocate(self.chars, char_bytes))
            self.char_capacity = char_capacity
        if self.entry_count + extra_entries < self.capacity:
            return 0
        capacity_bits = (self.entry_count + extra_entries).bit_length()
        capacity: cython.Py_ssize_t = 1 << capacity_bits
        memory = reallocate(self.entries, capacity * cython.sizeof(Entry))
        self.entries = cython.cast(cython.pointer[Entry], memory)
        slot_bytes = 2 * capacity * cython.sizeof(cython.uint)
        self.slots = cython.cast(cython.p_uint, reallocate(self.slots, slot_bytes))
        self.capacity, self.slot_bits = capacity, capacity_bits + 1
        memset(self.slots, 0, slot_bytes)
        for entry_index in range(self.entry_count):
            _find_slot(self, self.entries[entry_index].key)[0] = entry_index + 1
        return 0

    def add_occurrence(
        self, key: cython.ulonglong, chars: cython.p_const_uint, length: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Count one occurrence of the word `chars[:length]`, and return the index of `key`'s entry.

        The caller must have reserved capacity for a new entry.
        """
        return _increment_count(self, key, chars, length)

    def find_entry(self, key: cython.ulonglong) -> cython.Py_ssize_t:
        """Return the index of the entry for `key`, or -1 if there is none."""
        return cython.cast(cython.Py_ssize_t, _find_slot(self, key)[0]) - 1

    def get_word(self, entry_index: cython.Py_ssize_t) -> str:
        """Return the first spelling of the entry `entry_index`."""
        entry = self.entries[entry_index]
        return PyUnicode_FromKindAndData(4, self.chars + entry.start, entry.length)

    def merge_counts(self, other: HashCounter) -> None:  # noqa: F821 - Cython knows the class here
        """Add the counts and the `token_count` of `other` to this counter."""
        self.reserve_capacity(other.entry_count, other.char_count)
        self.token_count += other.token_count
        for entry in other.entries[: other.entry_count]:
            entry_index = _increment_count(self, entry.key, other.chars + entry.start, entry.length)
            self.entries[entry_index].count += entry.count - 1

    def to_sorted_dict(self) -> dict[str, int]:
        """Return each word's count, in descending order. Ties are ordered by code point."""
        memory = reallocate(cython.NULL, (self.entry_count + 1) * cython.sizeof(_SortItem))
        items = cython.cast(cython.pointer[_SortItem], memory)
        for entry_index in range(self.entry_count):
            entry = self.entries[entry_index]
            items[entry_index] = _SortItem(entry.count, self.chars + entry.start, entry.length)
        qsort(items, self.entry_count, cython.sizeof(_SortItem), _compare_by_count)
        try:
            return {
                PyUnicode_FromKindAndData(4, item.chars, item.length): item.count
                for item in items[: self.entry_count]
            }
        finally:
            free(items)


@cython.final
@cython.cclass
class WordCounter(HashCounter):
    """A counter of the words of any number of texts, as written. It is not thread-safe.

    `allowed_tags` has one flag for each tag ID. If it is given, only words with a flagged tag are
    counted. If `negation_rule`, a `NegationRule`, is given, each word that it accepts is counted
    together with the negation before it.
    """

    allowed_tags: cython.const[cython.uchar][::1]
    negation_rule: object
    reversed_negations: Trie
    ending_flags: cython.const[cython.uchar][::1]

    def __init__(self, allowed_tags: bytes | None, negation_rule: Any) -> None:
        self.allowed_tags, self.negation_rule = allowed_tags, negation_rule
        if negation_rule is not None:
            self.reversed_negations = negation_rule.reversed_negations
            self.ending_flags = negation_rule.ending_flags

    def count_text(self, workspace: Workspace) -> None:
        """Count each span of `workspace` as a word."""
        self.reserve_capacity(workspace.span_count, workspace.char_count)
        keys = cython.cast(cython.p_ulonglong, workspace.scratch)
        with cython.nogil:
            for n in range(workspace.span_count):
                chars = cython.address(workspace.chars[workspace.starts[n]])
                keys[n] = _compute_word_key(chars, workspace.ends[n] - workspace.starts[n])
        if self.negation_rule is not None:
            self._merge_negations(workspace, keys)
        with cython.nogil:
            for n in range(workspace.span_count):
                _prefetch_entries(self, keys + n, workspace.span_count - n)
                chars = cython.address(workspace.chars[workspace.starts[n]])
                if chars[0] == TEXT_SEPARATOR:
                    continue
                self.token_count += 1
                if keys[n] == _MERGED_SPAN_KEY:
                    continue
                if self.allowed_tags is None or self.allowed_tags[workspace.tags[n]]:
                    _increment_count(self, keys[n], chars, workspace.ends[n] - workspace.starts[n])

    @cython.cfunc
    def _merge_negations(self, workspace: Workspace, keys: cython.p_ulonglong) -> cython.void:
        """Extend each negated word's span over its negation, and update the spans' `keys`."""
        # Decoding has finished, so this array can be reused.
        span_indices = cython.address(workspace.offsets[0])
        candidate_count: cython.Py_ssize_t = 0
        start: cython.Py_ssize_t
        flag_mask: cython.uint = self.ending_flags.shape[0] - 1
        with cython.nogil:
            for n in range(workspace.span_count):
                start = workspace.starts[n]
                if not (start and self.ending_flags[workspace.chars[start - 1] & flag_mask]):
                    continue
                if find_negation_start(self.reversed_negations, workspace, start) < start:
                    span_indices[candidate_count] = n
                    candidate_count += 1
        # In reverse order, so that the 算 of 不算贵 is merged before it can be taken for a verb.
        for index in range(candidate_count - 1, -1, -1):
            n = span_indices[index]
            if keys[n] == _MERGED_SPAN_KEY:
                continue
            word_start: cython.Py_ssize_t = workspace.starts[n]
            start = find_negation_start(self.reversed_negations, workspace, word_start)
            chars = cython.address(workspace.chars[start])
            length: cython.Py_ssize_t = workspace.ends[n] - start
            phrase = PyUnicode_FromKindAndData(4, chars, length)
            if self.negation_rule.is_negated_word(phrase, word_start - start):
                workspace.starts[n], keys[n] = start, _compute_word_key(chars, length)
                while n and workspace.ends[n - 1] > start:
                    n -= 1
                    keys[n] = _MERGED_SPAN_KEY


@cython.final
@cython.cclass
class TermCounter(HashCounter):
    """A counter of a fixed list of terms in any number of texts. It is not thread-safe.

    A term is counted even inside a longer word, unless the match is spurious. The trie `terms`
    holds `term_count` terms of `char_count` characters in all, already folded by `fold`. A term's
    key is the trie node at which it ends.
    """

    terms: Trie
    fold: cython.const[cython.uint][::1]

    def __init__(
        self, terms: Trie, fold: cython.const[cython.uint][::1], term_count: int, char_count: int
    ) -> None:
        self.terms, self.fold = terms, fold
        self.reserve_capacity(term_count, char_count)

    def count_text(self, workspace: Workspace) -> None:
        """Count the terms in the segmented `workspace`, and add its spans to `token_count`."""
        with cython.nogil:
            for n in range(workspace.span_count):
                self.token_count += workspace.chars[workspace.starts[n]] != TEXT_SEPARATOR
            for start in range(workspace.char_count):
                self._count_terms_at(workspace, start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _count_terms_at(self, workspace: Workspace, start: cython.Py_ssize_t) -> cython.void:
        """Count every term that begins at the character offset `start`."""
        node: TrieNode = TRIE_ROOT
        for end in range(start + 1, workspace.char_count + 1):
            char = workspace.chars[end - 1]
            node = self.terms.get_child(
                node, self.fold[char] if char < self.fold.shape[0] else char
            )
            if node == TRIE_ROOT:
                return
            if self.terms.get_value(node) and not _is_spurious_match(workspace, start, end):
                self.add_occurrence(node, cython.address(workspace.chars[start]), end - start)


def find_negation_start(
    reversed_negations: Trie, workspace: Workspace, word_start: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the start of the longest negation that ends at `word_start`, or else `word_start`.

    `reversed_negations` holds each negation spelled backward. A negation must start at a word
    boundary. This reads characters, not spans, because 不 may have been dropped as a stop word.
    """
    negation_start: cython.Py_ssize_t = word_start
    node: TrieNode = TRIE_ROOT
    for start in range(word_start - 1, -1, -1):
        node = reversed_negations.get_child(node, workspace.chars[start])
        if node == TRIE_ROOT:
            break
        is_word_start: cython.bint = start == 0 or workspace.boundaries[start] == WORD_BOUNDARY
        if is_word_start and reversed_negations.get_value(node):
            negation_start = start
    return negation_start


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare_by_count(
    left_item: cython.p_const_void, right_item: cython.p_const_void
) -> cython.int:
    """Order two distinct `_SortItem` structs by descending count, then by code point."""
    left = cython.cast(cython.pointer[_SortItem], left_item)
    right = cython.cast(cython.pointer[_SortItem], right_item)
    if left.count != right.count:
        return -1 if left.count > right.count else 1
    for i in range(min(left.length, right.length)):
        if left.chars[i] != right.chars[i]:
            return -1 if left.chars[i] < right.chars[i] else 1
    return -1 if left.length < right.length else 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _increment_count(
    counter: HashCounter,
    key: cython.ulonglong,
    chars: cython.p_const_uint,
    length: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Add 1 to the count of `key`, and return its entry's index.

    A new entry stores the spelling `chars[:length]`. This is a function so that it can be inlined.
    """
    slot = _find_slot(counter, key)
    if not slot[0]:
        counter.entries[counter.entry_count] = Entry(key, 0, counter.char_count, length)
        memcpy(counter.chars + counter.char_count, chars, length * cython.sizeof(cython.uint))
        counter.char_count += length
        counter.entry_count += 1
        slot[0] = counter.entry_count
    counter.entries[slot[0] - 1].count += 1
    return slot[0] - 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_slot(counter: HashCounter, key: cython.ulonglong) -> cython.p_uint:
    """Return the slot that holds `key`, or the empty slot where linear probing would insert it."""
    index = _compute_home_slot(counter, key)
    while counter.slots[index] and counter.entries[counter.slots[index] - 1].key != key:
        index = (index + 1) & (2 * counter.capacity - 1)
    return counter.slots + index


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_home_slot(counter: HashCounter, key: cython.ulonglong) -> cython.Py_ssize_t:
    """Return the index of the first slot to probe for `key`."""
    return compute_fibonacci_hash(key ^ (key >> 32)) >> (64 - counter.slot_bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _prefetch_entries(
    counter: HashCounter, keys: cython.p_ulonglong, key_count: cython.Py_ssize_t
) -> cython.void:
    """Prefetch the slot of a later item of `keys`, and the entry of a nearer one.

    An earlier call has prefetched the nearer key's slot, so reading that slot does not stall.
    """
    if key_count > 2 * _PREFETCH_DISTANCE:
        prefetch(counter.slots + _compute_home_slot(counter, keys[2 * _PREFETCH_DISTANCE]))
        slot_value = counter.slots[_compute_home_slot(counter, keys[_PREFETCH_DISTANCE])]
        prefetch(counter.entries + slot_value - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_word_key(chars: cython.p_const_uint, length: cython.Py_ssize_t) -> cython.ulonglong:
    """Return the key of the word `chars[:length]`.

    One or two characters are packed into the key, with no loop. A longer word's key is a hash.
    """
    key: cython.ulonglong = length
    key = (key << CHARACTER_BITS | chars[0]) << CHARACTER_BITS | chars[length - 1]
    for i in range(1, length - 1):
        key = update_hash(mix_hash(key), chars[i])
    return key


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_spurious_match(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether the term at `workspace.chars[start:end]` only joins parts of other words.

    A match is spurious if it spans several fine words and includes only one character of the
    first or the last, as 台中 does in 舞台|中间. A long term may include only one character of the
    first word: 中小|微|企业 contains 小微企业. One character of the last word would change the
    meaning: 国家|安全|部门 does not contain 国家安全部. A prefix is the exception: with the
    next character it abbreviates both words, as 反腐 does 反|腐败.
    """
    if _is_unbreakable(workspace, start) or _is_unbreakable(workspace, end):
        return True
    if end - start == 1 or (end - start == 2 and _is_abbreviating_prefix(workspace, start)):
        return False
    if _is_inside_han_word(workspace, end) and workspace.boundaries[end - 1] != NO_BOUNDARY:
        return True
    is_short: cython.bint = end - start < _MIN_LONG_TERM_LENGTH
    return (
        is_short
        and _is_inside_han_word(workspace, start)
        and workspace.boundaries[start + 1] != NO_BOUNDARY
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_abbreviating_prefix(workspace: Workspace, offset: cython.Py_ssize_t) -> cython.bint:
    """Return whether a fine word starts at `offset` with a prefix that means "anti-"."""
    is_prefix: cython.bint = workspace.chars[offset] in (ord("反"), ord("抗"), ord("防"), ord("禁"))
    return is_prefix and not _is_inside_word(workspace, offset)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_inside_word(workspace: Workspace, gap: cython.Py_ssize_t) -> cython.bint:
    """Return whether `gap`, the position before `workspace.chars[gap]`, is inside a fine word."""
    return 0 < gap < workspace.char_count and workspace.boundaries[gap] == NO_BOUNDARY


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_inside_han_word(workspace: Workspace, gap: cython.Py_ssize_t) -> cython.bint:
    """Return whether `gap` is between two Han characters of one fine word."""
    return (
        _is_inside_word(workspace, gap)
        and workspace.char_classes[gap - 1] == HAN
        and workspace.char_classes[gap] == HAN
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_unbreakable(workspace: Workspace, gap: cython.Py_ssize_t) -> cython.bint:
    """Return whether `gap` is inside a run of letters, a number or a grapheme cluster."""
    if not _is_inside_word(workspace, gap):
        return False
    left_class, right_class = workspace.char_classes[gap - 1], workspace.char_classes[gap]
    if left_class in (LOWER, UPPER) and right_class in (LOWER, UPPER):
        return True
    return workspace.boundary_constraints[gap] == INSIDE_CLUSTER or (
        _is_number_char(workspace, gap - 1) and _is_number_char(workspace, gap)
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_number_char(workspace: Workspace, offset: cython.Py_ssize_t) -> cython.bint:
    """Return whether the character at `offset` is a digit, or a point or comma inside a number."""
    if workspace.char_classes[offset] == DIGIT:
        return True
    if not 0 < offset < workspace.char_count - 1:
        return False
    if workspace.boundary_constraints[offset] != INSIDE_SYMBOL:
        return False
    is_between_digits: cython.bint = (
        workspace.char_classes[offset - 1] == DIGIT and workspace.char_classes[offset + 1] == DIGIT
    )
    return is_between_digits and workspace.chars[offset] in (ord("."), ord(","), ord("．"))
