"""Ranks and Kendall's tau. `order` is the argsort of each row of `values`, with NaN last."""

from libc.math cimport NAN, sqrt
from libcpp.vector cimport vector

from optimize.patience cimport spend
from ranks.kendall cimport Concordance, SignTree, plan_tree, sweep


def rank(
    const double[:, ::1] values,
    const Py_ssize_t[:, ::1] order,
    double[:, ::1] scaled=None,
    int[:, ::1] lowest=None,
):
    """Fill `scaled` with average rank / (n + 1), or `lowest` with the count of smaller values."""
    cdef Py_ssize_t j, n, first, last, i
    cdef bint average = scaled is not None
    with nogil:
        for j in range(values.shape[0]):
            n = values.shape[1]
            while n > 0 and values[j, order[j, n - 1]] != values[j, order[j, n - 1]]:
                n -= 1
                if average:
                    scaled[j, order[j, n]] = NAN
                else:
                    lowest[j, order[j, n]] = -1
            first = 0
            while first < n:
                last = first + 1
                while last < n and values[j, order[j, last]] == values[j, order[j, first]]:
                    last += 1
                for i in range(first, last):
                    if average:
                        scaled[j, order[j, i]] = (first + last + 1) / (2.0 * (n + 1))
                    else:
                        lowest[j, order[j, i]] = first
                first = last


def kendall(const int[:, ::1] ranks, const Py_ssize_t[:, ::1] order, double[:, ::1] tau):
    """Tau-b of each pair of rows, off the diagonal. It is NaN where either is constant."""
    cdef Py_ssize_t n = ranks.shape[1], i, j
    cdef SignTree tree
    cdef vector[double] nodes = vector[double](plan_tree(&tree, n))
    cdef Concordance pairs
    cdef double spent = 0
    tree.nodes = nodes.data()
    with nogil:
        for i in range(ranks.shape[0]):
            for j in range(i):
                pairs = sweep(&tree, &order[i, 0], 1, n, &ranks[i, 0], &ranks[j, 0], NULL)
                tau[i, j] = tau[j, i] = pairs.score / sqrt(pairs.untied_x * pairs.untied_y)
                spend(&spent, 10.0 * n)


def concordance_by_row(
    const int[::1] x, const int[::1] y, const Py_ssize_t[::1] order_of_x, double[::1] out
):
    """Add to each entry its concordant less its discordant pairs."""
    cdef Py_ssize_t n = x.shape[0]
    cdef SignTree tree
    cdef vector[double] nodes = vector[double](plan_tree(&tree, n))
    tree.nodes = nodes.data()
    with nogil:
        sweep(&tree, &order_of_x[0], 1, n, &x[0], &y[0], &out[0])
        sweep(&tree, &order_of_x[n - 1], -1, n, &x[0], &y[0], &out[0])
