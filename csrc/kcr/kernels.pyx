"""The matrices of KCR's quadratic programmes. A sparse one is (values, rows, columns)."""

from families.bilinear cimport Grid, set_grid, splines_at
from simd.vec cimport LANES, Vec, vecs_in
from special.elementary cimport exp

from numpy import count_nonzero, empty, intc


cdef class Entries:
    cdef double[::1] values
    cdef int[:, ::1] places
    cdef Py_ssize_t count

    def __init__(self, Py_ssize_t most):
        self.values, self.places = empty(most), empty((2, most), intc)

    cdef inline void add(self, Py_ssize_t row, Py_ssize_t column, double value) noexcept nogil:
        self.values[self.count] = value
        self.places[0, self.count], self.places[1, self.count] = row, column
        self.count += 1

    cdef finished(self):
        return self.values.base[: self.count], *self.places.base[:, : self.count]


def kronecker_square(const double[:, :] factor):
    """Of a banded matrix: the inverse kernel from one variable's, or the mixed derivative."""
    cdef Py_ssize_t rows = factor.shape[0], columns = factor.shape[1], i, j, a, b
    cdef Entries entries = Entries(count_nonzero(factor) ** 2)
    with nogil:
        for i in range(rows):
            for j in range(columns):
                if factor[i, j] == 0:
                    continue
                for a in range(rows):
                    for b in range(columns):
                        if factor[a, b] != 0:
                            entries.add(i * rows + a, j * columns + b, factor[i, j] * factor[a, b])
    return entries.finished()


def spline_design(const double[::1] nodes, const double[:, :] points):
    """Each point's products of B-splines, without those at the edges, which the margins fix."""
    cdef Py_ssize_t side = nodes.shape[0] - 1, i, top, left, j, k
    cdef Entries entries = Entries(9 * points.shape[0])
    cdef double a[3]
    cdef double b[3]
    cdef Grid grid
    with nogil:
        set_grid(&grid, nodes)
        for i in range(points.shape[0]):
            top = splines_at(&grid, points[i, 0], a) - 1
            left = splines_at(&grid, points[i, 1], b) - 1
            for j in range(max(top, 0), min(top + 3, side)):
                for k in range(max(left, 0), min(left + 3, side)):
                    entries.add(i, j * side + k, a[j - top] * b[k - left])
    return entries.finished()


def gaussian_block(
    const double[:, ::1] left, const double[:, ::1] right, int derivatives, double[:, :] out
):
    """The Gaussian kernel of unit bandwidth after 0, 1 or 2 mixed derivatives.

    `left` and `right` have a row for each variable, and the rows of `out` are contiguous.
    """
    cdef Py_ssize_t i, block, at, count
    cdef Vec a, b, value
    with nogil:
        for i in range(left.shape[1]):
            for block in range(vecs_in(right.shape[1])):
                at = block * LANES
                count = right.shape[1] - at
                a = left[0, i] - Vec.load_some(&right[0, at], count, 0.0)
                b = left[1, i] - Vec.load_some(&right[1, at], count, 0.0)
                value = exp(-0.5 * (a * a + b * b))
                if derivatives == 1:
                    value = value * a * b
                elif derivatives == 2:
                    value = value * (1.0 - a * a) * (1.0 - b * b)
                value.store_some(&out[i, at], count)
