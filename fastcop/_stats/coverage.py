"""Tests of a VaR's exceptions: a boolean for each day, which should be true at the `rate`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcop._core.results import HypothesisTest, chi_squared_test

Exceptions = NDArray[np.bool_]
BASEL_DAYS = 250


@dataclass(frozen=True)
class TrafficLight(HypothesisTest):
    """`statistic` exceptions in the last `days`; `pvalue` is the chance of at least as many."""

    zone: Literal["green", "yellow", "red"]
    days: int


def kupiec(exceptions: Exceptions, rate: float) -> HypothesisTest:
    """Whether there are as many as there should be."""
    days, count = len(exceptions), np.count_nonzero(exceptions)
    return _likelihood_ratio([days - count, count], [days * (1 - rate), days * rate])


def independence(exceptions: Exceptions) -> HypothesisTest:
    """Christoffersen's test of whether one makes another on the next day more or less likely."""
    moves = np.bincount(2 * exceptions[:-1] + exceptions[1:], minlength=4).reshape(2, 2)
    expected = np.outer(moves.sum(axis=1), moves.sum(axis=0)) / max(moves.sum(), 1)
    return _likelihood_ratio(moves, expected)


def conditional_coverage(exceptions: Exceptions, rate: float) -> HypothesisTest:
    """Christoffersen's joint test of the two above."""
    return chi_squared_test(
        kupiec(exceptions, rate).statistic + independence(exceptions).statistic, 2
    )


def traffic_light(exceptions: Exceptions, rate: float) -> TrafficLight:
    """The Basel zones, which begin where the binomial CDF reaches 95% and 99.99%."""
    from scipy.special import bdtr, bdtrc

    recent = exceptions[-BASEL_DAYS:]
    days, count = len(recent), int(np.count_nonzero(recent))
    cdf = bdtr(count, days, rate) if count else 0
    zone: Literal["green", "yellow", "red"]
    zone = "green" if cdf < 0.95 else "yellow" if cdf < 0.9999 else "red"
    return TrafficLight(count, float(bdtrc(count - 1, days, rate)), zone, days)


def _likelihood_ratio(observed: ArrayLike, expected: ArrayLike) -> HypothesisTest:
    from scipy.special import rel_entr

    return chi_squared_test(max(2 * float(rel_entr(observed, expected).sum()), 0.0), 1)
