"""Sums and complements of probabilities that are held as logarithms, over Num."""

from simd.jet cimport Num, choose, value_of
from simd.vec cimport Mask, Vec, fabs, fmax, select
from special.elementary cimport exp, expm1_and_exp, log, log1p, vec_log


cdef inline Vec log_of_pair(Vec p, Vec q) noexcept nogil:
    """ln p, where q = 1 - p. Near 1, q restores the digits that p has lost."""
    return vec_log(p) + ((1.0 - p) - q)


cdef inline Num rise(Num a, Num* rest) noexcept nogil:
    """1 - exp(-a), and the rest, exp(-a)."""
    cdef Vec e
    cdef Vec m = -expm1_and_exp(-value_of(a), &e)
    if Num is Vec:
        rest[0] = e
        return m
    else:
        rest[0] = a.chain(e, -e, e)
        return a.chain(m, e, -e)


cdef inline Num log1mexp(Num a) noexcept nogil:
    """ln(1 - exp(-a)) for a positive a."""
    cdef Vec e, slope
    cdef Vec m = -expm1_and_exp(-value_of(a), &e)
    if Num is Vec:
        return log_of_pair(m, e)
    else:
        slope = e / m
        return a.chain(log_of_pair(m, e), slope, -slope / m)


cdef inline Vec softplus(Vec t, Vec* slope) noexcept nogil:
    """ln(1 + exp(t)), and its slope."""
    cdef Vec e = exp(-fabs(t))
    slope[0] = select(t < 0.0, e, 1.0) / (1.0 + e)
    return fmax(t, 0.0) + log1p(e)


cdef inline Vec from_logit(Vec z, Vec* rest) noexcept nogil:
    cdef Vec odds = exp(-fabs(z))
    cdef Vec larger = 1.0 / (1.0 + odds)
    rest[0] = select(z < 0.0, larger, odds * larger)
    return select(z < 0.0, odds * larger, larger)


cdef inline Vec log_sum(Vec a, Vec b) noexcept nogil:
    """ln(exp(a) + exp(b)). One of them may be -inf, or both."""
    return select(a > b, a, b) + log1p(exp(select(a == b, 0.0, -fabs(a - b))))


cdef inline Num log1p_scaled(Num k, Num t) noexcept nogil:
    """ln(1 + k exp(t)) where that product may overflow."""
    cdef Mask huge = (value_of(t) > 300.0) | (value_of(k) > 1e100)
    cdef Num result = log1p(k * exp(t)), total
    if not huge.any():
        return result
    total = log(k) + t
    return choose(huge, choose(value_of(total) > 300.0, total, log1p(exp(total))), result)
