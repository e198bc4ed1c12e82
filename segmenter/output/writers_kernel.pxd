from segmenter.native.text_buffer_kernel cimport TextBuffer

# Concatenated UTF-8 strings. String k is data[offsets[k] : offsets[k + 1]].
cdef struct PackedStrings:
    unsigned char* data
    unsigned int* offsets

cdef class Writer:
    cdef bytes _literal_data
    cdef unsigned int[::1] _literal_offsets
    cdef PackedStrings literals
    cdef Py_ssize_t max_literal_size
    cdef bint escape_json

    cpdef bytes write(self, TextBuffer text)
    cdef Py_ssize_t compute_capacity(self, TextBuffer text, Py_ssize_t word_bytes) noexcept
    cdef unsigned char* write_spans(
        self, TextBuffer text, PackedStrings utf8, unsigned char* out
    ) noexcept nogil

cdef unsigned char* copy_strings(
    unsigned char* out, PackedStrings strings, Py_ssize_t start, Py_ssize_t end
) noexcept nogil
cdef unsigned char* write_decimal(unsigned char* out, unsigned int value) noexcept nogil
