"""Maximum likelihood for one series: standardise, choose starts, climb, and judge the answer."""

from libc.math cimport INFINITY, fabs, fmin, log
from libcpp.algorithm cimport nth_element

from optimize.newton cimport RETRACED, SUMMIT, Point, Problem, maximize
from optimize.patience cimport spend
from simd.vec cimport LANES, Vec, padded, vecs_in
from special.elementary cimport accumulate_log, accumulated_log
from volatility.likelihood cimport RETURNS, VARIANCE, Sample, accept_returns, column, log_likelihood
from volatility.model cimport (
    FIRST_SHARE,
    MU,
    OMEGA,
    Model,
    first_beta,
    inverse_nu_index,
    share_count,
)
from volatility.simplex cimport Simplex, pull_back, to_fractions, to_shares

cdef enum Verdict:  # fastcop.volatility._batch.Outcome has the same numbers
    CONVERGED
    STALLED
    STALE
    COLLAPSED
    CONSTANT
    TOO_SHORT

cdef struct Limits:
    double least_nu
    double most_nu
    Py_ssize_t least_days

cdef struct Search:
    Sample* sample
    Simplex simplex
    Problem problem
    double level  # the long-run variance at which to start
    double nearness  # in log-likelihood: a climb that comes this close to the best peak is over
    Point best
    bint converged
    double spent


cdef inline int objective(void* context, Point* point, bint derivatives) except -1 nogil:
    cdef Search* search = <Search*>context
    cdef Point by_share
    cdef int i
    for i in range(search.problem.size):
        by_share.x[i] = point.x[i]
    to_shares(&search.simplex, by_share.x)
    log_likelihood(search.sample, &by_share, derivatives)
    point.value = by_share.value
    if derivatives:
        pull_back(&search.simplex, search.problem.size, &by_share, point)
    return spend(&search.spent, 3.0 * search.sample.n * search.problem.size)


cdef inline void open_search(Search* search, Sample* sample, const Limits* limits) noexcept nogil:
    cdef const Model* model = sample.model
    cdef Problem* problem = &search.problem
    cdef int k = inverse_nu_index(model), i
    search.sample = sample
    search.spent = 0
    search.simplex.count = share_count(model)
    for i in range(FIRST_SHARE, k):
        # beta[1] takes its share last: it is seldom 0, where the fractions would lose a direction.
        search.simplex.index[i - FIRST_SHARE] = (
            i if i < first_beta(model) else k - 1 - (i - first_beta(model))
        )
        problem.lower[i], problem.upper[i] = 0, 1
    problem.objective = objective
    problem.familiar = is_familiar
    problem.context = search
    problem.size = k + 1
    problem.tolerance = 1e-6
    problem.upper[MU] = INFINITY if model.has_mean else 0
    problem.lower[MU] = -problem.upper[MU]
    problem.lower[OMEGA], problem.upper[OMEGA] = 1e-12, INFINITY
    problem.lower[k] = 1 / limits.most_nu if model.student else 0
    problem.upper[k] = 1 / limits.least_nu if model.student else 0


