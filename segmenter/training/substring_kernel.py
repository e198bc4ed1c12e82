"""Finding the strings that a text repeats, and locating each of their occurrences.

A string's key is a hash of its folded characters, so it matches in either script.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.segmenter.decode.decoder_kernel import Decoder
from cython.cimports.segmenter.decode.workspace_kernel import Workspace
from cython.cimports.segmenter.extraction.counter_kernel import HashCounter
from cython.cimports.segmenter.native.constants_kernel import HAN, RANKS_PER_NAT
from cython.cimports.segmenter.native.folding import fold_char
from cython.cimports.segmenter.native.hashing import mix_hash, update_hash

_MAX_RUN_WORDS = cython.declare(cython.const[cython.int], 6)
_MAX_RUN_LENGTH = cython.declare(cython.const[cython.int], 16)  # characters
# Bit flags for the sides on which a run has had more than one distinct neighbor.
_LEFT = cython.declare(cython.const[cython.int], 1)
_RIGHT = cython.declare(cython.const[cython.int], 2)
_BOTH_SIDES = cython.declare(cython.const[cython.int], 3)


def count_repeated_runs(
    fold: cython.const[cython.uint][::1], workspace: Workspace
) -> dict[str, int]:
    """Count the Han words, and runs of adjacent Han words, that repeat in `workspace`'s spans.

    Return the count of each, keyed by its first spelling. `fold` is the character folding table.
    A run of several words needs at least two distinct neighbors on each side; otherwise every
    part of a repeated sentence would qualify. The text must start and end with a non-Han
    character, because both neighbors of each run are read.
    """
    runs: HashCounter = HashCounter()
    varied_sides: cython.uchar[::1] = bytearray(workspace.span_count * _MAX_RUN_WORDS)
    last_span: cython.Py_ssize_t
    run_index: cython.Py_ssize_t
    for first_span in range(workspace.span_count):
        runs.reserve_capacity(_MAX_RUN_WORDS, _MAX_RUN_WORDS * (_MAX_RUN_LENGTH + 2))
        start, key = workspace.starts[first_span], cython.cast(cython.ulonglong, 0)
        for last_span in range(first_span, min(first_span + _MAX_RUN_WORDS, workspace.span_count)):
            end = workspace.ends[last_span]
            if end - start > _MAX_RUN_LENGTH:
                break
            if not _is_all_han(workspace, workspace.starts[last_span], end):
                break
            for i in range(workspace.starts[last_span], end):
                key = _update_key(key, workspace.chars[i], cython.address(fold[0]))
            if end - start > 1:
                # A run is stored with the two neighbors of its first occurrence, so that the
                # neighbors of later occurrences can be compared with them.
                current, length = cython.address(workspace.chars[start - 1]), end - start + 2
                run_id = runs.add_occurrence(key, current, length)
                stored = runs.chars + runs.entries[run_id].start
                varied_sides[run_id] |= _BOTH_SIDES * (last_span == first_span)
                varied_sides[run_id] |= _LEFT * (current[0] != stored[0])
                varied_sides[run_id] |= _RIGHT * (current[length - 1] != stored[length - 1])
    counts = {}
    for run_index in range(runs.entry_count):
        if runs.entries[run_index].count > 1 and varied_sides[run_index] == _BOTH_SIDES:
            with_neighbors = runs.get_word(run_index)
            counts[with_neighbors[1 : len(with_neighbors) - 1]] = runs.entries[run_index].count
    return counts


@cython.final
@cython.cclass
class SubstringMatcher:
    """A matcher for every occurrence of some Han strings, aligned with word boundaries or not.

    A string's ID in `counter` is its index in `strings`. Higher IDs belong to their prefixes,
    which tell a search when to stop, and to the prefixes of each string less its first character.
    `counter` counts the occurrences of all of these.
    """

    counter: HashCounter
    fold: cython.const[cython.uint][::1]
    string_count: cython.Py_ssize_t

    def __init__(self, strings: list[str], fold: Any) -> None:
        self.counter, self.fold, self.string_count = HashCounter(), fold, len(strings)
        self.counter.reserve_capacity(1, 1)  # a lookup needs a table even if `strings` is empty
        for string in strings:
            self._add_string(string)
        for string in strings:
            for end in range(1, len(string)):
                self._add_string(string[:end])
                self._add_string(string[1 : end + 1])
        for string_id in range(self.counter.entry_count):
            self.counter.entries[string_id].count = 0

    def find_occurrences(self, workspace: Workspace) -> tuple[Any, ...]:
        """Return the string IDs, starts and ends of the occurrences in `workspace`, by start."""
        # This is the worst-case size. Most of its pages are never touched.
        occurrences = np.empty((3, workspace.char_count * _MAX_RUN_LENGTH), np.intp)
        output: cython.Py_ssize_t[:, ::1] = occurrences
        fold, counter = cython.address(self.fold[0]), self.counter
        count: cython.Py_ssize_t = 0
        for start in range(workspace.char_count):
            if workspace.char_classes[start] != HAN:
                continue
            key: cython.ulonglong = 0
            for i in range(start, workspace.char_count):
                key = _update_key(key, workspace.chars[i], fold)
                string_id = counter.find_entry(key)
                if string_id < 0:
                    break
                counter.entries[string_id].count += 1
                if string_id < self.string_count:
                    output[0, count], output[1, count], output[2, count] = string_id, start, i + 1
                    count += 1
        return tuple(occurrences[:, :count])

    def get_count(self, string: str) -> int:
        """Return how often `find_occurrences` has seen `string`, over all calls.

        `string` must be one of the matcher's strings, or one less its first or last character.
        """
        return self.counter.entries[self.counter.find_entry(self._compute_key(string))].count

    @cython.cfunc
    def _add_string(self, string: str) -> cython.void:
        """Assign `string` the next ID unless it has one. Only its key is stored."""
        self.counter.reserve_capacity(1, 0)
        self.counter.add_occurrence(self._compute_key(string), self.counter.chars, 0)

    @cython.cfunc
    def _compute_key(self, string: str) -> cython.ulonglong:
        """Hash the folded characters of `string`."""
        key: cython.ulonglong = 0
        for char in string:
            key = _update_key(key, ord(char), cython.address(self.fold[0]))
        return key


def copy_span_ends_and_tags(workspace: Workspace) -> tuple[Any, Any]:
    """Copy the end offset and the tag ID of each span in `workspace` into two new arrays."""
    count = workspace.span_count
    return np.array(workspace.ends[:count], np.intp), np.array(workspace.tags[:count], np.intp)


def look_up_vocabulary_counts(decoder: Decoder, strings: list[str]) -> Any:
    """Return the count of each of `strings` in `decoder`'s vocabulary, or 0 if it is absent.

    The vocabulary stores quantized logarithms, so a count is accurate to within 10%.
    """
    ranks = np.zeros(len(strings))
    if decoder.table.vocabulary is not None:
        text = "\n".join(strings)
        workspace = Workspace(len(text))
        workspace.load(text)
        decoder.match_vocabulary(workspace)
        matches, start = cython.address(workspace.vocabulary_matches[0]), 0
        for index, string in enumerate(strings):
            ranks[index] = decoder.table.vocabulary.get_rank(
                workspace, matches, start, start + len(string)
            )
            start += len(string) + 1
    return np.where(ranks, np.exp((ranks - 1) / RANKS_PER_NAT), 0)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _update_key(
    key: cython.ulonglong, char: cython.uint, fold: cython.p_const_uint
) -> cython.ulonglong:
    """Return the hash `key` extended by the folded form of `char`."""
    return update_hash(mix_hash(key), fold_char(char, fold))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_all_han(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether every character of `workspace` in `range(start, end)` is Han."""
    for i in range(start, end):  # noqa: SIM110 - a kernel cannot call all()
        if workspace.char_classes[i] != HAN:
            return False
    return True
