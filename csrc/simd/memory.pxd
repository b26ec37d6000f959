"""Workspace that is safe to hold Vecs."""

from libcpp.vector cimport vector

from simd.vec cimport LANES, Vec


cdef inline double* aligned_doubles(vector[double]* storage, Py_ssize_t count) except NULL:
    """Zeros that start on a cache line and live as long as `storage`.

    They are aligned by hand: glibc does not reuse freed aligned blocks, so vector[Vec] would
    grow a backtest's memory every day.
    """
    storage.resize(count + 8)
    return <double*>((<size_t>storage.data() + 63) // 64 * 64)


cdef inline Vec* aligned_vecs(vector[double]* storage, Py_ssize_t count) except NULL:
    return <Vec*>aligned_doubles(storage, count * LANES)
