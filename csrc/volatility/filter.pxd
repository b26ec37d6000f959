"""y[t] = x[t] + sum of beta[j] y[t - j], a register of days at a time.

Substituting the recursion into itself expresses y[t] by the last REG_LANES values of x and by
values of y at least REG_LANES days old. With beta >= 0 every weight is positive, so it is stable.
"""

from simd.vec cimport REG_LANES, Reg
from volatility.model cimport MAX_LAGS

cdef struct Filter:
    int order
    const double* beta
    double impulse[8]  # weights of x[t], x[t - 1], ...
    double memory[MAX_LAGS]  # weights of y[t - REG_LANES], y[t - REG_LANES - 1], ...


cdef inline void prepare_filter(Filter* linear, const double* beta, int order) noexcept nogil:
    cdef int k, j
    linear.order = order
    linear.beta = beta
    for k in range(REG_LANES):
        linear.impulse[k] = k == 0
        for j in range(min(order, k)):
            linear.impulse[k] += beta[j] * linear.impulse[k - 1 - j]
    for j in range(max(order, 1)):
        linear.memory[j] = 0
        for k in range(min(order - j, REG_LANES)):
            linear.memory[j] += beta[j + k] * linear.impulse[REG_LANES - 1 - k]


cdef inline void run_filter(
    const Filter* linear, const double* x, double* y, Py_ssize_t n, double before, Py_ssize_t way
) noexcept nogil:
    """Run forward in time (way = 1) or back (-1) over whole registers, from y = before."""
    cdef Reg impulse[8]
    cdef Reg latest = Reg(linear.memory[0]), total, previous
    cdef Py_ssize_t start = 0 if way > 0 else n - 1, t, k, _block
    for k in range(1, MAX_LAGS + 1):
        y[start - way * k] = before
    for t in range(REG_LANES):
        impulse[t] = Reg(linear.impulse[t])
        y[start + way * t] = x[start + way * t]
        for k in range(linear.order):
            y[start + way * t] += linear.beta[k] * y[start + way * (t - 1 - k)]
    t = 0 if way > 0 else n - REG_LANES
    previous = Reg.load(y + t)
    for _block in range(n // REG_LANES - 1):
        t += way * REG_LANES
        total = Reg.load(x + t)
        for k in range(1, REG_LANES):
            total = total + impulse[k] * Reg.load(x + t - way * k)
        for k in range(1, linear.order):
            total = total + Reg(linear.memory[k]) * Reg.load(y + t - way * (REG_LANES + k))
        previous = total + latest * previous
        previous.store(y + t)
