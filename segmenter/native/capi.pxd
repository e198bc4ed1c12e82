# The C functions that the kernels need and Cython does not declare suitably.

from cpython.object cimport PyObject, PyTypeObject

cdef extern from "Python.h":
    void Py_SET_TYPE(PyObject* value, PyTypeObject* new_type)
    object PyUnicode_New(Py_ssize_t size, unsigned int max_char)
    void* PyUnicode_DATA(object text)
    str PyUnicode_FromKindAndData(int char_width, const void* chars, Py_ssize_t size)
    void PyObject_GC_Track(void* container)
    void PyObject_GC_UnTrack(void* container)
    void* PyUnicode_AsUCS4(object text, Py_UCS4* out, Py_ssize_t capacity, int copy_null) except NULL

cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define prefetch(address) __builtin_prefetch(address)
    #elif defined(_M_ARM64) || defined(_M_ARM64EC)
    #include <intrin.h>
    #define prefetch(address) __prefetch((const void*)(address))
    #elif defined(_M_X64) || defined(_M_IX86)
    #include <xmmintrin.h>
    #define prefetch(address) _mm_prefetch((const char*)(address), _MM_HINT_T0)
    #else
    #define prefetch(address) ((void)(address))
    #endif
    """
    void prefetch(const void* address) noexcept nogil
