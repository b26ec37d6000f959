"""A costly smooth function, replaced near zero by its Chebyshev series."""

from libc.math cimport M_PI, cos

from simd.vec cimport LANES, Mask, Vec, fabs, fmax, select
from special.series cimport chebyshev

cdef enum:
    NODES = 32  # a whole number of Vecs on every instruction set

ctypedef Vec (*Smooth)(const void* context, Vec x) noexcept nogil

cdef struct Interpolant:
    Smooth exact
    const void* context
    double middle
    double inverse_radius
    int terms  # 0 where no series is accurate enough
    double coefficients[NODES]


cdef inline void fit_series(Interpolant* table, double low, double high) noexcept nogil:
    cdef double nodes[NODES]
    cdef Vec x, values, last, before, current
    cdef int block, k
    table.middle = (low + high) / 2
    table.inverse_radius = 2 / (high - low)
    for k in range(NODES):
        nodes[k] = cos(M_PI * (k + 0.5) / <double>NODES)
        table.coefficients[k] = 0
    for block in range(NODES // LANES):
        x = Vec.load(&nodes[block * LANES])
        values = table.exact(table.context, table.middle + x / table.inverse_radius)
        last = values * (2.0 / <double>NODES)
        before = last * x
        for k in range(NODES):
            table.coefficients[k] += last.sum()
            current = 2.0 * x * last - before
            before = last
            last = current
    table.coefficients[0] /= 2


cdef inline void tabulate(
    Interpolant* table, Smooth exact, const void* context, double low, double high, double tolerance
) noexcept nogil:
    """Fit on [low, high], drawn in toward zero until the series has converged."""
    cdef double negligible
    cdef int _attempt
    table.exact = exact
    table.context = context
    for _attempt in range(12):
        fit_series(table, low, high)
        negligible = tolerance * fmax(1.0, fabs(table.coefficients[0]))
        table.terms = NODES
        while table.terms > 1 and fabs(table.coefficients[table.terms - 1]) < negligible:
            table.terms -= 1
        if table.terms <= NODES - 2:
            return
        low *= 0.7
        high *= 0.7
    table.terms = 0


cdef inline Vec interpolate(const Interpolant* table, Vec x) noexcept nogil:
    if table.terms == 0:
        return table.exact(table.context, x)
    cdef Vec unit = (x - table.middle) * table.inverse_radius
    cdef Vec result = chebyshev(unit, table.coefficients, table.terms)
    cdef Mask outside = fabs(unit) > 1.000000001  # rounding must not push an end point out
    if outside.any():
        return select(outside, table.exact(table.context, x), result)
    return result
