"""The pipeline from strings to tokens: load, decode, find the spans and build the results."""

from typing import Any

import cython
from cython.cimports.segmenter.decode.decoder_kernel import Decoder, constrain_compounds
from cython.cimports.segmenter.decode.search_kernel import find_full_mode_spans, find_search_spans
from cython.cimports.segmenter.decode.workspace_kernel import (
    SpanTagger,
    Workspace,
    drop_spans,
    find_word_spans,
)
from cython.cimports.segmenter.native.capi import PyUnicode_FromKindAndData
from cython.cimports.segmenter.native.constants_kernel import (
    DEFAULT_MODE,
    FULL_MODE,
    MAX_SHORT_TEXT_LENGTH,
    SEARCH_MODE,
    UNCONSTRAINED,
)
from cython.cimports.segmenter.native.containers_kernel import Trie
from cython.cimports.segmenter.native.text_buffer_kernel import allocate_array
from cython.cimports.segmenter.output.objects_kernel import (
    build_batch_results,
    build_tokens,
    build_words,
)

from segmenter.concurrency import LOAD_LOCK
from segmenter.errors import InputError

# Texts up to this length reuse a workspace, because fresh memory costs more than segmentation.
_POOLED_WORKSPACE_CAPACITY = cython.declare(cython.Py_ssize_t, 1 << 17)


