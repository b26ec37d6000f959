"""The bivariate t copula, and the Gaussian as its infinite nu. The parameters are rho and nu."""

from libc cimport math
from libc.string cimport memcmp

from copulas.elliptical cimport Elliptical, decode, encode, joint_shape, prepare_elliptical
from families.bulk_cdf cimport (
    NormalRule,
    StudentRule,
    normal_excess,
    prepare_normal_rule,
    prepare_student_rule,
    student_excess,
)
from families.family cimport Family, Law, Unit, family
from families.points cimport Coordinate, by_logit
from families.wedge cimport Apex, Wedges, prepare_wedges, quadrant
from simd.jet cimport Jet1, Jet3, Num
from simd.vec cimport LANES, Mask, Vec, fabs, fmax, fmin, select, sqrt
from special.elementary cimport exp, log
from special.interpolant cimport interpolate
from special.normal cimport from_tail, normal_score, normal_tail
from special.student cimport StudentQuantile, prepare_student_quantile, student_tail

cdef struct Tables:
    Elliptical joint
    StudentQuantile conditional  # nu + 1 degrees of freedom
    Wedges wedges
    double sigma
    NormalRule normal_rule
    StudentRule student_rule


cdef inline void prepare(Law* law, bint _transposed) noexcept nogil:
    cdef Tables* tables = <Tables*>law.tables
    cdef double rho = law.params[0]
    prepare_elliptical(&tables.joint, 2, law.params[1])
    prepare_wedges(&tables.wedges, tables.joint.nu, tables.joint.gaussian)
    tables.sigma = math.sqrt((1 - rho) * (1 + rho))
    law.params[2] = math.log(tables.sigma)
    if tables.joint.gaussian:
        prepare_normal_rule(&tables.normal_rule, rho)
    else:
        prepare_student_rule(&tables.student_rule, rho, tables.joint.nu)
        prepare_student_quantile(&tables.conditional, tables.joint.nu + 1)


cdef inline Vec scores(
    const Tables* tables, const Unit* u, const Unit* v, Vec* x, Vec* shift
) noexcept nogil:
    """Set both scores, shrunken by exp(shift). Returns what the log-density owes to the margins."""
    cdef Vec depth[2]
    cdef Vec log1p_depth[2]
    encode(tables.joint.gaussian, u.p, u.q, &depth[0], &log1p_depth[0])
    encode(tables.joint.gaussian, v.p, v.q, &depth[1], &log1p_depth[1])
    return decode(&tables.joint, depth, log1p_depth, x, shift)


cdef inline Vec logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    cdef const Tables* tables = <const Tables*>law.tables
    cdef Vec x[2]
    cdef Vec shift
    cdef Vec margins = scores(tables, u, v, x, &shift)
    cdef Vec z = (x[1] - law.params[0] * x[0]) * (1 / tables.sigma)
    cdef double constant = tables.joint.log_constant - law.params[2]
    return margins + joint_shape(&tables.joint, x[0] * x[0] + z * z, shift) + constant


cdef inline Jet3 moving_score(const Unit* u, int variable) noexcept nogil:
    cdef Vec x = normal_score(u.p, u.q)
    cdef Vec slope = u.p * u.q * exp(0.5 * x * x) * math.sqrt(2 * math.M_PI)
    return by_logit(variable, x, slope, slope * (u.q - u.p + x * slope))


cdef inline Num gaussian_density(Coordinate x, Coordinate y, Num rho) noexcept nogil:
    """The logarithm, where rho too may differ between lanes."""
    cdef Num variance = (1.0 - rho) * (1.0 + rho), error
    if Coordinate is Vec or Num is Jet3:
        error = y - rho * x
        return 0.5 * (y * y - error * error / variance - log(variance))


cdef inline Jet3 moving_gaussian(const Unit* u, const Unit* v, Jet3 rho) noexcept nogil:
    return gaussian_density(moving_score(u, 0), moving_score(v, 1), rho)


cdef inline Jet1 scored_gaussian(const Unit* u, const Unit* v, Jet1 rho) noexcept nogil:
    return gaussian_density(normal_score(u.p, u.q), normal_score(v.p, v.q), rho)


