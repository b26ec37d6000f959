"""Which of several backtests forecast best?"""

import math
from functools import reduce
from typing import Any, Literal

import numpy as np

from fastcop._core import special
from fastcop._core.errors import as_count
from fastcop._core.results import HypothesisTest, Summary, show_number, show_table
from fastcop._core.types import Floats
from fastcop._stats.covariance import long_run, newey_west_lags
from fastcop.risk._backtest_result import Backtest


def diebold_mariano(
    first: Backtest,
    second: Backtest,
    level: float | None = None,
    *,
    loss: Literal["fz", "quantile"] = "fz",
    lags: int | None = None,
) -> HypothesisTest:
    """Test that two backtests of one portfolio have the same expected loss, on the days they share.

    The statistic is negative where the first is better. The p-value is two-sided.

    Parameters
    ----------
    level : float, optional
        By default the highest that both have.
    loss : {"fz", "quantile"}
        See `Backtest.losses`.
    lags : int, optional
        Of Newey and West's variance; by default 4 (days / 100)^(2 / 9).
    """
    ours, theirs = _shared_losses([first, second], level, loss)
    gaps = ours - theirs
    if (n := len(gaps)) < 2:
        raise ValueError("The backtests share under two days on which that loss is defined.")
    lags = newey_west_lags(n) if lags is None else as_count("lags", lags, 0, n - 1)
    error = math.sqrt(long_run((gaps - gaps.mean())[None], lags).item()) / n
    statistic = float(gaps.mean()) / error if gaps.any() else 0.0
    return HypothesisTest(statistic, 2 * float(special.cdf(np.array(-abs(statistic)), n - 1)))


def compare(*backtests: Backtest, level: float | None = None, **named: Backtest) -> Summary:
    """A table of each backtest's mean losses, with Diebold and Mariano's test against the first.

    A backtest given by keyword is headed by it. See `diebold_mariano`.
    """
    every = [*backtests, *named.values()]
    if len(every) < 2:
        raise TypeError("compare needs two or more backtests.")
    level = _shared_level(every, level)
    rows = [[f"{100 * level:g}%", *(str(k + 1) for k in range(len(backtests))), *named]]
    for loss, title in (("quantile", "Quantile loss"), ("fz", "Fissler-Ziegel loss")):
        losses = _shared_losses(every, level, loss)
        tests = [diebold_mariano(other, every[0], level, loss=loss) for other in every[1:]]  # type: ignore[arg-type]
        rows.append([title, *(f"{own.mean():.5g}" for own in losses)])
        rows.append(
            ["  p-value against the first", "", *(show_number(t.pvalue, ".3f") for t in tests)]
        )
    models = [f"{head}: {one.model._title}" for head, one in zip(rows[0][1:], every, strict=True)]
    return Summary("\n".join([show_table(rows), "", "Lower is better.", *models]))


def _shared_level(backtests: list[Backtest], level: float | None) -> float:
    for backtest in backtests:
        if not isinstance(backtest, Backtest):
            raise TypeError(f"{backtest!r} is not a result of risk.backtest.")
    shared = set.intersection(*(set(backtest.levels) for backtest in backtests))
    if not shared or level not in (None, *shared):
        raise ValueError(f"level is {level!r}, but the backtests share only {sorted(shared)}.")
    return max(shared) if level is None else level


def _shared_losses(backtests: list[Backtest], level: float | None, loss: str) -> Floats:
    """A row for each backtest. Without dates, days are matched by their rows in the returns."""
    level = _shared_level(backtests, level)
    dated = all(one._labels.times is not None for one in backtests)
    days: list[Any] = [
        one._labels.times if dated else one.window + np.arange(len(one)) for one in backtests
    ]
    shared = reduce(np.intersect1d, days)
    rows = [np.searchsorted(own, shared) for own in days]
    realized = np.array([one._realized[at] for one, at in zip(backtests, rows, strict=True)])
    if not len(shared) or not np.allclose(
        realized, realized[0], 1e-9, 1e-9 * np.abs(realized).max()
    ):
        raise ValueError(
            "The backtests must share days, and have the same portfolio returns on them."
        )
    losses = np.array(
        [one._losses(level, loss)[at] for one, at in zip(backtests, rows, strict=True)]
    )
    return losses.compress(~np.isnan(losses).any(axis=0), axis=1)
