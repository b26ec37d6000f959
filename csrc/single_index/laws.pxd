"""The margins of the index and of the response, as standard laws of a variable t."""

from libc cimport math

from simd.jet cimport Jet2
from simd.vec cimport Mask, Vec, fabs, fmax, fmin, select
from special.elementary cimport exp, expm1, log, log1p
from special.gamma cimport ChiSquared, chi_squared_logit, log_gamma, set_chi_squared
from special.logspace cimport from_logit
from special.normal cimport from_tail, normal_tail
from special.student cimport Student, prepare_student, student_log_peak, student_tail

cdef enum Kind:  # fastcop.regression._margins has the same numbers
    NORMAL
    LOGISTIC
    STUDENT
    LOG_GAMMA  # t is the logarithm of a gamma variable over its mean
    MIXTURE  # of two normals

cdef struct Margin:
    int kind
    double params[5]  # ln of the shape; or the first normal's weight, and each mean and deviation
    double least  # probability
    # At the shape and a step to either side: a CDF has no closed derivative by its shape.
    Student student[3]
    ChiSquared gamma[3]
    double log_peak[3]  # with its derivatives by ln of the shape

cdef struct Taylor:
    # A function of t and of s, ln of the shape, with its derivatives.
    Vec value
    Vec t
    Vec tt
    Vec s
    Vec ts
    Vec ss

cdef struct Place:
    Vec p
    Vec q
    Taylor logit  # without its value
    Taylor log_density


cdef inline double shape_step(int side) noexcept nogil:
    return (side - 1) * 1e-3


cdef inline bint has_shape(int kind) noexcept nogil:
    return kind == STUDENT or kind == LOG_GAMMA


cdef inline void prepare_margin(Margin* law) noexcept nogil:
    cdef Jet2 shape = exp(Jet2.variable(Vec(law.params[0]), 1)), peak
    cdef int side
    if not has_shape(law.kind):
        return
    for side in range(3):
        if law.kind == STUDENT:
            prepare_student(&law.student[side], math.exp(law.params[0] + shape_step(side)))
        else:
            set_chi_squared(&law.gamma[side], 2 * math.exp(law.params[0] + shape_step(side)))
    if law.kind == STUDENT:
        peak = student_log_peak(shape)
    else:
        peak = shape * (log(shape) - 1.0) - log_gamma(shape)
    law.log_peak[0], law.log_peak[1] = peak.value.first(), peak.slope(1).first()
    law.log_peak[2] = peak.curvature(1, 1).first()


cdef inline Vec probability(const Margin* law, int side, Vec t, Vec* q) noexcept nogil:
    """The CDF, and its complement."""
    cdef Vec p, slope, own, rest
    cdef int k
    if law.kind == NORMAL:
        p = from_tail(t, normal_tail(t), q)
    elif law.kind == STUDENT:
        p = from_tail(t, student_tail(&law.student[side], t), q)
    elif law.kind == LOGISTIC:
        p = from_logit(t, q)
    elif law.kind == LOG_GAMMA:
        p = from_logit(chi_squared_logit(&law.gamma[side], fmin(t, 300.0), &slope), q)
    else:
        p = q[0] = Vec(0.0)
        for k in range(2):
            own = (t - law.params[1 + 2 * k]) * (1 / law.params[2 + 2 * k])
            p = p + math.fabs(k - law.params[0]) * from_tail(own, normal_tail(own), &rest)
            q[0] = q[0] + math.fabs(k - law.params[0]) * rest
    q[0] = fmax(q[0], law.least)
    return fmax(p, law.least)


cdef inline Jet2 normal_log_density(Jet2 t) noexcept nogil:
    return -0.5 * t * t - 0.9189385332046728


cdef inline Jet2 log_density(const Margin* law, Vec at, Vec p, Vec q) noexcept nogil:
    cdef Jet2 t = Jet2.variable(at, 0), s = Jet2.variable(Vec(law.params[0]), 1), shape, peak
    cdef Jet2 total = Jet2(Vec(1e-300))
    cdef double per_unit
    cdef int k
    if law.kind == NORMAL:
        return normal_log_density(t)
    if law.kind == LOGISTIC:
        return t.chain(2.0 * log(fmax(p, q)) - fabs(at), q - p, -2.0 * p * q)
    if law.kind == MIXTURE:
        for k in range(2):
            per_unit = 1 / law.params[2 + 2 * k]
            peak = normal_log_density((t - law.params[1 + 2 * k]) * per_unit)
            total = total + math.fabs(k - law.params[0]) * per_unit * exp(peak)
        return log(total)
    shape = s.chain(Vec(1.0), Vec(1.0), Vec(1.0)) * math.exp(law.params[0])
    peak = s.chain(Vec(law.log_peak[0]), Vec(law.log_peak[1]), Vec(law.log_peak[2]))
    if law.kind == STUDENT:
        return peak - 0.5 * (shape + 1.0) * log1p(t * t / shape)
    return peak + shape * (t - expm1(t))


cdef inline void set_place(const Margin* law, Vec t, bint by_shape, Place* out) noexcept nogil:
    """Beyond the least probability the point no longer moves."""
    out.p = probability(law, 1, t, &out.q)
    cdef Jet2 d = log_density(law, t, out.p, out.q)
    cdef Mask moves = fmin(out.p, out.q) > law.least
    cdef Vec slope = select(moves, exp(d.value) / (out.p * out.q), 0.0), below, above, q
    cdef double step = shape_step(2)
    out.log_density.value = d.value
    out.log_density.t, out.log_density.tt = d.slope(0), d.curvature(0, 0)
    out.log_density.s, out.log_density.ts = d.slope(1), d.curvature(1, 0)
    out.log_density.ss = d.curvature(1, 1)
    out.logit.t = slope
    out.logit.tt = select(moves, slope * (d.slope(0) - (out.q - out.p) * slope), 0.0)
    out.logit.s = out.logit.ts = out.logit.ss = Vec(0.0)
    if by_shape:
        below = probability(law, 0, t, &q)
        below = log(below / out.p * (out.q / q))
        above = probability(law, 2, t, &q)
        above = log(above / out.p * (out.q / q))
        out.logit.s = (above - below) * (0.5 / step)
        out.logit.ss = (above + below) * (1 / (step * step))
        out.logit.ts = slope * (d.slope(1) - (out.q - out.p) * out.logit.s)
