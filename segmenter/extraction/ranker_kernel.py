"""Keyword extraction from tagged spans.

Each word that may name a topic is a candidate, and so is each short run of such words. A
candidate's weight is its TF-IDF times the factors below. Candidates are selected in descending
order of weight, skipping any that overlaps a keyword already selected. ranker_kernel.pxd defines
the word classes and the layout of the IDF table's values.
"""

from typing import Any, NamedTuple

import cython
from cython.cimports.libc.math import pow
from cython.cimports.libc.stdlib import free, qsort
from cython.cimports.libc.string import memset
from cython.cimports.segmenter.decode.decoder_kernel import Decoder
from cython.cimports.segmenter.decode.workspace_kernel import Workspace
from cython.cimports.segmenter.extraction.counter_kernel import HashCounter, find_negation_start
from cython.cimports.segmenter.extraction.ranker_kernel import (
    ADJECTIVE,
    DEFAULT_IDF,
    EXCLUDED,
    FUNCTION_WORD,  # noqa: F401 - exported; mypy does not read the .pxd
    IDF_MASK,
    IDF_STEPS_PER_NAT,
    IS_STOP_WORD,
    IS_TERM,
    MODIFIER,
    NAME,
    NOUN,
    STANDALONE_NAME,
    TIME_OR_NUMBER,
    VERB,
    VERBAL_NOUN,
)
from cython.cimports.segmenter.native.capi import PyUnicode_FromKindAndData
from cython.cimports.segmenter.native.constants_kernel import BLOCK_SIZE, HAN, TEXT_SEPARATOR, UPPER
from cython.cimports.segmenter.native.containers_kernel import PerfectHashMap, Trie
from cython.cimports.segmenter.native.hashing import update_hash
from cython.cimports.segmenter.native.text_buffer_kernel import reallocate

from segmenter.native.buffers import unpack_sections
from segmenter.output.results import Keyword

_MAX_PHRASE_WORDS = cython.declare(cython.const[cython.int], 3)
_MAX_WORD_LENGTH = cython.declare(cython.const[cython.int], 32)  # a longer word is a code or hash
# The largest number of spans that a festival is segmented into.
_MAX_MERGED_SPANS = cython.declare(cython.const[cython.int], 3)

# A word's prior is its suitability as a keyword, from 0 to 1. A Chinese noun's is 1.
_NON_NOUN_PRIOR = cython.declare(cython.const[cython.double], 0.6)
# Lowercase words are mostly markup or ordinary English.
_LOWERCASE_PRIOR = cython.declare(cython.const[cython.double], 0.15)
# Nearly all words with a capital count as rare terms, but many are only a symbol, a unit or the
# name of a tool.
_CAPITALIZED_PRIOR = cython.declare(cython.const[cython.double], 0.75)

# Term frequency is sublinear; otherwise a long text's keywords would be 工作 and 方面.
_FREQUENCY_EXPONENT = cython.declare(cython.const[cython.double], 0.8)
# A text states its topic early. A candidate at offset 0 gains _POSITION_BONUS occurrences, and one
# that first occurs at _HALF_BONUS_OFFSET gains half as many.
_POSITION_BONUS = cython.declare(cython.const[cython.double], 3)
_HALF_BONUS_OFFSET = cython.declare(cython.const[cython.double], 50)
# A frequent word of up to this many characters is too general to be a topic (方法, 影响), but a
# rare one is as specific as a longer word (高炉, 附子). Such a word's weight is therefore
# multiplied by `idf / DEFAULT_IDF`.
_MAX_SHORT_LENGTH = cython.declare(cython.const[cython.int], 2)
# The limit of that factor for a word that occurs once, since a segmentation error is also rare.
_MAX_SHORT_SINGLETON_FACTOR = cython.declare(cython.const[cython.double], 0.5)

