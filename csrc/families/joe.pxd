"""Joe: 1 - C = S^(1 / theta) for S = 1 - A B, where A = 1 - exp(-X) and X = -theta ln(1 - u).

BB6, BB7 and BB8 put something else in the place of A B, and share the last step.
"""

from libc.math cimport INFINITY

from families.family cimport (
    LOG_Q,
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
from families.points cimport Coordinate, larger, moving_x_of_q, smaller
from optimize.root cimport solve
from simd.jet cimport Jet1, Jet3, Num
from simd.vec cimport Vec, fmin, select
from special.elementary cimport exp, expm1, log, log1p
from special.logspace cimport log1mexp, log1p_scaled, log_of_pair, rise, softplus

cdef struct Equation:
    Vec big_x
    double theta


cdef inline Vec joe_cdf(Vec x, Vec inner, Vec growth, double theta, bint upper) noexcept nogil:
    """From x = -ln(1 - u), the inner copula's value A B, and growth = ln(S exp(X))."""
    growth = growth * (1 / theta)
    if upper:
        return -exp(growth - x) * expm1(-growth)
    return -expm1(select(inner < 0.5, log1p(-fmin(inner, 0.5)) * (1 / theta), growth - x))


cdef inline Num log_density(Coordinate x, Coordinate y, Num theta) noexcept nogil:
    cdef Coordinate hi = larger(x, y), lo = smaller(x, y)
    cdef Num rest, extra, tail
    if Coordinate is Vec or Num is Jet3:
        extra = rise(theta * lo, &rest) * exp(theta * (lo - hi))
        tail = log(theta - 1.0 + rest * (1.0 + extra))
        return (1.0 / theta - 2.0) * log1p(extra) + hi - theta * (hi - lo) + tail


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u.x_of_q, v.x_of_q, param(law, 0))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u.x_of_q, v.x_of_q, only(law)), out)


cdef inline Jet3 moving(const Unit* u, const Unit* v, Jet3 theta) noexcept nogil:
    return log_density(moving_x_of_q(u, 0), moving_x_of_q(v, 1), theta)


cdef inline Jet1 scored(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil:
    return log_density(u.x_of_q, v.x_of_q, theta)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef double theta = law.params[0]
    cdef Vec a = -expm1(-theta * u.x_of_q), b = -expm1(-theta * v.x_of_q)
    return joe_cdf(u.x_of_q, a * b, log1p_scaled(a, theta * (u.x_of_q - v.x_of_q)), theta, upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef double theta = law.params[0]
    cdef Vec growth = log1p_scaled(-expm1(-theta * u.x_of_q), theta * (u.x_of_q - v.x_of_q))
    return from_log(log1mexp(theta * v.x_of_q) - (1 - 1 / theta) * growth, rest)


cdef inline Vec minus_log_h(const void* context, Vec s, Vec* slope) noexcept nogil:
    """By s = X + ln((1 - B) / B). It is convex."""
    cdef const Equation* equation = <const Equation*>context
    cdef double share = 1 / equation.theta
    cdef Vec own_slope, joint_slope
    cdef Vec own = softplus(s - equation.big_x, &own_slope), joint = softplus(s, &joint_slope)
    slope[0] = share * own_slope + (1 - share) * joint_slope
    return share * own + (1 - share) * joint


cdef inline Vec hinv(const Law* law, const Unit* u, const Unit* w, bint upper) noexcept nogil:
    cdef double theta = law.params[0]
    cdef Equation equation
    equation.big_x, equation.theta = theta * u.x_of_q, theta
    # Each term of minus_log_h gives an upper bound on the root.
    cdef Vec target = -log_of_pair(w.p, w.q), slope
    cdef Vec scaled = target / (1 - 1 / theta)
    cdef Vec start = fmin(target - w.x_of_q + equation.big_x, scaled + log1mexp(scaled))
    cdef Vec s = solve(minus_log_h, &equation, target, start, INFINITY)
    return side_of_log(softplus(equation.big_x - s, &slope) * (-1 / theta), not upper)


cdef inline Family joe() noexcept nogil:
    cdef Family result = family(LOG_Q, logpdf, cdf, hfunc)
    result.derivatives, result.moving, result.scored = derivatives, moving, scored
    result.hinv = hinv
    return result
