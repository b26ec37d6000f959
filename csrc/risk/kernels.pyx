"""From Sobol points to scenarios and portfolio losses. Rows are variables, columns draws."""

from libc.stdint cimport uint32_t, uint64_t

from simd.vec cimport LANES, REG_LANES, Reg, Vec, fmax, fmin, vecs_in
from special.elementary cimport expm1

cdef enum:
    REPLICATES = 16  # as in fastcop.risk._sobol


def shift_points(const uint32_t[:, :] points, const double[:, ::1] shifts, double[:, ::1] out):
    """Draw i is point i // REPLICATES under the digital shift i % REPLICATES.

    A shift is a number in [1, 2), whose 52 bits after the point are the digits to flip.
    """
    cdef Reg inward = Reg(2.0**-53 - 1), shifted  # from [1, 2) to strictly inside (0, 1)
    cdef Py_ssize_t j, i, k
    cdef uint64_t digits
    with nogil:
        for j in range(out.shape[0]):
            for i in range(points.shape[1]):
                digits = <uint64_t>points[j, i] << 20
                for k in range(REPLICATES // REG_LANES):
                    shifted = Reg.load(&shifts[j, k * REG_LANES]).flipped(digits)
                    (shifted + inward).store(&out[j, i * REPLICATES + k * REG_LANES])


def to_simple_returns(
    double[:, ::1] values,
    const double[::1] mean,
    const double[::1] scale,
    bint logarithmic,
    double least,
    double most,
):
    """Scale and shift each row, convert it from log returns if need be, and bound it."""
    cdef Py_ssize_t n = values.shape[1], j, block, at
    cdef Vec x, offset, factor
    with nogil:
        for j in range(values.shape[0]):
            offset, factor = Vec(mean[j]), Vec(scale[j])
            for block in range(vecs_in(n)):
                at = block * LANES
                x = offset + factor * Vec.load_some(&values[j, at], n - at, 0.0)
                if logarithmic:
                    x = expm1(x)
                fmin(fmax(x, least), most).store_some(&values[j, at], n - at)


def portfolio_losses(const double[:, ::1] returns, const double[::1] weights, double[::1] out):
    cdef Py_ssize_t n = out.shape[0], j, block, at
    cdef Vec total
    with nogil:
        for block in range(vecs_in(n)):
            at = block * LANES
            total = Vec(0.0)
            for j in range(returns.shape[0]):
                total = total - weights[j] * Vec.load_some(&returns[j, at], n - at, 0.0)
            total.store_some(&out[at], n - at)
