from segmenter.native.constants_kernel cimport DIGIT, LOWER, UPPER
from segmenter.native.text_buffer_kernel cimport TextBuffer

cpdef void scan_text(TextBuffer text, const unsigned int[::1] alphabet) noexcept nogil
cdef void split_whitespace(TextBuffer text) noexcept nogil

cpdef void encode_text(TextBuffer text, const unsigned int[::1] alphabet) noexcept nogil
cdef void encode_span(
    TextBuffer text,
    const unsigned int* alphabet,
    Py_ssize_t start,
    Py_ssize_t end,
    bint skip_constrained,
) noexcept nogil

cdef Py_ssize_t find_token_end(TextBuffer text, Py_ssize_t start) noexcept nogil
cdef Py_UCS4 to_halfwidth(TextBuffer text, Py_ssize_t i) noexcept nogil

cdef inline bint is_alphanumeric(TextBuffer text, Py_ssize_t i) noexcept nogil:
    # Return whether character `i` is a letter or a digit. Other kernels call this for every
    # letter, and can inline it only from a .pxd.
    return text.char_classes[i] in (LOWER, UPPER, DIGIT)
