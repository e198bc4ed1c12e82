cimport cython
from segmenter.decode.workspace_kernel cimport Workspace
from segmenter.model.table_kernel cimport ScoreTable
from segmenter.native.containers_kernel cimport Trie, WordMatcher

ctypedef struct Span:
    Py_ssize_t start, end

@cython.final
cdef class UserRules:
    cdef readonly WordMatcher user_words
    cdef WordMatcher vocabulary
    cdef Trie blocked_words
    cdef unsigned int min_rank
    cdef bint has_frequent_words

    cdef void apply_user_constraints(
        self, Workspace workspace, bint include_words, bint is_decoded
    ) noexcept nogil
    cdef inline Py_ssize_t _find_word_end(
        self, Workspace workspace, Py_ssize_t start, bint is_decoded
    ) noexcept nogil
    cdef inline bint _is_rejected(self, Workspace workspace, Span word, unsigned int rank) noexcept nogil
    cdef bint _is_gap_protected(
        self, Workspace workspace, Py_ssize_t gap, Span word, unsigned int rank
    ) noexcept nogil
    cdef bint _has_dominant_overlap(self, Workspace workspace, Span word) noexcept nogil
    cdef bint _is_dominant(self, Workspace workspace, unsigned int rank, Span other) noexcept nogil

@cython.final
cdef class Decoder:
    cdef readonly ScoreTable table
    cdef UserRules user_rules
    cdef WordMatcher user_words
    cdef Trie blocked_words
    cdef bint is_coarse, splits_whitespace

    cdef void apply_default_rules(self, Workspace workspace) noexcept nogil
    cdef void find_boundaries(self, Workspace workspace, bint match_vocabulary) noexcept nogil
    cdef void match_vocabulary(self, Workspace workspace) noexcept nogil
    cdef void apply_blocked_words(self, Workspace workspace) noexcept nogil
    cdef bint is_user_word(self, Workspace workspace, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef void _redecode_dirty_spans(self, Workspace workspace, bint forbid_blocked) noexcept nogil
    cdef void _decode_range(
        self,
        Workspace workspace,
        Py_ssize_t start,
        Py_ssize_t end,
        bint match_vocabulary,
        bint skip_constrained,
    ) noexcept nogil

cdef void constrain_compounds(Workspace workspace) noexcept nogil
cdef void _constrain_span(Workspace workspace, Py_ssize_t start, Py_ssize_t end) noexcept nogil
cdef void _merge_compounds(
    Workspace workspace, WordMatcher vocabulary, Trie blocked_words, Py_ssize_t start, Py_ssize_t end
) noexcept nogil
cdef void _split_blocked_tokens(
    Workspace workspace, Trie blocked_words, bint update_constraints
) noexcept nogil
cdef void _forbid_blocked_words(
    Workspace workspace, Trie blocked_words, Py_ssize_t start, Py_ssize_t end
) noexcept nogil
