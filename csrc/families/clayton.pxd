"""Clayton: the generator is t^-theta - 1. Below theta = 0, the lower corner has no mass."""

from libc.math cimport INFINITY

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
from simd.jet cimport Num, choose, value_of
from simd.vec cimport Vec, fmax, fmin
from special.elementary cimport exp, expm1, log1p
from special.logspace cimport log1p_scaled, log_of_pair, rise


cdef inline Num excess(Vec x, Vec y, Num theta) noexcept nogil:
    """theta ln(u / C)."""
    if value_of(theta).first() > 0:
        return clayton_excess(theta * x, theta * y)
    cdef Vec hi = fmax(x, y)
    cdef Num t = exp(-theta * hi) * expm1(theta * fmin(x, y))
    return theta * (hi - x) + log1p(choose(value_of(t) < -1.0, 0.0 * theta - 1.0, t))


cdef inline Num log_density(const Unit* u, const Unit* v, Num theta) noexcept nogil:
    cdef Vec hi = fmax(u.x, v.x), lo = fmin(u.x, v.x)
    cdef Num m = excess(hi, lo, theta)
    cdef Num result = log1p(theta) + lo - theta * (hi - lo) - (2.0 + 1.0 / theta) * m
    return choose(value_of(m) > -INFINITY, result, m)


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u, v, param(law, 0))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u, v, only(law)), out)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    return u.p * side_of_log(excess(u.x, v.x, param(law, 0)) * (-1 / law.params[0]), upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    return from_log(excess(u.x, v.x, param(law, 0)) * (-1 - 1 / law.params[0]), rest)


cdef inline Vec hinv(const Law* law, const Unit* u, const Unit* w, bint upper) noexcept nogil:
    cdef double theta = law.params[0]
    cdef Vec m = w.x * (theta / (1 + theta)), b, risen, power
    if theta > 0:
        b = log1p_scaled(-expm1(-m), m + theta * u.x)
    else:
        risen = rise(-theta * u.x, &power)
        b = log_of_pair(risen + power * exp(m), -power * expm1(m))
    return side_of_log(b * (-1 / theta), upper)


cdef inline Family clayton() noexcept nogil:
    cdef Family result = family(LOG_P, logpdf, cdf, hfunc)
    result.derivatives, result.hinv = derivatives, hinv
    return result
