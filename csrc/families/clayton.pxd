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
from families.points cimport Coordinate, larger, moving_x, smaller
from simd.jet cimport Jet1, Jet3, Num, choose, value_of
from simd.vec cimport Vec
from special.elementary cimport exp, expm1, log1p
from special.logspace cimport log1p_scaled, log_of_pair, rise


cdef inline Num excess(Coordinate x, Coordinate y, Num theta) noexcept nogil:
    """theta ln(u / C)."""
    cdef Num t
    if Coordinate is Vec or Num is Jet3:
        if value_of(theta).first() > 0:
            return clayton_excess(theta * x, theta * y)
        t = exp(-theta * larger(x, y)) * expm1(theta * smaller(x, y))
        return theta * (larger(x, y) - x) + log1p(choose(value_of(t) < -1.0, 0.0 * theta - 1.0, t))


cdef inline Num log_density(Coordinate x, Coordinate y, Num theta) noexcept nogil:
    cdef Coordinate hi = larger(x, y), lo = smaller(x, y)
    cdef Num m, result
    if Coordinate is Vec or Num is Jet3:
        m = excess(hi, lo, theta)
        result = log1p(theta) + lo - theta * (hi - lo) - (2.0 + 1.0 / theta) * m
        return choose(value_of(m) > -INFINITY, result, m)


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u.x, v.x, param(law, 0))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u.x, v.x, only(law)), out)


cdef inline Jet3 moving(const Unit* u, const Unit* v, Jet3 theta) noexcept nogil:
    return log_density(moving_x(u, 0), moving_x(v, 1), theta)


cdef inline Jet1 scored(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil:
    return log_density(u.x, v.x, theta)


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
    result.derivatives, result.moving, result.scored = derivatives, moving, scored
    result.hinv = hinv
    return result
