"""The working arrays of one decoding call, and operations on its token spans."""

import cython
from cython.cimports.segmenter.native.constants_kernel import (
    LOOKAHEAD,
    MAX_SHORT_TEXT_LENGTH,
    TEXT_SEPARATOR,
    WORD_BOUNDARY,
)
from cython.cimports.segmenter.native.containers_kernel import Trie
from cython.cimports.segmenter.native.text_buffer_kernel import TextBuffer, allocate_array
from cython.cimports.segmenter.output.objects_kernel import StringCache


class Workspace(TextBuffer):
    """A `TextBuffer` with the decoder's intermediate arrays.

    boundaries          for each gap: NO_BOUNDARY, WORD_BOUNDARY or SUBWORD_BOUNDARY
    backpointers        for each Viterbi step, one bit per state that identifies its predecessor
    vocabulary_matches  for each character, the packed vocabulary entries of the short strings
                        that start there
    user_word_matches   like `vocabulary_matches`, for the user's words
    pattern_matches     the sorted (start, end) pairs of the user's pattern matches, or None
    dirty_spans         the sorted (start, end) pairs of the `dirty_span_count` spans whose
                        constraints have changed since they were decoded
    tagger_memory       the working memory of a `SpanTagger`; None until one allocates it
    string_cache        the recently built word strings; None for a small `capacity`
    """

    def __init__(self, capacity: cython.Py_ssize_t) -> None:
        TextBuffer.__init__(self, capacity)
        # For a short text, allocating the cache would cost more than it saves.
        self.string_cache = StringCache() if capacity > MAX_SHORT_TEXT_LENGTH else None
        self.pattern_matches = self.tagger_memory = None
        self.backpointers = allocate_array(self.symbols.shape[0], 2)
        self.boundaries = allocate_array(capacity + LOOKAHEAD, 2)
        self.vocabulary_matches = allocate_array(capacity + 1, 4)
        self.user_word_matches = allocate_array(capacity + 1, 4)
        self.dirty_spans = allocate_array(2 * capacity + 2, 4)

    def mark_dirty(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Queue characters `start:end` for re-decoding. Spans must be queued in text order."""
        self.dirty_spans[2 * self.dirty_span_count] = start
        self.dirty_spans[2 * self.dirty_span_count + 1] = end
        self.dirty_span_count += 1


class SpanTagger:
    """The interface through which the pipeline tags spans without importing `tagging`.

    `tag_names` maps each tag ID to its name.
    """

    def reserve_memory(self, workspace: Workspace) -> cython.void:
        """Allocate the arrays of `workspace` that `tag_spans` needs."""

    def tag_spans(self, workspace: Workspace) -> cython.void:
        """Fill `workspace.tags`. The spans must be all the words of one segmentation."""


def find_word_spans(workspace: Workspace) -> cython.void:
    """Fill the spans of `workspace` with the ranges between consecutive word boundaries."""
    span_count: cython.Py_ssize_t = 0
    workspace.starts[0] = 0
    for gap in range(1, workspace.char_count + 1):
        # Always write, and advance only at a boundary: a branch would often be mispredicted.
        workspace.ends[span_count] = workspace.starts[span_count + 1] = gap
        span_count += workspace.boundaries[gap] & WORD_BOUNDARY
    workspace.span_count = span_count


def drop_spans(
    workspace: Workspace, dropped_classes: cython.uint, dropped_words: Trie
) -> cython.void:
    """Remove each span that is in `dropped_words` or has only characters of `dropped_classes`.

    `dropped_classes` has one bit per character class, and `dropped_words` may be None. The
    separators of a batch are always kept.
    """
    kept_count: cython.Py_ssize_t = 0
    has_tags: cython.bint = workspace.tags is not None
    for span_index in range(workspace.span_count):
        start: cython.Py_ssize_t = workspace.starts[span_index]
        end: cython.Py_ssize_t = workspace.ends[span_index]
        should_drop: cython.uint = dropped_classes >> workspace.char_classes[start] & 1
        if should_drop & (end - start > 1):
            for i in range(start + 1, end):
                should_drop &= dropped_classes >> workspace.char_classes[i]
        if dropped_words is not None:
            should_drop |= dropped_words.get_span_value(workspace, start, end) != 0
        # Always write, and advance only for a kept span: a branch would often be mispredicted.
        workspace.starts[kept_count], workspace.ends[kept_count] = start, end
        if has_tags:
            workspace.tags[kept_count] = workspace.tags[span_index]
        kept_count += (should_drop ^ 1) | (workspace.chars[start] == TEXT_SEPARATOR)
    workspace.span_count = kept_count


def insert_span(workspace: Workspace, start: cython.uint, end: cython.uint) -> cython.void:
    """Insert the span `start:end` in sorted order, unless it is already present.

    No existing span may start after `start`. If the arrays are full, set `has_overflowed` instead.
    """
    index = workspace.span_count
    while index and workspace.starts[index - 1] == start and workspace.ends[index - 1] >= end:
        if workspace.ends[index - 1] == end:
            return
        index -= 1
    if workspace.span_count == workspace.starts.shape[0]:
        workspace.has_overflowed = True
        return
    # The spans from `index` on all begin at `start`, so only their ends have to move.
    for i in range(workspace.span_count, index, -1):
        workspace.ends[i] = workspace.ends[i - 1]
    workspace.starts[workspace.span_count], workspace.ends[index] = start, end
    workspace.span_count += 1
