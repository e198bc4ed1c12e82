cimport cython
from segmenter.native.containers_kernel cimport PerfectHashMap

@cython.final
cdef class TransitionPosteriors:
    cdef const double* probabilities
    cdef const int* successors
    cdef const unsigned short* constraints
    cdef Py_ssize_t state_count
    cdef object owned_arrays

    cdef double compute_boundary_probability(self, Py_ssize_t gap) noexcept nogil
    cdef double compute_word_probability(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil
    cdef double compute_path_probability(
        self, const unsigned char* boundaries, Py_ssize_t gap_count
    ) noexcept nogil
    cdef Py_ssize_t _get_successor(self, Py_ssize_t step, Py_ssize_t state, int is_boundary) noexcept nogil

@cython.final
cdef class LikelihoodTable:
    cdef readonly const unsigned int[::1] alphabet
    cdef const unsigned long long[::1] shapes
    cdef PerfectHashMap index
    cdef const float[:, ::1] rows

    cdef void compute_weights(
        self, const unsigned int* symbols, Py_ssize_t step_count, double* weights
    ) noexcept nogil

cdef double _run_backward_pass(
    double* weights, const unsigned short* constraints, Py_ssize_t step_count
) noexcept nogil
cdef void _run_forward_pass(double* weights, Py_ssize_t step_count) noexcept nogil
