"""Robust and quantile regression. See design.pxd for the basis."""

from libc.math cimport INFINITY
from libcpp.vector cimport vector

cimport regression.irls as irls
cimport regression.norms as norms
from regression.design cimport Design
from regression.scale cimport m_scale, total_loss
from regression.simplex cimport Crossing, Simplex, descend
from regression.subsets cimport plane_through
from simd.memory cimport aligned_doubles
from simd.vec cimport LANES, Vec, padded, vecs_in


cdef Design as_design(const double[:, ::1] basis, const double[::1] y) noexcept:
    cdef Design design
    design.basis, design.y = &basis[0, 0], &y[0]
    design.size, design.n = basis.shape[0], basis.shape[1]
    return design


def weigh(int norm, const double[::1] r, double[:, ::1] out):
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
    int norm,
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
    fit.norm = norms.BISQUARE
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
