"""The pieces that several families share.

Each gives how far a combination of two coordinates lies beyond the first, not the combination
itself, so that a probability near 1 keeps its complement.
"""

from simd.jet cimport Num
from simd.vec cimport Vec, fabs, fmax
from special.elementary cimport exp, expm1, log1p
from special.logspace cimport log1p_scaled


cdef inline Num power_lift(Num gap, Num power) noexcept nogil:
    """ln(s / hi) for s = (hi^power + lo^power)^(1 / power), where gap = ln(hi / lo)."""
    return log1p(exp(-power * gap)) / power


cdef inline Vec power_excess(
    Vec a, Vec b, Vec log_ratio, Vec power, Vec* log_growth
) noexcept nogil:
    """s - a for that s, and ln(s / a). log_ratio is ln(b / a)."""
    cdef Vec lift = power_lift(fabs(log_ratio), power), hi = fmax(a, b)
    log_growth[0] = lift + fmax(log_ratio, 0.0)
    return hi * expm1(lift) + (hi - a)


cdef inline Num clayton_excess(Num a, Num b) noexcept nogil:
    """ln(exp(a) + exp(b) - 1) - a, for positive a and b."""
    return log1p_scaled(-expm1(-b), b - a)