class SegmentationPipeline:
    """A decoder and the steps that turn its boundaries into results. `Segmenter` wraps it.

    Each `mode` parameter is DEFAULT_MODE, SEARCH_MODE or FULL_MODE.

    find_matches      `PatternMatcher.matches` for the user's patterns, or None
    stop_words        the words to omit from results, or None
    dropped_classes   one bit per character class; tokens of only these classes are omitted
    vocabulary        the words that search mode and full mode look for
    tagger            the `SpanTagger`, or None
    tag_names         the tagger's `tag_names`, or None
    cached_workspace  the most recently released workspace, or None
    workspace_pool    the other idle workspaces

    Each call acquires a workspace for its exclusive use, so threads can share a pipeline.
    """

    def __init__(
        self,
        decoder: Decoder,
        find_matches: Any = None,
        stop_words: Trie | None = None,
        dropped_classes: int = 0,
    ) -> None:
        self.decoder, self.find_matches = decoder, find_matches
        self.stop_words, self.dropped_classes = stop_words, dropped_classes
        self.vocabulary = decoder.table.vocabulary
        self.workspace_pool: list = []
        self.tag_names: Any = None

    def with_tagger(self, tagger: SpanTagger) -> Any:
        """Return a copy that tags each word with `tagger`. It supports only DEFAULT_MODE."""
        pipeline = SegmentationPipeline(
            self.decoder, self.find_matches, self.stop_words, self.dropped_classes
        )
        pipeline.tagger, pipeline.tag_names = tagger, tagger.tag_names
        return pipeline

    def cut(self, text: object, mode: cython.int, offsets: cython.bint) -> list:
        """Segment `text` and return its words, or its tokens if `offsets`."""
        workspace = self.segment_text(text, mode)
        cache, span_count = workspace.string_cache, workspace.span_count
        if offsets:
            result = build_tokens(workspace, cache, 0, span_count, 0, self.tag_names)
        else:
            result = build_words(workspace, cache, 0, span_count, self.tag_names)
        return self.release_workspace(workspace, result)

    def cut_batch(self, texts: list, mode: cython.int, offsets: cython.bint) -> list:
        """Segment one or more `texts` in a single pass, and return a list for each.

        The lists hold words, or tokens if `offsets`.
        """
        workspace = self._decode_text(self._load_batch(texts), mode, 0)
        results = build_batch_results(workspace, workspace.string_cache, offsets, self.tag_names)
        return self.release_workspace(workspace, results)

    def run_with_callback(
        self,
        source: Any,
        dropped_classes: cython.uint,
        callback: Any,
        mode: cython.int = DEFAULT_MODE,
    ) -> Any:
        """Segment `source` and return `callback(workspace)`. No word strings are allocated.

        `source` is a string of lines, a list of texts, or an object with a `size` attribute and a
        `load(workspace)` method. `dropped_classes` adds to the pipeline's own. The workspace is
        valid only during the callback.
        """
        workspace = self._decode_text(self._load_source(source), mode, dropped_classes)
        return self.release_workspace(workspace, callback(workspace))

    def segment_text(self, text: object, mode: cython.int) -> Workspace:
        """Return a workspace with the spans of `text`. Pass it to `release_workspace` when done."""
        return self._decode_text(self._load_text(_validate_text(text), None), mode, 0)

    def release_workspace(self, workspace: Workspace, result: Any) -> Any:
        """Make `workspace` available to other calls, and return `result` unchanged."""
        if workspace.capacity == _POOLED_WORKSPACE_CAPACITY:
            with cython.critical_section(self):
                if self.cached_workspace is not None:
                    self.workspace_pool.append(self.cached_workspace)
                self.cached_workspace = workspace
        return result

    def tag_words(self, words: list) -> list:
        """Tag the already segmented `words`, and return a `Tagged` pair for each."""
        # Convert to plain strings first, because a subclass may override `__len__`.
        words = [_validate_text(word) for word in words]
        if not all(words):
            raise InputError(f"words[{words.index('')}] is empty; remove it before tagging")
        workspace = self._load_text("".join(words), None)
        self.decoder.apply_default_rules(workspace)
        end: cython.Py_ssize_t = 0
        for i in range(len(words)):
            workspace.starts[i] = end
            end += len(words[i])
            workspace.ends[i] = end
        workspace.span_count = len(words)
        self.tagger.reserve_memory(workspace)
        self.tagger.tag_spans(workspace)
        tagged_words = build_words(workspace, workspace.string_cache, 0, len(words), self.tag_names)
        return self.release_workspace(workspace, tagged_words)

    def analyse(self, text: object, callback: Any = None, as_lines: cython.bint = False) -> Any:
        """Decode `text` into a workspace for `Analysis`, with its compounds constrained too.

        Without `callback`, return a new workspace that the caller owns. Otherwise use a pooled one
        and return `callback(workspace)`; if `as_lines` is also set, `text` may be any `source` that
        `run_with_callback` accepts.
        """
        if callback is None:
            string = _validate_text(text)
            workspace = Workspace(len(string))
            workspace.load(string)
        elif as_lines:
            workspace = self._load_source(text)
        else:
            workspace = self._load_text(_validate_text(text), None)
        self._match_patterns(workspace)
        self.decoder.find_boundaries(workspace, False)
        constrain_compounds(workspace)
        if self.decoder.blocked_words is not None:
            self._apply_blocked_words_for_analysis(workspace)
        if callback is None:
            return workspace
        return self.release_workspace(workspace, callback(workspace))

    def rebuild_spans(self, workspace: Workspace, dropped_classes: cython.uint = 0) -> None:
        """Fill the spans from `workspace.boundaries`, which the caller may have changed."""
        self._find_spans(workspace, DEFAULT_MODE, dropped_classes)

    def _apply_blocked_words_for_analysis(self, workspace: Workspace) -> cython.void:
        """Split the blocked tokens of `workspace`, and then remove the constraints that this adds.

        Other segmentations may differ at those gaps and still contain no blocked word.
        """
        was_unconstrained: cython.uchar[::1] = bytearray(workspace.char_count + 1)
        for gap in range(workspace.char_count):
            was_unconstrained[gap] = workspace.boundary_constraints[gap] == UNCONSTRAINED
        self.decoder.apply_blocked_words(workspace)
        for gap in range(workspace.char_count):
            workspace.boundary_constraints[gap] = (
                UNCONSTRAINED if was_unconstrained[gap] else workspace.boundary_constraints[gap]
            )
        constrain_compounds(workspace)

    def _load_text(self, string: str, separators: object) -> Workspace:
        """Acquire a workspace and load `string` into it.

        `separators` has the indices of the newlines that separate a batch's texts, or is None.
        """
        workspace = self._acquire_workspace(len(string))
        workspace.load(string)
        # Assigning a memoryview is slow, even if it is None.
        if separators is not None or workspace.separators is not None:
            workspace.separators = separators
        return workspace

    def _load_source(self, source: Any) -> Workspace:
        """Load a list of texts, an object with `size` and `load`, or a string of lines."""
        if type(source) is list:
            return self._load_batch(source)
        if type(source) is not str and hasattr(source, "load"):
            workspace = self._acquire_workspace(source.capacity)
            source.load(workspace)
            return workspace
        string = _validate_text(source)
        return self._load_text(string, _find_newlines(string))

    def _load_batch(self, texts: list) -> Workspace:
        """Load `texts` into one workspace, with a separator after each."""
        separators: cython.uint[::1] = allocate_array(len(texts), 4)
        offset: cython.Py_ssize_t = -1
        for i in range(len(texts)):
            offset += 1 + len(_validate_text(texts[i]))
            separators[i] = offset
        return self._load_text("\n".join([*texts, ""]), separators)

    def _decode_text(
        self, workspace: Workspace, mode: cython.int, dropped_classes: cython.uint
    ) -> Workspace:
        """Fill the spans of the loaded `workspace`, and return it. Each separator is one span."""
        if mode != DEFAULT_MODE and self.vocabulary is None:
            with LOAD_LOCK:
                from segmenter.decode.fallback_vocabulary import infer_vocabulary

                if self.vocabulary is None:  # another thread may have set it in the meantime
                    self.vocabulary = infer_vocabulary(self.decoder.table)
        self._match_patterns(workspace)
        if self.tagger is not None:
            self.tagger.reserve_memory(workspace)
        # For a short text, reacquiring the GIL could take longer than decoding.
        if workspace.char_count <= MAX_SHORT_TEXT_LENGTH:
            self._run_decoder(workspace, mode)
            self._find_spans(workspace, mode, dropped_classes)
        else:
            with cython.nogil:
                self._run_decoder(workspace, mode)
                self._find_spans(workspace, mode, dropped_classes)
        while workspace.has_overflowed:
            workspace.reserve_span_capacity(2 * workspace.starts.shape[0])
            self._find_spans(workspace, mode, dropped_classes)
        return workspace

    def _acquire_workspace(self, char_count: cython.Py_ssize_t) -> Workspace:
        """Return an idle or new workspace with capacity for `char_count` characters."""
        # The first call allocates only what it needs, because a pipeline may be used just once.
        if char_count > _POOLED_WORKSPACE_CAPACITY or not self.has_been_used:
            self.has_been_used = True
            return Workspace(char_count)
        with cython.critical_section(self):
            workspace: Workspace = self.cached_workspace
            self.cached_workspace = self.workspace_pool.pop() if self.workspace_pool else None
        return Workspace(_POOLED_WORKSPACE_CAPACITY) if workspace is None else workspace

    def _match_patterns(self, workspace: Workspace) -> cython.void:
        """Fill `workspace.pattern_matches`, if the user has given any patterns."""
        if self.find_matches is not None:
            chars = cython.address(workspace.chars[0])
            string = PyUnicode_FromKindAndData(4, chars, workspace.char_count)
            separators = None if workspace.separators is None else workspace.separators
            workspace.pattern_matches = self.find_matches(string, separators)

    def _run_decoder(self, workspace: Workspace, mode: cython.int) -> cython.void:
        """Fill the boundaries and vocabulary matches of `workspace`, as far as `mode` uses them."""
        if mode == FULL_MODE:
            self.decoder.match_vocabulary(workspace)
        else:
            self.decoder.find_boundaries(workspace, mode == SEARCH_MODE)
            self.decoder.apply_blocked_words(workspace)
        if mode != DEFAULT_MODE and self.decoder.table.vocabulary is None:
            # The table has no entries for an inferred vocabulary, so it needs a separate lookup.
            self.vocabulary.fill_entries(workspace, cython.address(workspace.vocabulary_matches[0]))

    def _find_spans(
        self, workspace: Workspace, mode: cython.int, dropped_classes: cython.uint
    ) -> cython.void:
        """Fill the spans of the decoded `workspace` for `mode`, tag them, and filter them."""
        if mode == SEARCH_MODE:
            find_search_spans(workspace, self.vocabulary, self.decoder.user_words)
        elif mode == FULL_MODE:
            find_full_mode_spans(
                workspace, self.vocabulary, self.decoder.user_words, self.decoder.blocked_words
            )
        else:
            find_word_spans(workspace)
            if self.tagger is not None:
                self.tagger.tag_spans(workspace)
        if mode != DEFAULT_MODE and self.decoder.blocked_words is not None:
            drop_spans(workspace, 0, self.decoder.blocked_words)
        dropped_classes |= self.dropped_classes
        if dropped_classes or self.stop_words is not None:
            drop_spans(workspace, dropped_classes, self.stop_words)


