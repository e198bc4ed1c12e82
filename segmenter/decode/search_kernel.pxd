from segmenter.decode.workspace_kernel cimport Workspace
from segmenter.native.containers_kernel cimport Trie, WordMatcher

cdef void find_search_spans(
    Workspace workspace, WordMatcher vocabulary, WordMatcher user_words
) noexcept nogil
cdef void find_full_mode_spans(
    Workspace workspace, WordMatcher vocabulary, WordMatcher user_words, Trie blocked_words
) noexcept nogil
cdef void _add_alphanumeric_parts(
    Workspace workspace, Py_ssize_t word_start, Py_ssize_t word_end, Py_ssize_t start
) noexcept nogil
