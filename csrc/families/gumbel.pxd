"""Gumbel: C = exp(-s) for s = (x^theta + y^theta)^(1 / theta)."""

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
from families.layers cimport power_excess, power_lift
from families.points cimport Coordinate, larger, moving_x, smaller
from optimize.root cimport solve
from simd.jet cimport Jet1, Jet3, Num
from simd.vec cimport Vec, fmin
from special.elementary cimport exp, expm1, log, log1p
from special.logspace cimport log1mexp

cdef struct Equation:
    Vec x
    Vec bound
    double theta


cdef inline Num log_density(Coordinate x, Coordinate y, Num theta) noexcept nogil:
    cdef Coordinate hi = larger(x, y), lo = smaller(x, y)
    cdef Coordinate gap = log(hi / lo)
    cdef Num lift, excess, bend = theta - 1.0
    if Coordinate is Vec or Num is Jet3:
        lift = power_lift(0.0 * theta + gap, theta)
        excess = hi * expm1(lift)
        return lo - excess - bend * (gap + 2.0 * lift) + log1p(bend / (hi + excess))


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log_density(u.x, v.x, param(law, 0))


cdef inline void derivatives(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil:
    unpack(log_density(u.x, v.x, only(law)), out)


cdef inline Jet3 moving(const Unit* u, const Unit* v, Jet3 theta) noexcept nogil:
    return log_density(moving_x(u, 0), moving_x(v, 1), theta)


cdef inline Jet1 scored(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil:
    return log_density(u.x, v.x, theta)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    cdef Vec growth
    return u.p * side_of_log(-power_excess(u.x, v.x, log(v.x / u.x), param(law, 0), &growth), upper)


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef Vec growth
    cdef Vec excess = power_excess(u.x, v.x, log(v.x / u.x), param(law, 0), &growth)
    return from_log(-excess - (law.params[0] - 1) * growth, rest)


cdef inline Vec minus_log_h(const void* context, Vec share, Vec* slope) noexcept nogil:
    """By ln(s / x) as a share of its upper bound. It is convex."""
    cdef const Equation* equation = <const Equation*>context
    cdef Vec growth = share * equation.bound
    cdef Vec excess = equation.x * expm1(growth)
    slope[0] = (excess + equation.x + (equation.theta - 1)) * equation.bound
    return excess + (equation.theta - 1) * growth


cdef inline Vec hinv(const Law* law, const Unit* u, const Unit* w, bint upper) noexcept nogil:
    cdef double theta = law.params[0]
    cdef Equation equation
    equation.x, equation.theta = u.x, theta
    equation.bound = fmin(log1p(w.x / u.x), w.x / (u.x + (theta - 1)))
    cdef Vec growth = equation.bound * solve(minus_log_h, &equation, w.x, Vec(1.0), INFINITY)
    return side_of_log(-u.x * exp(growth + log1mexp(theta * growth) * (1 / theta)), upper)


cdef inline Family gumbel() noexcept nogil:
    cdef Family result = family(LOG_P, logpdf, cdf, hfunc)
    result.derivatives, result.moving, result.scored = derivatives, moving, scored
    result.hinv = hinv
    return result
