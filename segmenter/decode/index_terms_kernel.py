"""Normalized terms for indexing documents and queries in a search engine.

A query may be segmented differently on its own than within a document. So the terms of a text
include its *parts*, which do not depend on the segmentation: each Han character or other syllable,
each run of letters, and each number. Parts guarantee recall, and words improve the ranking.
The terms also include the *subwords* of each word, which are the shorter words within it, so that
an engine that requires every term of a query finds 电视 in 电视机.

A *rare* character is neither ASCII nor in the basic Han block. Only terms with a rare character
need Unicode normalization.
"""

import unicodedata
from array import array
from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.stdlib import free
from cython.cimports.segmenter.decode.decoder_kernel import Span
from cython.cimports.segmenter.decode.pipeline_kernel import SegmentationPipeline
from cython.cimports.segmenter.decode.workspace_kernel import (
    Workspace,
    drop_spans,
    find_word_spans,
    insert_span,
)
from cython.cimports.segmenter.native.capi import PyUnicode_FromKindAndData
from cython.cimports.segmenter.native.constants_kernel import (
    CONTROL,
    DEFAULT_MODE,
    DIGIT,
    FOLD_TABLE_SIZE,
    HAN,
    INSIDE_CLUSTER,
    INSIDE_SYMBOL,
    LOWER,
    MARK,
    MAX_MATCHES,
    NO_BOUNDARY,
    PUNCTUATION_CLASSES,
    SEARCH_MODE,
    SPACE,
    SYLLABLE,
    SYMBOL,
    UPPER,
    WHITESPACE_CLASSES,
)
from cython.cimports.segmenter.native.containers_kernel import Trie, WordMatch, WordMatcher
from cython.cimports.segmenter.native.folding import fold_char
from cython.cimports.segmenter.native.text_buffer_kernel import reallocate
from cython.cimports.segmenter.output.objects_kernel import build_words
from cython.cimports.segmenter.text.scanner_kernel import to_halfwidth

from segmenter.native.containers_kernel import build_trie

_Span = cython.struct(start=cython.uint, end=cython.uint)  # fits in `Workspace.scratch`

_DELIMITER_CLASSES = cython.declare(cython.uint, WHITESPACE_CLASSES | PUNCTUATION_CLASSES)
_LETTER_OR_DIGIT_CLASSES = cython.declare(cython.uint, 1 << LOWER | 1 << UPPER | 1 << DIGIT)
_PLAIN_CLASSES = cython.declare(cython.uint, 1 << HAN | _LETTER_OR_DIGIT_CLASSES)
_MAX_ASCII = cython.declare(cython.const[cython.uint], 0x7F)
_MIN_BASIC_HAN = cython.declare(cython.const[cython.uint], 0x4E00)
_MAX_BASIC_HAN = cython.declare(cython.const[cython.uint], 0x9FFF)
# Product codes are shorter than this. Without a limit, a hex digest would yield many long prefixes.
_MAX_PREFIX_LENGTH = cython.declare(cython.const[cython.int], 16)
# A character ends at most one prefix, one camel-case segment and one word.
_MAX_WORD_TERMS_PER_CHAR = cython.declare(cython.const[cython.int], 3)
# This leaves capacity for one part and two subwords per character. Few texts need more.
_INITIAL_TERMS_PER_CHAR = cython.declare(cython.const[cython.int], 6)
# A model's fold omits these pairs, because the first character is not only a traditional form. But
# one script often uses the first where the other uses the second: 瞭解/了解, 回覆/回复, 衞生/卫生.
_VARIANT_PAIRS = (
    "瞭了 藉借 覆复 衞卫 敍叙 甦苏 彷仿 伕夫 簷檐 揹背 枱台 薰熏 "
    "暱昵 痺痹 睪睾 濬浚 锺钟 馀余 迳径 钜巨 谘咨 鲶鲇 菓果 糭粽"
)


