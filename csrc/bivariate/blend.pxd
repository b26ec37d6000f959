"""A mixture of rotated families, of which a single family is the simplest.

But for the CDF's, a coordinate may be folded: -q stands for 1 - q, and keeps its digits.
"""

from libc cimport math

from bivariate.rotation cimport Rotated, place, rotated_cdf, rotated_hfunc
from bivariate.unit cimport set_unit
from families.family cimport Unit
from optimize.root cimport solve
from simd.vec cimport Vec, fabs, fmax, fmin, select
from special.elementary cimport exp, log
from special.logspace cimport from_logit, log_sum

cdef enum:
    MOST_COMPONENTS = 8

cdef struct Blend:
    int count
    Rotated parts[MOST_COMPONENTS]
    double lean  # roughly, the correlation: where the search for an inverse starts

cdef struct Inversion:
    const Blend* blend
    int given
    Unit u[MOST_COMPONENTS]


cdef inline Vec unfold(Vec x, Vec* rest) noexcept nogil:
    rest[0] = select(x < 0.0, -x, 1.0 - x)
    return select(x < 0.0, 1.0 + x, x)


cdef inline Vec fold(Vec p, Vec rest) noexcept nogil:
    return select(p > 0.999, -fmax(rest, 1e-304), p)


cdef inline void place_folded(const Rotated* part, int variable, Vec x, Unit* unit) noexcept nogil:
    cdef Vec rest
    cdef Vec p = unfold(x, &rest)
    place(part, variable, p, rest, unit)


cdef inline Vec blend_logpdf(const Blend* blend, Vec p, Vec r) noexcept nogil:
    cdef const Rotated* part
    cdef Unit u, v
    cdef Vec total, own
    cdef int k
    for k in range(blend.count):
        part = &blend.parts[k]
        place_folded(part, 0, p, &u)
        place_folded(part, 1, r, &v)
        own = part.family.logpdf(&part.law[0], &u, &v)
        if blend.count == 1:
            return own
        own = own + math.log(part.weight)
        total = log_sum(total, own) if k else own
    return total


cdef inline Vec blend_pdf(const Blend* blend, Vec p, Vec r) noexcept nogil:
    cdef const Rotated* part = &blend.parts[0]
    cdef Unit u, v
    if blend.count > 1 or not part.family.pdf:
        return exp(blend_logpdf(blend, p, r))
    u.p = p
    v.p = r
    return part.family.pdf(&part.law[0], &u, &v)


cdef inline Vec blend_cdf(const Blend* blend, Vec p, Vec r) noexcept nogil:
    cdef Vec total = Vec(0.0), hi = fmax(p, r), lo = fmin(p, r)
    cdef Unit u, v
    cdef int k
    for k in range(blend.count):
        place_folded(&blend.parts[k], 0, p, &u)
        place_folded(&blend.parts[k], 1, r, &v)
        total = total + blend.parts[k].weight * rotated_cdf(&blend.parts[k], &u, &v)
    # Frechet's bounds make the edges exact.
    return fmax(fmin(total, lo), fmax(lo - (1.0 - hi), 0.0))


cdef inline Vec with_exact_ends(Vec result, Vec r) noexcept nogil:
    return select((r == 0.0) | (r == 1.0), r, fmin(fmax(result, 0.0), 1.0))


cdef inline Vec blend_hfunc(
    const Blend* blend, int given, Vec p, Vec r, bint folded
) noexcept nogil:
    cdef const Rotated* part
    cdef Vec total = Vec(0.0), above = Vec(0.0), rest
    cdef Unit u, v
    cdef int k
    for k in range(blend.count):
        part = &blend.parts[k]
        place_folded(part, given, p, &u)
        place_folded(part, 1 - given, r, &v)
        total = total + part.weight * rotated_hfunc(part, given, &u, &v, &rest)
        above = above + part.weight * rest
    total = with_exact_ends(total, r)
    return fold(total, above) if folded else total


cdef inline Vec logit_of_h(const void* context, Vec z, Vec* slope) noexcept nogil:
    """By the logit of v. It is nearly a line in both tails."""
    cdef const Inversion* search = <const Inversion*>context
    cdef const Rotated* part
    cdef Vec below = Vec(0.0), above = Vec(0.0), density = Vec(0.0), q, rest, own
    cdef Vec p = from_logit(z, &q)
    cdef int given = search.given, k
    cdef Unit v
    for k in range(search.blend.count):
        part = &search.blend.parts[k]
        place(part, 1 - given, p, q, &v)
        below = below + part.weight * rotated_hfunc(part, given, &search.u[k], &v, &rest)
        above = above + part.weight * rest
        own = part.family.logpdf(&part.law[given], &search.u[k], &v)
        density = density + part.weight * exp(own)
    slope[0] = density * (p * q) / (below * above)
    return log(fabs(below / above))


cdef inline Vec blend_hinv(
    const Blend* blend, int given, Vec x, Vec r, bint folded
) noexcept nogil:
    cdef const Rotated* part = &blend.parts[0]
    cdef bint flip = part.flip[1 - given]
    cdef Inversion search
    cdef Unit u, w
    cdef Vec rest, result
    cdef Vec p = unfold(r, &rest)
    cdef int k
    if blend.count == 1 and part.family.hinv:
        place_folded(part, given, x, &u)
        set_unit(&w, p, rest, flip, part.family.needs)
        result = with_exact_ends(part.family.hinv(&part.law[given], &u, &w, flip), r)
        if folded and (result > 0.999).any():
            return fold(result, part.family.hinv(&part.law[given], &u, &w, not flip))
        return result
    search.blend, search.given = blend, given
    for k in range(blend.count):
        place_folded(&blend.parts[k], given, x, &search.u[k])
    set_unit(&w, p, rest, False, 0)
    p = unfold(x, &rest)
    set_unit(&u, p, rest, False, 0)
    cdef Vec target = log(w.p / w.q)
    cdef Vec start = blend.lean * log(u.p / u.q) + math.sqrt(1 - blend.lean * blend.lean) * target
    start = fmin(fmax(start, -690.0), 690.0)
    result = with_exact_ends(from_logit(solve(logit_of_h, &search, target, start, 700), &rest), r)
    return fold(result, rest) if folded else result


cdef inline void set_lean(Blend* blend) noexcept nogil:
    """From Blomqvist's beta."""
    blend.lean = 0
    if blend.count > 1 or not blend.parts[0].family.hinv:
        blend.lean = math.sin(math.M_PI * (2 * blend_cdf(blend, Vec(0.5), Vec(0.5)).first() - 0.5))