cdef inline Vec by_wedges(
    const Law* law, const Unit* u, const Unit* v, const Vec* x, Vec shift, Vec known
) noexcept nogil:
    """Fill in the lanes of `known` that are 0, a point at a time."""
    cdef const Tables* tables = <const Tables*>law.tables
    cdef double score[2][32]
    cdef double tail[2][32]
    cdef double factor[32]
    cdef double result[32]
    cdef Apex apex, last
    cdef int k
    for k in range(2):  # an edge through the origin is moved just off it
        select((fabs(x[k]) < 1e-17) & (shift == 0.0), -1e-17, x[k]).store(score[k])
    fmin(u.p, u.q).store(tail[0])
    fmin(v.p, v.q).store(tail[1])
    exp(select(shift > 0.0, -tables.joint.nu * shift, 0.0)).store(factor)
    known.store(result)
    for k in range(LANES):
        apex.x[0], apex.x[1], apex.factor = score[0][k], score[1][k], factor[k]
        apex.tail[0], apex.tail[1] = tail[0][k], tail[1][k]
        if k and memcmp(&apex, &last, sizeof(Apex)) == 0:  # padding repeats the last point
            result[k] = result[k - 1]
        elif result[k] == 0:
            result[k] = quadrant(&tables.wedges, law.params[0], &apex)
        last = apex
    return Vec.load(result)


cdef inline Vec cdf(const Law* law, const Unit* u, const Unit* v, bint _upper) noexcept nogil:
    """These families are never rotated, so only the lower side is asked for."""
    cdef const Tables* tables = <const Tables*>law.tables
    cdef Vec x[2]
    cdef Vec shift, rough
    scores(tables, u, v, x, &shift)
    if tables.joint.gaussian:
        rough = u.p * v.p + normal_excess(&tables.normal_rule, x[0], x[1])
    else:
        rough = student_excess(&tables.student_rule, law.params[0], tables.sigma, x[0], x[1])
        rough = rough + 0.5 * (u.p + v.p)
    # The t rule also carries the error of its quantiles, about 1e-14.
    cdef Mask accurate = (rough > (5e-5 if tables.joint.gaussian else 2e-3)) & (shift == 0.0)
    if accurate.all():
        return rough
    return by_wedges(law, u, v, x, shift, select(accurate, rough, 0.0))


cdef inline Vec conditional_scale(const Tables* tables, Vec x, Vec shift) noexcept nogil:
    """Of the second score given the first, shrunken as x is."""
    if tables.joint.gaussian:
        return Vec(tables.sigma)
    cdef Vec nu = Vec(tables.joint.nu)
    if (shift > 0.0).any():
        nu = nu * exp(-2.0 * shift)
    return tables.sigma * sqrt((nu + x * x) * (1 / (tables.joint.nu + 1)))


cdef inline Vec hfunc(const Law* law, const Unit* u, const Unit* v, Vec* rest) noexcept nogil:
    cdef const Tables* tables = <const Tables*>law.tables
    cdef Vec x[2]
    cdef Vec shift
    scores(tables, u, v, x, &shift)
    cdef Vec z = (x[1] - law.params[0] * x[0]) / conditional_scale(tables, x[0], shift)
    cdef Vec tail = (
        normal_tail(z) if tables.joint.gaussian else student_tail(&tables.conditional.law, z)
    )
    return from_tail(z, tail, rest)


cdef inline Vec hinv(const Law* law, const Unit* u, const Unit* w, bint upper) noexcept nogil:
    cdef const Tables* tables = <const Tables*>law.tables
    cdef bint gaussian = tables.joint.gaussian
    cdef Vec x, z, log1p_depth, log_ratio, shift = Vec(0.0), tail
    encode(gaussian, u.p, u.q, &x, &log1p_depth)
    if not gaussian:
        log_ratio = interpolate(&tables.joint.quantile.log_ratio, log1p_depth)
        shift = fmax(log_ratio - 30.0, 0.0)
        x = x * exp(log_ratio - shift)
    encode(gaussian, w.p, w.q, &z, &log1p_depth)
    if not gaussian:
        z = z * exp(interpolate(&tables.conditional.log_ratio, log1p_depth))
    cdef Vec y = law.params[0] * x + conditional_scale(tables, x, shift) * z
    tail = normal_tail(y) if gaussian else student_tail(&tables.joint.quantile.law, y)
    if (shift > 0.0).any():  # out there the tail is a power law
        tail = tail * exp(-tables.joint.nu * shift)
    return select((-y if upper else y) < 0.0, tail, 1.0 - tail)


cdef inline Family elliptical() noexcept nogil:
    cdef Family result = family(0, logpdf, cdf, hfunc)
    result.hinv, result.prepare, result.table_bytes = hinv, prepare, sizeof(Tables)
    return result


cdef inline Family gaussian() noexcept nogil:
    cdef Family result = elliptical()
    result.moving, result.scored = moving_gaussian, scored_gaussian
    return result
