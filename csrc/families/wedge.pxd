"""The bivariate normal and t CDFs to full relative accuracy, for any real nu.

Whitened, a quadrant is a wedge. As in Owen's formula, its mass is a sum over its two edges of

    W(h, m) = |h| / (2 pi) * integral over s > m of S(h^2 + s^2) / (h^2 + s^2),

where h is the edge's distance from the origin, m the distance along it to the apex, and S the
survival function of the squared radius. The integrand is positive. The lanes are its nodes.
"""

from libc cimport math
from libc.math cimport M_PI

from simd.vec cimport LANES, Vec
from special.elementary cimport exp, log1p

cdef enum:
    NODES = 512

cdef struct Apex:
    double x[2]
    double tail[2]  # P(X > |x|)
    double factor  # of the masses, for scores that were shrunken so as not to overflow

cdef struct Wedges:
    double nu
    bint gaussian
    double offsets[NODES]
    double weights[NODES]


cdef inline void prepare_wedges(Wedges* wedges, double nu, bint gaussian) noexcept nogil:
    """The trapezoidal rule in t for s - m = exp(t - exp(-t)). Lighter tails need shorter steps."""
    cdef double step = 0.15 + 0.05 / (1 + nu / 6)
    cdef Vec t, bend, offset
    cdef int block
    wedges.nu, wedges.gaussian = nu, gaussian
    for block in range(NODES // LANES):
        t = (Vec.lane_numbers() + <double>(block * LANES)) * step - 3.3
        bend = exp(-t)
        offset = exp(t - bend)
        offset.store(&wedges.offsets[block * LANES])
        (step * offset * (1.0 + bend)).store(&wedges.weights[block * LANES])


cdef inline double edge_mass(const Wedges* wedges, double h, double m) noexcept nogil:
    cdef double radius = h * h + m * m, nu = wedges.nu
    cdef double spread = 1 if wedges.gaussian else (nu + radius) / (nu + 1)
    cdef double scale = min(spread / (m + math.sqrt(spread)), math.sqrt(radius)), total = 0
    cdef Vec beyond, survival
    cdef int block
    for block in range(NODES // LANES):
        beyond = scale * Vec.load(&wedges.offsets[block * LANES])
        beyond = beyond * (beyond + 2 * m)
        if wedges.gaussian:
            survival = exp(-0.5 * (radius + beyond))
        else:
            survival = exp(-0.5 * nu * log1p((radius + beyond) * (1 / nu)))
        survival = survival * (scale * h / (radius + beyond))
        survival = survival * Vec.load(&wedges.weights[block * LANES])
        total += survival.sum()
        if wedges.offsets[(block + 1) * LANES - 1] > 1 and not survival.last() > 1e-14 * total:
            break
    return total / (2 * M_PI)


cdef inline double quadrant(const Wedges* wedges, double rho, const Apex* apex) noexcept nogil:
    """P(X <= x[0], Y <= x[1])."""
    cdef const double* x = &apex.x[0]
    cdef double sigma = math.sqrt((1 - rho) * (1 + rho)), along, sign
    cdef double edges = 0, tails = 0
    cdef int i
    for i in range(2):
        along = (x[1 - i] - rho * x[i]) / sigma
        sign = 1 if x[i] < 0 else -1
        if along >= 0:
            tails += sign * apex.tail[i]
            sign = -sign
        edges += sign * edge_mass(wedges, math.fabs(x[i]), math.fabs(along))
    return ((x[0] > 0 and x[1] > 0) + tails) + apex.factor * edges
