"""The shock laws' likelihoods. A day has the residual e, the precision w, and z^2 = e^2 w.

Each law's log-density, summed over the days, is a weighted sum of a few `totals` of the data. The
weights are jets in the law's shapes, so the same sum gives the derivatives by those. The shapes are
1 / nu, and the skew-t's lambda.
"""

from libc.math cimport M_PI, log as scalar_log

from simd.jet cimport Jet2
from simd.vec cimport Reg, RegMask, fmax, fmin, narrowed, select, sqrt, widened
from special.elementary cimport exp, log, log1p, usual_log, vec_exp
from special.gamma cimport log_gamma
from special.log_product cimport LogSum, add_log, clear_logs, sum_of_logs, tidy_logs
from special.student cimport student_log_peak
from volatility.model cimport GED, NORMAL, SKEWED, STUDENT
from volatility.tape cimport Tape

cdef enum:
    MAX_TERMS = 12
    DAYS = 0  # the first total. For the t laws the second is `logs`.

cdef struct Constant:
    Reg value
    Reg slope[2]
    Reg curvature[3]  # the lower triangle

cdef struct ShockLaw:
    int law
    int terms
    Constant weight[MAX_TERMS]
    Constant factor[2]  # these two are explained with each law
    Constant offset[2]

cdef struct Totals:
    Reg term[MAX_TERMS]
    LogSum logs


cdef inline void keep(Constant* out, Jet2 jet) noexcept nogil:
    cdef int i
    out.value = narrowed(jet.value)
    for i in range(2):
        out.slope[i] = narrowed(jet.slope(i))
    for i in range(3):
        out.curvature[i] = narrowed(jet.curvature(i > 0, i > 1))


cdef inline Jet2 change(Jet2 jet) noexcept nogil:
    return jet - jet.value


cdef inline Jet2 unit_student_log_peak(Jet2 eta) noexcept nogil:
    return student_log_peak(1.0 / eta) - 0.5 * log1p(-2.0 * eta)


cdef inline void add_normal(
    const Reg* w, int count, Totals* totals, Tape tape
) noexcept nogil:
    """The fourth powers have no weight: they tell the search of outliers."""
    cdef Reg squares = totals.term[1], fourth_powers = totals.term[2], e, slope
    cdef int t
    for t in range(count):
        e = tape.e[t]
        slope = e * w[t]
        squares = squares + slope * e
        fourth_powers = fourth_powers + (slope * e) * (slope * e)
        tape.by_e[t] = -slope
        tape.by_ee[t] = -w[t]
    totals.term[1], totals.term[2] = squares, fourth_powers


cdef inline void prepare_student(ShockLaw* law, Jet2 eta) noexcept nogil:
    """ln f = peak + power ln(1 + factor z^2)."""
    cdef Jet2 power = -0.5 - 0.5 / eta, factor = eta / (1.0 - 2.0 * eta)
    law.terms = 4
    keep(&law.factor[0], factor)
    keep(&law.weight[DAYS], unit_student_log_peak(eta))
    keep(&law.weight[1], power)
    keep(&law.weight[2], power * change(factor))
    keep(&law.weight[3], -0.5 * power * change(factor) * change(factor))


cdef inline void add_student(
    const ShockLaw* law, const Reg* w, int count, Totals* totals, Tape tape
) noexcept nogil:
    cdef Reg factor = law.factor[0].value, gain = 2.0 * law.weight[1].value * factor
    cdef Reg by_power = 2.0 * law.weight[1].slope[0] * factor
    cdef Reg by_factor = 2.0 * law.weight[2].slope[0]
    cdef Reg first = totals.term[2], second = totals.term[3], e, spread, damping, slope, damped
    cdef LogSum logs = totals.logs
    cdef int t
    for t in range(count):
        e = tape.e[t]
        slope = e * w[t]
        spread = 1.0 + factor * (slope * e)
        add_log(&logs, spread)
        damping = 1.0 / spread
        slope = slope * damping
        damped = slope * e
        first = first + damped
        second = second + damped * damped
        tape.by_ee[t] = gain * w[t] * damping * (2.0 * damping - 1.0)
        tape.by_e[t] = gain * slope
        tape.by_e_shape[0][t] = (by_power + by_factor * damping) * slope
    totals.term[2], totals.term[3], totals.logs = first, second, logs


