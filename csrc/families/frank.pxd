"""Frank. With A = 1 - exp(-theta u), B likewise and eta = 1 - exp(-theta), the textbook eta - A B
cancels. Here it is exp(-theta u) B + exp(-theta v) (1 - exp(-theta (1 - v))).

A negative theta is the positive one with v reflected.
"""

from libc.math cimport expm1 as scalar_expm1

from families.family cimport Family, Law, Unit, family, only, param, unpack
from families.points cimport Coordinate, moving_p, moving_q
from simd.jet cimport Jet1, Jet3, Num, choose, value_of
from simd.vec cimport Mask, Vec, fabs, fmin, select
from special.elementary cimport exp, expm1, log, log1p
from special.logspace cimport log1p_scaled


cdef inline Coordinate difference(
    Coordinate u, Coordinate rest, Coordinate p, Coordinate q
) noexcept nogil:
    """u - p, from the side on which it is exact."""
    return choose(value_of(p) < 0.5, u - p, q - rest)


cdef inline Num spread(
    Coordinate u, Coordinate rest, Coordinate p, Coordinate q, Num theta, Num* distance
) noexcept nogil:
    """(eta - A B) exp(theta min(u, v)) for v = p, and theta |u - v|."""
    cdef Coordinate gap = difference(u, rest, p, q)
    cdef Mask first = value_of(gap) > 0.0
    cdef Num near
    if Coordinate is Vec or Num is Jet3:
        distance[0] = theta * choose(first, gap, -gap)
        near = expm1(-theta * choose(first, u, p))
        return -near - exp(-distance[0]) * expm1(-theta * choose(first, rest, q))


cdef inline Num log_density(
    Coordinate u, Coordinate rest, Coordinate p, Coordinate q, Num theta
) noexcept nogil:
    cdef Num distance, size
    cdef Mask negative = value_of(theta) < 0.0
    if negative.any():
        theta = choose(negative, -theta, theta)
        p, q = choose(negative, q, p), choose(negative, p, q)
    size = spread(u, rest, p, q, theta, &distance)
    return log(-theta * expm1(-theta) / (size * size)) - distance


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u.p, u.q, v.p, v.q, param(law, 0))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u.p, u.q, v.p, v.q, only(law)), out)


cdef inline Jet3 moving(const Unit* u, const Unit* v, Jet3 theta) noexcept nogil:
    return log_density(moving_p(u, 0), moving_q(u, 0), moving_p(v, 1), moving_q(v, 1), theta)


cdef inline Jet1 scored(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil:
    return log_density(u.p, u.q, v.p, v.q, theta)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef double theta = fabs(law.params[0])
    cdef double eta = -scalar_expm1(-theta)
    cdef Vec p = v.q if upper else v.p, q = v.p if upper else v.q
    cdef Vec share = expm1(-theta * u.p) * (1 / eta) * expm1(-theta * p), result, distance
    if upper != (law.params[0] < 0):
        return log1p_scaled(share, theta * difference(u.p, u.q, q, p)) * (1 / theta)
    cdef Mask cancels = share > 0.99
    result = log1p(-share) * (-1 / theta)
    if cancels.any():
        share = log(spread(u.p, u.q, p, q, Vec(theta), &distance) / eta)
        return select(cancels, fmin(u.p, p) - share / theta, result)
    return result


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef bint negative = law.params[0] < 0
    cdef double theta = fabs(law.params[0])
    cdef Vec p = v.q if negative else v.p, q = v.p if negative else v.q
    cdef Vec gap = difference(u.p, u.q, p, q)
    cdef Vec damping = exp(-theta * fabs(gap))
    cdef Vec below = expm1(-theta * p) * select(gap > 0.0, damping, 1.0)
    cdef Vec above = expm1(-theta * q) * select(gap > 0.0, 1.0, damping)
    cdef Vec total = below + above
    rest[0] = (below if negative else above) / total
    return (above if negative else below) / total


cdef inline Vec hinv(const Law* law, const Unit* u, const Unit* w, bint upper) noexcept nogil:
    # 1 - v solves the same equation for 1 - u and 1 - w.
    cdef bint flip_u = upper != (law.params[0] < 0)
    cdef double theta = fabs(law.params[0])
    cdef Vec p = u.q if flip_u else u.p, q = u.p if flip_u else u.q
    cdef Vec below = w.q if upper else w.p, above = w.p if upper else w.q
    cdef Vec odds = -scalar_expm1(-theta) * below / (above + below * exp(-theta * q))
    return log1p_scaled(odds, theta * p) * (1 / theta)


cdef inline Family frank() noexcept nogil:
    cdef Family result = family(0, logpdf, cdf, hfunc)
    result.derivatives, result.moving, result.scored = derivatives, moving, scored
    result.hinv = hinv
    return result
