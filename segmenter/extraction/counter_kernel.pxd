from segmenter.decode.workspace_kernel cimport Workspace
from segmenter.native.containers_kernel cimport Trie

# One distinct word. Its first spelling is `HashCounter.chars[start : start + length]`.
ctypedef struct Entry:
    unsigned long long key
    long long count
    Py_ssize_t start
    unsigned int length

cdef class HashCounter:
    cdef Entry* entries
    cdef unsigned int* slots
    cdef unsigned int* chars
    cdef Py_ssize_t entry_count, capacity, char_count, char_capacity
    cdef int slot_bits
    cdef readonly long long token_count

    cdef int reserve_capacity(self, Py_ssize_t extra_entries, Py_ssize_t extra_chars) except -1
    cdef Py_ssize_t add_occurrence(
        self, unsigned long long key, const unsigned int* chars, Py_ssize_t length
    ) noexcept nogil
    cdef Py_ssize_t find_entry(self, unsigned long long key) noexcept nogil
    cdef str get_word(self, Py_ssize_t entry_index)

cdef Py_ssize_t find_negation_start(
    Trie reversed_negations, Workspace workspace, Py_ssize_t word_start
) noexcept nogil
