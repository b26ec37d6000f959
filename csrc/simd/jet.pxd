"""Jet, a Vec with its gradient and Hessian. A formula over Num gives values or derivatives."""

from simd.vec cimport Mask, One, Vec, select


cdef extern from "simd/jet.hpp" namespace "fastcop" nogil:
    cppclass Two "2"
    cppclass Three "3"

    cppclass Jet[N]:
        Vec value
        Jet()
        Jet(Vec)

        @staticmethod
        Jet[N] variable(Vec at, int index)
        Vec slope(int)
        Vec curvature(int, int)
        Jet[N] chain(Vec f, Vec f1, Vec f2)

        Jet[N] operator-()
        Jet[N] operator+(Jet[N])
        Jet[N] operator-(Jet[N])
        Jet[N] operator*(Jet[N])
        Jet[N] operator/(Jet[N])
        Jet[N] operator+(Vec)
        Jet[N] operator-(Vec)
        Jet[N] operator*(Vec)
        Jet[N] operator/(Vec)
        Jet[N] operator+(double)
        Jet[N] operator-(double)
        Jet[N] operator*(double)
        Jet[N] operator/(double)
        Jet[N] operator+(Vec, Jet[N])
        Jet[N] operator-(Vec, Jet[N])
        Jet[N] operator*(Vec, Jet[N])
        Jet[N] operator/(Vec, Jet[N])
        Jet[N] operator+(double, Jet[N])
        Jet[N] operator-(double, Jet[N])
        Jet[N] operator*(double, Jet[N])
        Jet[N] operator/(double, Jet[N])

ctypedef Jet[One] Jet1
ctypedef Jet[Two] Jet2
ctypedef Jet[Three] Jet3

# Unqualified, so that C++ finds it by its arguments.
cdef extern from * nogil:
    Jet1 select_jet "select"(Mask when, Jet1 then, Jet1 otherwise)
    Jet2 select_jet "select"(Mask when, Jet2 then, Jet2 otherwise)
    Jet3 select_jet "select"(Mask when, Jet3 then, Jet3 otherwise)

ctypedef fused Num:
    Vec
    Jet1
    Jet2
    Jet3


cdef inline Vec value_of(Num x) noexcept nogil:
    if Num is Vec:
        return x
    else:
        return x.value


cdef inline Num choose(Mask when, Num then, Num otherwise) noexcept nogil:
    if Num is Vec:
        return select(when, then, otherwise)
    else:
        return select_jet(when, then, otherwise)
