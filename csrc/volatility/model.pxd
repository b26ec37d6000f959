"""GARCH and GJR, in the form that every kernel here shares.

    h[t] = omega + sum over kinds k and lags i of a[k, i] news[k, t - i] + sum of beta[j] h[t - j]

GARCH has one kind of news, e^2. GJR has two, 2 e^2 split by the sign of e. Each has mean h, so
the `shares` a and beta are non-negative and sum to the persistence. The parameters are

    theta = (mu, omega, a[0, 1..p], a[1, 1..p], beta[1..q], 1 / nu)

with mu = 0 for a zero mean and 1 / nu = 0 for normal shocks.
"""

from simd.vec cimport LANES, Vec, vecs_in

cdef enum:
    MAX_LAGS = 10
    MU = 0
    OMEGA = 1
    FIRST_SHARE = 2

cdef struct Model:
    int p
    int q
    int kinds
    bint has_mean
    bint student
    bint sample_start


cdef inline int share_count(const Model* model) noexcept nogil:
    return model.kinds * model.p + model.q


cdef inline int first_beta(const Model* model) noexcept nogil:
    return FIRST_SHARE + model.kinds * model.p


cdef inline int inverse_nu_index(const Model* model) noexcept nogil:
    return FIRST_SHARE + share_count(model)


cdef inline double tilt(const Model* model, int kind) noexcept nogil:
    """This kind of news is e (e + tilt |e|)."""
    return (model.kinds - 1) * (1 - 2 * kind)


cdef inline Py_ssize_t gather_observed(
    const double* series, Py_ssize_t n, double* out
) noexcept nogil:
    """Copy the values that are not NaN, and return how many there are."""
    cdef Py_ssize_t count = 0, t
    for t in range(n):
        out[count] = series[t]
        count += series[t] == series[t]
    return count


cdef inline double mean_of(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Vec total = Vec(0.0)
    cdef Py_ssize_t block
    for block in range(vecs_in(n)):
        total = total + Vec.load_some(x + block * LANES, n - block * LANES, 0.0)
    return total.sum() / n


cdef inline double mean_square_about(const double* x, Py_ssize_t n, double centre) noexcept nogil:
    cdef Vec total = Vec(0.0), e
    cdef Py_ssize_t block
    for block in range(vecs_in(n)):
        e = Vec.load_some(x + block * LANES, n - block * LANES, centre) - centre
        total = total + e * e
    return total.sum() / n


cdef inline double backcast(const Model* model, const double* x, Py_ssize_t n) noexcept nogil:
    """The default for h and the news before the sample: early squares, weighted by 0.94^t."""
    cdef double centre = mean_of(x, n) if model.has_mean else 0
    cdef double weight = 1, weights = 0, total = 0
    cdef Py_ssize_t t
    for t in range(min(n, 75)):
        total += weight * (x[t] - centre) * (x[t] - centre)
        weights += weight
        weight *= 0.94
    return total / weights
