"""Student's t law for any real nu. An infinite nu gives the normal law.

A point's depth in the tail is w = -ln P(|T| > |x|). It is finite wherever u is inside (0, 1),
even where x itself overflows.
"""

from libc cimport math
from libc.math cimport INFINITY

from optimize.root cimport solve
from simd.jet cimport Num
from simd.vec cimport Mask, Vec, copysign, fabs, fmax, fmin, select, sqrt
from special.elementary cimport exp, expm1, log, log1p
from special.gamma cimport log_gamma_half_step
from special.interpolant cimport Interpolant, interpolate, tabulate
from special.normal cimport from_tail
from special.series cimport polynomial

cdef enum:
    FRACTION_TERMS = 52
    SERIES_TERMS = 32
    LOG_POWER_TAIL = 200  # beyond |x| = exp(200) the tail is a power law, to rounding

cdef struct Student:
    double nu
    double log_peak
    double split  # x^2 at which the tail's continued fraction takes over from the centre's series
    double fraction[FRACTION_TERMS]
    double series[SERIES_TERMS]


cdef inline Num student_log_peak(Num nu) noexcept nogil:
    """The log-density at 0."""
    return log_gamma_half_step(0.5 * nu) - 0.9189385332046728  # ln(2 pi) / 2


cdef inline void prepare_student(Student* law, double nu) noexcept nogil:
    nu = fmin(nu, 1e24)  # from here on it is the normal law, to rounding
    cdef double a = nu / 2
    cdef int k, m
    law.nu = nu
    law.log_peak = student_log_peak(Vec(nu)).first()
    law.split = 1 / (3 / nu + 1.0 / 7)
    for m in range(FRACTION_TERMS // 2):
        k = 2 * m
        law.fraction[k] = nu * (m + 0.5) * (a + m) / ((a + k) * (a + k + 1))
        law.fraction[k + 1] = nu * (m + 1) * (a + m + 0.5) / ((a + k + 1) * (a + k + 2))
    law.series[0] = 1
    for k in range(1, SERIES_TERMS):
        law.series[k] = law.series[k - 1] * ((a + k - 0.5) / (nu * (k + 0.5)))


cdef inline Vec student_mass(const Student* law, Vec x, Vec* log_scale) noexcept nogil:
    """P(|T| > x) beyond the split and P(|T| < x) within it, as the result times exp(log_scale).

    Both hypergeometric forms have positive terms only, so nothing cancels at any nu.
    """
    cdef Vec square = x * x
    cdef Vec relative = square * (1 / law.nu)
    cdef Vec shrink = 1.0 / (1.0 + relative), inverse = 1.0 / fmax(square, law.split)
    cdef Vec upper = Vec(1.0), lower = Vec(1.0), current
    cdef int k
    for k in range(FRACTION_TERMS - 1, -1, -1):
        current = lower + law.fraction[k] * inverse * upper
        upper = lower
        lower = current
    cdef Vec centre = shrink * polynomial(square * shrink, law.series, SERIES_TERMS)
    log_scale[0] = law.log_peak - 0.5 * (law.nu - 1) * log1p(relative)
    return 2.0 * x * select(square > law.split, inverse * upper / lower, centre)


cdef inline Vec student_tail(const Student* law, Vec x) noexcept nogil:
    """P(T > |x|)."""
    cdef double edge = math.exp(<double>LOG_POWER_TAIL)
    cdef Vec size = fabs(x), log_scale
    cdef Mask tail = x * x > law.split
    cdef Vec mass = 0.5 * student_mass(law, fmin(size, edge), &log_scale)
    if (size > edge).any():
        log_scale = log_scale - law.nu * log(fmax(size / edge, 1.0))
    mass = mass * exp(log_scale)
    return select(tail, mass, 0.5 - mass)


cdef inline Vec student_cdf(const Student* law, Vec x) noexcept nogil:
    cdef Vec rest
    return from_tail(x, student_tail(law, x), &rest)


cdef inline Vec student_depth(const void* context, Vec log_x, Vec* slope) noexcept nogil:
    """w, and its slope, as a function of ln|x|. It is convex."""
    cdef const Student* law = <const Student*>context
    cdef Vec bounded = fmin(log_x, <double>LOG_POWER_TAIL)
    cdef Vec x = exp(bounded), log_scale
    cdef Mask tail = x * x > law.split
    cdef Vec mass = student_mass(law, x, &log_scale)
    cdef Vec centre = mass * exp(log_scale)
    slope[0] = 2.0 * x / ((1.0 + x * x / law.nu) * mass)
    slope[0] = select(tail, slope[0], slope[0] * centre / (1.0 - centre))
    cdef Vec beyond = law.nu * (log_x - bounded)
    return select(tail, beyond - log_scale - log(mass), -log1p(-select(tail, 0.0, centre)))


cdef inline Vec student_log_size(const Student* law, Vec w) noexcept nogil:
    """ln|x| at the depth w."""
    # Start from nu ln(1 + x^2 / nu) = z^2, with a rough normal score z.
    cdef Vec spread = 1.75 / law.nu * w * w / (1.0 + w)
    cdef Vec start = 0.5 * (spread + log(-law.nu * expm1(-spread)))
    return solve(student_depth, law, w, start, INFINITY)


cdef inline Vec signed_depth(Vec u, Vec complement) noexcept nogil:
    """w, negative below the median."""
    return copysign(log(2.0 * fmin(u, complement)), u - 0.5)


cdef struct StudentQuantile:
    Student law
    Interpolant log_ratio  # ln(|x| / w) by ln(1 + w)


cdef inline Vec exact_log_ratio(const void* context, Vec log1p_w) noexcept nogil:
    cdef Vec w = fmin(fmax(expm1(log1p_w), 1e-20), 800.0)
    return student_log_size(<const Student*>context, w) - log(w)


cdef inline void prepare_student_quantile(StudentQuantile* table, double nu) noexcept nogil:
    prepare_student(&table.law, nu)
    tabulate(&table.log_ratio, exact_log_ratio, &table.law, 0, math.log1p(12), 1e-13)


cdef inline Vec student_quantile(const StudentQuantile* table, Vec u) noexcept nogil:
    cdef Vec w = signed_depth(u, 1.0 - u)
    return w * exp(interpolate(&table.log_ratio, log1p(fabs(w))))


cdef struct StudentMap:
    # One law's CDF followed by another's quantile: y / x as a function of nu ln(1 + x^2 / nu).
    Student source
    Student target
    Interpolant ratio


cdef inline Vec exact_map_ratio(const void* context, Vec spread) noexcept nogil:
    cdef const StudentMap* table = <const StudentMap*>context
    cdef double nu = table.source.nu
    cdef Vec log_x = log(sqrt(nu * expm1(fmax(spread, 1e-40) / nu))), slope
    cdef Vec w = student_depth(&table.source, log_x, &slope)
    return exp(student_log_size(&table.target, w) - log_x)


cdef inline void prepare_student_map(
    StudentMap* table, double source, double target
) noexcept nogil:
    prepare_student(&table.source, source)
    prepare_student(&table.target, target)
    tabulate(&table.ratio, exact_map_ratio, table, 0, 22, 1e-11)


cdef inline Vec student_map(const StudentMap* table, Vec x) noexcept nogil:
    cdef double nu = table.source.nu
    return x * interpolate(&table.ratio, nu * log1p(x * x * (1 / nu)))
