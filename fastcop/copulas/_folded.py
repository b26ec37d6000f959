"""A vine's conditional CDFs, folded: near 1, -q stands for 1 - q.

Values that conflict can lie 20 standard deviations out, given each other, and 1 - q would round.
"""

from typing import Any

import numpy as np

from fastcop._core.types import Floats
from fastcop.copulas._base import HFUNC1, HFUNC2, HINV1, HINV2, Copula
from fastcop.copulas._families import Independence
from fastcop.copulas._sample import EDGE


def evaluate(copula: Copula, quantity: int, points: Floats) -> Floats:
    """`points` has a row for each variable."""
    kernel: Any = copula._kernel
    values: Floats = kernel(quantity, points.T, True)
    return values


def conditional_cdf(copula: Copula, points: Floats, side: int) -> Floats:
    """Of the variable in that row of `points`, given the other."""
    if isinstance(copula, Independence):
        return np.asarray(points[side] + 0 * points[1 - side])  # which keeps NaN
    return evaluate(copula, HFUNC1 if side else HFUNC2, points)


def conditional_quantile(copula: Copula, p: Floats, other: Floats, side: int) -> Floats:
    """The inverse of that."""
    if isinstance(copula, Independence):
        return p
    return evaluate(copula, HINV1 if side else HINV2, np.array([other, p] if side else [p, other]))


def unfolded(values: Floats) -> Floats:
    """A value that has rounded to 1 would count as 1e-304 from it, so none is 1."""
    return np.asarray(np.minimum(values + (values < 0), 1 - EDGE))
