"""Nelsen's family 13: the generator is (1 - ln t)^theta - 1, which is Clayton's in ln(1 + x)."""

from families.family cimport (
    LOG_P,
    Family,
    Law,
    Unit,
    family,
    from_log,
    only,
    param,
    side_of_log,
    unpack,
)
from families.layers cimport clayton_excess
from simd.jet cimport Jet1, Num
from simd.vec cimport Vec, fmax, fmin
from special.elementary cimport expm1, log, log1p


cdef inline Num log_growth(Vec a, Vec b, Num theta) noexcept nogil:
    """ln((1 - ln C) / (1 + x)), for a = ln(1 + x) and b = ln(1 + y)."""
    return clayton_excess(theta * a, theta * b) / theta


cdef inline Num log_density(const Unit* u, const Unit* v, Num theta) noexcept nogil:
    cdef Vec hi = fmax(u.x, v.x), lo = fmin(u.x, v.x)
    cdef Vec a = log1p(hi), b = log1p(lo)
    cdef Num growth = log_growth(a, b, theta)
    cdef Num excess = (1.0 + hi) * expm1(growth)
    cdef Num tail = log(hi + excess + theta) - a - growth
    return lo - excess - (theta - 1.0) * (2.0 * growth + (a - b)) + tail


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u, v, param(law, 0))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u, v, only(law)), out)


cdef inline Jet1 scored(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil:
    return log_density(u, v, theta)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef Vec growth = log_growth(log1p(u.x), log1p(v.x), param(law, 0))
    return u.p * side_of_log(-(1.0 + u.x) * expm1(growth), upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef Vec growth = log_growth(log1p(u.x), log1p(v.x), param(law, 0))
    return from_log(-(1.0 + u.x) * expm1(growth) - (law.params[0] - 1) * growth, rest)


cdef inline Family n13() noexcept nogil:
    cdef Family result = family(LOG_P, logpdf, cdf, hfunc)
    result.derivatives, result.scored = derivatives, scored
    return result
