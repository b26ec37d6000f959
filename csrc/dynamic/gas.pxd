"""A score-driven parameter: f becomes omega + beta f + alpha d ln c / df, and theta is link(f)."""

from bivariate.rotation cimport Rotated
from families.family cimport Unit
from simd.jet cimport Jet1
from simd.vec cimport Vec, copysign, fabs, fmax, fmin
from special.elementary cimport exp

cdef enum Link:  # fastcop.copulas._gas has the same numbers
    CORRELATION  # tanh f
    ANY  # f
    POSITIVE  # exp f
    ABOVE_ONE  # 1 + exp f

cdef struct Driver:
    Rotated copula
    int link
    double least  # f
    double most


cdef inline Jet1 parameter(int link, Vec f) noexcept nogil:
    cdef Jet1 x = Jet1.variable(f, 0)
    if link == ANY:  # 0 is 0 / 0
        return Jet1.variable(copysign(fmax(fabs(f), 1e-6), f), 0)
    if link == CORRELATION:
        return 1.0 - 2.0 / (exp(2.0 * x) + 1.0)
    return exp(x) + <double>(link == ABOVE_ONE)


cdef inline Vec drive(
    const Driver* driver, const Vec* params, const Unit* u, const Unit* v, Vec* f
) noexcept nogil:
    """Returns the day's log-density, and moves f on. The parameters are omega, alpha and beta."""
    cdef Jet1 term = driver.copula.family.scored(u, v, parameter(driver.link, f[0]))
    f[0] = params[0] + params[2] * f[0] + params[1] * term.slope(0)
    f[0] = fmin(fmax(f[0], driver.least), driver.most)
    return term.value
