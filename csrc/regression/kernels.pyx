"""Robust, t and quantile regression. See design.pxd for the basis."""

from libc.math cimport INFINITY
from libcpp.vector cimport vector

cimport regression.basis as basis_of
cimport regression.irls as irls
cimport regression.norms as norms
cimport regression.student as student
from regression.design cimport Design
from regression.scale cimport m_scale, total_loss
from regression.simplex cimport Crossing, Simplex, descend
from regression.subsets cimport plane_through
from simd.memory cimport aligned_doubles, aligned_vecs
from simd.vec cimport LANES, Vec, padded, vecs_in


cdef Design as_design(const double[:, ::1] basis, const double[::1] y) noexcept:
    cdef Design design
    design.basis, design.y = &basis[0, 0], &y[0]
    design.size, design.n = basis.shape[0], basis.shape[1]
    return design


cdef const double* first_of(const double[::1] values) noexcept:
    if values is None:
        return NULL
    return &values[0]


def describe(const double[:, ::1] values, const double[::1] weights, double[:, ::1] out):
    """Each row's least and greatest entry, and its mean. `weights` may be None."""
    cdef const double* by_case = first_of(weights)
    cdef Py_ssize_t j
    with nogil:
        for j in range(values.shape[0]):
            basis_of.measure(&values[j, 0], by_case, values.shape[1], &out[j, 0])


def orthogonalise(
    double[:, ::1] values,
    const double[::1] centres,
    const double[::1] sizes,
    const double[::1] root_weights,
    double least,
    double[:, ::1] transform,
):
    """Turn the rows into transform @ (rows - centres), with each case times any root weight.

    It takes Cholesky's factor of the cross products; twice, where once leaves more than rounding.
    If the others leave under the share `least` of a row, it stops there and returns False.
    """
    cdef Py_ssize_t size = values.shape[0], n = values.shape[1], i, j, _round
    cdef const double* root = first_of(root_weights)
    cdef vector[double] storage, factor = vector[double]((size + 1) * size)
    cdef Vec* column = aligned_vecs(&storage, size)
    cdef double left = 0, centre, inverse
    with nogil:
        for j in range(size):
            centre, inverse = centres[j], 1 / sizes[j]
            for i in range(n):
                values[j, i] = (values[j, i] - centre) * inverse * (root[i] if root else 1)
            for i in range(size):
                transform[j, i] = inverse * (i == j)
        for _round in range(2):
            basis_of.mean_products(&values[0, 0], size, n, factor.data())
            left = basis_of.factorise(factor.data(), size, factor.data() + size * size)
            if left >= least:
                basis_of.divide_by(factor.data(), &values[0, 0], size, n, column)
                basis_of.divide_by(factor.data(), &transform[0, 0], size, size, column)
            if left < least or left > 0.01:
                break
    return left >= least


def weigh(norms.Norm norm, const double[::1] r, double[:, ::1] out):
    """Rows of psi(r) / r, of psi'(r) and of the bisquare's loss."""
    cdef Py_ssize_t n = r.shape[0], block, at
    cdef Vec x, slope
    with nogil:
        for block in range(vecs_in(n)):
            at = block * LANES
            x = Vec.load_some(&r[at], n - at, 0.0)
            norms.weigh(norm, x, &slope).store_some(&out[0, at], n - at)
            slope.store_some(&out[1, at], n - at)
            norms.bisquare_loss(x).store_some(&out[2, at], n - at)


def reweight(
    const double[:, ::1] basis,
    const double[::1] y,
    double negligible,
    norms.Norm norm,
    double tuning,
    int rule,
    double[::1] coef,
    double scale,
):
    """Move `coef` to the M-estimate. Returns its scale, and an Ending."""
    cdef vector[double] storage
    cdef irls.Irls fit
    cdef int ending
    fit.design, fit.norm, fit.tuning, fit.negligible = as_design(basis, y), norm, tuning, negligible
    irls.open_irls(&fit, &storage)
    with nogil:
        ending = irls.reweight(&fit, rule, 2000, &coef[0], &scale)
    return scale, ending


def try_subsets(
    const double[:, ::1] basis,
    const double[::1] y,
    double negligible,
    double tuning,
    const Py_ssize_t[::1] order,
    double[:, ::1] coefs,
    double[::1] scales,
):
    """Starts for an S-estimate, each improved by two steps. `order` holds shuffles of the rows.

    A start whose M-scale is over a tenth above the best before it gets an infinite one.
    """
    cdef Py_ssize_t size = basis.shape[0], n = basis.shape[1], each = n // size, i
    cdef vector[double] storage, free = vector[double]((size + 1) * size)
    cdef double best = INFINITY, scale
    cdef irls.Irls fit
    fit.design, fit.tuning, fit.negligible = as_design(basis, y), tuning, negligible
    fit.norm.kind, fit.norm.weigher = norms.BISQUARE, 0
    irls.open_irls(&fit, &storage)
    cdef double target = irls.half_the_freedom(&fit)
    with nogil:
        for i in range(scales.shape[0]):
            scales[i], scale = INFINITY, 0
            if not plane_through(
                &fit.design, &order[i // each * n], i % each * size, &coefs[i, 0], free.data()
            ):
                continue
            if irls.reweight(&fit, irls.M_SCALE, 2, &coefs[i, 0], &scale) == irls.EXACT:
                scales[i] = best = 0
            elif best > 0 and total_loss(fit.e, n, 1.1 * tuning * best) < target:
                scales[i] = m_scale(fit.e, n, tuning, target, scale, 30)
                best = min(best, scales[i])


def student_likelihood(
    const double[:, ::1] basis,
    const double[::1] y,
    const double[::1] theta,
    double nu,
    double[:, ::1] out,
):
    """See student.pxd. `out` has two rows more than columns."""
    cdef Design design = as_design(basis, y)
    cdef vector[double] storage
    cdef double* work = aligned_doubles(&storage, student.workspace_size(design.size))
    with nogil:
        student.sum_student(&design, &theta[0], nu, work, &out[0, 0])


def quantile_vertex(
    const double[:, ::1] basis,
    const double[::1] y,
    double level,
    const double[::1] start,
    Py_ssize_t[::1] fitted,
):
    """Find the rows that the quantile regression fits exactly. Returns whether it succeeded."""
    cdef Py_ssize_t size = basis.shape[0], n = padded(basis.shape[1])
    cdef vector[Crossing] crossings
    cdef vector[double] storage
    cdef Simplex lp
    cdef int solved
    crossings.resize(n)
    lp.design, lp.level, lp.fitted = as_design(basis, y), level, &fitted[0]
    lp.crossings = crossings.data()
    lp.e = aligned_doubles(&storage, 3 * n + (size + 2) * size)
    lp.change, lp.side, lp.edges = lp.e + n, lp.e + 2 * n, lp.e + 3 * n
    lp.pull, lp.direction = lp.edges + size * size, lp.edges + (size + 1) * size
    with nogil:
        solved = descend(&lp, &start[0])
    return solved == 1
