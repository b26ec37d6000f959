"""Joe's bend of an inner copula K = exp(-s), for BB6 and BB7: 1 - C = (1 - K(A, B))^(1 / theta).

A = exp(-a) = 1 - exp(-X), where X = -theta ln(1 - u). When both a and b are tiny only their ratio
matters, so X and Y are lowered together before they can underflow.
"""

from simd.jet cimport Num
from simd.vec cimport Vec, fmax, fmin
from special.elementary cimport expm1, log
from special.logspace cimport log1p_scaled, rise


cdef inline Vec lowering(Vec big_x, Vec big_y) noexcept nogil:
    return fmax(fmin(big_x, big_y) - 200.0, 0.0)


cdef inline Vec bent_growth(Vec inner_a, Vec excess, Vec big_x) noexcept nogil:
    """ln((1 - K) / (1 - A)), from A and excess = s - a."""
    return log1p_scaled(-inner_a * expm1(-excess), big_x)


cdef inline Num bent_log_density(
    Vec x_plus_y, Num theta, Vec lowered, Num s, Num log_slopes, Num coupling
) noexcept nogil:
    """log_slopes is ln(K_1 K_2 / K), and coupling is K K_12 / (K_1 K_2)."""
    cdef Num inner
    cdef Num rest = rise(s, &inner)
    cdef Num tail = log(theta * rest * coupling + (theta - 1.0) * inner)
    cdef Num bend = (1.0 / theta - 2.0) * (log(rest) - lowered) - (theta - 1.0) * x_plus_y
    return bend + log_slopes + tail
