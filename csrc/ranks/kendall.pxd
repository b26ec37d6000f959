"""Concordance in n log n, without branches: a tree of running sign sums, eight wide.

Each node holds, for each value of one base-8 digit of y's rank, the sum of sign(that digit - a
stored point's digit) over the stored points under the node. Adding a point is one vector addition
on each level, and the sum of sign(y - stored y) is one load on each level.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset

from simd.vec cimport REG_LANES, Reg, prefetch

ctypedef fused Entry:
    int
    double

cdef struct SignTree:
    int levels
    bint ties  # may y have any?
    Py_ssize_t size
    double* nodes
    Py_ssize_t offset[12]
    double signs[15]

cdef struct Concordance:
    double score  # concordant less discordant pairs
    double untied_x
    double untied_y


cdef inline Py_ssize_t plan_tree(SignTree* tree, Py_ssize_t n, bint ties) noexcept nogil:
    """Returns how many doubles `nodes` must hold. The first n count any ties in y."""
    cdef int k
    for k in range(15):
        tree.signs[k] = (k > 7) - (k < 7)
    tree.levels, tree.ties = 0, ties
    tree.size = (n + 7) // 8 * 8 if ties else 0
    while tree.levels == 0 or n > 1:
        n = (n + 7) // 8
        tree.offset[tree.levels] = tree.size
        tree.size += 8 * n
        tree.levels += 1
    return tree.size


cdef inline void insert(const SignTree* tree, Py_ssize_t rank, double weight) noexcept nogil:
    cdef Reg change
    cdef double* node
    cdef const double* signs
    cdef int level, k
    for level in range(tree.levels):
        node = tree.nodes + tree.offset[level] + (rank & ~7)
        signs = &tree.signs[7 - (rank & 7)]
        for k in range(8 // REG_LANES):
            change = Reg(weight) * Reg.load(signs + k * REG_LANES)
            (Reg.load(node + k * REG_LANES) + change).store(node + k * REG_LANES)
        rank >>= 3


cdef inline double sign_sum(const SignTree* tree, Py_ssize_t rank) noexcept nogil:
    cdef double total = 0
    cdef int level
    for level in range(tree.levels):
        total += tree.nodes[tree.offset[level] + rank]
        rank >>= 3
    return total


cdef inline void arrange(
    const Entry* values, const int64_t* order, Py_ssize_t n, Entry* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = values[order[i]]


cdef inline Concordance sweep(
    const SignTree* tree,
    const int* x,
    const int* y,
    const double* weights,
    Py_ssize_t n,
    double* by_point,
) noexcept nogil:
    """Compare each point with those before it. They are sorted by x; a rank of -1 is missing.

    A pair counts the product of its weights. If `by_point` is given, it gets each point's weighted
    sum of sign(y - earlier y).
    """
    cdef Concordance result
    cdef Py_ssize_t first = 0, last, i, ahead
    cdef double stored = 0, earlier, total
    result.score = result.untied_x = result.untied_y = 0
    memset(tree.nodes, 0, tree.size * sizeof(double))
    while first < n:
        last = first + 1
        while last < n and x[last] == x[first]:
            last += 1
        earlier = stored
        for i in range(first, last):
            if n > 30_000:  # the lowest levels then outgrow the cache
                ahead = max(y[min(i + 16, n - 1)], 0)
                prefetch(tree.nodes + ahead)
                prefetch(tree.nodes + tree.offset[0] + ahead)
                prefetch(tree.nodes + tree.offset[1] + (ahead >> 3))
            if (x[i] | y[i]) >= 0:
                total = sign_sum(tree, y[i])
                result.score += weights[i] * total
                if by_point:
                    by_point[i] = total
        for i in range(first, last):
            if (x[i] | y[i]) >= 0:
                insert(tree, y[i], weights[i])
                result.untied_x += weights[i] * earlier
                result.untied_y += weights[i] * (stored - (tree.nodes[y[i]] if tree.ties else 0))
                if tree.ties:
                    tree.nodes[y[i]] += weights[i]
                stored += weights[i]
        first = last
    return result
