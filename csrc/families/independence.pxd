"""C = u v."""

from families.family cimport Family, Law, Unit, family
from simd.vec cimport Vec


cdef inline Vec logpdf(const Law* _law, const Unit* _u, const Unit* _v) noexcept nogil:
    return Vec(0.0)


cdef inline Vec cdf(const Law* _law, const Unit* u, const Unit* v, bint upper) noexcept nogil:
    return u.p * (v.q if upper else v.p)


cdef inline Vec hfunc(const Law* _law, const Unit* _u, const Unit* v, Vec* rest) noexcept nogil:
    rest[0] = v.q
    return v.p


cdef inline Vec hinv(const Law* _law, const Unit* _u, const Unit* w, bint upper) noexcept nogil:
    return w.q if upper else w.p


cdef inline Family independence() noexcept nogil:
    cdef Family result = family(0, logpdf, cdf, hfunc)
    result.hinv = hinv
    return result
