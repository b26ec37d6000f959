"""Autocorrelation, and tests for it. Each takes one series without NaN."""

import numpy as np

from fastcop._core.errors import as_count
from fastcop._core.results import HypothesisTest, chi_squared_test
from fastcop._core.types import Floats

MOST_LAGS = 10_000
_MOST_REGRESSORS = 1000


def usual_lags(n: int) -> int:
    return max(min(int(10 * np.log10(max(n, 1))), n - 1), 1)


def acf(x: Floats, lags: int) -> Floats:
    """At lags 0 to `lags`."""
    products = _lagged_products(centred(x), _check_lags(lags, len(x) - 1, len(x)))
    return products / float(products[0])


def pacf(x: Floats, lags: int) -> Floats:
    """By Durbin and Levinson's solution of the Yule-Walker equations."""
    rho = acf(x, _check_lags(lags, min(len(x) - 1, MOST_LAGS), len(x)))
    partial, weights, unexplained = np.ones(lags + 1), np.empty(0), 1.0
    for lag in range(1, lags + 1):
        partial[lag] = (rho[lag] - weights @ rho[lag - 1 : 0 : -1]) / unexplained
        weights = np.append(weights - partial[lag] * weights[::-1], partial[lag])
        unexplained *= 1 - partial[lag] ** 2
    return partial


def ljung_box(x: Floats, lags: int, fitted: int) -> HypothesisTest:
    as_count("lags", lags, fitted + 1, why=", more than were fitted" * (fitted > 0))
    n, rho = len(x), acf(x, lags)[1:]
    statistic = n * (n + 2) * np.sum(rho**2 / (n - np.arange(1, lags + 1)))
    return chi_squared_test(float(statistic), lags - fitted)


def arch_lm(x: Floats, lags: int) -> HypothesisTest:
    """Engle's: the number of days times R^2, in the regression of x^2 on its lags."""
    _check_lags(lags, min((len(x) - 2) // 2, _MOST_REGRESSORS), len(x))
    squares, days = (x / (np.abs(x).max() or 1)) ** 2, len(x) - lags
    rows = np.lib.stride_tricks.sliding_window_view(squares, lags + 1)
    centred(rows[:, -1], "squares")
    means, moments = rows.mean(axis=0), np.zeros((lags + 1, lags + 1))
    for part in np.array_split(rows, rows.size // 2**18 + 1):
        deviations = part - means
        moments += deviations.T @ deviations
    sizes = np.sqrt(moments.diagonal())
    moments /= np.outer(sizes, sizes) + 1e-300
    slopes = np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1], rcond=1e-12)[0]
    return chi_squared_test(days * float(slopes @ moments[:-1, -1]), lags)


def centred(x: Floats, what: str = "values") -> Floats:
    """About the mean and at most 1 in size, so that no power of it overflows."""
    if x.min() == x.max():
        raise ValueError(f"The series' {what} are all equal, so there is nothing to measure.")
    deviations: Floats = x - x.mean()
    deviations /= np.abs(deviations).max()
    return deviations


def _lagged_products(x: Floats, lags: int) -> Floats:
    if lags <= 100:
        return np.array([x[lag:] @ x[: len(x) - lag] for lag in range(lags + 1)])
    size = 1 << (len(x) + lags).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(x, size)) ** 2)[: lags + 1]


def _check_lags(lags: int, most: int, n: int) -> int:
    as_count("lags", lags, 1)
    return as_count("lags", lags, 1, max(most, 0), why=f" for {n:,} observations")
