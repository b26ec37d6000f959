"""Example copulas, the reference tables, and each family's CDF in mpmath from its definition."""

import csv
from pathlib import Path

import mpmath as mp

from fastcop import copulas as c

FAMILIES = {
    family.__name__.lower().removesuffix("t")
    if family is c.StudentT
    else family.__name__.lower(): family
    for family in (
        c.Gaussian,
        c.StudentT,
        c.Clayton,
        c.Gumbel,
        c.Frank,
        c.Joe,
        c.N13,
        c.N14,
        c.BB1,
        c.BB6,
        c.BB7,
        c.BB8,
        c.Tawn,
    )
}
ROTATABLE = [
    c.Clayton(2.0),
    c.Gumbel(1.8),
    c.Frank(6.0),
    c.Joe(2.2),
    c.N13(3.5),
    c.N14(1.6),
    c.BB1(0.7, 1.5),
    c.BB6(1.6, 1.4),
    c.BB7(1.8, 1.1),
    c.BB8(4.0, 0.8),
    c.Tawn(0.8, 0.5, 3.0),
]
MIXTURE = c.Mixture(
    [c.Clayton(3.0), c.StudentT(0.4, 5), c.Gumbel(2.5, rotation=90)], [0.5, 0.3, 0.2]
)
TYPICAL = [*ROTATABLE, c.Gaussian(0.6), c.StudentT(-0.5, 3.5), c.Independence(), MIXTURE]


def rotated(copula, rotation):
    return type(copula)(**copula.params, rotation=rotation)


def reference_rows(name, family):
    """(copula, the other columns) for each row of a table in tests/reference."""
    text = (Path(__file__).parents[1] / "reference" / name).read_text()
    for row in csv.DictReader(text.splitlines()):
        if row.pop("family") == family:
            params = [float(value) for key in ("p1", "p2", "p3") if (value := row.pop(key))]
            yield FAMILIES[family](*params), {key: float(value) for key, value in row.items()}


def generator(name, theta, delta=1):
    """phi and its inverse."""

    def bent(t, d=1):
        return 1 - (1 - d * t) ** theta

    def unbent(a):
        return 1 - (1 - a) ** (1 / theta)

    if name == "N14":
        name, theta, delta = "BB1", 1 / theta, theta
    phi, inverse = {
        "Clayton": (lambda t: t**-theta - 1, lambda s: (1 + s) ** (-1 / theta)),
        "Gumbel": (lambda t: (-mp.log(t)) ** theta, lambda s: mp.exp(-(s ** (1 / theta)))),
        "Frank": (
            lambda t: -mp.log(mp.expm1(-theta * t) / mp.expm1(-theta)),
            lambda s: -mp.log(1 + mp.exp(-s) * mp.expm1(-theta)) / theta,
        ),
        "Joe": (lambda t: -mp.log(bent(t)), lambda s: unbent(mp.exp(-s))),
        "N13": (
            lambda t: (1 - mp.log(t)) ** theta - 1,
            lambda s: mp.exp(1 - (1 + s) ** (1 / theta)),
        ),
        "BB7": (lambda t: bent(t) ** -delta - 1, lambda s: unbent((1 + s) ** (-1 / delta))),
        "BB8": (
            lambda t: -mp.log(bent(t, delta) / bent(1, delta)),
            lambda s: unbent(mp.exp(-s) * bent(1, delta)) / delta,
        ),
    }[{"BB1": "Clayton", "BB6": "Joe"}.get(name, name)]
    power = delta if name in ("BB1", "BB6") else mp.mpf(1)
    return lambda t: phi(t) ** power, lambda s: inverse(s ** (1 / power))


def exact_cdf(name, params, rotation, u, v):
    def base(a, b):
        if name != "Tawn":
            phi, inverse = generator(name, *params)
            return inverse(phi(a) + phi(b))
        (psi1, psi2, theta), x, y = params, -mp.log(a), -mp.log(b)
        norm = ((psi1 * x) ** theta + (psi2 * y) ** theta) ** (1 / theta)
        return mp.exp(-(1 - psi1) * x - (1 - psi2) * y - norm)

    if rotation == 90:
        return v - base(v, 1 - u)
    if rotation == 270:
        return u - base(1 - v, u)
    return u + v - 1 + base(1 - u, 1 - v) if rotation else base(u, v)


def exact_values(name, params, rotation, u, v):
    """cdf, logpdf, hfunc1 and hfunc2, by differences at the working precision."""
    u, v, params = mp.mpf(u), mp.mpf(v), [mp.mpf(value) for value in params]
    du, dv = (min(t, 1 - t) * mp.mpf(10) ** -25 for t in (u, v))
    at, right, up, both = (
        exact_cdf(name, params, rotation, u + i * du, v + j * dv) for j in (0, 1) for i in (0, 1)
    )
    return at, mp.log((both - right - up + at) / (du * dv)), (right - at) / du, (up - at) / dv
