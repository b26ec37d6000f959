"""Shares that are non-negative and sum to at most 1, as a box: each takes a fraction of the rest.

The last fraction is 1 exactly when the shares sum to 1, so every face can be reached.
"""

from optimize.newton cimport MAX_PARAMS, Point

cdef struct Simplex:
    int count
    int index[MAX_PARAMS]  # where each share stands in the parameters, in the order of taking


cdef inline double rest(
    const Simplex* simplex, const double* x, int taken, int skip
) noexcept nogil:
    """What is left after the first `taken` fractions, leaving out number `skip`."""
    cdef double left = 1
    cdef int i
    for i in range(taken):
        if i != skip:
            left *= 1 - x[simplex.index[i]]
    return left


cdef inline void to_shares(const Simplex* simplex, double* x) noexcept nogil:
    cdef int i
    for i in range(simplex.count - 1, 0, -1):
        x[simplex.index[i]] *= rest(simplex, x, i, -1)


cdef inline void to_fractions(const Simplex* simplex, double* x) noexcept nogil:
    cdef int i
    for i in range(1, simplex.count):
        x[simplex.index[i]] = min(x[simplex.index[i]] / rest(simplex, x, i, -1), 1.0)


cdef inline void pull_vector(
    const Simplex* simplex, const double* x, double* by_share, int stride
) noexcept nogil:
    """Turn derivatives by the shares into derivatives by the fractions x."""
    cdef double later = 0, own  # the derivative by what is left for the later shares
    cdef int i, at
    for i in range(simplex.count - 1, -1, -1):
        at = simplex.index[i]
        own = by_share[at * stride]
        by_share[at * stride] = rest(simplex, x, i, -1) * (own - later)
        later += x[at] * (own - later)


cdef inline void pull_back(
    const Simplex* simplex, int size, const Point* by_share, Point* point
) noexcept nogil:
    """Give `point` the derivatives of `by_share`, by its own fractions."""
    cdef double later = 0, excess, bend
    cdef int i, j, at
    for i in range(size):
        point.gradient[i] = by_share.gradient[i]
        for j in range(size):
            point.hessian[i][j] = by_share.hessian[i][j]
        pull_vector(simplex, point.x, point.hessian[i], 1)
    for j in range(size):
        pull_vector(simplex, point.x, &point.hessian[0][j], MAX_PARAMS)
    pull_vector(simplex, point.x, point.gradient, 1)
    for i in range(simplex.count - 1, -1, -1):
        at = simplex.index[i]
        excess = by_share.gradient[at] - later
        for j in range(i):
            bend = rest(simplex, point.x, i, j) * excess
            point.hessian[at][simplex.index[j]] -= bend
            point.hessian[simplex.index[j]][at] -= bend
        later += point.x[at] * excess
