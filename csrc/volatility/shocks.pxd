"""Shocks of unit variance: ln f(z) = peak + power ln(1 + precision z^2), or peak - z^2 / 2."""

from libc.math cimport M_PI, log

from simd.jet cimport Jet1
from simd.vec cimport Vec
from special.elementary cimport log1p
from special.student cimport student_log_peak

cdef struct Constant:  # with its derivatives by 1 / nu
    double value
    double slope
    double curvature

cdef struct ShockLaw:
    Constant peak
    Constant power
    Constant precision
    double gain  # -2 power precision: the limit, 1, for the normal law


cdef inline Constant constant(Jet1 jet) noexcept nogil:
    cdef Constant result
    result.value = jet.value.first()
    result.slope = jet.slope(0).first()
    result.curvature = jet.curvature(0, 0).first()
    return result


cdef inline ShockLaw shock_law(double inverse_nu) noexcept nogil:
    cdef Jet1 eta = Jet1.variable(Vec(inverse_nu), 0)
    cdef ShockLaw law
    if inverse_nu == 0:
        law.peak = law.power = law.precision = constant(Jet1(Vec(0.0)))
        law.peak.value = -0.5 * log(2 * M_PI)
    else:
        law.peak = constant(student_log_peak(1.0 / eta) - 0.5 * log1p(-2.0 * eta))
        law.power = constant(-0.5 - 0.5 / eta)
        law.precision = constant(eta / (1.0 - 2.0 * eta))
    law.gain = (1 + inverse_nu) / (1 - 2 * inverse_nu)
    return law


cdef inline double score_of_nu(
    const ShockLaw* law, double days, double log_spread, double damped
) noexcept nogil:
    """d ln f / d(1 / nu), from the days' sums of ln(1 + precision z^2) and of z^2 over that."""
    return (
        days * law.peak.slope
        + law.power.slope * log_spread
        + law.power.value * law.precision.slope * damped
    )
