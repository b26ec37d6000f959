"""Vec, a pack of doubles that acts as one number; its Mask; and Reg, a single register."""

from libc.stdint cimport uint64_t


cdef extern from "simd/vec.hpp" namespace "fastcop" nogil:
    const Py_ssize_t LANES "fastcop::Vec::size"
    const Py_ssize_t REG_LANES "fastcop::Reg::size"

    cppclass Mask:
        Mask operator&(Mask)
        Mask operator|(Mask)
        Mask operator~()
        bint any()
        bint all()

    cppclass Vec:
        Vec()
        Vec(double)

        @staticmethod
        Vec load(const double*)

        @staticmethod
        Vec load_some(const double*, Py_ssize_t count, double fill)

        @staticmethod
        Vec lane_numbers()
        void store(double*)
        void store_some(double*, Py_ssize_t count)
        double first()
        double last()
        double sum()
        Vec rounded()
        Vec power_of_two()
        Vec mantissa()
        Vec exponent()

        Vec operator-()
        Vec operator+(Vec)
        Vec operator-(Vec)
        Vec operator*(Vec)
        Vec operator/(Vec)
        Vec operator+(double)
        Vec operator-(double)
        Vec operator*(double)
        Vec operator/(double)
        Vec operator+(double, Vec)
        Vec operator-(double, Vec)
        Vec operator*(double, Vec)
        Vec operator/(double, Vec)
        Mask operator<(Vec)
        Mask operator<=(Vec)
        Mask operator>(Vec)
        Mask operator>=(Vec)
        Mask operator==(Vec)
        Mask operator!=(Vec)
        Mask operator<(double)
        Mask operator<=(double)
        Mask operator>(double)
        Mask operator>=(double)
        Mask operator==(double)
        Mask operator!=(double)

    cppclass Reg:
        Reg()
        Reg(double)

        @staticmethod
        Reg load(const double*)
        void store(double*)
        double sum()
        Reg flipped(uint64_t bits)
        Reg operator+(Reg)
        Reg operator*(Reg)

    int cpu_level()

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
    double fabs(double)
    double sqrt(double)
    double fmax(double, double)
    double fmin(double, double)


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    """The count rounded up to whole Vecs."""
    return (count + LANES - 1) // LANES * LANES


cdef inline Py_ssize_t vecs_in(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) // LANES
