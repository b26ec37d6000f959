"""Gamma functions, and the chi-squared quantile."""

from libc cimport math

from optimize.root cimport solve
from simd.jet cimport Num
from simd.vec cimport Mask, Vec, fabs, fmax, fmin, select
from special.elementary cimport exp, expm1, log, log1p
from special.interpolant cimport Interpolant, tabulate
from special.normal cimport normal_cdf


cdef inline Num rising_eight(Num a) noexcept nogil:
    """a (a + 1) ... (a + 7), with the factors paired from the ends."""
    cdef Num ends = a * (a + 7.0)
    return ends * (ends + 6.0) * (ends + 10.0) * (ends + 12.0)


cdef inline Num log_gamma_half_step(Num a) noexcept nogil:
    """ln(Gamma(a + 1/2) / (Gamma(a) sqrt(a))) for a up to 1e30. No large terms cancel."""
    # At a + 8 the asymptotic series is exact to rounding.
    cdef Num inverse = 1.0 / (a + 8.0)
    cdef Num square = inverse * inverse
    cdef Num series = (square * (929569.0 / 15728640) - 5461.0 / 425984) * square + 691.0 / 180224
    series = ((series * square - 31.0 / 18432) * square + 17.0 / 14336) * square - 1.0 / 640
    series = ((series * square + 1.0 / 192) * square - 0.125) * inverse
    cdef Num ratio = rising_eight(a) / rising_eight(a + 0.5)
    return series + 0.5 * log(ratio * ratio * (1.0 + 8.0 / a))


cdef inline Num log_gamma(Num a) noexcept nogil:
    """For a positive a of modest size, by Stirling's series at a + 8."""
    cdef Num far = a + 8.0
    cdef Num inverse = 1.0 / far
    cdef Num square = inverse * inverse
    cdef Num series = (square * (1.0 / 156) - 691.0 / 360360) * square + 1.0 / 1188
    series = ((series * square - 1.0 / 1680) * square + 1.0 / 1260) * square - 1.0 / 360
    series = (series * square + 1.0 / 12) * inverse + 0.9189385332046728  # ln(2 pi) / 2
    return (far - 0.5) * log(far) - far + series - log(rising_eight(a))


cdef struct ChiSquared:
    double shape  # nu / 2
    double log_peak  # of the density of ln(chi^2 / nu)
    Interpolant log_quantile  # ln(chi^2 / nu) by the normal score of its probability


cdef inline Vec lower_gamma_series(double a, Vec x) noexcept nogil:
    """P(a, x) over x^a exp(-x) / Gamma(a)."""
    cdef Vec term = Vec(1.0 / a)
    cdef Vec total = term
    while (term > 1e-18 * total).any():
        a += 1
        term = term * x * (1 / a)
        total = total + term
    return total


cdef inline Vec upper_gamma_fraction(double a, Vec x) noexcept nogil:
    """Q(a, x) over x^a exp(-x) / Gamma(a): Legendre's continued fraction, by Steed's rule."""
    cdef Vec denominator = x + (1 - a)
    cdef Vec ratio = 1.0 / denominator
    cdef Vec term = ratio, total = ratio, damped
    cdef double k = 0
    while (fabs(term) > 1e-18 * total).any():
        k += 1
        denominator = denominator + 2.0
        damped = k * (k - a) * ratio
        ratio = 1.0 / (denominator - damped)
        term = term * damped * ratio
        total = total + term
    return total


cdef inline Vec chi_squared_logit(const void* context, Vec y, Vec* slope) noexcept nogil:
    """ln(P / Q) at chi^2 = nu exp(y)."""
    cdef const ChiSquared* law = <const ChiSquared*>context
    cdef double a = law.shape, split = a + 2 + math.sqrt(a)
    cdef Vec x = a * exp(y)
    cdef Mask lower = x < split
    cdef Vec ratio = select(
        lower, lower_gamma_series(a, fmin(x, split)), upper_gamma_fraction(a, fmax(x, split))
    )
    cdef Vec log_near = law.log_peak + a * (y - expm1(y)) + log(ratio)
    cdef Vec far = -expm1(log_near)
    slope[0] = 1.0 / (ratio * far)
    cdef Vec logit = log_near - log(far)
    return select(lower, logit, -logit)


cdef inline Vec chi_squared_log_quantile(const void* context, Vec z) noexcept nogil:
    cdef const ChiSquared* law = <const ChiSquared*>context
    cdef double a = law.shape
    cdef Vec cube_root = z / math.sqrt(9 * a) - 1 / (9 * a)  # less 1, by Wilson and Hilferty
    cdef Vec start = 3.0 * log1p(fmax(cube_root, -0.9))
    if a > 5e4:  # right to 1e-8, where the series would take thousands of terms
        return start
    cdef Vec logit = log(normal_cdf(z) / normal_cdf(-z))
    return solve(chi_squared_logit, context, logit, start, math.INFINITY)


cdef inline void set_chi_squared(ChiSquared* law, double nu) noexcept nogil:
    """Without the table of quantiles."""
    law.shape = nu / 2
    law.log_peak = law.shape * (math.log(law.shape) - 1) - math.lgamma(law.shape)


cdef inline void prepare_chi_squared(ChiSquared* law, double nu) noexcept nogil:
    set_chi_squared(law, nu)
    tabulate(&law.log_quantile, chi_squared_log_quantile, law, -4.5, 4.5, 1e-11)
