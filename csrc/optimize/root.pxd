"""The root finder: Newton's method in every lane."""

from simd.vec cimport Mask, Vec, fabs, select

ctypedef Vec (*Monotone)(const void* context, Vec x, Vec* slope) noexcept nogil


cdef inline Vec solve(Monotone f, const void* context, Vec target, Vec x) noexcept nogil:
    """Solve f(x) = target from x. f is convex or concave about the root, and x is a logarithm.

    A lane stops moving once it has converged, so its answer does not depend on its neighbours.
    """
    cdef Mask moving = x == x
    cdef Vec slope, step
    cdef int _iteration
    for _iteration in range(200):
        step = target - f(context, x, &slope)
        step = step / slope
        x = select(moving, x + step, x)
        moving = moving & (fabs(step) > 1e-8)  # the error is then about step^2
        if not moving.any():
            break
    return x