# For a candidate whose occurrences span the whole text. A smaller range gains in proportion.
_SPREAD_FACTOR = cython.declare(cython.const[cython.double], 2.5)
# For a term. A phrase that is not a term gains in proportion to the terms among its words.
_TERM_FACTOR = cython.declare(cython.const[cython.double], 1.8)
# For a phrase that recurs or is a term. The words of any other may be adjacent by coincidence.
_COLLOCATION_FACTOR = cython.declare(cython.const[cython.double], 2)
# For a phrase that ends in a verbal noun, and so names an activity: 图像分类, 预算管理.
_ACTIVITY_FACTOR = cython.declare(cython.const[cython.double], 1.4)
# For each side that has an adjacent noun, since the candidate may be only part of a name.
_ADJACENT_NOUN_FACTOR = cython.declare(cython.const[cython.double], 0.7)

# Flags for how a candidate overlaps the keywords selected so far.
_IS_KEYWORD = cython.declare(cython.const[cython.uchar], 1)
_IS_INSIDE_KEYWORD = cython.declare(cython.const[cython.uchar], 2)
_IS_KEYWORD_PREFIX = cython.declare(cython.const[cython.uchar], 4)
_IS_KEYWORD_SUFFIX = cython.declare(cython.const[cython.uchar], 8)

# The features of one span.
_Word = cython.struct(
    key=cython.ulonglong,  # from `IdfTable.extend_key`
    prior=cython.double,  # 0 if the word cannot be part of a keyword
    idf=cython.double,  # from the user's table, or else the bundled one
    offset=cython.Py_ssize_t,  # the number of non-whitespace characters before it
    word_class=cython.int,
    is_term=cython.bint,  # whether it is a term of the IDF table, a name or a user word
)

_Candidate = cython.struct(
    entry_index=cython.Py_ssize_t,  # in `HashCounter.entries`
    occurrence_count=cython.Py_ssize_t,  # without the repeats that `_record_occurrence` skips
    weight=cython.double,  # until `select_keywords`, the sum of the priors of those occurrences
    idf=cython.double,  # the minimum over its words
    first_offset=cython.Py_ssize_t,
    last_offset=cython.Py_ssize_t,
    left_key=cython.ulonglong,  # the keys of the words adjacent to its last occurrence, or 0
    right_key=cython.ulonglong,
    term_fraction=cython.double,  # the fraction of its words that are terms
    is_phrase=cython.bint,
    is_term=cython.bint,  # as a whole
    is_noun_phrase=cython.bint,  # whether its first occurrence is a complete noun phrase
)


class IdfSections(NamedTuple):
    """The sections of an `IdfTable`'s buffer, in stored order."""

    fold: Any
    values: Any


