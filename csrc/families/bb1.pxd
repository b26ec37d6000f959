"""BB1: Clayton's generator t^-theta - 1 to the power delta. N14 is BB1(1 / theta, theta)."""

from families.family cimport (
    LOG_P,
    Family,
    Law,
    Unit,
    family,
    from_log,
    of_two,
    param,
    side_of_log,
    unpack,
)
from families.layers cimport power_lift
from simd.jet cimport Jet1, Num
from simd.vec cimport Vec, fabs, fmax, fmin
from special.elementary cimport expm1, log, log1p
from special.logspace cimport log1p_scaled


cdef inline Num log_density(const Unit* u, const Unit* v, Num theta, Num delta) noexcept nogil:
    cdef Vec hi = fmax(u.x, v.x), lo = fmin(u.x, v.x)
    cdef Num a = -expm1(-theta * hi)
    cdef Num gap = theta * (hi - lo) - log(-expm1(-theta * lo) / a)
    cdef Num lift = power_lift(gap, delta)
    cdef Num extra = a * expm1(lift)
    cdef Num tail = log1p(theta + theta * (delta - 1.0) * (1.0 + extra) / (a + extra))
    cdef Num clayton = lo - theta * (hi - lo) - (2.0 + 1.0 / theta) * log1p(extra)
    return clayton - (delta - 1.0) * (gap + 2.0 * lift) + tail


cdef inline Vec excess(const Law* law, const Unit* u, const Unit* v, Vec* growth) noexcept nogil:
    """theta ln(u / C). Sets the log of the generators' sum over u's own."""
    cdef double theta = law.params[0]
    cdef Vec a = -expm1(-theta * u.x)
    cdef Vec log_ratio = theta * (v.x - u.x) + log(-expm1(-theta * v.x) / a)
    growth[0] = power_lift(fabs(log_ratio), param(law, 1)) + fmax(log_ratio, 0.0)
    return log1p_scaled(-a * expm1(-growth[0]), growth[0])


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u, v, param(law, 0), param(law, 1))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u, v, of_two(law, 0), of_two(law, 1)), out)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef Vec growth
    return u.p * side_of_log(excess(law, u, v, &growth) * (-1 / law.params[0]), upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef Vec growth
    cdef Vec clayton = excess(law, u, v, &growth) * (-1 - 1 / law.params[0])
    return from_log(clayton - (law.params[1] - 1) * growth, rest)


cdef inline Family bb1() noexcept nogil:
    cdef Family result = family(LOG_P, logpdf, cdf, hfunc)
    result.derivatives = derivatives
    return result


cdef inline void prepare_n14(Law* law, bint _transposed) noexcept nogil:
    law.params[0], law.params[1] = 1 / law.params[0], law.params[0]


cdef inline Jet1 n14_scored(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil:
    return log_density(u, v, 1.0 / theta, theta)


cdef inline void n14_derivatives(
    const Law* law, const Unit* u, const Unit* v, Vec* out
) noexcept nogil:
    unpack(n14_scored(u, v, Jet1.variable(param(law, 1), 0)), out)


cdef inline Family n14() noexcept nogil:
    cdef Family result = bb1()
    result.prepare, result.derivatives, result.scored = prepare_n14, n14_derivatives, n14_scored
    return result