cdef inline void prepare_skewed(ShockLaw* law, Jet2 eta, Jet2 skew) noexcept nogil:
    """Hansen's: ln f = peak + power ln(1 + x^2), with x = factor z + offset on each side of 0."""
    cdef Jet2 log_c = unit_student_log_peak(eta), power = -0.5 - 0.5 / eta
    cdef Jet2 a = 4.0 * skew * exp(log_c) * (1.0 - 2.0 * eta) / (1.0 - eta)
    cdef Jet2 log_b = 0.5 * log1p(3.0 * skew * skew - a * a), b = exp(log_b)
    cdef Jet2 root = exp(0.5 * log(eta / (1.0 - 2.0 * eta))), factor, offset
    cdef Constant* weight
    cdef int side
    law.terms = 12
    keep(&law.weight[DAYS], log_b + log_c)
    keep(&law.weight[1], power)
    for side in range(2):
        offset = root / (1.0 + (2.0 * side - 1.0) * skew)
        factor, offset = b * offset, a * offset
        keep(&law.factor[side], factor)
        keep(&law.offset[side], offset)
        factor, offset, weight = change(factor), change(offset), &law.weight[2 + 5 * side]
        keep(&weight[0], power * offset)
        keep(&weight[1], power * factor)
        keep(&weight[2], 0.5 * power * offset * offset)
        keep(&weight[3], power * offset * factor)
        keep(&weight[4], 0.5 * power * factor * factor)


cdef inline void add_skewed(
    const ShockLaw* law, const Reg* w, int count, Totals* totals, Tape tape
) noexcept nogil:
    cdef const Constant* factors = &law.factor[0]
    cdef const Constant* offsets = &law.offset[0]
    cdef Totals sums = totals[0]
    cdef Reg power = law.weight[1].value, inverse, z, factor, x, damping, first, second, left
    cdef Reg by_factor, by_x
    cdef Reg terms[5]
    cdef RegMask below
    cdef int t, i
    for t in range(count):
        tape.by_ee[t] = sqrt(w[t])
    for t in range(count):
        inverse = tape.by_ee[t]
        z = tape.e[t] * inverse
        x = factors[0].value * z + offsets[0].value
        below = x < 0.0
        factor = select(below, factors[0].value, factors[1].value)
        x = select(below, x, factors[1].value * z + offsets[1].value)
        add_log(&sums.logs, 1.0 + x * x)
        damping = 2.0 / (1.0 + x * x)
        first, second = x * damping, damping * (damping - 1.0)  # derivatives of ln(1 + x^2)
        terms[0], terms[1], terms[2] = first, first * z, second
        terms[3], terms[4] = second * z, second * z * z
        for i in range(5):
            left = select(below, terms[i], Reg(0.0))
            sums.term[2 + i] = sums.term[2 + i] + left
            sums.term[7 + i] = sums.term[7 + i] + (terms[i] - left)
        first, second = first * inverse, second * factor * inverse
        tape.by_e[t] = power * factor * first
        tape.by_ee[t] = power * second * factor * inverse
        for i in range(2):
            by_factor = select(below, factors[0].slope[i], factors[1].slope[i])
            by_x = by_factor * z + select(below, offsets[0].slope[i], offsets[1].slope[i])
            tape.by_e_shape[i][t] = power * (by_factor * first + second * by_x)
        tape.by_e_shape[0][t] = tape.by_e_shape[0][t] + law.weight[1].slope[0] * factor * first
    totals[0] = sums


cdef inline void prepare_ged(ShockLaw* law, Jet2 eta) noexcept nogil:
    """ln f = peak - exp(factor ln|z| + offset)."""
    cdef Jet2 nu = 1.0 / eta, log_gamma_eta = log_gamma(eta)
    cdef Jet2 log_width = 0.5 * (log_gamma_eta - log_gamma(3.0 * eta)), offset = -nu * log_width
    cdef Jet2 weight = -exp(change(offset))
    law.terms = 4
    keep(&law.factor[0], nu)
    keep(&law.offset[0], offset)
    keep(&law.weight[DAYS], log(0.5 * nu) - log_width - log_gamma_eta)
    keep(&law.weight[1], weight)
    keep(&law.weight[2], weight * change(nu))
    keep(&law.weight[3], 0.5 * weight * change(nu) * change(nu))


