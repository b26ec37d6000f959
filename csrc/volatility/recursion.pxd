"""One day of the mean's and the variance's recursions. Each lane is a series of its own.

The state of either is `pending`: what the past already adds to its value today, tomorrow and so
on. So pending[0] is today's expected return, or today's level.
"""

from simd.vec cimport Reg, copysign, fabs, inlined, sqrt
from special.elementary cimport vec_exp
from volatility.model cimport (
    EGARCH,
    FIRST_AR,
    GARCH,
    GJR,
    MAX_LAGS,
    MU,
    TGARCH,
    Form,
    Model,
    first_beta,
    kinds_of_news,
    level_lags,
    mean_lags,
    model_of,
    news_index,
    omega_index,
)

cdef struct State:
    Reg mean[MAX_LAGS]
    Reg level[MAX_LAGS]

# A function of a day's residual e and level s, with its derivatives by them.
cdef struct Partials:
    Reg value
    Reg e
    Reg s
    Reg ee
    Reg es
    Reg ss


cdef inline Reg inverse_of(int variance, Reg s) noexcept nogil:
    """1 / variance for GARCH and GJR, and 1 / volatility for the others."""
    if variance == EGARCH:
        return vec_exp(-0.5 * s)
    return 1.0 / s


cdef inline Reg precision_of(int variance, Reg inverse) noexcept nogil:
    if variance == GARCH or variance == GJR:
        return inverse
    return inverse * inverse


cdef inline Reg volatility_of(int variance, Reg s) noexcept nogil:
    if variance == EGARCH:
        return vec_exp(0.5 * s)
    if variance == TGARCH:
        return s
    return sqrt(s)


cdef inline inlined read_news(
    const Form* form, int kind, Reg e, Reg inverse, Partials* news
) noexcept nogil:
    """GARCH's news is e^2. GJR's is 2 e^2 and TGARCH's 2 |e|, in one kind for each sign of e.

    EGARCH's two kinds are |z| - sqrt(2 / pi) and z.
    """
    cdef int variance = model_of(form).variance
    cdef Reg sign = copysign(Reg(1.0), e), size
    news.s = news.ee = news.es = news.ss = Reg(0.0)
    if variance == GARCH:
        news.value = e * e
        news.e = 2.0 * e
        news.ee = Reg(2.0)
    elif variance == GJR:
        size = e - fabs(e) if kind else e + fabs(e)
        news.value = size * e
        news.e = 2.0 * size
        news.ee = 2.0 + (2.0 - 4.0 * kind) * sign
    elif variance == TGARCH:
        news.value = fabs(e) - e if kind else fabs(e) + e
        news.e = sign + (1.0 - 2.0 * kind)
    else:
        size = e * inverse if kind else fabs(e) * inverse
        news.value = size if kind else size - 0.7978845608028654
        news.e = inverse if kind else sign * inverse
        news.s = -0.5 * size
        news.es = -0.5 * news.e
        news.ss = 0.25 * size


cdef inline inlined carry(
    const Form* form, const Reg* theta, int lag, Reg s, const Partials* news, Partials* total
) noexcept nogil:
    """What a day adds to the level lag + 1 days on. Omega comes in with the last lag."""
    cdef Model model = model_of(form)
    cdef Reg weight
    cdef int kind
    total.value = theta[omega_index(model)] if lag == level_lags(model) - 1 else Reg(0.0)
    total.e = total.s = total.ee = total.es = total.ss = Reg(-0.0)  # which adds at no cost
    if lag < model.p:
        for kind in range(kinds_of_news(model)):
            weight = theta[news_index(model, kind, lag)]
            total.value = total.value + weight * news[kind].value
            total.e = total.e + weight * news[kind].e
            total.ee = total.ee + weight * news[kind].ee
            if model.variance == EGARCH:
                total.s = total.s + weight * news[kind].s
                total.es = total.es + weight * news[kind].es
                total.ss = total.ss + weight * news[kind].ss
    if lag < model.q:
        total.value = total.value + theta[first_beta(model) + lag] * s
        total.s = total.s + theta[first_beta(model) + lag]


cdef inline inlined push_level(
    const Form* form, const Reg* theta, Reg e, Reg inverse, Reg* pending, Reg* trace
) noexcept nogil:
    """Move on by a day. `trace`, if given, is a small change of the state, which moves with it."""
    cdef Model model = model_of(form)
    cdef Reg s = pending[0], change = trace[0] if trace else s
    cdef int lags = level_lags(model), lag, kind
    cdef Partials news[2]
    cdef Partials carried
    for kind in range(kinds_of_news(model)):
        read_news(form, kind, e, inverse, &news[kind])
    for lag in range(lags):
        carry(form, theta, lag, s, news, &carried)
        pending[lag] = pending[lag + 1] + carried.value if lag + 1 < lags else carried.value
        if trace:
            trace[lag] = carried.s * change + (trace[lag + 1] if lag + 1 < lags else Reg(-0.0))


cdef inline void push_mean(
    Model model, const Reg* theta, Reg r, Reg e, Reg* pending
) noexcept nogil:
    cdef int lags = mean_lags(model), lag
    cdef Reg total
    for lag in range(lags):
        total = pending[lag + 1] if lag + 1 < lags else theta[MU]
        if lag < model.ar:
            total = total + theta[FIRST_AR + lag] * r
        if lag < model.ma:
            total = total + theta[FIRST_AR + model.ar + lag] * e
        pending[lag] = total