def resolve_mode(search: cython.bint, full: cython.bint, tags: cython.bint) -> cython.int:
    """Return the mode that `search` and `full` select. At most one of the flags may be set."""
    if tags and (search or full):
        mode_name = "search" if search else "full"
        raise InputError(
            f"tags cannot be combined with {mode_name} mode: overlapping words have no tags"
        )
    if search and full:
        raise InputError("search mode and full mode cannot be combined; choose one")
    return SEARCH_MODE if search else FULL_MODE if full else DEFAULT_MODE


@cython.cfunc
def _find_newlines(string: str) -> object:
    """Return the index of each newline in `string`, or None if it has none."""
    if "\n" not in string:
        return None
    index: cython.Py_ssize_t = string.find("\n")
    indices: cython.uint[::1] = allocate_array(len(string), 4)
    newline_count: cython.Py_ssize_t = 0
    while index >= 0:
        indices[newline_count] = index
        newline_count += 1
        index = string.find("\n", index + 1)
    return indices[:newline_count]


@cython.cfunc
def _validate_text(text: object) -> str:
    """Return `text` as a plain `str`, converting a subclass such as NumPy's, or raise TypeError."""
    if isinstance(text, str):
        return text if type(text) is str else str.__str__(text)
    if isinstance(text, bytes | bytearray):
        remedy = "decode it first, as in text.decode('utf-8')"
    elif isinstance(text, list | tuple):
        remedy = "use cut_batch for several texts"
    else:
        remedy = "fill or drop missing values first, as in column.fillna(''), or use str()"
    raise TypeError(f"text must be a str, not {type(text).__name__}: {remedy}")
