"""A sum of logarithms in each lane, for the price of a running product."""

from libc.math cimport M_LN2, log

from simd.vec cimport Reg, inlined, lanes_of

cdef struct LogSum:
    Reg mantissa
    Reg exponent


cdef inline void clear_logs(LogSum* total) noexcept nogil:
    total.mantissa = Reg(1.0)
    total.exponent = Reg(0.0)


cdef inline inlined add_log(LogSum* total, Reg x) noexcept nogil:
    """x must be positive and finite. Call `tidy_logs` at least once in a thousand terms."""
    total.mantissa = total.mantissa * x.mantissa()
    total.exponent = total.exponent + x.exponent()


cdef inline void tidy_logs(LogSum* total) noexcept nogil:
    """This is exact, so the sum does not depend on when it is done."""
    total.exponent = total.exponent + total.mantissa.exponent()
    total.mantissa = total.mantissa.mantissa()


cdef inline double sum_of_logs(const LogSum* total, int lane) noexcept nogil:
    return log(lanes_of(&total.mantissa)[lane]) + M_LN2 * lanes_of(&total.exponent)[lane]
