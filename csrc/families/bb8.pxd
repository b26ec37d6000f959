"""BB8: 1 - delta C = S^(1 / theta) for S = 1 - A B / eta, where A = 1 - (1 - delta u)^theta and
eta is A at u = 1. As in Frank's, S is written as a sum of positive terms.
"""

from libc cimport math

from families.family cimport Family, Law, Unit, family, from_log, of_two, param, unpack
from families.joe cimport joe_cdf
from simd.jet cimport Num
from simd.vec cimport Mask, Vec, select
from special.elementary cimport exp, expm1, log, log1p
from special.logspace cimport log1p_scaled, rise


cdef inline Num depth(Vec p, Vec q, Num delta) noexcept nogil:
    """-ln(1 - delta p)."""
    return log1p(delta * p / (1.0 - delta + delta * q))


cdef inline Num headroom(Vec q, Num theta, Num delta) noexcept nogil:
    """(eta - B) / (1 - B), for v = 1 - q."""
    return -expm1(-theta * log1p(delta * q / (1.0 - delta)))


cdef inline Num log_density(const Unit* u, const Unit* v, Num theta, Num delta) noexcept nogil:
    cdef Mask first = (u.p < v.p) | (u.q > v.q)
    cdef Vec far_q = select(first, v.q, u.q)
    cdef Num lo = depth(select(first, u.p, v.p), select(first, u.q, v.q), delta)
    cdef Num hi = depth(select(first, v.p, u.p), far_q, delta)
    cdef Num eta = -expm1(theta * log1p(-delta)), rest
    cdef Num extra = rise(theta * lo, &rest) / eta * headroom(far_q, theta, delta)
    extra = extra * exp(theta * (lo - hi))
    cdef Num tail = log(delta / eta * (theta - 1.0 + rest * (1.0 + extra)))
    return (1.0 / theta - 2.0) * log1p(extra) + hi - theta * (hi - lo) + tail


cdef struct Inner:
    Vec x
    Vec a
    Vec b  # over eta
    Vec b_rest
    Vec growth


cdef inline Inner inner(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    cdef Vec theta = param(law, 0), delta = param(law, 1), rest
    cdef Vec y = depth(v.p, v.q, delta)
    cdef double inverse_eta = law.params[2]
    cdef Vec room = headroom(v.q, theta, delta) * inverse_eta
    cdef Inner result
    result.x = depth(u.p, u.q, delta)
    result.a = -expm1(-theta * result.x)
    result.b = rise(theta * y, &rest) * inverse_eta
    result.b_rest = rest * room
    result.growth = log1p_scaled(result.a * room, theta * (result.x - y))
    return result


cdef inline void prepare(Law* law, bint _transposed) noexcept nogil:
    law.params[2] = -1 / math.expm1(law.params[0] * math.log1p(-law.params[1]))


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u, v, param(law, 0), param(law, 1))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u, v, of_two(law, 0), of_two(law, 1)), out)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef Inner k = inner(law, u, v)
    return joe_cdf(k.x, k.a * k.b, k.growth, law.params[0], upper) * (1 / law.params[1])


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef Inner k = inner(law, u, v)
    cdef Vec log_b = select(k.b < 0.5, log(k.b), log1p(-k.b_rest))
    return from_log(log_b - (1 - 1 / law.params[0]) * k.growth, rest)


cdef inline Family bb8() noexcept nogil:
    cdef Family result = family(0, logpdf, cdf, hfunc)
    result.derivatives, result.prepare = derivatives, prepare
    return result
