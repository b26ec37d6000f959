"""The variance recursion, a day at a time, so that any split of the days gives the same bits.

Its state is `pending`: what the past already adds to h today, tomorrow and so on, besides omega.
"""

from libc.math cimport NAN, fabs, sqrt

from volatility.model cimport FIRST_SHARE, MAX_LAGS, MU, OMEGA, Model, first_beta, tilt


cdef inline int lag_count(const Model* model) noexcept nogil:
    return max(model.p, model.q)


cdef inline double carried(
    const Model* model, const double* theta, int lag, const double* news, double h
) noexcept nogil:
    """What a day adds to the variance lag + 1 days on."""
    cdef double total = 0
    cdef int kind
    if lag < model.p:
        for kind in range(model.kinds):
            total += theta[FIRST_SHARE + kind * model.p + lag] * news[kind]
    if lag < model.q:
        total += theta[first_beta(model) + lag] * h
    return total


cdef inline void push(
    const Model* model, const double* theta, const double* news, double h, double* pending
) noexcept nogil:
    cdef int last = lag_count(model) - 1, lag
    for lag in range(last):
        pending[lag] = pending[lag + 1] + carried(model, theta, lag, news, h)
    pending[last] = carried(model, theta, last, news, h)


cdef inline void push_expected(
    const Model* model, const double* theta, double h, double* pending
) noexcept nogil:
    """A day whose news is its mean, h."""
    cdef double news[2]
    news[0] = news[1] = h
    push(model, theta, news, h, pending)


cdef inline void start_pending(
    const Model* model, const double* theta, double presample, double* pending
) noexcept nogil:
    cdef int _lag
    for _lag in range(lag_count(model)):
        push_expected(model, theta, presample, pending)


cdef inline void advance(
    const Model* model,
    const double* theta,
    const double* series,
    Py_ssize_t n,
    double* pending,
    double* volatility,
    double* shocks,
) noexcept nogil:
    """Filter the series. A NaN is a day without trading, which leaves the state as it is."""
    cdef double state[MAX_LAGS]
    cdef double news[2]
    cdef double e, h, sigma
    cdef Py_ssize_t t
    cdef int lag
    for lag in range(lag_count(model)):
        state[lag] = pending[lag]
    for t in range(n):
        e = series[t] - theta[MU]
        if e != e:
            volatility[t] = shocks[t] = NAN
            continue
        h = theta[OMEGA] + state[0]
        sigma = sqrt(h)
        volatility[t] = sigma
        shocks[t] = e / sigma if sigma > 0 else 0
        news[0] = e * (e + tilt(model, 0) * fabs(e))
        news[1] = e * (e + tilt(model, 1) * fabs(e))
        push(model, theta, news, h, state)
    for lag in range(lag_count(model)):
        pending[lag] = state[lag]
