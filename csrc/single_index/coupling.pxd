"""A copula's log-density, with derivatives by the logits of both points and by its parameters.

Those are searched as asinh(parameter), or as atanh(correlation). Terms are as `unpack` stores them.
"""

from libc cimport math

from bivariate.unit cimport set_unit
from families.family cimport Family, Law, Unit, unpack
from linalg.packed cimport pair_index
from simd.jet cimport Jet3
from simd.vec cimport Vec

cdef enum:
    MOST_LAWS = 13

cdef struct Coupling:
    Family family
    bint flip  # it is rotated by 180 degrees
    bint correlation  # the first parameter is one
    int size
    double theta[3]  # the first parameter, and its derivatives
    Law laws[MOST_LAWS]  # for differences: at each move of the parameters that they need


cdef inline double difference_step() noexcept nogil:
    return 1e-4


cdef inline int law_index(int sign, int i, int j) noexcept nogil:
    """For a step in the variables i and j <= i, of which the first two are the points."""
    return 0 if i < 2 else 1 + 2 * pair_index(i - 2, j - 2 if j >= 2 else i - 2) + (sign > 0)


cdef inline void set_law(Coupling* copula, const double* x, int sign, int i, int j) noexcept nogil:
    cdef Law* law = &copula.laws[law_index(sign, i, j)]
    cdef double moved
    cdef int k
    for k in range(copula.size):
        moved = x[k] + sign * difference_step() * (k + 2 == i or k + 2 == j)
        law.params[k] = math.tanh(moved) if k == 0 and copula.correlation else math.sinh(moved)
    if copula.family.prepare:
        copula.family.prepare(law, False)


cdef inline void prepare_coupling(Coupling* copula, const double* x) noexcept nogil:
    cdef int i, j
    if not copula.family.moving:
        set_law(copula, x, 0, 0, 0)
        for i in range(2, 2 + copula.size):
            for j in range(2, i + 1):
                set_law(copula, x, -1, i, j)
                set_law(copula, x, 1, i, j)
    elif copula.correlation:
        copula.theta[0], copula.theta[1] = math.tanh(x[0]), 1 / math.cosh(x[0]) ** 2
        copula.theta[2] = -2 * copula.theta[0] * copula.theta[1]
    else:
        copula.theta[0] = copula.theta[2] = math.sinh(x[0])
        copula.theta[1] = math.cosh(x[0])


cdef inline void couple(
    const Coupling* copula, const Vec* p, const Vec* q, Vec* out
) noexcept nogil:
    """The derivatives are by the unrotated family's logits."""
    cdef Unit units[2][3]
    cdef int size = 2 + copula.size, i, j, sign
    cdef double step = difference_step(), odds
    cdef Vec* bends = out + 1 + size
    cdef Vec sides[2]
    cdef Vec share
    cdef Jet3 theta
    for i in range(2):
        set_unit(&units[i][1], p[i], q[i], copula.flip, copula.family.needs)
    if copula.family.moving:
        theta = Jet3.variable(Vec(0.0), 2)
        theta = theta.chain(Vec(copula.theta[0]), Vec(copula.theta[1]), Vec(copula.theta[2]))
        unpack(copula.family.moving(&units[0][1], &units[1][1], theta), out)
        return
    for i in range(2):
        for sign in range(-1, 2, 2):
            odds = math.exp(sign * step)
            share = 1.0 / (odds * units[i][1].p + units[i][1].q)
            set_unit(
                &units[i][1 + sign],
                odds * share * units[i][1].p,
                share * units[i][1].q,
                False,
                copula.family.needs,
            )
    out[0] = copula.family.logpdf(&copula.laws[0], &units[0][1], &units[1][1])
    for i in range(size):
        for j in range(i, -1, -1):
            for sign in range(-1, 2, 2):
                sides[sign > 0] = copula.family.logpdf(
                    &copula.laws[law_index(sign, i, j)],
                    &units[0][1 + sign * (j == 0)],
                    &units[1][1 + sign * (i == 1 or j == 1)],
                )
            share = (sides[0] + sides[1] - 2.0 * out[0]) * (1 / (step * step))
            if i == j:
                out[1 + i] = (sides[1] - sides[0]) * (0.5 / step)
            else:
                share = 0.5 * (share - bends[pair_index(i, i)] - bends[pair_index(j, j)])
            bends[pair_index(i, j)] = share
