# This is in a .pxd because Cython inlines a function into other modules only from one.

from segmenter.native.constants_kernel cimport FOLD_TABLE_SIZE

cdef inline unsigned int fold_char(unsigned int char, const unsigned int* fold) noexcept nogil:
    # Map a code point through an array from `build_fold_table`.
    return fold[char] if char < FOLD_TABLE_SIZE else char
