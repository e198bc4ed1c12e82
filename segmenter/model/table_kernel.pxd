cimport cython
from segmenter.native.containers_kernel cimport PerfectHashMap
from segmenter.native.containers_kernel cimport WordMatcher

ctypedef struct NgramSlots:
    unsigned long long bigram, trigram

@cython.final
cdef class ScoreTable:
    cdef readonly const unsigned int[::1] symbol_ids
    cdef readonly object fold, ngrams
    cdef PerfectHashMap index
    cdef const short[::1] rows, symbol_rows
    cdef readonly double unit
    cdef const double[:, ::1] scales
    cdef readonly WordMatcher vocabulary
    cdef readonly double total_word_count
    cdef readonly bint has_compounds

    cdef void compute_weights(
        self, const unsigned int* symbols, Py_ssize_t step_count, double* out
    ) noexcept nogil
    cdef void look_up_ngrams(
        self, const unsigned int* symbols, Py_ssize_t step_count, NgramSlots* results
    ) noexcept nogil
    cdef void _compute_scaled_scores(
        self, const unsigned int* symbols, Py_ssize_t step_count, double* out, int scale_index
    ) noexcept nogil
