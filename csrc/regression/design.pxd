"""A regression in an orthogonal basis. Each of its rows is a regressor, of mean square 1."""

from simd.vec cimport LANES, Vec, vecs_in

cdef struct Design:
    const double* basis
    const double* y
    Py_ssize_t size  # regressors
    Py_ssize_t n


cdef inline double entry(const Design* design, Py_ssize_t j, Py_ssize_t i) noexcept nogil:
    return design.basis[j * design.n + i]


cdef inline void subtract_fit(
    const Design* design, const double* y, const double* coef, double* out
) noexcept nogil:
    """out = y - coef . basis, where a y of NULL is 0. out is padded with zeros to whole Vecs."""
    cdef Py_ssize_t n = design.n, block, at, j
    cdef Vec total
    for block in range(vecs_in(n)):
        at = block * LANES
        total = Vec.load_some(y + at, n - at, 0.0) if y else Vec(0.0)
        for j in range(design.size):
            total = total - coef[j] * Vec.load_some(design.basis + j * n + at, n - at, 0.0)
        total.store(out + at)
