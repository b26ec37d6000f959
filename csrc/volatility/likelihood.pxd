"""The log-likelihood of one series with its exact gradient and Hessian, in vectors over time.

h and each of its first derivatives is one run of the same linear filter. The second derivatives of
h are never formed: their sum against dl/dh is a sum of their sources against dl/dh filtered
backward in time (the adjoint).
"""

from libc.math cimport INFINITY, isfinite, log
from libc.string cimport memset
from libcpp.vector cimport vector

from linalg.dense cimport add_cross_products, mirror_lower, rows
from optimize.newton cimport MAX_PARAMS, Point
from simd.memory cimport aligned_doubles
from simd.vec cimport LANES, Vec, copysign, fabs, padded, select, vecs_in
from special.elementary cimport accumulate_log, accumulated_log
from volatility.filter cimport Filter, prepare_filter, run_filter
from volatility.model cimport (
    FIRST_SHARE,
    MU,
    OMEGA,
    Model,
    backcast,
    first_beta,
    inverse_nu_index,
    mean_of,
    mean_square_about,
    tilt,
)
from volatility.shocks cimport Constant, ShockLaw, score_of_nu, shock_law

cdef enum:
    MARGIN = 16  # before and after each column, for the lags

# The workspace's columns. Below, l is one day's log-likelihood and k is the index of 1 / nu.
cdef enum:
    RETURNS
    SOURCE
    VARIANCE
    ADJOINT
    NEWS  # two kinds
    NEWS_BY_MU = NEWS + 2
    SLOPES = NEWS_BY_MU + 2  # k columns of dh/dtheta; then k of those times d2l/dh2; then:

cdef enum:
    BY_H
    BY_H_MU
    BY_H_INVERSE_NU
    ADJOINT_AHEAD  # q columns: the adjoint 1 .. q days on

cdef struct Sample:
    const Model* model
    Py_ssize_t n
    Py_ssize_t stride
    double* memory
    double backcast
    double mean
    double variance


cdef inline int open_sample(
    Sample* sample, const Model* model, vector[double]* storage, Py_ssize_t capacity
) except -1:
    cdef Py_ssize_t columns = SLOPES + 2 * inverse_nu_index(model) + ADJOINT_AHEAD + model.q
    sample.model = model
    # An odd number of cache lines, so that the columns do not compete for the same cache sets.
    sample.stride = (padded(capacity) + 2 * MARGIN) | 8
    sample.memory = aligned_doubles(storage, columns * sample.stride) + MARGIN
    return 0


cdef inline double* column(const Sample* sample, Py_ssize_t index) noexcept nogil:
    return sample.memory + index * sample.stride


cdef inline double* weight_column(const Sample* sample, Py_ssize_t index) noexcept nogil:
    return column(sample, SLOPES + 2 * inverse_nu_index(sample.model) + index)


cdef inline void accept_returns(Sample* sample, Py_ssize_t n) noexcept nogil:
    """Call once the first n entries of the RETURNS column are written."""
    cdef double* returns = column(sample, RETURNS)
    memset(returns + n, 0, (padded(n) - n) * sizeof(double))
    sample.n = n
    sample.backcast = backcast(sample.model, returns, n)
    sample.mean = mean_of(returns, n)
    sample.variance = mean_square_about(returns, n, sample.mean)


cdef inline void fill(double* x, Py_ssize_t count, double value) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count):
        x[t] = value