@cython.final
@cython.cclass
class IdfTable:
    """A read-only view of the buffer that `idf_compiler.compile_idf_table` returns.

    `values` maps a word's key to its IDF (inverse document frequency) and flags, or to 0. A key
    ignores script, case, spaces and hyphens. A phrase's key continues the hash of its first word,
    so it does not depend on how the phrase is segmented.
    """

    fold: cython.const[cython.uint][::1]
    values: PerfectHashMap

    def __init__(self, buffer: Any) -> None:
        sections = unpack_sections(IdfSections, buffer)
        self.fold, self.values = sections.fold.cast("I"), PerfectHashMap(sections.values)

    def append_keys(self, words: str, keys: Any) -> None:
        """Append the key of each of the space-terminated `words` to the array `keys`."""
        key: cython.ulonglong = 0
        code_point = cython.declare(cython.uint)
        for char in words:
            if char == " ":
                keys.append(key)
                key = 0
            else:
                code_point = ord(char)
                key = self.extend_key(key, cython.address(code_point), 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def extend_key(
        self, key: cython.ulonglong, chars: cython.p_const_uint, length: cython.Py_ssize_t
    ) -> cython.ulonglong:
        """Return `key` extended by `chars[:length]`. The key of the empty string is 0."""
        for i in range(length):
            if chars[i] not in (ord(" "), ord("-")):
                key = update_hash(key, self.fold_char(chars[i]))
        return key

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fold_char(self, char: cython.uint) -> cython.uint:
        """Return the simplified, half-width, lowercase form of `char`."""
        return self.fold[char] if char < self.fold.shape[0] else char


@cython.final
@cython.cclass
class WordAnalyzer:
    """An extractor of the `_Word` features of one text, which may arrive in chunks.

    `class_by_tag` has the word class of each tag ID. `user_idf` is the user's mapping from word to
    IDF, or None. `char_count` is the number of non-whitespace characters analyzed so far.
    """

    table: IdfTable
    class_by_tag: cython.const[cython.uchar][::1]
    user_idf: object
    decoder: Decoder
    reversed_negations: Trie
    festivals: Trie
    char_count: cython.Py_ssize_t

    def __init__(
        self,
        table: IdfTable,
        class_by_tag: bytes,
        user_idf: Any,
        decoder: Decoder,
        reversed_negations: Trie,
        festivals: Trie,
    ) -> None:
        self.table, self.class_by_tag, self.user_idf = table, class_by_tag, user_idf
        self.decoder, self.festivals = decoder, festivals
        self.reversed_negations = reversed_negations

    @cython.cfunc
    def analyze_spans(self, workspace: Workspace, words: cython.pointer[_Word]) -> cython.void:
        """Fill one item of `words` for each span of `workspace`, then a sentinel with prior 0."""
        # Decoding has finished, so its arrays can be reused. The keys are looked up together, so
        # that their cache misses overlap.
        keys = cython.cast(cython.p_ulonglong, workspace.scratch)
        table_values = cython.address(workspace.offsets[0])
        for n in range(workspace.span_count):
            self._classify_span(workspace, words + n, n)
            keys[n] = words[n].key
        self.table.values.find_values(keys, workspace.span_count, table_values)
        for n in range(workspace.span_count):
            if words[n].prior:
                self._apply_table_value(workspace, words + n, n, table_values[n])
        words[workspace.span_count].prior = 0

    @cython.cfunc
    def _classify_span(
        self, workspace: Workspace, word: cython.pointer[_Word], span_index: cython.Py_ssize_t
    ) -> cython.void:
        """Fill every field of `word` except `idf`, from the span `span_index` and its tag."""
        start: cython.Py_ssize_t = workspace.starts[span_index]
        end: cython.Py_ssize_t = workspace.ends[span_index]
        word.key, word.prior, word.offset = 0, 0, self.char_count
        word.word_class = self.class_by_tag[workspace.tags[span_index]]
        if workspace.chars[start] == TEXT_SEPARATOR:
            return
        self.char_count += end - start
        if word.word_class == EXCLUDED:
            return
        is_user_word = self.decoder.is_user_word(workspace, start, end)
        if word.word_class == TIME_OR_NUMBER and _match_festival(
            self.festivals, workspace, span_index
        ):
            word.word_class, word.prior = STANDALONE_NAME, 1
        elif word.word_class > STANDALONE_NAME or is_user_word:
            word.word_class = max(word.word_class, STANDALONE_NAME)
            word.prior = 1 if word.word_class >= NOUN else _NON_NOUN_PRIOR
            word.prior *= 1 if is_user_word else _compute_spelling_prior(workspace, start, end)
        if word.prior:
            word.key = _compute_span_key(self.table, workspace, span_index)
            word.is_term = is_user_word or word.word_class in (STANDALONE_NAME, NAME)
            word.is_term |= workspace.char_classes[start] == UPPER

    @cython.cfunc
    def _apply_table_value(
        self,
        workspace: Workspace,
        word: cython.pointer[_Word],
        span_index: cython.Py_ssize_t,
        table_value: cython.uint,
    ) -> cython.void:
        """Update `word` with the IDF and flags in `table_value`, and with the user's IDF.

        If the word is a verb or an adjective, extend its span over any negation before it.
        """
        start, end = workspace.starts[span_index], workspace.ends[span_index]
        word.idf = 1.0 * (table_value & IDF_MASK) / IDF_STEPS_PER_NAT or DEFAULT_IDF
        word.is_term |= table_value & IS_TERM != 0
        if self.user_idf is not None:
            chars = cython.address(workspace.chars[start])
            word.idf = self.user_idf.get(PyUnicode_FromKindAndData(4, chars, end - start), word.idf)
        if table_value & IS_STOP_WORD or not word.idf > 0:  # `user_idf` may contain NaN
            word.prior = 0
        elif word.word_class in (VERB, ADJECTIVE):
            # Merge 不 and 干净; otherwise a complaint would be reported as praise.
            workspace.starts[span_index] = find_negation_start(
                self.reversed_negations, workspace, start
            )
            if workspace.starts[span_index] < start:
                word.key = _compute_span_key(self.table, workspace, span_index)


@cython.final
@cython.cclass
class CandidateCounter(HashCounter):
    """The keyword candidates of one text, which may arrive in chunks."""

    analyzer: WordAnalyzer
    table: IdfTable
    max_phrase_words: cython.int
    decoder: Decoder
    stop_words: Trie  # the user's; a phrase may equal neither a stop word nor a blocked word
    candidates: cython.pointer[_Candidate]  # parallel to `entries` until they are sorted

    def __init__(self, analyzer: WordAnalyzer, allow_phrases: bool, pipeline: Any) -> None:
        self.analyzer, self.table = analyzer, analyzer.table
        self.max_phrase_words = _MAX_PHRASE_WORDS if allow_phrases else 1
        self.decoder, self.stop_words = pipeline.decoder, pipeline.stop_words

    def __dealloc__(self) -> None:
        free(self.candidates)

    def count_text(self, workspace: Workspace) -> None:
        """Count the candidates in the tagged spans of `workspace`, which exclude whitespace."""
        first_new_index = self.entry_count
        self.reserve_capacity(
            workspace.span_count * self.max_phrase_words,
            workspace.char_count * _MAX_PHRASE_WORDS**2,
        )
        memory = reallocate(self.candidates, self.capacity * cython.sizeof(_Candidate))
        self.candidates = cython.cast(cython.pointer[_Candidate], memory)
        memory = reallocate(cython.NULL, (workspace.span_count + 1) * cython.sizeof(_Word))
        words = cython.cast(cython.pointer[_Word], memory)
        try:
            self.analyzer.analyze_spans(workspace, words)
            for n in range(workspace.span_count):
                if words[n].prior:
                    self._count_candidates_at(workspace, words, n)
        finally:
            free(words)
        while first_new_index < self.entry_count:
            self._look_up_candidates(
                first_new_index, min(BLOCK_SIZE, self.entry_count - first_new_index)
            )
            first_new_index += BLOCK_SIZE

    def select_keywords(self, top: cython.Py_ssize_t) -> list:
        """Return up to `top` keywords, or all if `top` is -1, scaled so that the first weighs 1.

        This sorts `candidates` in place, so call it once, after the last `count_text`.
        """
        for entry_index in range(self.entry_count):
            self.candidates[entry_index].weight = self._compute_weight(entry_index)
        qsort(self.candidates, self.entry_count, cython.sizeof(_Candidate), _compare_by_weight)
        overlap_flags: cython.uchar[::1] = bytearray(self.entry_count + 1)
        keywords: list = []
        for candidate in self.candidates[: self.entry_count]:
            if len(keywords) == top or not candidate.weight > 0:
                break
            if not self._scan_overlaps(candidate, overlap_flags, should_mark=False):
                self._scan_overlaps(candidate, overlap_flags, should_mark=True)
                word = self.get_word(candidate.entry_index)
                relative_weight = candidate.weight / self.candidates[0].weight
                keywords.append(tuple.__new__(Keyword, (word, relative_weight)))
        return keywords

    @cython.cfunc
    def _count_candidates_at(
        self, workspace: Workspace, words: cython.pointer[_Word], first: cython.Py_ssize_t
    ) -> cython.void:
        """Count the word `words[first]`, and each phrase that begins with it."""
        start = workspace.starts[first]
        left = (
            words + first - 1
            if first and _can_join_next(workspace, words, first - 1)
            else cython.NULL
        )
        key: cython.ulonglong = 0
        idf = words[first].idf
        term_count: cython.double = 0
        for last in range(first, first + self.max_phrase_words):
            end = workspace.ends[last]
            length: cython.Py_ssize_t = end - workspace.starts[last]
            key = self.table.extend_key(key, cython.address(workspace.chars[end - length]), length)
            idf = min(idf, words[last].idf)
            term_count += words[last].is_term
            right = words + last + 1 if _can_join_next(workspace, words, last) else cython.NULL
            if self._is_eligible(workspace, start, end, last > first):
                entry_index = self.add_occurrence(
                    key, cython.address(workspace.chars[start]), end - start
                )
                candidate = self.candidates + entry_index
                if self.entries[entry_index].count == 1:
                    memset(candidate, 0, cython.sizeof(_Candidate))
                    candidate.entry_index, candidate.first_offset = entry_index, words[first].offset
                    candidate.idf, candidate.term_fraction = idf, term_count / (last - first + 1)
                    candidate.is_phrase = last > first
                    candidate.is_term = self.decoder.is_user_word(workspace, start, end)
                _record_occurrence(candidate, left, words + first, words + last, right)
            if right == cython.NULL:
                return

    @cython.cfunc
    def _is_eligible(
        self,
        workspace: Workspace,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        is_phrase: cython.bint,
    ) -> cython.bint:
        """Return whether the word or phrase at `workspace.chars[start:end]` may be a keyword."""
        if not is_phrase:
            return end - start > 1 or self.decoder.is_user_word(workspace, start, end)
        is_blocked = _is_in_trie(self.decoder.blocked_words, workspace, start, end)
        return not (is_blocked or _is_in_trie(self.stop_words, workspace, start, end))

    @cython.cfunc
    def _look_up_candidates(
        self, first_index: cython.Py_ssize_t, candidate_count: cython.Py_ssize_t
    ) -> cython.void:
        """Apply the IDF tables to `candidate_count` <= BLOCK_SIZE candidates from `first_index`.

        Each candidate is looked up as a whole, because a phrase may be a term or a stop word.
        """
        keys = cython.declare(cython.ulonglong[BLOCK_SIZE])
        table_values = cython.declare(cython.uint[BLOCK_SIZE])
        for k in range(BLOCK_SIZE):
            keys[k] = self.entries[first_index + k].key if k < candidate_count else 0
        self.table.values.find_values(keys, candidate_count, table_values)
        for k in range(candidate_count):
            candidate = self.candidates + first_index + k
            candidate.is_term |= table_values[k] & IS_TERM != 0
            if candidate.is_phrase and self.analyzer.user_idf is not None:
                phrase = self.get_word(first_index + k)
                candidate.idf = self.analyzer.user_idf.get(phrase, candidate.idf)
            if table_values[k] & IS_STOP_WORD:
                candidate.idf = 0

    @cython.cfunc
    def _compute_weight(self, entry_index: cython.Py_ssize_t) -> cython.double:
        """Return the final weight of the candidate `entry_index`, or 0 to reject it."""
        candidate = self.candidates[entry_index]
        text_length: cython.double = self.analyzer.char_count
        bonus_fraction = _HALF_BONUS_OFFSET / (_HALF_BONUS_OFFSET + candidate.first_offset)
        frequency = candidate.occurrence_count + _POSITION_BONUS * bonus_fraction
        tf_idf = pow(frequency, _FREQUENCY_EXPONENT) * candidate.idf
        weight = tf_idf * candidate.weight / candidate.occurrence_count  # times the mean prior
        offset_range = candidate.last_offset - candidate.first_offset
        weight *= 1 + (_SPREAD_FACTOR - 1) * offset_range / text_length
        weight *= 1 + (_TERM_FACTOR - 1) * (1 if candidate.is_term else candidate.term_fraction)
        is_recurring: cython.bint = candidate.occurrence_count > 1
        if self.entries[entry_index].length <= _MAX_SHORT_LENGTH:
            weight *= min(
                candidate.idf / DEFAULT_IDF, 1 if is_recurring else _MAX_SHORT_SINGLETON_FACTOR
            )
        if candidate.is_phrase:
            if candidate.is_term or is_recurring:
                weight *= _COLLOCATION_FACTOR
            elif not candidate.is_noun_phrase:
                return 0
        return weight if weight > 0 else 0  # `user_idf` may contain NaN

    @cython.cfunc
    def _scan_overlaps(
        self, candidate: _Candidate, overlap_flags: cython.uchar[::1], should_mark: cython.bint
    ) -> cython.bint:
        """Return whether `candidate` overlaps a selected keyword, according to `overlap_flags`.

        If `should_mark`, record `candidate` in `overlap_flags` as a keyword and return False.

        A candidate overlaps a keyword if either contains the other, or if a prefix of one is a
        suffix of the other, as with 开发后端 and java开发. Both modes visit only the candidates
        that are substrings of this one, so the time does not grow with the number of keywords.
        """
        entry = self.entries[candidate.entry_index]
        chars, length = self.chars + entry.start, cython.cast(cython.Py_ssize_t, entry.length)
        if overlap_flags[candidate.entry_index] and not should_mark:
            return True
        for start in range(length):
            if self._is_between_letters(chars, start, length):
                continue
            key = self.table.extend_key(0, chars + start, 1)
            # Skip single characters: such a user word is part of many unrelated words.
            for end in range(start + 2, length + 1):
                key = self.table.extend_key(key, chars + end - 1, 1)
                substring_index = self.find_entry(key)
                if substring_index < 0 or self._is_between_letters(chars, end, length):
                    continue
                is_prefix, is_suffix = start == 0, end == length
                if should_mark:
                    is_whole: cython.bint = substring_index == candidate.entry_index
                    overlap_flags[substring_index] |= (
                        (_IS_KEYWORD if is_whole else _IS_INSIDE_KEYWORD)
                        | _IS_KEYWORD_PREFIX * is_prefix
                        | _IS_KEYWORD_SUFFIX * is_suffix
                    )
                    continue
                conflict_mask: cython.int = _IS_KEYWORD
                # A term is a distinct concept, even if it shares a word with a keyword.
                if not candidate.is_term:
                    conflict_mask |= _IS_KEYWORD_SUFFIX * is_prefix | _IS_KEYWORD_PREFIX * is_suffix
                if overlap_flags[substring_index] & conflict_mask:
                    return True
        return False

    @cython.cfunc
    @cython.inline
    def _is_between_letters(
        self, chars: cython.p_uint, gap: cython.Py_ssize_t, length: cython.Py_ssize_t
    ) -> cython.bint:
        """Return whether `gap` is between two Latin letters of `chars[:length]`, as in DET|AI|L.

        The gap before a plural's final s is an exception, so that GPUs contains GPU.
        """
        if not 0 < gap < length or (gap == length - 1 and chars[gap] == ord("s")):
            return False
        left, right = self.table.fold_char(chars[gap - 1]), self.table.fold_char(chars[gap])
        return ord("a") <= min(left, right) and max(left, right) <= ord("z")


@cython.cfunc
def _is_in_trie(
    trie: Trie | None, workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether `trie` exists and contains `workspace.chars[start:end]`."""
    return trie is not None and trie.get_span_value(workspace, start, end) != 0


@cython.cfunc
def _compute_span_key(
    table: IdfTable, workspace: Workspace, span_index: cython.Py_ssize_t
) -> cython.ulonglong:
    """Return the key in `table` of the span `span_index`."""
    start, end = workspace.starts[span_index], workspace.ends[span_index]
    return table.extend_key(0, cython.address(workspace.chars[start]), end - start)


@cython.cfunc
def _match_festival(
    festivals: Trie, workspace: Workspace, span_index: cython.Py_ssize_t
) -> cython.bint:
    """Return whether the span `span_index` ends one of `festivals`, or is a name ending in 节.

    If the festival was segmented into several spans, such as 双|十一, extend this span to cover it.
    """
    end = workspace.ends[span_index]
    start = _find_match_start(festivals, workspace, span_index, end)
    if start < end:
        workspace.starts[span_index] = start
        return True
    if end - workspace.starts[span_index] < 2:
        return False
    if workspace.chars[end - 1] not in (ord("节"), ord("節")):
        return False
    # After a number, as in 第三节, 节 means a section.
    penultimate: cython.Py_UCS4 = workspace.chars[end - 2]
    return (
        workspace.char_classes[end - 2] == HAN and penultimate not in "一二两兩三四五六七八九十几幾"
    )


@cython.cfunc
def _find_match_start(
    trie: Trie, workspace: Workspace, last_span: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the start of the longest word in `trie` that ends at `end`, or `end` if none does.

    The word must start where one of the _MAX_MERGED_SPANS spans up to `last_span` starts.
    """
    for n in range(max(last_span + 1 - _MAX_MERGED_SPANS, 0), last_span + 1):
        if trie.get_span_value(workspace, workspace.starts[n], end):
            return workspace.starts[n]
    return end


@cython.cfunc
def _compute_spelling_prior(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.double:
    """Return the prior that the characters `workspace.chars[start:end]` give a word.

    It is 1 for a Chinese word, less for an alphanumeric token, and 0 for an address or a code.
    """
    class_mask: cython.uint = 0  # one bit for each character class in the word
    for i in range(start, end):
        class_mask |= 1 << workspace.char_classes[i]
        if workspace.chars[i] in (ord("/"), ord("@"), ord("_"), ord(":")):
            return 0
    if end - start > _MAX_WORD_LENGTH or (end - start == 1 and class_mask != 1 << HAN):
        return 0
    if class_mask & (1 << HAN):
        return 1
    return _CAPITALIZED_PRIOR if class_mask & (1 << UPPER) else _LOWERCASE_PRIOR


@cython.cfunc
def _record_occurrence(
    candidate: cython.pointer[_Candidate],
    left: cython.pointer[_Word],
    first: cython.pointer[_Word],
    last: cython.pointer[_Word],
    right: cython.pointer[_Word],
) -> cython.void:
    """Update `candidate` with its occurrence as the words from `first` to `last`.

    `left` and `right` are the adjacent words that could extend the phrase, or NULL. If either was
    also adjacent to the previous occurrence, this one is not counted, because what recurs is a
    longer phrase: 实现中华民族 gains nothing from repeats of 实现中华民族伟大复兴.
    """
    left_key: cython.ulonglong = left.key if left else 0
    right_key: cython.ulonglong = right.key if right else 0
    is_repeat: cython.bint = left_key != 0 and left_key == candidate.left_key
    is_repeat |= right_key != 0 and right_key == candidate.right_key
    candidate.left_key, candidate.right_key = left_key, right_key
    candidate.last_offset = first.offset
    if is_repeat:
        return
    prior = last.prior  # the last word is the head of a phrase
    has_predicate: cython.bint = last.word_class < NOUN
    for k in range(last - first):
        if first[k].word_class == VERB or (first[k].word_class == ADJECTIVE and k):
            has_predicate, prior = True, min(prior, first[k].prior)
    if last > first and last.word_class == VERBAL_NOUN:
        prior *= _ACTIVITY_FACTOR
    has_left_noun: cython.bint = left != cython.NULL and left.word_class >= MODIFIER
    has_right_noun: cython.bint = right != cython.NULL and right.word_class >= MODIFIER
    if not candidate.occurrence_count:
        candidate.is_noun_phrase = not (has_predicate or has_left_noun or has_right_noun)
    prior *= _ADJACENT_NOUN_FACTOR if has_left_noun else 1
    prior *= _ADJACENT_NOUN_FACTOR if has_right_noun else 1
    candidate.occurrence_count += 1
    candidate.weight += prior


@cython.cfunc
def _can_join_next(
    workspace: Workspace, words: cython.pointer[_Word], index: cython.Py_ssize_t
) -> cython.bint:
    """Return whether `words[index]` and the next word may be in one phrase.

    One space may separate them, unless it is between two Han characters.
    """
    if not (words[index].prior and words[index + 1].prior):
        return False
    if min(words[index].word_class, words[index + 1].word_class) <= STANDALONE_NAME:
        return False
    end, next_start = workspace.ends[index], workspace.starts[index + 1]
    if next_start == end + 1 and workspace.chars[end] == ord(" "):
        return workspace.char_classes[end - 1] != HAN or workspace.char_classes[next_start] != HAN
    return next_start == end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare_by_weight(
    left_item: cython.p_const_void, right_item: cython.p_const_void
) -> cython.int:
    """Order two `_Candidate` structs by descending weight, then by first occurrence."""
    left = cython.cast(cython.pointer[_Candidate], left_item)
    right = cython.cast(cython.pointer[_Candidate], right_item)
    if left.weight == right.weight:
        return -1 if left.entry_index < right.entry_index else 1
    return -1 if left.weight > right.weight else 1
