"""One series as the recursions read it, and the level that they take for the days before it."""

from libc.math cimport fabs, log, sqrt
from libcpp.algorithm cimport nth_element

from linalg.dense cimport cholesky, cholesky_solve
from simd.vec cimport LANES, Vec, select, vecs_in
from volatility.model cimport EGARCH, MAX_LAGS, TGARCH, Model

cdef enum:
    BACKCAST_DAYS = 75

cdef struct Series:
    const double* x  # read as (x - centre) / scale
    Py_ssize_t n
    double centre
    double scale
    # Of the residuals from the least-squares mean, in those units:
    double mean
    double variance
    double backcast


cdef inline Series as_series(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Series series
    series.x, series.n, series.centre, series.scale = x, n, 0, 1
    return series


cdef inline double mean_of(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Vec total = Vec(0.0)
    cdef Py_ssize_t block
    for block in range(vecs_in(n)):
        total = total + Vec.load_some(x + block * LANES, n - block * LANES, 0.0)
    return total.sum() / n


cdef inline double covariance(
    const double* x, double x_mean, const double* y, double y_mean, Py_ssize_t n
) noexcept nogil:
    cdef Vec total = Vec(0.0), left
    cdef Py_ssize_t block, at
    for block in range(vecs_in(n)):
        at = block * LANES
        left = Vec.load_some(x + at, n - at, x_mean) - x_mean
        total = total + left * (Vec.load_some(y + at, n - at, y_mean) - y_mean)
    return total.sum() / n


cdef inline Py_ssize_t count_equal(const Series* series, double value) noexcept nogil:
    cdef Vec total = Vec(0.0), x
    cdef Py_ssize_t block, at
    for block in range(vecs_in(series.n)):
        at = block * LANES
        x = Vec.load_some(series.x + at, series.n - at, 1.0 if value == 0 else 0.0)
        total = total + select(x == value, Vec(1.0), 0.0)
    return <Py_ssize_t>total.sum()


cdef inline double median_of(double* values, Py_ssize_t count) noexcept nogil:
    nth_element(values, values + count // 2, values + count)
    return values[count // 2]


cdef inline void standardise(Model model, Series* series) noexcept nogil:
    """Bring a series that is not constant to a typical size of 1, whatever the outliers."""
    cdef double picked[64]
    cdef Py_ssize_t every = series.n // 48 + 1, count = 0, t = 0
    while t < series.n:
        picked[count] = series.x[t]
        count, t = count + 1, t + every
    series.centre = median_of(picked, count) if model.has_mean else 0
    count, t = 0, 0
    while t < series.n:
        picked[count] = fabs(series.x[t] - series.centre)
        count, t = count + (picked[count] > 0), t + (every if picked[count] > 0 else 1)
    series.scale = 1.5 * median_of(picked, count)


cdef inline double regress_on_lags(
    const double* x, Py_ssize_t n, int lags, const double* means, double* slopes
) noexcept nogil:
    """Least squares of x[t] on x[t - 1] .. x[t - lags]. Returns the residuals' variance."""
    cdef double matrix[MAX_LAGS * MAX_LAGS]
    cdef double moments[MAX_LAGS]
    cdef double variance = covariance(x, means[0], x, means[0], n)
    cdef int i, j
    for i in range(lags):
        moments[i] = slopes[i] = covariance(x, means[0], x - 1 - i, means[1 + i], n)
        for j in range(i + 1):
            matrix[i * lags + j] = covariance(x - 1 - i, means[1 + i], x - 1 - j, means[1 + j], n)
    cdef bint solved = cholesky(matrix, lags, lags, 1e-10)
    if solved:
        cholesky_solve(matrix, lags, lags, slopes)
    for i in range(lags):
        slopes[i] = slopes[i] if solved else 0
        variance -= slopes[i] * moments[i]
    return max(variance, 0.0)


cdef inline void describe(Model model, Series* series) noexcept nogil:
    """The backcast is the mean of the early squares (for TGARCH, sizes), weighted by 0.94^t."""
    cdef const double* x = series.x + model.ar
    cdef Py_ssize_t n = series.n - model.ar, t
    cdef double means[MAX_LAGS + 1]
    cdef double slopes[MAX_LAGS]
    cdef double weight = 1, weights = 0, total = 0, e
    cdef int lag
    for lag in range(model.ar + 1):
        means[lag] = mean_of(x - lag, n) if model.has_mean else 0
    series.mean = (means[0] - series.centre) / series.scale
    series.variance = regress_on_lags(x, n, model.ar, means, slopes) / (series.scale * series.scale)
    for t in range(min(n, <Py_ssize_t>BACKCAST_DAYS)):
        e = x[t] - means[0]
        for lag in range(model.ar):
            e -= slopes[lag] * (x[t - 1 - lag] - means[1 + lag])
        total += weight * (fabs(e) if model.variance == TGARCH else e * e)
        weights += weight
        weight *= 0.94
    series.backcast = total / (weights * series.scale)
    if model.variance != TGARCH:
        series.backcast /= series.scale
    if model.variance == EGARCH:  # whose logarithm must exist, even after 75 idle days
        series.backcast = log(series.backcast if total > 0 else series.variance)


cdef inline void presample(
    Model model, const Series* series, double mu, double* level
) noexcept nogil:
    """The level before the first day, and its first two derivatives by mu."""
    level[0], level[1], level[2] = series.backcast, 0, 0
    if not model.sample_start:
        return
    cdef bint follows_mu = model.ar == 0 and model.ma == 0
    cdef double slope = 2 * (mu - series.mean) * follows_mu, curvature = 2.0 * follows_mu
    cdef double h = series.variance + 0.25 * slope * slope, first = 1, second = 0
    level[0] = h
    if model.variance == TGARCH:
        level[0] = sqrt(h)
        first, second = 0.5 / level[0], -0.25 / (level[0] * h)
    elif model.variance == EGARCH:
        level[0], first, second = log(h), 1 / h, -1 / (h * h)
    level[1], level[2] = first * slope, first * curvature + second * slope * slope
