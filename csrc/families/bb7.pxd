"""BB7: Joe's bend of Clayton(delta)."""

from families.bent cimport bent_growth, bent_log_density, lowering
from families.family cimport LOG_Q, Family, Law, Unit, family, from_log, of_two, param, unpack
from families.joe cimport joe_cdf
from families.layers cimport clayton_excess
from simd.jet cimport Num, value_of
from simd.vec cimport Vec, fmax, fmin
from special.elementary cimport exp
from special.logspace cimport log1mexp, log_of_pair, rise

cdef struct Inner:
    Vec a
    Vec excess  # s - a
    Vec growth


cdef inline Num log_density(const Unit* u, const Unit* v, Num theta, Num delta) noexcept nogil:
    cdef Vec near = fmin(u.x_of_q, v.x_of_q), far = fmax(u.x_of_q, v.x_of_q)
    cdef Vec lowered = lowering(value_of(theta) * near, value_of(theta) * far)
    cdef Num hi = -log1mexp(theta * near - lowered), lo = -log1mexp(theta * far - lowered)
    cdef Num excess = clayton_excess(delta * hi, delta * lo) / delta
    cdef Num log_slopes = lo - excess - delta * (hi - lo + 2.0 * excess)
    return bent_log_density(near + far, theta, lowered, hi + excess, log_slopes, 1.0 + delta)


cdef inline Inner inner(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    cdef double delta = law.params[1]
    cdef Vec big_x = law.params[0] * u.x_of_q, big_y = law.params[0] * v.x_of_q
    cdef Vec lowered = lowering(big_x, big_y), rest
    cdef Vec inner_a = rise(big_x - lowered, &rest)
    cdef Inner result
    result.a = -log_of_pair(inner_a, rest)
    result.excess = clayton_excess(delta * result.a, -delta * log1mexp(big_y - lowered)) / delta
    result.growth = bent_growth(inner_a, result.excess, big_x - lowered)
    return result


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u, v, param(law, 0), param(law, 1))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u, v, of_two(law, 0), of_two(law, 1)), out)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef Inner k = inner(law, u, v)
    return joe_cdf(u.x_of_q, exp(-k.a - k.excess), k.growth, law.params[0], upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef Inner k = inner(law, u, v)
    return from_log(-(1 + law.params[1]) * k.excess - (1 - 1 / law.params[0]) * k.growth, rest)


cdef inline Family bb7() noexcept nogil:
    cdef Family result = family(LOG_Q, logpdf, cdf, hfunc)
    result.derivatives = derivatives
    return result
