"""Dynamic conditional correlation: Q = target + a S, where S becomes b S + x x' - target.

Matrices are lower triangles, row by row, with a Vec for each entry.
"""

from copulas.elliptical cimport Elliptical, joint_shape
from linalg.packed cimport triangle
from simd.vec cimport Vec, sqrt
from special.elementary cimport log

cdef struct Recursion:
    Py_ssize_t dim
    const double* target
    double a
    double b
    Vec* memory  # S
    Vec* factor  # of Q, with the inverses of its diagonal on the diagonal
    Vec* scales  # the roots of Q's diagonal
    Vec* white


cdef inline void remember(const Recursion* q, const Vec* x) noexcept nogil:
    cdef Py_ssize_t i, j, at = 0
    cdef Vec own
    for i in range(q.dim):
        own = x[i]
        for j in range(i + 1):
            q.memory[at] = q.b * q.memory[at] + (own * x[j] - q.target[at])
            at += 1


cdef inline Vec factorise(const Recursion* q) noexcept nogil:
    """Returns the logarithm of the root of the correlation matrix's determinant."""
    cdef Py_ssize_t i, j, k, at
    cdef Vec total, logs = Vec(0.0), product = Vec(1.0)
    cdef const Vec* other
    cdef Vec* row
    for i in range(q.dim):
        row = q.factor + triangle(i)
        for j in range(i + 1):
            at, other = triangle(i) + j, q.factor + triangle(j)
            total = q.target[at] + q.a * q.memory[at]
            if j == i:
                q.scales[i] = sqrt(total)
            for k in range(j):
                total = total - row[k] * other[k]
            row[j] = total * other[j] if j < i else 1.0 / sqrt(total)
        product = product * (row[i] * q.scales[i])
        if i % 16 == 15 or i == q.dim - 1:
            logs = logs - log(product)
            product = Vec(1.0)
    return logs


cdef inline Vec joint_term(const Recursion* q, const Elliptical* law, const Vec* x) noexcept nogil:
    """What the log-density of the scores x owes to Q."""
    cdef Vec log_root = factorise(q), distance = Vec(0.0), total
    cdef const Vec* row
    cdef Py_ssize_t i, k
    for i in range(q.dim):
        row, total = q.factor + triangle(i), x[i] * q.scales[i]
        for k in range(i):
            total = total - row[k] * q.white[k]
        q.white[i] = total = total * row[i]
        distance = distance + total * total
    return joint_shape(law, distance, Vec(0.0)) - log_root


cdef inline void colour(const Recursion* q, Vec* x) noexcept nogil:
    """From uncorrelated scores to scores with Q's correlations."""
    cdef const Vec* row
    cdef Py_ssize_t i, k
    cdef Vec total
    factorise(q)
    for i in range(q.dim - 1, -1, -1):
        row = q.factor + triangle(i)
        total = x[i] / row[i]
        for k in range(i):
            total = total + row[k] * x[k]
        x[i] = total / q.scales[i]
