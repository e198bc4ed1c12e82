cimport cython
from cpython.object cimport PyObject
from segmenter.native.text_buffer_kernel cimport TextBuffer

@cython.final
cdef class StringCache:
    cdef list values
    cdef unsigned long long[::1] keys

    cdef int fill_block(
        self, TextBuffer text, Py_ssize_t first, Py_ssize_t count, list tag_names, PyObject** out
    ) except -1

cdef list build_words(
    TextBuffer text, StringCache cache, Py_ssize_t first, Py_ssize_t last, list tag_names
)
cdef list build_tokens(
    TextBuffer text,
    StringCache cache,
    Py_ssize_t first,
    Py_ssize_t last,
    Py_ssize_t origin,
    list tag_names,
)
cdef list build_scored_tokens(TextBuffer text, StringCache cache, const double* probabilities)
cdef list build_batch_results(TextBuffer text, StringCache cache, bint with_offsets, list tag_names)
