"""Smoothing: at one coordinate, each rank weighs 1 below a band of ranks, and 0 above it.

For the derivative by that coordinate, the weights are 0 on both sides, and sum to 1.
"""

from libcpp.algorithm cimport lower_bound

from simd.vec cimport LANES, Vec, vecs_in
from special.elementary cimport exp
from special.normal cimport normal_cdf

cdef enum Smoothing:  # fastcop.copulas._smoothing has the same numbers
    BETA
    CHECKERBOARD
    KERNEL

cdef struct Spreading:
    int kind
    Py_ssize_t n
    const double* scores  # the kernel's centres, in bandwidths

cdef struct Band:
    Py_ssize_t start
    Py_ssize_t stop
    double* weights  # by rank, from -1 to n + 1


cdef inline double weight_of(const Band* band, Py_ssize_t rank) noexcept nogil:
    return band.weights[min(max(rank, band.start - 1), band.stop)]


cdef inline void set_binomial(Band* band, Py_ssize_t trials, double u, double least) noexcept nogil:
    """Probabilities relative to the mode's, out to the first on each side that is below `least`."""
    cdef Py_ssize_t mode = min(<Py_ssize_t>((trials + 1) * u), trials), k = mode
    cdef double p = 1
    band.weights[mode] = 1
    while k < trials and p > least:
        p *= (trials - k) * u / ((k + 1) * (1 - u))
        k += 1
        band.weights[k] = p
    band.stop, k, p = k + 1, mode, 1
    while k > 0 and p > least:
        p *= k * (1 - u) / ((trials - k + 1) * u)
        k -= 1
        band.weights[k] = p
    band.start = k


cdef inline void set_gaussian(
    Band* band, const Spreading* spreading, double x, bint derivative
) noexcept nogil:
    cdef const double* z = spreading.scores
    cdef const double* end = z + spreading.n
    cdef double reach = 38 if derivative else 8.5
    cdef Py_ssize_t block, at
    cdef Vec gap
    band.start = lower_bound(z, end, min(x, z[spreading.n - 1]) - reach) - z
    band.stop = lower_bound(z, end, max(x, z[0]) + reach) - z
    for block in range(vecs_in(band.stop - band.start)):
        at = band.start + block * LANES
        gap = x - Vec.load_some(z + at, band.stop - at, x)
        gap = exp(-0.5 * gap * gap) if derivative else normal_cdf(gap)
        gap.store_some(band.weights + at, band.stop - at)


cdef inline double band_sum(const Band* band) noexcept nogil:
    cdef Vec total = Vec(0.0)
    cdef Py_ssize_t block, at
    for block in range(vecs_in(band.stop - band.start)):
        at = band.start + block * LANES
        total = total + Vec.load_some(band.weights + at, band.stop - at, 0.0)
    return total.sum()


cdef inline void set_band(
    Band* band, const Spreading* spreading, double u, bint derivative
) noexcept nogil:
    """For the kernel, u is on the scale of the scores."""
    cdef Py_ssize_t n = spreading.n, k
    cdef double scale, above = 0, own
    if spreading.kind == CHECKERBOARD:
        band.start = min(<Py_ssize_t>(u * n), n - 1)
        band.stop = band.start + 1
        band.weights[band.start] = 1 if derivative else u * n - band.start
    elif spreading.kind == KERNEL:
        set_gaussian(band, spreading, u, derivative)
    else:
        set_binomial(band, n - derivative, u, 1e-300 if derivative else 1e-18)
    if derivative:
        scale = 1 / band_sum(band)
        for k in range(band.start, band.stop):
            band.weights[k] *= scale
    elif spreading.kind == BETA:  # rank k weighs P(Binomial(n, u) > k)
        scale = 1 / band_sum(band)
        for k in range(band.stop - 1, band.start - 1, -1):
            own, band.weights[k] = band.weights[k], scale * above
            above += own
        band.stop -= 1
    band.weights[band.start - 1], band.weights[band.stop] = not derivative, 0
