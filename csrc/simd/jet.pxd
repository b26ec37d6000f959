"""Jet, a Vec with its gradient and Hessian. A formula over Num gives values or derivatives."""

from simd.vec cimport Vec


cdef extern from "simd/jet.hpp" namespace "fastcop" nogil:
    # Cython has no integer template arguments, so each count is a type that prints as a number.
    cppclass One "1"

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

ctypedef fused Num:
    Vec
    Jet1
