"""exp, expm1, log and log1p on Vec and Jet, right on subnormals, infinities and NaN.

Rare arguments take a branch that leaves the other lanes' bits as they are.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_LN2, M_LOG2E, NAN

from simd.jet cimport Num
from simd.vec cimport Mask, Packed, Vec, fabs, fmax, fmin, select
from special.coefficients cimport EXP_SERIES, EXP_SERIES_TERMS, LOG_SERIES, LOG_SERIES_TERMS
from special.series cimport polynomial


cdef inline Packed reduced_expm1(Packed x, Packed k) noexcept nogil:
    """exp(x - k ln 2) - 1. ln 2 is split so that k times its first part is exact."""
    cdef Packed r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    return r + r * r * polynomial(r, EXP_SERIES, EXP_SERIES_TERMS)


cdef inline Packed vec_exp(Packed x) noexcept nogil:
    cdef bint extreme = (fabs(x) > 707.0).any()
    if extreme:
        x = fmin(fmax(x, -750.0), 710.0)
    cdef Packed k = (x * M_LOG2E).rounded(), half
    cdef Packed result = 1.0 + reduced_expm1(x, k)
    if extreme:
        half = (0.5 * k).rounded()
        result = result * half.power_of_two()
        k = k - half
    return result * k.power_of_two()


cdef inline Vec expm1_and_exp(Vec x, Vec* plain) noexcept nogil:
    """exp(x) - 1, and exp(x) for the same price."""
    cdef Vec k = (x * M_LOG2E).rounded()
    cdef Vec scale = k.power_of_two(), reduced = reduced_expm1(x, k)
    cdef Vec result = scale * reduced + (scale - 1.0)
    cdef Mask extreme = fabs(x) > 707.0
    plain[0] = scale * reduced + scale
    if extreme.any():
        plain[0] = select(extreme, vec_exp(x), plain[0])
        return select(extreme, plain[0] - 1.0, result)
    return result


cdef inline Vec vec_expm1(Vec x) noexcept nogil:
    cdef Vec plain
    return expm1_and_exp(x, &plain)


cdef inline Packed reduced_log(Packed f, Packed k) noexcept nogil:
    """ln(1 + f) + k ln 2, by the series of atanh."""
    cdef Packed s = f / (2.0 + f)
    cdef Packed z = s * s
    return k * M_LN2 + (f - s * (f - z * polynomial(z, LOG_SERIES, LOG_SERIES_TERMS)))


cdef inline Packed usual_log(Packed x) noexcept nogil:
    """For a positive, normal and finite x."""
    return reduced_log(x.mantissa() - 1.0, x.exponent())


cdef inline Vec unusual_log(Vec x) noexcept nogil:
    cdef Mask subnormal = x < DBL_MIN
    cdef Vec scaled = select(subnormal, x * 2.0**54, x)
    cdef Vec k = scaled.exponent() - select(subnormal, Vec(54.0), Vec(0.0))
    cdef Vec result = select(x < INFINITY, reduced_log(scaled.mantissa() - 1.0, k), x)
    return select(x > 0.0, result, select(x == 0.0, Vec(-INFINITY), Vec(NAN)))


cdef inline Vec vec_log(Vec x) noexcept nogil:
    cdef Vec result = usual_log(x)
    cdef Mask usual = (x >= DBL_MIN) & (x < INFINITY)
    if usual.all():
        return result
    return select(usual, result, unusual_log(x))


cdef inline Vec vec_log1p(Vec x) noexcept nogil:
    cdef Vec y = 1.0 + x
    cdef Vec k = y.exponent()
    cdef Vec rounding = (x - (y - 1.0)) * (-k).power_of_two()
    cdef Vec result = reduced_log((y.mantissa() - 1.0) + rounding, k)
    cdef Mask usual = (y > 0.0) & (y < 1e300)
    if usual.all():
        return result
    return select(usual, result, unusual_log(y))


cdef inline Num exp(Num x) noexcept nogil:
    cdef Vec f
    if Num is Vec:
        return vec_exp(x)
    else:
        f = vec_exp(x.value)
        return x.chain(f, f, f)


cdef inline Num expm1(Num x) noexcept nogil:
    cdef Vec f, slope
    if Num is Vec:
        return vec_expm1(x)
    else:
        f = expm1_and_exp(x.value, &slope)
        return x.chain(f, slope, slope)


cdef inline Num log(Num x) noexcept nogil:
    cdef Vec slope
    if Num is Vec:
        return vec_log(x)
    else:
        slope = 1.0 / x.value
        return x.chain(vec_log(x.value), slope, -slope * slope)


cdef inline Num log1p(Num x) noexcept nogil:
    cdef Vec slope
    if Num is Vec:
        return vec_log1p(x)
    else:
        slope = 1.0 / (1.0 + x.value)
        return x.chain(vec_log1p(x.value), slope, -slope * slope)
