cimport cython
from segmenter.decode.decoder_kernel cimport Decoder
from segmenter.decode.workspace_kernel cimport SpanTagger, Workspace
from segmenter.native.containers_kernel cimport Trie, WordMatcher

@cython.final
cdef class SegmentationPipeline:
    cdef readonly Decoder decoder
    cdef readonly Trie stop_words
    cdef readonly list tag_names
    cdef SpanTagger tagger
    cdef object find_matches
    cdef unsigned int dropped_classes
    cdef WordMatcher vocabulary
    cdef list workspace_pool
    cdef bint has_been_used
    cdef Workspace cached_workspace

    cpdef list cut(self, object text, int mode, bint offsets)
    cdef Workspace segment_text(self, object text, int mode)
    cdef object release_workspace(self, Workspace workspace, object result)
    cdef void _apply_blocked_words_for_analysis(self, Workspace workspace)
    cdef Workspace _load_text(self, str string, object separators)
    cdef Workspace _load_source(self, object source)
    cdef Workspace _load_batch(self, list texts)
    cdef Workspace _decode_text(self, Workspace workspace, int mode, unsigned int dropped_classes)
    cdef Workspace _acquire_workspace(self, Py_ssize_t char_count)
    cdef void _match_patterns(self, Workspace workspace)
    cdef void _run_decoder(self, Workspace workspace, int mode) noexcept nogil
    cdef void _find_spans(self, Workspace workspace, int mode, unsigned int dropped_classes) noexcept nogil

cpdef int resolve_mode(bint search, bint full, bint tags) except -1
