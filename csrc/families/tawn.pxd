"""Tawn: -ln C = (1 - psi1) x + (1 - psi2) y + s, for Gumbel's s of psi1 x and psi2 y."""

from families.family cimport (
    LOG_P,
    Family,
    Law,
    Unit,
    family,
    from_log,
    of_three,
    param,
    side_of_log,
    unpack,
)
from families.layers cimport power_excess, power_lift
from simd.jet cimport Num, choose, value_of
from simd.vec cimport Mask, Vec, fmax, select
from special.elementary cimport exp, expm1, log
from special.logspace cimport rise


cdef inline Num log_density(
    const Unit* u, const Unit* v, Num psi1, Num psi2, Num theta
) noexcept nogil:
    cdef Num log_ratio = log(psi2 / psi1) + log(v.x / u.x)
    cdef Mask first = value_of(log_ratio) < 0.0
    cdef Num psi_hi = choose(first, psi1, psi2), psi_lo = choose(first, psi2, psi1)
    cdef Num hi = psi_hi * select(first, u.x, v.x), gap = choose(first, -log_ratio, log_ratio)
    cdef Num lift = power_lift(gap, theta)
    cdef Num excess = hi * expm1(lift), fade = (theta - 1.0) * (gap + lift)
    # Where psi is 1 nothing is added to the slope, so its underflow must be held apart.
    cdef Vec held = select(value_of(psi_lo) == 1.0, fmax(value_of(fade) - 300.0, 0.0), 0.0)
    cdef Num slope_hi = psi_hi * exp((1.0 - theta) * lift), slope_lo = psi_lo * exp(held - fade)
    cdef Num product = (1.0 - psi_hi + slope_hi) * (1.0 - psi_lo + slope_lo)
    cdef Num tail = log(product + (theta - 1.0) * slope_hi * slope_lo / (hi + excess))
    return psi_lo * select(first, v.x, u.x) - excess + tail - held


cdef inline Vec log_share(const Law* law, const Unit* u, const Unit* v, Vec* growth) noexcept nogil:
    """ln(C / u). Sets ln(s / (psi1 x))."""
    cdef Vec a = law.params[0] * u.x, b = law.params[1] * v.x
    return (law.params[1] - 1) * v.x - power_excess(a, b, log(b / a), param(law, 2), growth)


cdef inline void prepare(Law* law, bint transposed) noexcept nogil:
    if transposed:
        law.params[0], law.params[1] = law.params[1], law.params[0]


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u, v, param(law, 0), param(law, 1), param(law, 2))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u, v, of_three(law, 0), of_three(law, 1), of_three(law, 2)), out)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef Vec growth
    return u.p * side_of_log(log_share(law, u, v, &growth), upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef double psi = law.params[0]
    cdef Vec growth, share_rest, kept
    cdef Vec share = from_log(log_share(law, u, v, &growth), &share_rest)
    cdef Vec lost = rise((law.params[2] - 1) * growth, &kept)
    rest[0] = share_rest + share * psi * lost
    return share * ((1 - psi) + psi * kept)


cdef inline Family tawn() noexcept nogil:
    cdef Family result = family(LOG_P, logpdf, cdf, hfunc)
    result.derivatives, result.prepare = derivatives, prepare
    return result
