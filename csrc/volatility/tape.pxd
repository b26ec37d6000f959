"""What a pass leaves of each day, for the derivatives. Each column has a register for each day."""

from simd.vec cimport Reg
from volatility.model cimport MAX_LAGS

cdef enum:
    BLOCK = 64  # days at a time, so that each stage's work stays in the first cache
    COLUMNS = 9

cdef struct Tape:
    Reg* e
    Reg* s
    Reg* inverse  # see recursion.inverse_of
    # The day's log-likelihood's derivatives by e: once, twice, and once with each shape.
    Reg* by_e
    Reg* by_ee
    Reg* by_e_shape[2]
    # The whole log-likelihood's derivatives by the day's s and e, through the later days too.
    Reg* level_adjoint
    Reg* residual_adjoint


cdef inline Py_ssize_t column_length(Py_ssize_t days) noexcept nogil:
    """With room for the adjoints' lags, and odd, so that columns do not share cache sets."""
    return (days + MAX_LAGS) | 3


cdef inline Tape tape_from(Reg* first, Py_ssize_t days) noexcept nogil:
    cdef Py_ssize_t length = column_length(days)
    cdef Tape tape
    tape.e, tape.s, tape.inverse = first, first + length, first + 2 * length
    tape.by_e, tape.by_ee = first + 3 * length, first + 4 * length
    tape.level_adjoint, tape.residual_adjoint = first + 5 * length, first + 8 * length
    tape.by_e_shape[0], tape.by_e_shape[1] = first + 6 * length, first + 7 * length
    return tape
