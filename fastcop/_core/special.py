"""The vector special functions, on arrays of any shape. Each returns a new array."""

import math

import numpy as np

from fastcop._core import kernels
from fastcop._core.types import Floats


def cdf(x: Floats, nu: float = math.inf) -> Floats:
    """Of Student's t law, which is the normal for an infinite nu."""
    return _evaluate(kernels.special.Function.CDF, x, nu)


def quantile(u: Floats, nu: float = math.inf) -> Floats:
    """Of the same law."""
    return _evaluate(kernels.special.Function.QUANTILE, u, nu)


def chi_squared_quantile(u: Floats, nu: float) -> Floats:
    return _evaluate(kernels.special.Function.CHI_SQUARED_QUANTILE, u, nu)


def _evaluate(function: int, values: Floats, nu: float) -> Floats:
    result = np.array(values, order="C")
    kernels.special.evaluate(function, result.reshape(-1), nu)
    return result