cdef inline double median_of(double* values, Py_ssize_t count) noexcept nogil:
    nth_element(values, values + count // 2, values + count)
    return values[count // 2]


cdef inline double standardise(Sample* sample, Py_ssize_t n, double* centre) noexcept nogil:
    """Bring the returns to a typical size of 1, whatever the outliers. Returns the scale."""
    cdef double* returns = column(sample, RETURNS)
    cdef double picked[128]
    cdef Py_ssize_t every = n // 64 + 1, count = 0, seen = 0, t
    for t in range((n + every - 1) // every):
        picked[t] = returns[t * every]
    centre[0] = median_of(picked, (n + every - 1) // every) if sample.model.has_mean else 0
    for t in range(n):
        if returns[t] != centre[0]:
            if seen == 0:
                picked[count] = fabs(returns[t] - centre[0])
                count += 1
                seen = every
            seen -= 1
    cdef double scale = 1.5 * median_of(picked, count), middle = centre[0], inverse = 1 / scale
    for t in range(n):
        returns[t] = (returns[t] - middle) * inverse
    accept_returns(sample, n)
    return scale


cdef inline void place_start(
    const Search* search, double news, double beta, double* x
) noexcept nogil:
    """A start with this much weight on all news, and on all past variances."""
    cdef const Model* model = search.sample.model
    cdef int k = inverse_nu_index(model), i
    x[MU], x[k] = search.best.x[MU], search.best.x[k]
    x[OMEGA] = max(search.level * (1 - news - beta), search.problem.lower[OMEGA])
    for i in range(FIRST_SHARE, first_beta(model)):
        x[i] = news / (model.kinds * model.p)
    for i in range(first_beta(model), k):
        x[i] = beta / model.q
    to_fractions(&search.simplex, x)


cdef inline bint is_familiar(void* context, const double* x) noexcept nogil:
    """Whether x has about the memory of the best peak, and is near its top by its own curvature."""
    cdef const Search* search = <const Search*>context
    cdef const Point* best = &search.best
    cdef int last = search.simplex.index[search.simplex.count - 1], i, j
    cdef double slope = 0, curvature = 0
    if not search.converged or fabs(x[last] - best.x[last]) > 0.5 * (1 - best.x[last]) + 0.002:
        return False
    for i in range(search.problem.size):
        slope += best.gradient[i] * (x[i] - best.x[i])
        for j in range(search.problem.size):
            curvature += best.hessian[i][j] * (x[i] - best.x[i]) * (x[j] - best.x[j])
    return fabs(slope) + 0.5 * fabs(curvature) < search.nearness


cdef inline int climb(Search* search, double news, double beta) except -1 nogil:
    """Climb from a start, and keep the better peak. Returns 1 if it was another peak, or none."""
    cdef Point point
    place_start(search, news, beta, point.x)
    cdef int result = maximize(&search.problem, &point)
    if result == RETRACED:
        return 0
    # A later start must win clearly, or rounding would choose between two visits to one peak.
    if point.value > search.best.value + (1e-6 if search.converged or result != SUMMIT else -1e-6):
        search.best = point
        search.converged = result == SUMMIT
    return 1


cdef inline double clustering(const Search* search) noexcept nogil:
    """About how much likelihood the variance path last filtered gains over a constant one."""
    cdef const double* h = column(search.sample, VARIANCE)
    cdef Py_ssize_t n = search.sample.n, block
    cdef Vec mantissa = Vec(1.0), exponent = Vec(0.0), inverses = Vec(0.0), variance
    for block in range(vecs_in(n)):
        variance = Vec.load_some(h + block * LANES, n - block * LANES, 1.0)
        accumulate_log(variance, &mantissa, &exponent)
        inverses = inverses + 1.0 / variance
    cdef double mean_inverse = (inverses.sum() - (padded(n) - n)) / n
    cdef double gain = 0.5 * (accumulated_log(mantissa, exponent) + n * log(mean_inverse))
    return gain / (1 + 3 * search.best.x[search.problem.size - 1])


cdef inline int explore(Search* search) except -1 nogil:
    """Find the highest peak. Rival peaks differ in how long a shock lasts.

    So climb from a long memory and from a short one. Where they part ways, or the clustering is
    too weak to have a clear peak, try the lengths between and beyond.
    """
    if search.sample.model.q == 0:
        climb(search, 0.2, 0)
        climb(search, 0.8, 0)
        return 0
    climb(search, 0.02, 0.97)
    cdef double evidence = clustering(search) if search.converged else 0
    if evidence > 150:
        return 0
    search.nearness = fmin(0.2 * evidence, 10)
    if climb(search, 0.2, 0.3) or evidence < 10:
        climb(search, 0.02, 0.85)
        climb(search, 0.001, 0.998)
        climb(search, 0.2, 0)
    return 0


cdef inline bint has_collapsed(const Search* search, const double* theta) noexcept nogil:
    """Whether the variance falls to a millionth of its typical size."""
    cdef Point at
    cdef const double* h = column(search.sample, VARIANCE)
    cdef Py_ssize_t t
    if theta[OMEGA] > 1e-6:
        return False
    for t in range(search.problem.size):
        at.x[t] = theta[t]
    log_likelihood(search.sample, &at, False)
    for t in range(search.sample.n):
        if h[t] < 1e-6:
            return True
    return False


cdef inline int estimate(
    Search* search, const Limits* limits, Py_ssize_t n, double* theta, double* loglik
) except -1 nogil:
    """Fit the n values in the RETURNS column, and return a Verdict.

    theta and loglik are left as they are for a series that is CONSTANT or TOO_SHORT.
    """
    cdef Sample* sample = search.sample
    cdef const double* returns = column(sample, RETURNS)
    cdef int k = inverse_nu_index(sample.model), i
    cdef Py_ssize_t zeros = 0, repeats = 0, t
    cdef double centre, first = returns[0]
    if n < limits.least_days:
        return TOO_SHORT
    for t in range(n):
        zeros += returns[t] == 0
        repeats += returns[t] == first
    if repeats == n:
        return CONSTANT
    cdef double scale = standardise(sample, n, &centre)
    search.level = sample.variance + (0 if sample.model.has_mean else sample.mean * sample.mean)
    if sample.model.student:
        search.level = fmin(search.level, 4)
    search.best.x[MU] = sample.mean if sample.model.has_mean and not sample.model.student else 0
    search.best.x[k] = 0.16 if sample.model.student else 0
    place_start(search, 0.05, 0, search.best.x)
    search.best.value, search.converged, search.nearness = -INFINITY, False, 0
    explore(search)

    for i in range(k + 1):
        theta[i] = search.best.x[i]
    to_shares(&search.simplex, theta)
    cdef bint collapsed = has_collapsed(search, theta)
    theta[MU] = centre + scale * theta[MU]
    theta[OMEGA] *= scale * scale
    loglik[0] = search.best.value - n * log(scale)
    # Ties make the t likelihood unbounded; the sign of it is nu at its floor.
    if 2 * zeros > n or (10 * zeros > n and theta[k] == 1 / limits.least_nu):
        return STALE
    if collapsed:
        return COLLAPSED
    return CONVERGED if search.converged else STALLED
