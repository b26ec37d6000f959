"""Starts for an S-estimate: planes through a few rows."""

from libc.math cimport fabs
from libcpp.algorithm cimport swap

from regression.design cimport Design, entry


cdef inline bint plane_through(
    const Design* design, const Py_ssize_t* order, Py_ssize_t first, double* coef, double* free
) noexcept nogil:
    """Fit exactly the rows order[first], order[first + 1] and so on, passing over dependent ones.

    The rows of `free` span the changes of `coef` that keep the rows so far fitted.
    """
    cdef Py_ssize_t size = design.size, left = size, taken, row, i, j, best
    cdef double* effect = free + size * size
    cdef double miss
    for i in range(size):
        coef[i] = 0
        for j in range(size):
            free[i * size + j] = i == j
    for taken in range(design.n):
        row, best = order[(first + taken) % design.n], 0
        for i in range(left):
            effect[i] = 0
            for j in range(size):
                effect[i] += free[i * size + j] * entry(design, j, row)
            best = i if fabs(effect[i]) > fabs(effect[best]) else best
        if fabs(effect[best]) < 1e-7:
            continue
        miss, left = design.y[row], left - 1
        for j in range(size):
            miss -= coef[j] * entry(design, j, row)
            swap(free[best * size + j], free[left * size + j])
        effect[best], effect[left] = effect[left], effect[best]
        for j in range(size):
            coef[j] += miss / effect[left] * free[left * size + j]
        for i in range(left):
            for j in range(size):
                free[i * size + j] -= effect[i] / effect[left] * free[left * size + j]
        if left == 0:
            return True
    return False
