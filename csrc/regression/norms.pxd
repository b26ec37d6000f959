"""Robust norms of a residual r, in units of its scale times the tuning constant."""

from simd.vec cimport LANES, Vec, fabs, fmax, select

cdef enum Kind:  # fastcop.regression._norms.NORMS has the same order
    HUBER
    BISQUARE

# A user's norm: it turns n values of r into their weights, and writes their slopes after those.
ctypedef void (*Weigher)(double* values, Py_ssize_t n) noexcept nogil

cdef struct Norm:
    int kind
    size_t weigher  # the address of one, or 0


cdef inline Vec weigh(Norm norm, Vec r, Vec* slope) noexcept nogil:
    """psi(r) / r, and psi'(r)."""
    cdef double values[64]
    if norm.weigher:
        r.store(values)
        (<Weigher><void*>norm.weigher)(values, LANES)
        slope[0] = Vec.load(values + LANES)
        return Vec.load(values)
    if norm.kind == HUBER:
        slope[0] = select(fabs(r) <= 1.0, Vec(1.0), 0.0)
        return 1.0 / fmax(fabs(r), 1.0)
    cdef Vec room = fmax(1.0 - r * r, 0.0)
    slope[0] = room * (5.0 * room - 4.0)
    return room * room


cdef inline Vec bisquare_loss(Vec r) noexcept nogil:
    """rho, which rises from 0 to 1."""
    cdef Vec room = fmax(1.0 - r * r, 0.0)
    return 1.0 - room * room * room
