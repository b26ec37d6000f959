"""Heyde's fractal activity time: its increments, and the estimate of their Hurst index.

An increment is (nu - 2) over a chi-squared variable, the sum of the squares of independent Gaussian
series with the correlation (1 + k^2)^((H - 1) / 2) at lag k.
"""

from __future__ import annotations

import numpy as np

from fastcop._core import special
from fastcop._core.types import Floats

HURST_RANGE = (0.5, 0.99)
_MOST_SERIES = 32  # beyond that the sum's margin still changes, but its dependence hardly does
_LEAST_PERIOD = 128  # a shorter circulant matrix may not be positive definite


def increments(nu: float, hurst: float, days: int, paths: int, rng: np.random.Generator) -> Floats:
    """Of shape (paths, days), each with mean 1. The Gaussian series come by circulant embedding."""
    from scipy import fft
    from scipy.special import chdtr

    period = fft.next_fast_len(max(2 * days, _LEAST_PERIOD))
    lags = np.minimum(np.arange(period), period - np.arange(period))
    spectrum = fft.fft((1 + lags**2.0) ** ((hurst - 1) / 2)).real
    amplitude = np.sqrt(np.maximum(spectrum, 0) / period)
    count, total = min(round(nu), _MOST_SERIES), np.zeros((paths, days))
    for part in np.array_split(total, min(paths * period // 2**18 + 1, paths)):
        for first in range(0, count, 2):  # the real and imaginary parts are two series
            noise = rng.standard_normal((len(part), period, 2)).view(np.complex128)[..., 0]
            pair = fft.fft(amplitude * noise, overwrite_x=True)[:, :days]
            part += pair.real**2 + (pair.imag**2 if first + 1 < count else 0)
    if count != nu:
        total = special.chi_squared_quantile(chdtr(count, total).clip(1e-300, 1 - 1e-16), nu)
    return (nu - 2) / total


def size_correlation(nu: float, hurst: float, lags: Floats) -> Floats:
    """Between absolute centred returns that lie some positive number of days apart."""
    return _of_squared_correlation(nu, (1 + lags**2) ** (hurst - 1))


def estimate_hurst(sizes: Floats, nu: float) -> float:
    """Whittle's likelihood for absolute centred returns, with the exact expected periodogram."""
    from scipy import fft
    from scipy.optimize import minimize_scalar

    n = len(sizes)
    inner = slice(1, (n + 1) // 2)
    periodogram = np.abs(fft.rfft(sizes / sizes.mean())[inner]) ** 2
    lags = np.arange(1.0, n)
    log_spread, taper = np.log1p(lags**2), 1 - lags / n

    def misfit(hurst: float) -> float:
        # The correlation is smooth in ln(lag), so a coarse grid carries it.
        knots = np.linspace(log_spread[0], log_spread[-1], 300)
        curve = np.log(_of_squared_correlation(nu, np.exp((hurst - 1) * knots)))
        weighted = taper * np.exp(np.interp(log_spread, knots, curve))
        expected = 1 + 2 * fft.rfft(np.concatenate([[0], weighted]))[inner].real
        return float(np.log(np.mean(periodogram / expected)) + np.mean(np.log(expected)))

    best = minimize_scalar(misfit, bounds=HURST_RANGE, options={"xatol": 1e-4})
    edge = HURST_RANGE[int(best.x > np.mean(HURST_RANGE))]
    return edge if abs(best.x - edge) < 3e-4 else float(best.x)


def _of_squared_correlation(nu: float, squared: Floats) -> Floats:
    from scipy.special import hyp2f1, poch

    share = (nu - 2) / np.pi / poch((nu - 1) / 2, 0.5) ** 2  # (E|r|)^2 over E r^2
    if nu < 60:
        excess = hyp2f1(0.5, 0.5, nu / 2, squared) - 1
    else:  # where SciPy's can be NaN, and the series is quick
        k = np.arange(40)
        terms = np.cumprod((k + 0.5) ** 2 / ((k + nu / 2) * (k + 1)))
        excess = squared * np.polyval(terms[::-1], squared)
    return np.asarray(share / (1 - share) * excess)
