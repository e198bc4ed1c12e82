cimport cython
from segmenter.native.containers_kernel cimport Trie
from segmenter.native.text_buffer_kernel cimport TextBuffer
from segmenter.output.objects_kernel cimport StringCache

@cython.final
cdef class Workspace(TextBuffer):
    cdef StringCache string_cache
    cdef readonly unsigned short[::1] boundaries
    cdef unsigned short[::1] backpointers
    cdef const unsigned int[::1] pattern_matches
    cdef unsigned int[::1] vocabulary_matches, user_word_matches, dirty_spans
    cdef Py_ssize_t dirty_span_count
    cdef unsigned long long[::1] tagger_memory

    cdef void mark_dirty(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil

cdef class SpanTagger:
    cdef readonly list tag_names

    cdef void reserve_memory(self, Workspace workspace)
    cdef void tag_spans(self, Workspace workspace) noexcept nogil

cdef void find_word_spans(Workspace workspace) noexcept nogil
cdef void drop_spans(Workspace workspace, unsigned int dropped_classes, Trie dropped_words) noexcept nogil
cdef void insert_span(Workspace workspace, unsigned int start, unsigned int end) noexcept nogil