class IndexTermExtractor:
    """An extractor of index terms from the words that `pipeline` finds, except `stop_words`.

    The text is normalized after segmentation, so that user words match their original spelling.
    """

    def __init__(self, pipeline: SegmentationPipeline, stop_words: list[str]) -> None:
        self.pipeline = pipeline
        self.fold = fold = _build_index_fold(pipeline.decoder.table.fold)
        self.stop_words = build_trie(stop_words, fold=fold)
        # Subwords need the vocabulary matches. The default mode is faster, but it finds them only
        # to merge compounds, and skips the sentences that patterns cover.
        decoder = pipeline.decoder
        merges_compounds = decoder.is_coarse and decoder.table.vocabulary is not None
        has_patterns = pipeline.find_matches is not None
        self.mode = DEFAULT_MODE if merges_compounds and not has_patterns else SEARCH_MODE

    def extract_terms(self, text: object) -> list:
        """Return the parts of `text` in order, as phrase queries require, then its other terms."""
        workspace = self._segment_text(text)
        self._find_term_spans(workspace)
        terms = self._build_terms(workspace, self._fold_text(workspace))
        return self.pipeline.release_workspace(workspace, terms)

    def join_terms(self, text: object, escape: Callable[[str], str], separator: str) -> str:
        """Return the terms of `text` as one string, with a space after each.

        The character `separator` is inserted as a term between parts that are not adjacent.
        A term of only basic Han, ASCII letters and digits is copied without allocating a string.
        Every other term is passed through `escape`.
        """
        workspace = self._segment_text(text)
        part_count = self._find_term_spans(workspace)
        self._fold_text(workspace)
        separator_char: cython.uint = ord(separator)
        chunks: list = []
        first: cython.Py_ssize_t = 0  # the first span that is not in `chunks`
        for span_index in range(workspace.span_count):
            if not _is_plain_span(workspace, span_index):
                chunks.append(_join_spans(workspace, first, span_index, part_count, separator_char))
                if 0 < span_index < part_count and _is_separated(workspace, span_index):
                    chunks.append(separator + " ")
                chunks.append(escape(self._build_normalized_term(workspace, span_index)))
                chunks.append(" ")
                first = span_index + 1
        end = workspace.span_count
        chunks.append(_join_spans(workspace, first, end, part_count, separator_char))
        return self.pipeline.release_workspace(workspace, "".join(chunks))

    def group_terms_by_word(self, text: object) -> list[tuple[str, list[list[str]]]]:
        """Return a normalized (word, runs) pair for each word of `text` that has any parts.

        A run is a list of adjacent parts: example.com has two runs, and GPT-4 has one.
        """
        workspace = self._segment_text(text)
        has_rare_chars = self._fold_text(workspace)
        word_count = workspace.span_count
        word_spans = _move_spans_to_scratch(workspace)
        groups = []
        for i in range(word_count):
            workspace.span_count = 0
            _add_parts(workspace, word_spans[i].start, word_spans[i].end)
            _append_span_if(workspace, word_spans[i].start, word_spans[i].end, True)
            *parts, word = self._build_terms(workspace, has_rare_chars)
            runs: list = []
            for span_index in range(len(parts)):
                if span_index == 0 or _is_separated(workspace, span_index):
                    runs.append([])
                runs[len(runs) - 1].append(parts[span_index])
            if runs:
                groups.append((word, runs))
        return self.pipeline.release_workspace(workspace, groups)

    def _segment_text(self, text: object) -> Workspace:
        """Return a workspace with the words of `text`, less the stop words, and its matches."""
        workspace = self.pipeline.segment_text(text, self.mode)
        if self.mode == SEARCH_MODE:
            find_word_spans(workspace)
        if self.stop_words is not None:
            drop_spans(workspace, 0, self.stop_words)
            _mark_dropped_as_whitespace(workspace)
        return workspace

    def _find_term_spans(self, workspace: Workspace) -> cython.Py_ssize_t:
        """Replace the word spans with those of the parts, the subwords and the words, in order.

        Return the number of parts. The text must not be folded yet, since matching is by case.
        """
        word_count = workspace.span_count
        word_spans = _move_spans_to_scratch(workspace)
        while True:
            _add_parts(workspace, 0, workspace.char_count)
            part_count = workspace.span_count
            for i in range(word_count):
                if word_spans[i].end - word_spans[i].start > 2:
                    self._add_subwords(workspace, word_spans[i].start, word_spans[i].end)
            free_capacity = workspace.starts.shape[0] - workspace.span_count
            if free_capacity > _MAX_WORD_TERMS_PER_CHAR * workspace.char_count:
                break
            workspace.reserve_span_capacity(2 * workspace.starts.shape[0])
        for i in range(word_count):
            _add_word_terms(workspace, word_spans[i].start, word_spans[i].end)
        return part_count

    def _add_subwords(
        self, workspace: Workspace, word_start: cython.Py_ssize_t, word_end: cython.Py_ssize_t
    ) -> cython.void:
        """Add the subwords of the word `word_start:word_end`.

        They are the vocabulary words and user words within it, and the segments between its subword
        boundaries and changes of script, such as CAR-T and 疗法.
        """
        vocabulary, user_words = self.pipeline.vocabulary, self.pipeline.decoder.user_words
        vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
        user_word_matches = cython.address(workspace.user_word_matches[0])
        word = Span(word_start, word_end)
        segment_end = word_start
        for start in range(word_start, word_end - 1):
            if start == segment_end:
                segment_end = _find_segment_end(workspace, start, word_end)
                self._add_subword(workspace, word, start, segment_end)
            if workspace.boundary_constraints[start] >= INSIDE_SYMBOL:
                continue
            if vocabulary_matches[start]:
                self._add_matches(workspace, word, start, vocabulary, vocabulary_matches)
            if user_words is not None:
                self._add_matches(workspace, word, start, user_words, user_word_matches)

    def _add_matches(
        self,
        workspace: Workspace,
        word: Span,
        start: cython.Py_ssize_t,
        matcher: WordMatcher,
        entries: cython.p_uint,
    ) -> cython.void:
        """Add each word of `matcher` that begins at `start` and ends within `word`.

        `entries` has the packed entries of `matcher` for each character.
        """
        matches = cython.declare(WordMatch[MAX_MATCHES])
        for i in range(matcher.find_matches(workspace, entries, start, matches)):
            end = matches[i].end
            if end <= word.end and workspace.boundary_constraints[end] < INSIDE_SYMBOL:
                self._add_subword(workspace, word, start, end)

    def _add_subword(
        self, workspace: Workspace, word: Span, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.void:
        """Add the span `start:end` of `word`, unless it is another kind of term or is excluded."""
        if (
            1 < end - start < word.end - word.start
            and _is_multipart(workspace, start, end)
            and not _contains_span(self.stop_words, workspace, start, end)
            and not _contains_span(self.pipeline.decoder.blocked_words, workspace, start, end)
        ):
            insert_span(workspace, start, end)

    def _fold_text(self, workspace: Workspace) -> cython.bint:
        """Fold `workspace.chars` in place.

        Return whether any character other than whitespace and punctuation is rare.
        """
        chars = cython.address(workspace.chars[0])
        char_classes = cython.address(workspace.char_classes[0])
        fold = cython.address(self.fold[0])
        has_rare_chars: cython.uint = 0
        for i in range(workspace.char_count):
            chars[i] = fold_char(chars[i], fold)
            has_rare_chars |= _is_rare_char(chars[i]) & ~_DELIMITER_CLASSES >> char_classes[i]
        return has_rare_chars

    def _build_terms(self, workspace: Workspace, has_rare_chars: cython.bint) -> list:
        """Return the string of each span, normalized if it has a rare character such as É or ⾨."""
        terms = build_words(workspace, workspace.string_cache, 0, workspace.span_count, None)
        if not has_rare_chars:
            return terms
        for span_index in range(workspace.span_count):
            for i in range(workspace.starts[span_index], workspace.ends[span_index]):
                if _is_rare_char(workspace.chars[i]):
                    terms[span_index] = self._build_normalized_term(workspace, span_index)
                    break
        return terms

    def _build_normalized_term(self, workspace: Workspace, span_index: cython.Py_ssize_t) -> str:
        """Return the string of span `span_index` after NFKC, case folding and `self.fold`."""
        (term,) = build_words(workspace, workspace.string_cache, span_index, span_index + 1, None)
        return unicodedata.normalize("NFKC", term).casefold().translate(self.fold)


@cython.cfunc
def _build_index_fold(model_fold: Any) -> Any:
    """Return a copy of `model_fold` that also merges _VARIANT_PAIRS and lowercases ASCII."""
    fold: cython.uint[::1] = memoryview(bytearray(model_fold)).cast("I")
    extra_fold: cython.uint[::1] = array("I", range(FOLD_TABLE_SIZE))
    for variant, standard in map(tuple, _VARIANT_PAIRS.split()):
        extra_fold[ord(variant)] = ord(standard)
    for capital in range(ord("A"), ord("Z") + 1):
        extra_fold[capital] = ord(chr(capital).lower())
    for char in range(FOLD_TABLE_SIZE):
        fold[char] = fold_char(fold[char], cython.address(extra_fold[0]))
    return fold


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_rare_char(char: cython.uint) -> cython.uint:
    """Return 1 if `char` is neither ASCII nor basic Han, so that normalization may change it."""
    return (char > _MAX_ASCII) & ((char < _MIN_BASIC_HAN) | (char > _MAX_BASIC_HAN))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_plain_span(workspace: Workspace, span_index: cython.Py_ssize_t) -> cython.bint:
    """Return whether span `span_index` has only basic Han, ASCII letters and ASCII digits."""
    for i in range(workspace.starts[span_index], workspace.ends[span_index]):
        if _is_rare_char(workspace.chars[i]) | ~_PLAIN_CLASSES >> workspace.char_classes[i] & 1:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_separated(workspace: Workspace, span_index: cython.Py_ssize_t) -> cython.bint:
    """Return whether the text between part `span_index` and the previous part separates them.

    Combining marks and format characters do not. Nor does one space or hyphen beside a letter or a
    digit, since it is optional: iPhone 15, 1998 年, GPT-4.
    """
    start: cython.Py_ssize_t = workspace.ends[span_index - 1]
    end: cython.Py_ssize_t = workspace.starts[span_index]
    if end - start == 1 and to_halfwidth(workspace, start) in " \xa0-":
        classes = 1 << workspace.char_classes[start - 1] | 1 << workspace.char_classes[end]
        return classes & _LETTER_OR_DIGIT_CLASSES == 0
    while start < end and workspace.char_classes[start] in (MARK, CONTROL):
        start += 1
    return start < end


@cython.cfunc
def _join_spans(
    workspace: Workspace,
    first_span: cython.Py_ssize_t,
    end_span: cython.Py_ssize_t,
    part_count: cython.Py_ssize_t,
    separator: cython.uint,
) -> str:
    """Return the text of spans `first_span:end_span`, with a space after each.

    The first `part_count` spans of `workspace` are parts, and `separator` precedes a separated one.
    """
    max_char_count: cython.Py_ssize_t = 0
    for span_index in range(first_span, end_span):
        max_char_count += workspace.ends[span_index] - workspace.starts[span_index] + 3
    # The extra byte avoids a zero-size allocation, which may return NULL.
    chars = cython.cast(cython.p_uint, reallocate(cython.NULL, 4 * max_char_count + 1))
    cursor = chars
    for span_index in range(first_span, end_span):
        if 0 < span_index < part_count and _is_separated(workspace, span_index):
            cursor[0], cursor[1] = separator, ord(" ")
            cursor += 2
        for i in range(workspace.starts[span_index], workspace.ends[span_index]):
            cursor[0] = workspace.chars[i]
            cursor += 1
        cursor[0] = ord(" ")
        cursor += 1
    try:
        return PyUnicode_FromKindAndData(4, chars, cursor - chars)
    finally:
        free(chars)


@cython.cfunc
@cython.exceptval(check=False)
def _mark_dropped_as_whitespace(workspace: Workspace) -> cython.void:
    """Set the class of every character outside the spans to SPACE, so that it yields no parts."""
    previous_end: cython.Py_ssize_t = 0
    for span_index in range(workspace.span_count):
        workspace.char_classes[previous_end : workspace.starts[span_index]] = SPACE
        previous_end = workspace.ends[span_index]
    workspace.char_classes[previous_end : workspace.char_count] = SPACE


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _add_word_terms(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Append the word `start:end`, unless it is a single part, and its alphanumeric terms."""
    # HAN is 0, so the union equals HAN only if every class does.
    class_union = workspace.char_classes[start] | workspace.char_classes[end - 1]
    for i in range(start + 1, end - 1):
        class_union |= workspace.char_classes[i]
    is_han: cython.bint = class_union == HAN
    _append_span_if(workspace, start, end, is_han & (end - start > 1))
    if (is_han ^ 1) & (end - start > 1):
        _add_alphanumeric_terms(workspace, start, end)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find_segment_end(
    workspace: Workspace, start: cython.Py_ssize_t, max_end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the first subword boundary after `start`, or change to or from Han, or `max_end`."""
    is_han: cython.bint = workspace.char_classes[start] == HAN
    for gap in range(start + 1, max_end):
        if workspace.boundary_constraints[gap] != INSIDE_CLUSTER and (
            workspace.boundaries[gap] != NO_BOUNDARY
            or (workspace.char_classes[gap] == HAN) != is_han
        ):
            return gap
    return max_end


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_multipart(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether characters `start:end` are more than one part or one alphanumeric prefix."""
    classes: cython.uint = 0
    has_part: cython.bint = False
    for i in range(start, end):
        classes |= 1 << workspace.char_classes[i]
        has_part = has_part or _is_part_start(workspace, i)
    return (
        has_part
        and classes & ~_LETTER_OR_DIGIT_CLASSES != 0
        and not (_is_part_start(workspace, start) and _find_part_end(workspace, start, end) == end)
    )


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _contains_span(
    words: Trie | None, workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether `words`, which may be None, contains characters `start:end`."""
    return words is not None and words.get_span_value(workspace, start, end) != 0


@cython.cfunc
def _move_spans_to_scratch(workspace: Workspace) -> cython.pointer[_Span]:
    """Copy the spans to `workspace.scratch`, and return that copy.

    The span arrays are left empty, with capacity for _INITIAL_TERMS_PER_CHAR per character.
    """
    spans = cython.cast(cython.pointer[_Span], workspace.scratch)
    for i in range(workspace.span_count):
        spans[i] = _Span(workspace.starts[i], workspace.ends[i])
    if workspace.starts.shape[0] <= _INITIAL_TERMS_PER_CHAR * workspace.char_count:
        workspace.reserve_span_capacity(_INITIAL_TERMS_PER_CHAR * workspace.char_count + 1)
    workspace.span_count = 0
    return spans


@cython.cfunc
@cython.exceptval(check=False)
def _add_parts(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Append a span for each syllable, run of letters and number in characters `start:end`."""
    while start < end:
        char_class = workspace.char_classes[start]
        part_end = start + 1
        if 1 << char_class & (1 << HAN | _DELIMITER_CLASSES):
            _append_span_if(workspace, start, part_end, char_class == HAN)
        elif _is_part_start(workspace, start):
            part_end = _find_part_end(workspace, start, end)
            _append_span_if(workspace, start, part_end, True)
        start = part_end


@cython.cfunc
@cython.exceptval(check=False)
def _is_part_start(workspace: Workspace, index: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `index` is Han, a letter or a numeral, including ① and Ⅲ."""
    char: cython.Py_UCS4 = workspace.chars[index]
    if workspace.char_classes[index] == SYMBOL:
        return char.isalnum()
    return workspace.char_classes[index] in (HAN, SYLLABLE, LOWER, UPPER, DIGIT)


@cython.cfunc
@cython.exceptval(check=False)
def _find_part_end(
    workspace: Workspace, start: cython.Py_ssize_t, max_end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the end of the part that begins at `start`, which is at most `max_end`."""
    char_class = workspace.char_classes[start]
    end = start + 1
    if char_class == SYLLABLE:
        while end < max_end and workspace.boundary_constraints[end] == INSIDE_CLUSTER:
            end += 1
    elif char_class == DIGIT:
        while (
            end < max_end
            and workspace.boundary_constraints[end] == INSIDE_SYMBOL
            and _is_in_number(workspace, end)
        ):
            end += 1
    elif char_class in (LOWER, UPPER):
        while (
            end < max_end
            and workspace.boundary_constraints[end] >= INSIDE_SYMBOL
            and workspace.char_classes[end] in (LOWER, UPPER, MARK)
        ):
            end += 1
        return _skip_sign_suffix(workspace, end, max_end)
    return end


@cython.cfunc
@cython.exceptval(check=False)
def _is_in_number(workspace: Workspace, index: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `index` is a digit, or a point or comma before a digit."""
    return workspace.char_classes[index] == DIGIT or (
        to_halfwidth(workspace, index) in ".," and workspace.char_classes[index + 1] == DIGIT
    )


@cython.cfunc
@cython.exceptval(check=False)
def _skip_sign_suffix(
    workspace: Workspace, start: cython.Py_ssize_t, max_end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the end of the + and # signs at `start`, which distinguish C++ from C#.

    Return `start` if a letter follows them in the same symbol, as in the address a+b@c.cn.
    """
    end = start
    while (
        end < max_end
        and workspace.boundary_constraints[end] == INSIDE_SYMBOL
        and to_halfwidth(workspace, end) in "+#"
    ):
        end += 1
    is_inside_symbol: cython.bint = workspace.boundary_constraints[end] == INSIDE_SYMBOL
    if is_inside_symbol and workspace.char_classes[end] in (LOWER, UPPER):
        return start
    return end


@cython.cfunc
@cython.exceptval(check=False)
def _add_alphanumeric_terms(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Append the terms of the word `start:end`, which has a non-Han character.

    They are the prefixes of its alphanumeric runs (V300 and V300r in V300r200), its camel-case
    segments, and the word itself, unless it is a single part or has no parts.
    """
    run_start = start  # of the current run of adjacent alphanumeric parts
    part_count: cython.Py_ssize_t = 0
    is_single_part: cython.bint = False
    part_start = start
    while part_start < end:
        part_end = part_start + 1
        if _is_part_start(workspace, part_start):
            part_end = _find_part_end(workspace, part_start, end)
            part_count += 1
            is_single_part = part_end - part_start == end - start
        if workspace.char_classes[part_start] in (LOWER, UPPER, DIGIT):
            run_length = part_end - run_start
            is_prefix: cython.bint = run_start < part_start and run_length < end - start
            _append_span_if(
                workspace, run_start, part_end, is_prefix and run_length <= _MAX_PREFIX_LENGTH
            )
            _add_camel_case_segments(workspace, part_start, part_end)
        else:
            run_start = part_end
        part_start = part_end
    _append_span_if(workspace, start, end, part_count and not is_single_part)


@cython.cfunc
@cython.exceptval(check=False)
def _add_camel_case_segments(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Append the camel-case segments of the part `start:end`, if it has more than one.

    Single letters, such as the i of iPhone, are skipped.
    """
    segment_start = start
    for i in range(start + 1, end):
        if workspace.char_classes[i] == UPPER and LOWER in (
            workspace.char_classes[i - 1],
            workspace.char_classes[i + 1],
        ):
            _append_span_if(workspace, segment_start, i, i - segment_start > 1)
            segment_start = i
    _append_span_if(
        workspace, segment_start, end, segment_start > start and end - segment_start > 1
    )


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _append_span_if(
    workspace: Workspace, start: cython.uint, end: cython.uint, condition: cython.bint
) -> cython.void:
    """Append the span `start:end` if `condition` is true. Capacity must be reserved beforehand."""
    # Always write, and advance only if `condition`: a branch would often be mispredicted.
    workspace.starts[workspace.span_count], workspace.ends[workspace.span_count] = start, end
    workspace.span_count += condition != 0