cdef inline void weigh_news(
    const Sample* sample, const double* theta, int first_column, double constant
) noexcept nogil:
    """SOURCE = constant + the lagged news columns, each times its share."""
    cdef const Model* model = sample.model
    cdef double* source = column(sample, SOURCE)
    cdef const double* lagged
    cdef Py_ssize_t block, index
    cdef Vec total, share
    for index in range(model.kinds * model.p):
        lagged = column(sample, first_column + index // model.p) - 1 - index % model.p
        share = Vec(theta[FIRST_SHARE + index])
        for block in range(vecs_in(sample.n)):
            total = Vec.load(source + block * LANES) if index else Vec(constant)
            (total + share * Vec.load(lagged + block * LANES)).store(source + block * LANES)


cdef inline void filter_variance(
    const Sample* sample, const double* theta, const Filter* linear
) noexcept nogil:
    cdef Model model = sample.model[0]
    cdef double offset = theta[MU] - sample.mean, mu = theta[MU]
    cdef double presample = sample.variance + offset * offset
    cdef const double* returns = column(sample, RETURNS)
    cdef double* news
    cdef double* by_mu
    cdef Py_ssize_t block
    cdef Vec e, weighted
    cdef int kind
    if not model.sample_start:
        presample, offset = sample.backcast, 0
    for kind in range(model.kinds):
        news, by_mu = column(sample, NEWS + kind), column(sample, NEWS_BY_MU + kind)
        fill(news - MARGIN, MARGIN, presample)
        fill(by_mu - MARGIN, MARGIN, 2 * offset)
        for block in range(vecs_in(sample.n)):
            e = Vec.load(returns + block * LANES) - mu
            weighted = e + tilt(&model, kind) * fabs(e)
            (weighted * e).store(news + block * LANES)
            (-2.0 * weighted).store(by_mu + block * LANES)
    weigh_news(sample, theta, NEWS, theta[OMEGA])
    run_filter(
        linear, column(sample, SOURCE), column(sample, VARIANCE), padded(sample.n), presample, 1
    )


cdef inline void filter_slopes(
    const Sample* sample, const double* theta, const Filter* linear
) noexcept nogil:
    cdef const Model* model = sample.model
    cdef Py_ssize_t length = padded(sample.n)
    cdef const double* source
    cdef double before
    cdef int index, share
    for index in range(inverse_nu_index(model)):
        source, before, share = column(sample, SOURCE), 0, index - FIRST_SHARE
        if index == MU:
            weigh_news(sample, theta, NEWS_BY_MU, 0)
            before = (column(sample, NEWS_BY_MU) - 1)[0]
        elif index == OMEGA:
            fill(column(sample, SOURCE), length, 1)
        elif index < first_beta(model):
            source = column(sample, NEWS + share // model.p) - 1 - share % model.p
        else:
            source = column(sample, VARIANCE) - 1 - (index - first_beta(model))
        run_filter(linear, source, column(sample, SLOPES + index), length, before, 1)


cdef inline Vec standardised_square(
    const Sample* sample, double mu, Py_ssize_t t, Vec* e, Vec* inverse_h
) noexcept nogil:
    """z^2 for a Vec of days. The padding gets 1 / h = 0, which zeroes its terms."""
    e[0] = Vec.load(column(sample, RETURNS) + t) - mu
    inverse_h[0] = 1.0 / Vec.load(column(sample, VARIANCE) + t)
    if sample.n - t < LANES:
        inverse_h[0] = select(Vec.lane_numbers() < <double>(sample.n - t), inverse_h[0], 0.0)
    return e[0] * e[0] * inverse_h[0]


cdef inline double sum_log_density(
    const Sample* sample, double mu, const ShockLaw* law, double* log_spread
) noexcept nogil:
    """The log-likelihood. Sets log_spread to the sum of ln(1 + precision z^2)."""
    cdef Vec h_mantissa = Vec(1.0), h_exponent = Vec(0.0), mantissa = Vec(1.0), exponent = Vec(0.0)
    cdef Vec squares = Vec(0.0), e, inverse_h, square
    cdef bint student = sample.model.student
    cdef Py_ssize_t block
    for block in range(vecs_in(sample.n)):
        square = standardised_square(sample, mu, block * LANES, &e, &inverse_h)
        accumulate_log(select(inverse_h > 0.0, inverse_h, 1.0), &h_mantissa, &h_exponent)
        squares = squares + square
        if student:
            accumulate_log(1.0 + law.precision.value * square, &mantissa, &exponent)
    log_spread[0] = accumulated_log(mantissa, exponent)
    if not isfinite(squares.sum() + column(sample, VARIANCE)[sample.n - 1]):
        return -INFINITY  # which the running products would not show
    cdef double shape = law.power.value * log_spread[0] if student else -0.5 * squares.sum()
    return sample.n * law.peak.value + shape + 0.5 * accumulated_log(h_mantissa, h_exponent)


cdef inline void differentiate_days(
    const Sample* sample, const ShockLaw* shocks, double log_spread, Point* point
) noexcept nogil:
    """Fill the columns of dl and d2l by h, and sum the terms that do not pass through h.

    With r = 1 / (1 + precision z^2), the slope of ln f is -w z for w = gain r. Its derivative by
    1 / nu is m z.
    """
    cdef ShockLaw law = shocks[0]
    cdef Constant power = law.power, precision = law.precision
    cdef double mu = point.x[MU]
    cdef double m_linear = 2 * power.slope * precision.value
    cdef double m_square = 2 * power.value * precision.slope
    cdef double* weights = weight_column(sample, 0)
    cdef Py_ssize_t stride = sample.stride, block, t
    cdef Vec by_mu = Vec(0.0), by_mu_mu = by_mu, by_mu_nu = by_mu, damped = by_mu, damped_2 = by_mu
    cdef Vec e, inverse_h, square, r, w, m, half
    cdef int k = inverse_nu_index(sample.model), index
    for block in range(vecs_in(sample.n)):
        t = block * LANES
        square = standardised_square(sample, mu, t, &e, &inverse_h)
        e = e * inverse_h
        half = 0.5 * inverse_h
        r = 1.0 / (1.0 + precision.value * square)
        m = (m_linear + m_square * r) * r
        by_mu_nu = by_mu_nu - m * e
        (-m * square * half).store(weights + BY_H_INVERSE_NU * stride + t)
        damped = damped + square * r
        damped_2 = damped_2 + (square * r) * (square * r)
        w = law.gain * r
        by_mu = by_mu + w * e
        by_mu_mu = by_mu_mu + w * (1.0 - 2.0 * r) * inverse_h
        (-w * r * e * inverse_h).store(weights + BY_H_MU * stride + t)
        ((w * square - 1.0) * half).store(weights + BY_H * stride + t)
        w = (1.0 - w * square * (1.0 + r)) * half * inverse_h  # d2l/dh2
        for index in range(SLOPES, SLOPES + k):
            (w * Vec.load(column(sample, index) + t)).store(column(sample, index + k) + t)
    point.gradient[MU] = by_mu.sum()
    point.hessian[MU][MU] = by_mu_mu.sum()
    point.hessian[k][MU] = by_mu_nu.sum()
    point.gradient[k] = score_of_nu(&law, sample.n, log_spread, damped.sum())
    point.hessian[k][k] = (
        sample.n * law.peak.curvature
        + power.curvature * log_spread
        + (2 * power.slope * precision.slope + power.value * precision.curvature) * damped.sum()
        - power.value * precision.slope * precision.slope * damped_2.sum()
    )


cdef inline void add_news_curvature(const Sample* sample, Point* point) noexcept nogil:
    """The second derivatives of h's source by mu and a share of the news, and by mu twice."""
    cdef Model model = sample.model[0]
    cdef const double* returns = column(sample, RETURNS)
    cdef const double* adjoint = column(sample, ADJOINT)
    cdef double start_slope = (column(sample, NEWS_BY_MU) - 1)[0], early
    cdef Vec slope, curvature, e, weighted
    cdef Py_ssize_t block
    cdef int index, share, lag, t
    for index in range(FIRST_SHARE, inverse_nu_index(&model)):
        share = index - FIRST_SHARE
        lag = 1 + (share % model.p if index < first_beta(&model) else index - first_beta(&model))
        early = 0  # the adjoint of the days that look back to before the sample
        for t in range(lag):
            early += adjoint[t]
        point.hessian[index][MU] += early * start_slope
        point.hessian[MU][MU] += early * point.x[index] * 2 * model.sample_start
        if index < first_beta(&model):
            slope = curvature = Vec(0.0)
            for block in range(vecs_in(sample.n)):
                e = Vec.load(returns + block * LANES) - point.x[MU]
                weighted = 1.0 + tilt(&model, share // model.p) * copysign(Vec(1.0), e)
                weighted = weighted * Vec.load(adjoint + block * LANES + lag)
                slope = slope + weighted * e
                curvature = curvature + weighted
            point.hessian[index][MU] -= 2 * slope.sum()
            point.hessian[MU][MU] += 2 * point.x[index] * curvature.sum()


cdef inline void add_variance_terms(
    const Sample* sample, Point* point, const Filter* linear
) noexcept nogil:
    """Add all that passes through h to the gradient and to the Hessian's lower triangle."""
    cdef const Model* model = sample.model
    cdef int k = inverse_nu_index(model), count = k + ADJOINT_AHEAD + model.q, i, j, beta
    cdef Py_ssize_t length = padded(sample.n), block
    cdef double* adjoint = column(sample, ADJOINT)
    cdef double sums[2 * MAX_PARAMS][MAX_PARAMS]
    run_filter(linear, weight_column(sample, BY_H), adjoint, length, 0, -1)
    for j in range(model.q):
        for block in range(vecs_in(sample.n)):
            Vec.load(adjoint + block * LANES + j + 1).store(
                weight_column(sample, ADJOINT_AHEAD + j) + block * LANES
            )
    for i in range(count):
        fill(sums[i], k, 0)
    add_cross_products(
        rows(column(sample, SLOPES + k), count, sample.stride),
        rows(column(sample, SLOPES), k, sample.stride),
        length,
        True,
        &sums[0][0],
        MAX_PARAMS,
    )
    for i in range(k):
        point.gradient[i] += sums[k + BY_H][i]
        point.hessian[i][MU] += (1 + (i == MU)) * sums[k + BY_H_MU][i]
        point.hessian[k][i] += sums[k + BY_H_INVERSE_NU][i]
        for j in range(i + 1):
            point.hessian[i][j] += sums[i][j]
        for j in range(model.q):
            beta = first_beta(model) + j
            point.hessian[max(i, beta)][min(i, beta)] += (
                (1 + (i == beta)) * sums[k + ADJOINT_AHEAD + j][i]
            )


cdef inline void log_likelihood(
    const Sample* sample, Point* point, bint derivatives
) noexcept nogil:
    """Evaluate at theta = point.x."""
    cdef int size = inverse_nu_index(sample.model) + 1, i
    cdef ShockLaw law = shock_law(point.x[size - 1])
    cdef double log_spread
    cdef Filter linear
    prepare_filter(&linear, &point.x[first_beta(sample.model)], sample.model.q)
    filter_variance(sample, point.x, &linear)
    point.value = sum_log_density(sample, point.x[MU], &law, &log_spread)
    if not derivatives:
        return
    for i in range(size):
        point.gradient[i] = 0
        fill(point.hessian[i], size, 0)
    filter_slopes(sample, point.x, &linear)
    differentiate_days(sample, &law, log_spread, point)
    add_variance_terms(sample, point, &linear)
    add_news_curvature(sample, point)
    mirror_lower(&point.hessian[0][0], size, MAX_PARAMS)


cdef inline void daily_scores(
    const Sample* sample, const double* theta, double* out
) noexcept nogil:
    """Each day's gradient, as rows of length n, after log_likelihood with derivatives."""
    cdef int k = inverse_nu_index(sample.model), index
    cdef ShockLaw law = shock_law(theta[k])
    cdef Py_ssize_t n = sample.n, t
    cdef double e, h, spread
    for t in range(n):
        e, h = column(sample, RETURNS)[t] - theta[MU], column(sample, VARIANCE)[t]
        spread = 1 + law.precision.value * e * e / h
        for index in range(k):
            out[index * n + t] = weight_column(sample, BY_H)[t] * column(sample, SLOPES + index)[t]
        out[MU * n + t] += law.gain * e / (h * spread)
        out[k * n + t] = score_of_nu(&law, 1, log(spread), e * e / (h * spread))
