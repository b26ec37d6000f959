"""The density of the t copula in any dimension, and of the Gaussian as its infinite nu.

A point is held as one Vec for each coordinate, so the lanes are different points.
"""

from libc cimport math
from libc.math cimport INFINITY

from simd.vec cimport LANES, Vec, fabs, fmax, fmin, select, vecs_in
from special.elementary cimport exp, log1p
from special.gamma cimport log_gamma_half_step
from special.interpolant cimport interpolate
from special.normal cimport normal_score
from special.student cimport StudentQuantile, prepare_student_quantile, signed_depth

cdef struct Elliptical:
    Py_ssize_t dim
    double nu
    bint gaussian
    double log_constant
    StudentQuantile quantile


cdef inline void prepare_elliptical(Elliptical* law, Py_ssize_t dim, double nu) noexcept nogil:
    law.dim = dim
    law.gaussian = nu == INFINITY
    law.nu = nu
    law.log_constant = 0
    if law.gaussian:
        return
    prepare_student_quantile(&law.quantile, nu)
    law.nu = nu = law.quantile.law.nu
    # The ratio of the joint gamma function to the margins', in half steps that do not cancel.
    cdef Vec k, steps
    cdef Py_ssize_t block
    cdef double first = log_gamma_half_step(Vec(nu / 2)).first()
    for block in range(vecs_in(dim)):
        k = Vec.lane_numbers() + <double>(block * LANES)
        steps = log_gamma_half_step(0.5 * (nu + k)) - first + 0.5 * log1p(k / nu)
        law.log_constant += select(k < <double>dim, steps, 0.0).sum()


cdef inline void encode(
    bint gaussian, Vec u, Vec complement, Vec* depth, Vec* log1p_depth
) noexcept nogil:
    """The part of a coordinate's score that does not depend on nu.

    0 and 1 stand as far out as the smallest positive double does.
    """
    if gaussian:
        depth[0] = fmin(fmax(normal_score(u, complement), -38.5), 38.5)
    else:
        depth[0] = fmin(fmax(signed_depth(u, complement), -744.0), 744.0)
        log1p_depth[0] = log1p(fabs(depth[0]))


cdef inline Vec decode(
    const Elliptical* law, const Vec* depth, const Vec* log1p_depth, Vec* x, Vec* shift
) noexcept nogil:
    """Set the scores x, and return what the log-density owes to the margins.

    At a small nu, far scores overflow: such a point is held as x exp(shift).
    """
    cdef Vec total = Vec(0.0), product = Vec(0.0), largest = Vec(0.0), own, score, square
    cdef Py_ssize_t j
    if law.gaussian:
        for j in range(law.dim):
            x[j] = score = depth[j]
            total = total + score * score
        shift[0] = largest
        return 0.5 * total
    for j in range(law.dim):
        x[j] = score = interpolate(&law.quantile.log_ratio, log1p_depth[j])
        largest = fmax(largest, score - 30.0)
    shift[0] = largest
    for j in range(law.dim):
        score = x[j]
        own = fmax(score - 30.0, 0.0)
        score = depth[j] * exp(score - own)
        x[j] = score * exp(own - largest) if (largest > 0.0).any() else score
        # One logarithm serves eight coordinates: this is their product of 1 + x^2 / nu, less 1.
        square = score * score * (1 / law.nu)
        product = product + square * (1.0 + product)
        total = total + 2.0 * own
        if j % 8 == 7 or j == law.dim - 1:
            total = total + log1p(product)
            product = Vec(0.0)
    return 0.5 * (law.nu + 1) * total


cdef inline Vec joint_shape(const Elliptical* law, Vec distance, Vec shift) noexcept nogil:
    """What the log-density owes to the squared Mahalanobis distance."""
    if law.gaussian:
        return -0.5 * distance
    return -0.5 * (law.nu + law.dim) * (log1p(distance * (1 / law.nu)) + 2.0 * shift)


cdef inline double log_scale(
    const Elliptical* law, const double* factor, Py_ssize_t stride
) noexcept nogil:
    """What the log-density owes to the parameters alone."""
    cdef double total = law.log_constant
    cdef Py_ssize_t j
    for j in range(law.dim):
        total -= math.log(factor[j * stride + j])
    return total
