"""The root finder: Newton's method in every lane, safeguarded by bisection."""

from libc.math cimport INFINITY

from simd.vec cimport Mask, Vec, fabs, select

ctypedef Vec (*Increasing)(const void* context, Vec x, Vec* slope) noexcept nogil


cdef inline Vec midpoint(Vec low, Vec high) noexcept nogil:
    """Halfway in x / (8 + |x|) while the bracket is wide, so that far limits cost few steps."""
    cdef Vec middle = 0.5 * (low / (8.0 + fabs(low)) + high / (8.0 + fabs(high)))
    return select(high - low > 8.0, 8.0 * middle / (1.0 - fabs(middle)), 0.5 * (low + high))


cdef inline Vec solve(
    Increasing f, const void* context, Vec target, Vec x, double limit
) noexcept nogil:
    """Solve f(x) = target from x, which is on a scale where 1e-16 is rounding, within +-limit.

    An infinite limit turns bisection off, for an f that is convex or concave about the root. A lane
    stops once it has converged, so its answer does not depend on its neighbours.
    """
    cdef Mask moving = (x == x) & (target == target), settled, trusted
    cdef Vec low = Vec(-limit), high = Vec(limit), last = Vec(INFINITY), before = last
    cdef Vec slope, shortfall, step
    cdef int _iteration
    for _iteration in range(200):
        shortfall = target - f(context, x, &slope)
        step = shortfall / slope
        settled = ~(fabs(step) > 1e-8)  # the error is then about step^2
        if limit < INFINITY:
            low = select(shortfall > 0.0, x, low)
            high = select(shortfall < 0.0, x, high)
            settled = (fabs(step) < 1e-8) & (fabs(shortfall) < 1e-6)
            trusted = settled | ((x + step > low) & (x + step < high) & (fabs(step) < 0.5 * before))
            step = select(trusted, step, midpoint(low, high) - x)
            settled = settled | (fabs(step) < 2e-16 * (1.0 + fabs(x)))
            before = last
            last = fabs(step)
        x = select(moving, x + step, x)
        moving = moving & ~settled
        if not moving.any():
            break
    return x