cdef inline void add_ged(
    const ShockLaw* law, const Reg* w, int count, Totals* totals, Tape tape
) noexcept nogil:
    cdef Reg nu = law.factor[0].value, by_nu = law.factor[0].slope[0], power, log_size, ratio
    cdef Reg plain = totals.term[1], first = totals.term[2], second = totals.term[3]
    cdef int t
    # Three short loops, so that several days' long formulas are in flight at once.
    for t in range(count):
        tape.by_ee[t] = fmax(tape.e[t] * tape.e[t] * w[t], 1e-40)
        tape.by_e_shape[0][t] = 0.5 * usual_log(tape.by_ee[t])
    for t in range(count):
        tape.by_e[t] = vec_exp(fmax(nu * tape.by_e_shape[0][t] + law.offset[0].value, -700.0))
    for t in range(count):
        power, log_size = tape.by_e[t], tape.by_e_shape[0][t]
        plain = plain + power
        first = first + power * log_size
        second = second + power * log_size * log_size
        ratio = power / tape.by_ee[t]
        # The curvature at e = 0 is infinite, which would stop a climb there.
        tape.by_ee[t] = nu * (1.0 - nu) * fmin(ratio, 1e4) * w[t]
        ratio = -ratio * tape.e[t] * w[t]
        tape.by_e[t] = nu * ratio
        tape.by_e_shape[0][t] = ratio * (by_nu + nu * (by_nu * log_size + law.offset[0].slope[0]))
    totals.term[1], totals.term[2], totals.term[3] = plain, first, second


cdef inline void prepare_law(ShockLaw* law, int kind, const Reg* shapes) noexcept nogil:
    law.law = kind
    if kind == NORMAL:
        law.terms = 2
        law.weight[DAYS].value = Reg(-0.5 * scalar_log(2 * M_PI))
        law.weight[1].value = Reg(-0.5)
    elif kind == STUDENT:
        prepare_student(law, Jet2.variable(widened(shapes[0]), 0))
    elif kind == GED:
        prepare_ged(law, Jet2.variable(widened(shapes[0]), 0))
    else:
        prepare_skewed(
            law, Jet2.variable(widened(shapes[0]), 0), Jet2.variable(widened(shapes[1]), 1)
        )


cdef inline void clear_totals(Totals* totals) noexcept nogil:
    cdef int i
    for i in range(MAX_TERMS):
        totals.term[i] = Reg(0.0)
    clear_logs(&totals.logs)


cdef inline void add_shocks(
    const ShockLaw* law, const Reg* w, int count, Totals* totals, Tape tape
) noexcept nogil:
    totals.term[DAYS] = totals.term[DAYS] + <double>count
    if law.law == NORMAL:
        add_normal(w, count, totals, tape)
    elif law.law == STUDENT:
        add_student(law, w, count, totals, tape)
    elif law.law == GED:
        add_ged(law, w, count, totals, tape)
    else:
        add_skewed(law, w, count, totals, tape)
    tidy_logs(&totals.logs)


cdef inline void weigh_totals(
    const ShockLaw* law, const Totals* totals, int lane, Constant* out
) noexcept nogil:
    """The log-density's sum, with its derivatives by the shapes. Only this lane is right."""
    cdef Reg total
    cdef int term, i
    out.value = out.slope[0] = out.slope[1] = Reg(0.0)
    out.curvature[0] = out.curvature[1] = out.curvature[2] = Reg(0.0)
    for term in range(law.terms):
        total = totals.term[term]
        if term == 1 and (law.law == STUDENT or law.law == SKEWED):
            total = Reg(sum_of_logs(&totals.logs, lane))
        out.value = out.value + law.weight[term].value * total
        if law.law != NORMAL:
            for i in range(2):
                out.slope[i] = out.slope[i] + law.weight[term].slope[i] * total
            for i in range(3):
                out.curvature[i] = out.curvature[i] + law.weight[term].curvature[i] * total
