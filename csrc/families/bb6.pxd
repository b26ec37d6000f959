"""BB6: Joe's bend of Gumbel(delta)."""

from families.bent cimport bent_growth, bent_log_density, lowering
from families.family cimport LOG_Q, Family, Law, Unit, family, from_log, of_two, param, unpack
from families.joe cimport joe_cdf
from families.layers cimport power_excess, power_lift
from simd.jet cimport Num, value_of
from simd.vec cimport Vec, fmax, fmin
from special.elementary cimport exp, expm1, log
from special.logspace cimport log1mexp

cdef struct Inner:
    Vec a
    Vec excess  # s - a
    Vec power_growth  # ln(s / a)
    Vec growth


cdef inline Num generator(Num big_x, Vec* beyond) noexcept nogil:
    """a, times exp(beyond) so that it does not underflow."""
    beyond[0] = fmax(value_of(big_x) - 250.0, 0.0)
    return -log1mexp(big_x - beyond[0])


cdef inline Num log_density(const Unit* u, const Unit* v, Num theta, Num delta) noexcept nogil:
    cdef Vec near = fmin(u.x_of_q, v.x_of_q), far = fmax(u.x_of_q, v.x_of_q), beyond
    cdef Vec lowered = lowering(value_of(theta) * near, value_of(theta) * far)
    cdef Num hi = -log1mexp(theta * near - lowered), lo = generator(theta * far - lowered, &beyond)
    cdef Num gap = log(hi) - log(lo) + beyond
    cdef Num lift = power_lift(gap, delta)
    cdef Num excess = hi * expm1(lift)
    cdef Num log_slopes = lo - excess - (delta - 1.0) * (gap + 2.0 * lift)
    cdef Num s = hi + excess
    return bent_log_density(near + far, theta, lowered, s, log_slopes, 1.0 + (delta - 1.0) / s)


cdef inline Inner inner(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    cdef Vec big_x = law.params[0] * u.x_of_q, big_y = law.params[0] * v.x_of_q
    cdef Vec lowered = lowering(big_x, big_y), beyond_x, beyond_y
    cdef Vec a = generator(big_x - lowered, &beyond_x), b = generator(big_y - lowered, &beyond_y)
    cdef Vec log_ratio = log(b / a) + (beyond_x - beyond_y)
    cdef Inner result
    result.a = a
    result.excess = power_excess(a, b, log_ratio, param(law, 1), &result.power_growth)
    result.growth = bent_growth(exp(-a), result.excess, big_x - lowered)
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
    cdef Vec gumbel = -k.excess - (law.params[1] - 1) * k.power_growth
    return from_log(gumbel - (1 - 1 / law.params[0]) * k.growth, rest)


cdef inline Family bb6() noexcept nogil:
    cdef Family result = family(LOG_Q, logpdf, cdf, hfunc)
    result.derivatives = derivatives
    return result
