"""What a bivariate family supplies: unrotated formulas on a Vec of points."""

from linalg.packed cimport pair_index
from simd.jet cimport Jet1, Jet2, Jet3, Num
from simd.vec cimport Vec
from special.logspace cimport rise

cdef struct Unit:
    # A coordinate and its complement, both accurate however small, and at least 1e-304.
    Vec p
    Vec q
    Vec x  # -ln p, if the family asks for LOG_P
    Vec x_of_q  # -ln q, if it asks for LOG_Q

cdef enum:
    LOG_P = 1
    LOG_Q = 2

cdef struct Law:
    double params[3]
    void* tables

ctypedef Vec (*Density)(const Law* law, const Unit* u, const Unit* v) noexcept nogil
ctypedef void (*Derivatives)(const Law* law, const Unit* u, const Unit* v, Vec* out) noexcept nogil
ctypedef Vec (*Sided)(const Law* law, const Unit* u, const Unit* v, bint upper) noexcept nogil
ctypedef Vec (*Conditional)(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil
ctypedef Jet3 (*Moving)(const Unit* u, const Unit* v, Jet3 theta) noexcept nogil
ctypedef Jet1 (*Scored)(const Unit* u, const Unit* v, Jet1 theta) noexcept nogil
ctypedef void (*Prepare)(Law* law, bint transposed) noexcept nogil

cdef struct Family:
    int needs
    Density logpdf
    Sided cdf  # P(U <= u, V <= v), or with V > v if upper
    Conditional hfunc  # P(V <= v | U = u), and the rest, 1 less that
    Derivatives derivatives  # of logpdf by the parameters, as `unpack` stores them, for the fit
    # The others may be left out.
    Density pdf  # of p alone and unrotated, where that is quicker than its logarithm
    Moving moving  # logpdf with derivatives by the points too; else a regression takes differences
    Scored scored  # logpdf at a parameter for each lane, for a family of one parameter
    Sided hinv  # the v whose hfunc is the second argument, or 1 less it if upper; else it is solved
    Prepare prepare  # fills the tables, and swaps the variables if the family is not exchangeable
    size_t table_bytes


cdef inline Family family(int needs, Density logpdf, Sided cdf, Conditional hfunc) noexcept nogil:
    cdef Family result
    result.needs, result.logpdf, result.cdf, result.hfunc = needs, logpdf, cdf, hfunc
    result.derivatives = NULL
    result.pdf = NULL
    result.moving = NULL
    result.scored = NULL
    result.hinv = NULL
    result.prepare = NULL
    result.table_bytes = 0
    return result


cdef inline Vec param(const Law* law, int index) noexcept nogil:
    return Vec(law.params[index])


cdef inline Jet1 only(const Law* law) noexcept nogil:
    return Jet1.variable(param(law, 0), 0)


cdef inline Jet2 of_two(const Law* law, int index) noexcept nogil:
    return Jet2.variable(param(law, index), index)


cdef inline Jet3 of_three(const Law* law, int index) noexcept nogil:
    return Jet3.variable(param(law, index), index)


cdef inline void unpack(Num jet, Vec* out) noexcept nogil:
    """Store the value, the gradient, and the Hessian's lower triangle row by row."""
    cdef int size = 1 if Num is Jet1 else 2 if Num is Jet2 else 3, i, j
    if Num is not Vec:
        out[0] = jet.value
        for i in range(size):
            out[1 + i] = jet.slope(i)
            for j in range(i + 1):
                out[1 + size + pair_index(i, j)] = jet.curvature(i, j)


cdef inline Vec from_log(Vec log_p, Vec* rest) noexcept nogil:
    """A probability, and 1 less it, from its logarithm."""
    cdef Vec p
    rest[0] = rise(-log_p, &p)
    return p


cdef inline Vec side_of_log(Vec log_p, bint upper) noexcept nogil:
    cdef Vec rest
    cdef Vec p = from_log(log_p, &rest)
    return rest if upper else p
