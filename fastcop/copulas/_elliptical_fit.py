"""Estimation of the Gaussian and t copulas, and what stands in where the data are degenerate."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop.copulas._base import Sample
from fastcop.copulas._correlation import LEAST_EIGENVALUE, nearest_correlation
from fastcop.copulas._ranks import tau_matrix

LEAST_NU, MOST_NU = 0.5, 1000.0
_FIRST_NU = 9.0


class Estimate(NamedTuple):
    correlation: Floats
    nu: float
    loglik: float | None  # None if it was not the likelihood that chose the estimate
    problem: str | None = None


def estimate(sample: Sample, has_nu: bool, method: str) -> Estimate:
    n, dim = sample.u.shape
    if method == "ml" and n > dim and (result := _climb(sample.u, None, has_nu)):
        return result
    tau = tau_matrix(np.ascontiguousarray(sample.u.T))
    correlation = np.sin(np.pi / 2 * np.nan_to_num(tau))
    definite = np.linalg.eigvalsh(correlation)[0] >= LEAST_EIGENVALUE
    usable = definite and not np.isnan(tau).any()
    if method == "itau" and usable and (result := _climb(sample.u, correlation, has_nu)):
        return result
    repair = "" if definite else ", repaired to the nearest positive definite matrix"
    return Estimate(
        correlation if definite else nearest_correlation(correlation),
        _nu_of_pairs(sample.u, correlation) if has_nu else math.inf,
        None,
        f"The copula fit is degenerate: {_cause(sample, tau, method)}. Its correlations come from "
        f"Kendall's tau{repair}.",
    )


def _climb(u: Floats, fixed_correlation: Floats | None, has_nu: bool) -> Estimate | None:
    free = fixed_correlation is None
    correlation = np.eye(u.shape[1]) if fixed_correlation is None else fixed_correlation
    nu, loglik, converged = kernels.copulas.elliptical_estimate(
        u, correlation, free, _FIRST_NU if has_nu else math.inf, LEAST_NU, MOST_NU
    )
    return Estimate(correlation, nu, loglik) if converged else None


def _nu_of_pairs(u: Floats, correlation: Floats) -> float:
    """The median nu of neighbouring columns: a singular matrix would wreck the joint likelihood."""
    varying = np.flatnonzero(np.ptp(u, axis=0) > 0)
    pairs = [[i, j] for i, j in pairwise(varying)]
    fits = [
        _climb(u[:, pair], correlation[np.ix_(pair, pair)], has_nu=True)
        for pair in pairs
        if abs(correlation[pair[0], pair[1]]) < 1 - LEAST_EIGENVALUE
    ]
    return float(1 / np.median([1 / fit.nu for fit in fits if fit] or [1 / MOST_NU]))


def _cause(sample: Sample, tau: Floats, method: str) -> str:
    n, dim = sample.u.shape
    names = sample.names or range(dim)
    if len(constant := np.flatnonzero(np.ptp(sample.u, axis=0) == 0)):
        return f"column {names[constant[0]]!r} is constant"
    if n <= dim:
        return f"there are {dim} columns and only {n} rows"
    strength = np.abs(np.triu(tau, 1))
    first, second = np.unravel_index(strength.argmax(), strength.shape)
    if strength[first, second] > 0.99:
        return f"columns {names[first]!r} and {names[second]!r} are perfectly dependent, or nearly"
    if method == "itau":
        return "sin(pi tau / 2) is not positive definite"
    return "ties or collinear columns leave the likelihood without a maximum"
