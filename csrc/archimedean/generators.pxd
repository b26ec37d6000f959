"""Clayton, Gumbel, Frank and Joe in any dimension, in logarithms throughout.

C = psi(t) for t = the sum of phi(u_j). The d-th derivative of psi is, up to its sign,

    front(t) * sum over k of b[d, k] r(t)^k,
    b[n + 1, k] = stay(n, k) b[n, k] + climb(n, k) b[n, k - 1]

with positive terms only, so the density is stable however large d is.
"""

from libc cimport math

from families.family cimport Unit
from simd.vec cimport Vec, select
from special.elementary cimport exp, expm1, log
from special.logspace cimport log1mexp, log_sum, rise

cdef enum Kind:  # fastcop.copulas._archimedean has the same order
    CLAYTON
    GUMBEL
    FRANK
    JOE

cdef struct Generator:
    int kind
    double theta


cdef inline Vec log_rise(Vec log_t) noexcept nogil:
    """ln(1 - exp(-t)), where t may underflow."""
    return select(log_t < -40.0, log_t, log1mexp(exp(log_t)))


cdef inline Vec log_phi(Generator g, const Unit* u, Vec* log_slope) noexcept nogil:
    """ln phi(u), and ln -phi'(u)."""
    cdef double theta = g.theta
    cdef Vec log_a, depth
    if g.kind == CLAYTON:
        log_slope[0] = math.log(theta) + (1 + theta) * u.x
        return theta * u.x + log1mexp(theta * u.x)
    if g.kind == GUMBEL:
        log_a = log(u.x)
        log_slope[0] = math.log(theta) + (theta - 1) * log_a + u.x
        return theta * log_a
    # For these two, phi = -ln(1 - exp(-depth)), which is exp(-depth) far out.
    if g.kind == JOE:
        depth = theta * u.x_of_q
        log_a = log1mexp(depth)
        log_slope[0] = math.log(theta) - (theta - 1) * u.x_of_q - log_a
        return select(depth > 40.0, -depth, log(-log_a))
    cdef double eta = -math.expm1(-theta)
    depth = theta * u.p - log(expm1(-theta * u.q) * (-1 / eta))
    log_a = select(depth > 1.0, log1mexp(depth), log(expm1(-theta * u.p) * (-1 / eta)))
    log_slope[0] = math.log(theta / eta) - theta * u.p - log_a
    return select(depth > 40.0, -depth, log(-log_a))


cdef inline Vec log_shifted(Generator g, Vec log_t) noexcept nogil:
    """Frank's psi is -ln(1 - exp(-t')) / theta for t' = t - ln(1 - exp(-theta)). This is ln t'."""
    if g.theta > 40:
        return log_sum(log_t, Vec(-g.theta))
    return log_sum(log_t, log(-log1mexp(Vec(g.theta))))


cdef inline Vec psi(Generator g, Vec log_t, bint upper) noexcept nogil:
    """psi(t), or 1 less it."""
    cdef Vec depth, rest
    if g.kind == FRANK:
        if upper:  # ln(1 + expm1(theta) (1 - exp(-t))) / theta
            depth = g.theta + log1mexp(Vec(g.theta)) + log_rise(log_t)
            return log_sum(Vec(0.0), depth) * (1 / g.theta)
        return log_rise(log_shifted(g, log_t)) * (-1 / g.theta)
    if g.kind == CLAYTON:
        depth = log_sum(Vec(0.0), log_t) * (1 / g.theta)
    elif g.kind == GUMBEL:
        depth = exp(log_t * (1 / g.theta))
    else:
        depth = log_rise(log_t) * (-1 / g.theta)
    cdef Vec risen = rise(depth, &rest)
    return risen if upper != (g.kind == JOE) else rest


cdef inline Vec log_front(Generator g, Py_ssize_t dim, Vec log_t, Vec* log_r) noexcept nogil:
    cdef Vec log_rest
    if g.kind == CLAYTON:
        log_r[0] = -log_sum(Vec(0.0), log_t)
        return log_r[0] * (1 / g.theta)
    if g.kind == GUMBEL:
        log_r[0] = log_t * (1 / g.theta)
        return -exp(log_r[0]) - <double>dim * log_t
    if g.kind == FRANK:
        log_t = log_shifted(g, log_t)
    log_rest = log_rise(log_t)
    log_r[0] = -exp(log_t) - log_rest
    return log_rest * (1 / g.theta) if g.kind == JOE else Vec(0.0)


cdef inline void log_coefficients(Generator g, Py_ssize_t dim, double* log_b) noexcept nogil:
    """ln b[dim, 1 .. dim]. All four have b[1, 1] = 1 / theta."""
    cdef double alpha = 1 / g.theta, stay, climb, a, b
    cdef Py_ssize_t n, k
    log_b[0] = math.log(alpha)
    for n in range(1, dim):
        log_b[n] = -math.INFINITY
        for k in range(n + 1, 0, -1):
            if g.kind == CLAYTON:
                stay, climb = 0, k - 1 + alpha
            elif g.kind == GUMBEL:
                stay, climb = max(n - alpha * k, 0.0), alpha
            else:
                stay, climb = k, k - 1 - alpha * (g.kind == JOE)
            a = log_b[k - 1] + math.log(stay)
            b = log_b[k - 2] + math.log(climb) if k > 1 else -math.INFINITY
            if a < b:
                a, b = b, a
            log_b[k - 1] = a + math.log1p(math.exp(b - a)) if b > -math.INFINITY else a
