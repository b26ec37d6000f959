"""The bivariate normal and t CDFs by short rules, whose absolute error is about 1e-16."""

from libc cimport math

from simd.vec cimport Mask, Vec, select, sqrt
from special.coefficients cimport GAUSS_12, GAUSS_32
from special.elementary cimport exp, log1p

cdef enum:
    PANEL = 12
    MOST_PANELS = 26  # enough for any rho below 1
    EDGE_NODES = 16

cdef struct NormalRule:
    int count
    double weight[PANEL * MOST_PANELS]
    double of_sum[PANEL * MOST_PANELS]
    double of_difference[PANEL * MOST_PANELS]

cdef struct StudentRule:
    double nu
    int whole_nu  # nu, if it is a small integer
    double reach  # the square of how many times the integrand's own scale the rule spans
    double constant
    double squares[EDGE_NODES]
    double weights[EDGE_NODES]


cdef inline void prepare_normal_rule(NormalRule* rule, double rho) noexcept nogil:
    """Panels for dC/ds, from independence to s = atanh(rho)."""
    cdef int panels = 1 + <int>(math.fabs(math.atanh(rho)) / 0.75), k
    cdef double half = math.atanh(rho) / (2 * panels), node, grow
    rule.count = PANEL * panels
    for k in range(rule.count):
        node = GAUSS_12[k % 6] if k % PANEL < 6 else -GAUSS_12[k % 6]
        grow = math.exp(half * (2 * (k // PANEL) + 1 + node))
        rule.weight[k] = half * GAUSS_12[6 + k % 6] / (math.M_PI * (grow + 1 / grow))
        rule.of_sum[k] = -(1 + 1 / (grow * grow)) / 8
        rule.of_difference[k] = -(1 + grow * grow) / 8


cdef inline Vec normal_excess(const NormalRule* rule, Vec x, Vec y) noexcept nogil:
    """C - u v."""
    cdef Vec total = Vec(0.0), plus = (x + y) * (x + y), minus = (x - y) * (x - y)
    cdef int k
    for k in range(rule.count):
        total = total + rule.weight[k] * exp(rule.of_sum[k] * plus + rule.of_difference[k] * minus)
    return total


cdef inline void prepare_student_rule(StudentRule* rule, double rho, double nu) noexcept nogil:
    """Half of a Gauss-Legendre rule, as the integrand is even, drawn toward 0 by a sinh."""
    cdef double bend = 2.3 if nu <= 10 else 1.8, node
    cdef int k
    rule.nu, rule.reach = nu, 4.8**2 if nu <= 10 else 3.2**2
    rule.whole_nu = <int>nu if nu <= 32 and nu == <int>nu else 0
    rule.constant = -math.acos(rho) / (2 * math.M_PI)
    for k in range(EDGE_NODES):
        node = bend * GAUSS_32[k]
        rule.squares[k] = (math.sinh(node) / math.sinh(bend)) ** 2
        rule.weights[k] = GAUSS_32[EDGE_NODES + k] * bend * math.cosh(node)
        rule.weights[k] /= 2 * math.M_PI * math.sinh(bend)


cdef inline Vec inverse_survival(const StudentRule* rule, Vec radius) noexcept nogil:
    """(1 + radius / nu)^(nu / 2), which for a whole nu needs no logarithm."""
    cdef Vec relative = radius * (1 / rule.nu)
    if not rule.whole_nu:
        return exp(0.5 * rule.nu * log1p(relative))
    cdef Vec base = 1.0 + relative
    cdef Vec result = sqrt(base) if rule.whole_nu % 2 else Vec(1.0)
    cdef int power = rule.whole_nu // 2
    while power:
        if power % 2:
            result = result * base
        base = base * base
        power //= 2
    return result


cdef inline Vec edge_term(const StudentRule* rule, Vec h, Vec m) noexcept nogil:
    """h / (2 pi) times the integral over (0, m) of (1 - S(r)) / r at r = h^2 + s^2.

    See wedge.pxd for the names. This is Owen's T less its pole, whose two parts sum to a constant.
    It is NaN beyond the rule's reach.
    """
    cdef Vec total = Vec(0.0), across = h * h + 1e-100, along = m * m, radius, inverse
    cdef int k
    for k in range(EDGE_NODES):
        radius = across + along * rule.squares[k]
        inverse = inverse_survival(rule, radius)
        total = total + rule.weights[k] * (inverse - 1.0) / (inverse * radius)
    cdef Mask reached = along < rule.reach * (rule.nu / (1 + rule.nu / 4) + across)
    return select(reached, h * m * total, math.NAN)


cdef inline Vec student_excess(
    const StudentRule* rule, double rho, double sigma, Vec x, Vec y
) noexcept nogil:
    """C - (u + v) / 2, or NaN."""
    cdef Vec first = edge_term(rule, x, (y - rho * x) * (1 / sigma))
    return rule.constant + first + edge_term(rule, y, (x - rho * y) * (1 / sigma))
