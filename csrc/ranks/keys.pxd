"""An argsort whose time is usually linear, and at worst n log n.

A key is a value's bucket, followed by its position. The buckets are about equally full and far
outnumber the values, so after a radix sort of them few values are left to compare.
"""

from libc.math cimport copysign, fabs, isfinite
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport is_sorted, sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

ctypedef pair[int64_t, int64_t] Placed

cdef enum:
    MOST_DIGIT_BITS = 10
    PILOT = 17

cdef struct Layout:
    int position_bits
    int digit_bits
    int digits


cdef inline Layout layout_for(Py_ssize_t n) noexcept nogil:
    cdef Layout layout
    layout.position_bits = 0
    while (<int64_t>1 << layout.position_bits) < n:
        layout.position_bits += 1
    cdef int bits = min(layout.position_bits + 5, 30)
    layout.digits = (bits + MOST_DIGIT_BITS - 1) // MOST_DIGIT_BITS
    layout.digit_bits = (bits + layout.digits - 1) // layout.digits
    return layout


cdef inline double typical(const double* values, Py_ssize_t n, double* spread) noexcept nogil:
    """A centre and a spread, from a few of the values."""
    cdef double pilot[PILOT]
    cdef int count = 0, k
    for k in range(PILOT):
        pilot[count] = values[(2 * k + 1) * n // (2 * PILOT)]
        count += isfinite(pilot[count]) != 0
    if count == 0:
        pilot[0], count = 0, 1
    sort(pilot, pilot + count)
    spread[0] = 0.5 * pilot[count - 1 - count // 6] - 0.5 * pilot[count // 6]
    if not spread[0] > 1e-300:
        spread[0] = 1
    return pilot[count // 2]


cdef inline void pack(
    const double* values, Py_ssize_t n, Layout layout, int64_t* keys
) noexcept nogil:
    """Buckets follow a CDF with heavy tails, in which every step keeps the order. NaN is last."""
    cdef double spread, z, bucket
    cdef double centre = typical(values, n, &spread), inverse = 1 / spread
    cdef double half = (1 << (layout.digits * layout.digit_bits - 1)) - 1
    cdef Py_ssize_t i
    for i in range(n):
        z = (values[i] - centre) * inverse
        bucket = half + copysign(half - half / (1 + fabs(z)), z)
        keys[i] = <int64_t><int>(bucket if z == z else 2 * half + 1) << layout.position_bits | i


cdef inline void sort_by_digit(
    const int64_t* keys, Py_ssize_t n, int shift, int bits, int64_t* out
) noexcept nogil:
    cdef Py_ssize_t starts[1 << MOST_DIGIT_BITS]
    cdef Py_ssize_t mask = (1 << bits) - 1, total = 0, i, digit
    memset(starts, 0, (mask + 1) * sizeof(Py_ssize_t))
    for i in range(n):
        starts[keys[i] >> shift & mask] += 1
    for digit in range(mask + 1):
        starts[digit], total = total, total + starts[digit]
    for i in range(n):
        digit = keys[i] >> shift & mask
        out[starts[digit]] = keys[i]
        starts[digit] += 1


cdef inline void sort_keys(
    const double* values, Py_ssize_t n, Layout layout, int64_t* keys, int64_t* spare
) noexcept nogil:
    """Fill `keys` in the order of the buckets, and within each in that of the positions."""
    cdef int digit
    if layout.digits % 2:
        keys, spare = spare, keys
    pack(values, n, layout, keys)
    for digit in range(layout.digits):
        sort_by_digit(
            keys, n, layout.position_bits + digit * layout.digit_bits, layout.digit_bits, spare
        )
        keys, spare = spare, keys


cdef inline int64_t ordinal(double value) noexcept nogil:
    """Both zeros are equal."""
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(double))
    return ((bits & INT64_MAX) ^ (bits >> 63)) - (bits >> 63)


cdef inline int settle(
    const double* values, int64_t* keys, Py_ssize_t count, int64_t mask, vector[Placed]* run
) except -1 nogil:
    """Order the keys of one bucket by their values, which `run` gets."""
    cdef Py_ssize_t i
    run.resize(count)
    for i in range(count):
        run[0][i] = Placed(ordinal(values[keys[i] & mask]), keys[i] & mask)
    if not is_sorted(run.begin(), run.end()):
        sort(run.begin(), run.end())
    for i in range(count):
        keys[i] = run[0][i].second
    return 0
