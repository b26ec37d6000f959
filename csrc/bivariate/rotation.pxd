"""Rotations, for every family: c90(u, v) = c(v, 1 - u), and so on anticlockwise.

A rotation reflects u, v or both, by swapping each with its complement, so no digit is lost.
"""

from libc cimport math

from bivariate.unit cimport set_unit
from families.family cimport Family, Law, Unit
from simd.vec cimport Mask, Vec, select

cdef struct Rotated:
    Family family
    double weight  # in a mixture
    Law law[2]  # with the first variable first, and with the second first
    bint flip[2]


cdef inline void rotate(
    Rotated* copula, const double* params, int degrees, void* tables
) noexcept nogil:
    cdef int first, i
    copula.flip[0] = degrees == 90 or degrees == 180
    copula.flip[1] = degrees == 180 or degrees == 270
    for first in range(2):
        copula.law[first].tables = tables
        for i in range(3):
            copula.law[first].params[i] = params[i]
        if first and tables:  # the families with tables are exchangeable
            copula.law[1] = copula.law[0]
        elif copula.family.prepare:
            copula.family.prepare(&copula.law[first], first != (degrees % 180 != 0))


cdef inline void place(
    const Rotated* copula, int variable, Vec p, Vec q, Unit* unit
) noexcept nogil:
    set_unit(unit, p, q, copula.flip[variable], copula.family.needs)


cdef inline Vec rotated_hfunc(
    const Rotated* copula, int given, const Unit* u, const Unit* v, Vec* rest
) noexcept nogil:
    """The law of the other variable, at v, when variable number `given` is at u."""
    cdef Vec h = copula.family.hfunc(&copula.law[given], u, v, rest)
    if copula.flip[1 - given]:
        h, rest[0] = rest[0], h
    return h


cdef inline Vec integrate_hfunc(
    const Rotated* copula, int given, Vec u, const Unit* v
) noexcept nogil:
    """C as the integral of an h-function over (0, u), by the tanh-sinh rule."""
    cdef Vec total = Vec(0.0), rest
    cdef double t, node
    cdef Unit at
    cdef int k
    for k in range(-38, 39):
        t = k / 12.0
        node = 1 / (1 + math.exp(-math.M_PI * math.sinh(t)))
        place(copula, given, node * u, 1.0 - node * u, &at)
        total = total + rotated_hfunc(copula, given, &at, v, &rest) * (
            math.M_PI / 12 * math.cosh(t) / (2 + 2 * math.cosh(math.M_PI * math.sinh(t)))
        )
    return u * total


cdef inline Vec rotated_cdf(const Rotated* copula, const Unit* u, const Unit* v) noexcept nogil:
    if not copula.flip[0]:
        return copula.family.cdf(&copula.law[0], u, v, copula.flip[1])
    if not copula.flip[1]:
        return copula.family.cdf(&copula.law[1], v, u, True)
    cdef Vec result = v.q - copula.family.cdf(&copula.law[0], u, v, True)
    # Where that cancels, integrate along the shorter side, on which the h-function is smooth.
    cdef Mask cancelled = result < 1e-4 * v.q
    cdef Mask by_u = cancelled & (u.q <= v.q), by_v = cancelled & (u.q > v.q)
    if by_u.any():
        result = select(by_u, integrate_hfunc(copula, 0, u.q, v), result)
    if by_v.any():
        result = select(by_v, integrate_hfunc(copula, 1, v.q, u), result)
    return result
