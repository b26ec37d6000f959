"""Coordinates that carry derivatives, for a regression, which moves the points too.

The variables of the Jet are the logit of u, the logit of v, and the parameter.
"""

from families.family cimport Unit
from simd.jet cimport Jet3, choose, value_of
from simd.vec cimport Vec

# Cython makes every pairing with Num, so a formula skips those of a Jet3 with another type.
ctypedef fused Coordinate:
    Vec
    Jet3


cdef inline Coordinate larger(Coordinate a, Coordinate b) noexcept nogil:
    return choose(value_of(a) < value_of(b), b, a)


cdef inline Coordinate smaller(Coordinate a, Coordinate b) noexcept nogil:
    return choose(value_of(a) < value_of(b), a, b)


cdef inline Jet3 by_logit(int variable, Vec value, Vec slope, Vec curvature) noexcept nogil:
    return Jet3.variable(Vec(0.0), variable).chain(value, slope, curvature)


cdef inline Jet3 moving_p(const Unit* u, int variable) noexcept nogil:
    return by_logit(variable, u.p, u.p * u.q, u.p * u.q * (u.q - u.p))


cdef inline Jet3 moving_q(const Unit* u, int variable) noexcept nogil:
    return by_logit(variable, u.q, -u.p * u.q, u.p * u.q * (u.p - u.q))


cdef inline Jet3 moving_x(const Unit* u, int variable) noexcept nogil:
    return by_logit(variable, u.x, -u.q, u.p * u.q)


cdef inline Jet3 moving_x_of_q(const Unit* u, int variable) noexcept nogil:
    return by_logit(variable, u.x_of_q, u.p, u.p * u.q)
