cimport cython
from segmenter.native.constants_kernel cimport BLOCK_SIZE
from segmenter.native.text_buffer_kernel cimport TextBuffer

@cython.final
cdef class PerfectHashMap:
    cdef const unsigned short[::1] pilots
    cdef const unsigned long long[::1] slots
    cdef int value_bits

    cdef void find_values(
        self, const unsigned long long* keys, Py_ssize_t count, unsigned int* values
    ) noexcept nogil

# The hash of a prefix in the high 32 bits, and its slot index in the low 32 bits.
ctypedef unsigned long long TrieNode

@cython.final
cdef class Trie:
    cdef const unsigned char[::1] prefix_filter
    cdef const unsigned long long[::1] slots
    cdef const unsigned int[::1] alphabet
    cdef unsigned int alphabet_size

    cdef TrieNode get_child(self, TrieNode node, unsigned int char) noexcept nogil
    cdef unsigned int get_value(self, TrieNode node) noexcept nogil
    cdef unsigned int get_span_value(self, TextBuffer text, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef void prefetch_walk(self, TextBuffer text, Py_ssize_t start) noexcept nogil
    cdef unsigned int _fold_char(self, unsigned int char) noexcept nogil
    cdef bint _may_contain_prefix(self, unsigned int prefix_hash) noexcept nogil

cdef enum:
    KEYS_PER_BLOCK = 2 * BLOCK_SIZE  # each character of a block starts one bigram and one trigram

ctypedef struct WordMatch:
    unsigned int end  # the character index at which the word ends
    unsigned int entry  # its rank and flags

@cython.final
cdef class WordMatcher:
    cdef Trie trie
    cdef PerfectHashMap short_words
    cdef const unsigned int[::1] fold
    cdef unsigned long long[::1] bloom_filter
    cdef unsigned char[::1] single_char_ranks

    cdef void fill_entries(self, TextBuffer text, unsigned int* entries) noexcept nogil
    cdef Py_ssize_t find_matches(
        self, TextBuffer text, const unsigned int* entries, Py_ssize_t start, WordMatch* matches
    ) noexcept nogil
    cdef unsigned int get_rank(
        self, TextBuffer text, const unsigned int* entries, Py_ssize_t start, Py_ssize_t end
    ) noexcept nogil
