"""Columns of a matrix in any memory order."""

from simd.vec cimport LANES, Vec


cdef inline Vec load_column(
    const double* first, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    """Values `stride` bytes apart. Beyond `count` of them the last repeats, and so adds no work."""
    cdef double values[32]
    cdef const char* at = <const char*>first
    cdef Py_ssize_t lane
    if stride == sizeof(double) and count >= LANES:
        return Vec.load(first)
    for lane in range(LANES):
        values[lane] = (<const double*>(at + min(lane, count - 1) * stride))[0]
    return Vec.load(values)
