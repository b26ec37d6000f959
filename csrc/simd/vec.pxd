"""Vec, a pack of doubles that acts as one number; its Mask; and Reg, a single register."""

from libc.stdint cimport uint64_t


cdef extern from "simd/vec.hpp" namespace "fastcop" nogil:
    const Py_ssize_t LANES "fastcop::Vec::size"
    const Py_ssize_t REG_LANES "fastcop::Reg::size"

    # As a result type: void, for a function that must be inlined for its loops to unroll.
    ctypedef void inlined "FASTCOP_ALWAYS void"

    # Cython has no integer template arguments, so each count is a type that prints as a number.
    cppclass One "1"
    cppclass Four "4"

    cppclass Flags[R]:
        Flags[R] operator&(Flags[R])
        Flags[R] operator|(Flags[R])
        Flags[R] operator~()
        bint any()
        bint all()

    cppclass Pack[R]:
        Pack()
        Pack(double)

        @staticmethod
        Pack[R] load(const double*)

        @staticmethod
        Pack[R] load_some(const double*, Py_ssize_t count, double fill)

        @staticmethod
        Pack[R] lane_numbers()
        void store(double*)
        void store_some(double*, Py_ssize_t count)
        double first()
        double last()
        double sum()
        Pack[R] filled(double)
        Pack[R] flipped(uint64_t bits)
        Pack[R] rounded()
        Pack[R] power_of_two()
        Pack[R] mantissa()
        Pack[R] exponent()

        Pack[R] operator-()
        Pack[R] operator+(Pack[R])
        Pack[R] operator-(Pack[R])
        Pack[R] operator*(Pack[R])
        Pack[R] operator/(Pack[R])
        Pack[R] operator+(double)
        Pack[R] operator-(double)
        Pack[R] operator*(double)
        Pack[R] operator/(double)
        Pack[R] operator+(double, Pack[R])
        Pack[R] operator-(double, Pack[R])
        Pack[R] operator*(double, Pack[R])
        Pack[R] operator/(double, Pack[R])
        Flags[R] operator<(Pack[R])
        Flags[R] operator<=(Pack[R])
        Flags[R] operator>(Pack[R])
        Flags[R] operator>=(Pack[R])
        Flags[R] operator==(Pack[R])
        Flags[R] operator!=(Pack[R])
        Flags[R] operator<(double)
        Flags[R] operator<=(double)
        Flags[R] operator>(double)
        Flags[R] operator>=(double)
        Flags[R] operator==(double)
        Flags[R] operator!=(double)

    void prefetch(const void* address)
    int cpu_level()

ctypedef Pack[Four] Vec
ctypedef Flags[Four] Mask
ctypedef Pack[One] Reg
ctypedef Flags[One] RegMask

ctypedef fused Packed:
    Vec
    Reg

# Unqualified, so that C++ picks the version for the arguments' type.
cdef extern from "<math.h>" nogil:
    Vec select(Mask when, Vec then, Vec otherwise)
    Vec select(Mask when, Vec then, double otherwise)
    Vec select(Mask when, double then, Vec otherwise)
    Vec fabs(Vec)
    Vec sqrt(Vec)
    Vec copysign(Vec, Vec)
    Vec fmax(Vec, Vec)
    Vec fmin(Vec, Vec)
    Vec fmax(Vec, double)
    Vec fmin(Vec, double)
    Reg select(RegMask when, Reg then, Reg otherwise)
    Reg fabs(Reg)
    Reg sqrt(Reg)
    Reg copysign(Reg, Reg)
    Reg fmax(Reg, Reg)
    Reg fmax(Reg, double)
    Reg fmin(Reg, double)
    double fabs(double)
    double sqrt(double)
    double fmax(double, double)
    double fmin(double, double)


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    """The count rounded up to whole Vecs."""
    return (count + LANES - 1) // LANES * LANES


cdef inline Py_ssize_t vecs_in(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) // LANES


cdef inline double* lanes_of(const Packed* x) noexcept nogil:
    return <double*>x


cdef inline Vec widened(Reg x) noexcept nogil:
    """x in each register."""
    cdef double values[32]
    cdef Py_ssize_t part
    for part in range(LANES // REG_LANES):
        x.store(values + part * REG_LANES)
    return Vec.load(values)


cdef inline Reg narrowed(Vec x) noexcept nogil:
    """The first register."""
    cdef double values[32]
    x.store(values)
    return Reg.load(values)
