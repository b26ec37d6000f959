"""Ranks and Kendall's tau. `order` is the argsort of each row of `values`, with NaN last."""

from libc.math cimport NAN, sqrt
from libcpp.vector cimport vector

from optimize.patience cimport spend
from ranks.kendall cimport Concordance, SignTree, arrange, plan_tree, sweep
from simd.memory cimport aligned_doubles


def rank(
    const double[:, ::1] values,
    const Py_ssize_t[:, ::1] order,
    double[:, ::1] scaled=None,
    int[:, ::1] lowest=None,
):
    """Fill `scaled` with average rank / (n + 1), or `lowest` with the count of smaller values."""
    cdef vector[double] ascending = vector[double](values.shape[1])
    cdef Py_ssize_t j, n, first, last, i
    cdef bint average = scaled is not None
    with nogil:
        for j in range(values.shape[0]):
            n = values.shape[1]
            for i in range(n):
                ascending[i] = values[j, order[j, i]]
            while n > 0 and ascending[n - 1] != ascending[n - 1]:
                n -= 1
                if average:
                    scaled[j, order[j, n]] = NAN
                else:
                    lowest[j, order[j, n]] = -1
            first = 0
            while first < n:
                last = first + 1
                while last < n and ascending[last] == ascending[first]:
                    last += 1
                for i in range(first, last):
                    if average:
                        scaled[j, order[j, i]] = (first + last + 1) / (2.0 * (n + 1))
                    else:
                        lowest[j, order[j, i]] = first
                first = last


def kendall(
    const int[:, ::1] ranks,
    const Py_ssize_t[:, ::1] order,
    const double[::1] weights,
    double[:, ::1] tau,
):
    """Tau-b of each pair of rows, off the diagonal. It is NaN where either is constant."""
    cdef Py_ssize_t n = ranks.shape[1], i, j
    cdef vector[int] x = vector[int](n), y = vector[int](n)
    cdef vector[double] storage, ordered = vector[double](n, 1.0)
    cdef bint weighted = weights is not None
    cdef SignTree tree
    cdef Concordance pairs
    cdef double spent = 0
    tree.nodes = aligned_doubles(&storage, plan_tree(&tree, n))
    with nogil:
        for i in range(1, ranks.shape[0]):
            arrange(&ranks[i, 0], &order[i, 0], n, x.data())
            if weighted:
                arrange(&weights[0], &order[i, 0], n, ordered.data())
            for j in range(i):
                arrange(&ranks[j, 0], &order[i, 0], n, y.data())
                pairs = sweep(&tree, x.data(), y.data(), ordered.data(), n, NULL)
                tau[i, j] = tau[j, i] = pairs.score / sqrt(pairs.untied_x * pairs.untied_y)
                spend(&spent, 10.0 * n)


def signs_to_earlier(
    const int[::1] x, const int[::1] y, const double[::1] weights, double[::1] out
):
    """For ranks sorted by x, either way: each point's sum of sign(y - y of an earlier x)."""
    cdef vector[double] storage
    cdef SignTree tree
    tree.nodes = aligned_doubles(&storage, plan_tree(&tree, x.shape[0]))
    with nogil:
        sweep(&tree, &x[0], &y[0], &weights[0], x.shape[0], &out[0])
