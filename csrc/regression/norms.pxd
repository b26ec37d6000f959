"""Robust norms of a residual r, in units of its scale times the tuning constant."""

from simd.vec cimport Vec, fabs, fmax, select

cdef enum Norm:  # fastcop.regression._robust.NORMS has the same order
    HUBER
    BISQUARE


cdef inline Vec weigh(int norm, Vec r, Vec* slope) noexcept nogil:
    """psi(r) / r, and psi'(r)."""
    if norm == HUBER:
        slope[0] = select(fabs(r) <= 1.0, Vec(1.0), 0.0)
        return 1.0 / fmax(fabs(r), 1.0)
    cdef Vec room = fmax(1.0 - r * r, 0.0)
    slope[0] = room * (5.0 * room - 4.0)
    return room * room


cdef inline Vec bisquare_loss(Vec r) noexcept nogil:
    """rho, which rises from 0 to 1."""
    cdef Vec room = fmax(1.0 - r * r, 0.0)
    return 1.0 - room * room * room
