"""The standard normal law."""

from libc.math cimport INFINITY

from simd.vec cimport Mask, Vec, fabs, fmin, select, sqrt
from special.coefficients cimport (
    NORMAL_QUANTILE,
    NORMAL_QUANTILE_TAIL,
    NORMAL_QUANTILE_TAIL_TERMS,
    NORMAL_QUANTILE_TERMS,
    NORMAL_TAIL,
    NORMAL_TAIL_TERMS,
)
from special.elementary cimport exp, log
from special.series cimport chebyshev, polynomial


cdef inline Vec normal_tail(Vec x) noexcept nogil:
    """P(Z > |x|)."""
    cdef Vec size = fmin(fabs(x), 40.0)
    cdef Vec inverse = 1.0 / (size + 4.0)
    cdef Vec mills = inverse * polynomial((size - 4.0) * inverse, NORMAL_TAIL, NORMAL_TAIL_TERMS)
    return mills * exp(-0.5 * size * size)


cdef inline Vec from_tail(Vec x, Vec tail, Vec* rest) noexcept nogil:
    """A symmetric law's CDF at x, and 1 less it, from P(X > |x|)."""
    rest[0] = select(x < 0.0, 1.0 - tail, tail)
    return select(x < 0.0, tail, 1.0 - tail)


cdef inline Vec normal_cdf(Vec x) noexcept nogil:
    cdef Vec rest
    return from_tail(x, normal_tail(x), &rest)


cdef inline Vec far_quantile_ratio(Vec w) noexcept nogil:
    cdef Vec series = chebyshev(
        0.4 * (log(w) - 4.25), NORMAL_QUANTILE_TAIL, NORMAL_QUANTILE_TAIL_TERMS
    )
    return select(w < INFINITY, sqrt(w) * series, w)


cdef inline Vec normal_score(Vec u, Vec complement) noexcept nogil:
    # In w both tails are one smooth function, and one polynomial serves 99.9% of points.
    cdef Vec w = -log(4.0 * u * complement)
    cdef Vec ratio = polynomial(w - 3.0, NORMAL_QUANTILE, NORMAL_QUANTILE_TERMS)
    cdef Mask far = w > 6.0
    if far.any():
        ratio = select(far, far_quantile_ratio(w), ratio)
    return (2.0 * u - 1.0) * ratio


cdef inline Vec normal_quantile(Vec u) noexcept nogil:
    return normal_score(u, 1.0 - u)
