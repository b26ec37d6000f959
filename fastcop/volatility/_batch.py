"""Estimation and filtering of many series under one model. Each row of `series` is a series."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop.volatility._layout import (
    INVERSE_NU,
    LEAST_DAYS,
    LEAST_NU,
    MOST_NU,
    MU,
    OMEGA,
    Layout,
)

_LIMITS = {"least_nu": LEAST_NU, "most_nu": MOST_NU, "least_days": LEAST_DAYS}


class Outcome(IntEnum):
    CONVERGED = 0
    STALLED = 1
    STALE = 2
    COLLAPSED = 3
    CONSTANT = 4
    TOO_SHORT = 5

    def explain(self, subject: str, series: Floats) -> str | None:
        """What went wrong with the fit of this series, if anything."""
        if self is Outcome.CONVERGED:
            return None
        days = int(np.count_nonzero(~np.isnan(series)))
        zeros = np.count_nonzero(series == 0) / max(days, 1)
        return {
            Outcome.STALLED: f"The optimiser found no maximum for {subject}.",
            Outcome.STALE: f"The fit of {subject} is degenerate: {zeros:.0%} of its returns are "
            "zero, which no continuous shock law describes. Mark days without trading as NaN.",
            Outcome.COLLAPSED: f"The fit of {subject} is degenerate: its variance falls to zero "
            "over a run of equal returns. Mark days without trading as NaN.",
            Outcome.CONSTANT: f"{subject} is constant, so it has no volatility to model.",
            Outcome.TOO_SHORT: f"{subject} is too short: it has {days} observations, but a fit "
            f"needs at least {LEAST_DAYS}.",
        }[self]


class Estimates(NamedTuple):
    """NaN where a series is constant or too short."""

    theta: Floats
    loglik: Floats
    outcome: NDArray[np.int8]


def estimate(layout: Layout, series: Floats) -> Estimates:
    count = len(series)
    result = Estimates(
        np.full((count, layout.size), np.nan), np.full(count, np.nan), np.empty(count, np.int8)
    )
    kernels.volatility.estimate_each(layout._asdict(), _LIMITS, series, *result)
    return result


def log_likelihood(layout: Layout, series: Floats, theta: Floats) -> float:
    """Of one series."""
    return float(kernels.volatility.evaluate(layout._asdict(), series, theta))


class Filters(NamedTuple):
    """The parameters and the current state of each series."""

    layout: Layout
    theta: Floats
    pending: Floats

    @classmethod
    def before(cls, layout: Layout, theta: Floats, series: Floats) -> "Filters":
        pending = np.zeros((len(series), max(layout.p, layout.q)))
        kernels.volatility.start(layout._asdict(), series, theta, pending)
        return cls(layout, theta, pending)

    def advance(self, series: Floats) -> "Filtered":
        moved = Filters(self.layout, self.theta, self.pending.copy())
        volatility, shocks = np.empty(series.shape), np.empty(series.shape)
        kernels.volatility.advance(
            self.layout._asdict(), series, self.theta, moved.pending, volatility, shocks
        )
        return Filtered(moved, volatility, shocks)

    @property
    def mean(self) -> Floats:
        return self.theta[:, MU].copy()

    @property
    def volatility(self) -> Floats:
        """Of the next day."""
        return np.sqrt(self.theta[:, OMEGA] + self.pending[:, 0])

    def shock_law(self) -> tuple[Floats, Floats]:
        """nu, infinite for normal shocks, and the scale that gives that t law unit variance."""
        inverse_nu = self.theta[:, INVERSE_NU]
        nu = 1 / inverse_nu if self.layout.student else np.full(len(inverse_nu), np.inf)
        return nu, np.sqrt(1 - 2 * inverse_nu)


class Filtered(NamedTuple):
    """Filters after some days, with those days' volatilities and standardised residuals."""

    filters: Filters
    volatility: Floats
    shocks: Floats

    def pick(self, row: int) -> "Filtered":
        one = slice(row, row + 1)
        layout, theta, pending = self.filters
        return Filtered(
            Filters(layout, theta[one], pending[one]), self.volatility[one], self.shocks[one]
        )


def filter_from_start(layout: Layout, theta: Floats, series: Floats) -> Filtered:
    return Filters.before(layout, theta, series).advance(series)
