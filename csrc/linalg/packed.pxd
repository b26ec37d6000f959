"""A symmetric matrix as its lower triangle, row by row."""


cdef inline Py_ssize_t triangle(Py_ssize_t dim) noexcept nogil:
    return dim * (dim + 1) // 2


cdef inline int pair_index(int i, int j) noexcept nogil:
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)
