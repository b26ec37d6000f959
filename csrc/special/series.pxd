"""Power and Chebyshev series at a Vec of points."""

from simd.vec cimport Packed, Vec


cdef inline Packed polynomial(Packed x, const double* coefficients, int terms) noexcept nogil:
    # Even and odd powers run as two chains, which halves the wait for each multiply-add.
    cdef Packed square = x * x
    cdef int pairs = terms // 2, k
    cdef Packed even = x.filled(coefficients[2 * pairs - 2])
    cdef Packed odd = x.filled(coefficients[2 * pairs - 1])
    if terms % 2:
        even = even + square * coefficients[terms - 1]
    for k in range(pairs - 2, -1, -1):
        even = even * square + coefficients[2 * k]
        odd = odd * square + coefficients[2 * k + 1]
    return even + x * odd


cdef inline Vec chebyshev(Vec x, const double* coefficients, int terms) noexcept nogil:
    """Clenshaw's sum, for x in [-1, 1]."""
    cdef Vec twice = x + x, before = Vec(0.0)
    cdef Vec last = Vec(0.0 if terms % 2 else coefficients[terms - 1])
    cdef int k
    for k in range((terms - 1) // 2, 0, -1):
        before = twice * last + (coefficients[2 * k] - before)
        last = twice * before + (coefficients[2 * k - 1] - last)
    return x * last + (coefficients[0] - before)
