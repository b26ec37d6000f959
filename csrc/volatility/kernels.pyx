"""GARCH and GJR over arrays. Each row of `series` is one series; see model.pxd for theta."""

from libcpp.vector cimport vector

cimport volatility.recursion as recursion
from optimize.newton cimport Point
from volatility.estimate cimport Limits, Search, estimate, open_search
from volatility.likelihood cimport (
    RETURNS,
    Sample,
    accept_returns,
    column,
    daily_scores,
    log_likelihood,
    open_sample,
)
from volatility.model cimport MU, OMEGA, Model, backcast, gather_observed, mean_square_about


def estimate_each(
    Model model,
    Limits limits,
    const double[:, ::1] series,
    double[:, ::1] theta,
    double[::1] loglik,
    signed char[::1] verdict,
):
    cdef Py_ssize_t days = series.shape[1], j, n
    cdef vector[double] workspace
    cdef Sample sample
    cdef Search search
    open_sample(&sample, &model, &workspace, days)
    with nogil:
        open_search(&search, &sample, &limits)
        for j in range(series.shape[0]):
            n = gather_observed(&series[j, 0], days, column(&sample, RETURNS))
            verdict[j] = estimate(&search, &limits, n, &theta[j, 0], &loglik[j])


def evaluate(
    Model model,
    const double[::1] series,
    const double[::1] theta,
    double[:, ::1] scores=None,
    double[:, ::1] hessian=None,
):
    """The log-likelihood; and, if given, each observed day's score (in rows) and the Hessian."""
    cdef vector[double] workspace
    cdef bint derivatives = scores is not None
    cdef Sample sample
    cdef Point point
    cdef Py_ssize_t i, j
    open_sample(&sample, &model, &workspace, series.shape[0])
    with nogil:
        accept_returns(
            &sample, gather_observed(&series[0], series.shape[0], column(&sample, RETURNS))
        )
        for i in range(theta.shape[0]):
            point.x[i] = theta[i]
        log_likelihood(&sample, &point, derivatives)
        if derivatives:
            daily_scores(&sample, point.x, &scores[0, 0])
            for i in range(theta.shape[0]):
                for j in range(theta.shape[0]):
                    hessian[i, j] = point.hessian[i][j]
    return point.value


def start(
    Model model, const double[:, ::1] series, const double[:, ::1] theta, double[:, ::1] pending
):
    """Set each series' state before its first day."""
    cdef vector[double] observed = vector[double](series.shape[1])
    cdef double presample
    cdef Py_ssize_t j, n
    with nogil:
        for j in range(series.shape[0]):
            n = gather_observed(&series[j, 0], series.shape[1], observed.data())
            if model.sample_start:
                presample = mean_square_about(observed.data(), n, theta[j, MU])
            else:
                presample = backcast(&model, observed.data(), n)
            recursion.start_pending(&model, &theta[j, 0], presample, &pending[j, 0])


def advance(
    Model model,
    const double[:, ::1] series,
    const double[:, ::1] theta,
    double[:, ::1] pending,
    double[:, ::1] volatility,
    double[:, ::1] shocks,
):
    """Filter each series from its state, which moves on."""
    cdef Py_ssize_t j
    with nogil:
        for j in range(series.shape[0]):
            recursion.advance(
                &model,
                &theta[j, 0],
                &series[j, 0],
                series.shape[1],
                &pending[j, 0],
                &volatility[j, 0],
                &shocks[j, 0],
            )


def forecast(Model model, const double[::1] theta, double[::1] pending, double[::1] variance):
    """The expected variance of each coming day. The state is used up."""
    cdef Py_ssize_t day
    with nogil:
        for day in range(variance.shape[0]):
            variance[day] = theta[OMEGA] + pending[0]
            recursion.push_expected(&model, &theta[0], variance[day], &pending[0])
