cdef class TextBuffer:
    cdef readonly Py_ssize_t capacity, char_count
    cdef readonly unsigned int[::1] chars
    cdef readonly unsigned short[::1] char_classes, boundary_constraints
    cdef bint has_clusters
    cdef readonly Py_ssize_t scan_step_count

    cdef readonly Py_ssize_t symbol_count
    cdef readonly unsigned int[::1] symbols, offsets
    cdef readonly unsigned short[::1] symbol_constraints

    cdef const unsigned int[::1] separators
    cdef unsigned int[::1] starts, ends
    cdef Py_ssize_t span_count
    cdef bint has_overflowed
    cdef unsigned short[::1] tags

    cdef unsigned long long[::1] scratch_memory
    cdef void* scratch

    cpdef void load(self, str string)
    cdef void set_length(self, Py_ssize_t char_count) noexcept
    cdef void reserve_span_capacity(self, Py_ssize_t span_capacity)

cdef object allocate_array(Py_ssize_t item_count, Py_ssize_t item_size)
cdef void* reallocate(void* memory, Py_ssize_t size) except NULL
