cimport cython
from segmenter.decode.decoder_kernel cimport Span
from segmenter.decode.pipeline_kernel cimport SegmentationPipeline
from segmenter.decode.workspace_kernel cimport Workspace
from segmenter.native.containers_kernel cimport Trie, WordMatcher

@cython.final
cdef class IndexTermExtractor:
    cdef SegmentationPipeline pipeline
    cdef unsigned int[::1] fold
    cdef Trie stop_words
    cdef int mode

    cdef Workspace _segment_text(self, object text)
    cdef Py_ssize_t _find_term_spans(self, Workspace workspace) except -1
    cdef void _add_subwords(self, Workspace workspace, Py_ssize_t word_start, Py_ssize_t word_end) noexcept
    cdef void _add_matches(
        self, Workspace workspace, Span word, Py_ssize_t start, WordMatcher matcher, unsigned int* entries
    ) noexcept
    cdef inline void _add_subword(self, Workspace workspace, Span word, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef bint _fold_text(self, Workspace workspace) noexcept
    cdef list _build_terms(self, Workspace workspace, bint has_rare_chars)
    cdef str _build_normalized_term(self, Workspace workspace, Py_ssize_t span_index)
