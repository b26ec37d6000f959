"""GARCH and GJR."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal

import numpy as np

from fastcop._core.errors import as_count, check_choice, warn_unconverged
from fastcop._core.history import Clock, in_time_order, refuse_prices
from fastcop._core.labels import Labels
from fastcop._core.table import Table, read_rows, read_table
from fastcop._core.types import Data, Floats, Missing
from fastcop.volatility._batch import Filtered, Outcome, estimate, filter_from_start, log_likelihood
from fastcop.volatility._covariance import COV_TYPES
from fastcop.volatility._fit import VolatilityFit
from fastcop.volatility._layout import LEAST_DAYS, MAX_LAGS, Layout
from fastcop.volatility._rolling import RollingFit, fit_rolling

CovType = Literal["sandwich", "classical", "opg"]


@dataclass(frozen=True)
class VolatilityModel:
    """A mean, a variance recursion and a shock law.

    Parameters
    ----------
    p, q : int
        Lags of the squared residual (1 to 10) and of the variance (0 to 10).
    mean : {"constant", "zero"}
    dist : {"normal", "t"}
        The law of the shocks, which have unit variance.
    initial_variance : {"backcast", "sample"}
        The variance before the first day: the first 75 squared residuals weighted by 0.94^t, or
        the mean of them all.
    """

    p: int = 1
    q: int = 1
    _: KW_ONLY
    mean: Literal["constant", "zero"] = "constant"
    dist: Literal["normal", "t"] = "normal"
    initial_variance: Literal["backcast", "sample"] = "backcast"

    _kinds_of_news: ClassVar[int]

    def __post_init__(self) -> None:
        if not hasattr(self, "_kinds_of_news"):
            raise TypeError("VolatilityModel is a base class. Use GARCH or GJR.")
        as_count("p", self.p, 1, MAX_LAGS)
        as_count("q", self.q, 0, MAX_LAGS)
        check_choice("mean", self.mean, ("constant", "zero"))
        check_choice("dist", self.dist, ("normal", "t"))
        check_choice("initial_variance", self.initial_variance, ("backcast", "sample"))

    def fit(
        self, returns: Data, *, cov_type: CovType = "sandwich", missing: Missing = "raise"
    ) -> VolatilityFit:
        """Estimate the parameters by maximum likelihood.

        Parameters
        ----------
        returns : series
            At least 50 returns, in any units. Leading NaN is a late listing.
        cov_type : {"sandwich", "classical", "opg"}
            Sandwich errors hold even if the shock law is wrong. The others invert the Hessian, or
            the outer product of the scores.
        missing : {"raise", "drop"}
            With "drop", a later NaN is a day without trading, which the filter skips.

        Examples
        --------
        >>> from fastcop import datasets
        >>> dax = datasets.eu_stock_markets().returns[:, 0]
        >>> round(GJR(dist="t").fit(dax).params["nu"], 1)
        6.2
        """
        check_choice("cov_type", cov_type, COV_TYPES)
        table, _ = _read_returns(returns, missing)
        series = table.by_column()
        theta, loglik, outcome = estimate(self._layout, series)
        problem = Outcome(outcome[0]).explain(table.show_column(0), series[0])
        if outcome[0] >= Outcome.CONSTANT:
            raise ValueError(problem)
        warn_unconverged(problem)
        filtered = filter_from_start(self._layout, theta, series)
        return self._result(series[0], filtered, table.labels, loglik[0], problem, cov_type)

    def fix(
        self,
        returns: Data,
        params: Data,
        *,
        cov_type: CovType = "sandwich",
        missing: Missing = "raise",
    ) -> VolatilityFit:
        """The result of `fit` at given parameters: by name, or in the order of `fit.params`."""
        check_choice("cov_type", cov_type, COV_TYPES)
        layout = self._layout
        names = tuple(layout.names)
        given = read_rows(params, "params", len(names)).aligned(names, len(names))
        given.refuse(~np.isfinite(given.values), "a parameter must be finite.")
        if len(given) != 1:
            raise ValueError(f"params has {len(given)} rows, but it must be one set of values.")
        theta = layout.to_theta(given.values[0])
        table, dropped = _read_returns(returns, missing)
        if len(table) == dropped:
            raise ValueError("returns has no observations.")
        series = table.by_column()
        filtered = filter_from_start(layout, theta[None], series)
        loglik = log_likelihood(layout, series[0], theta)
        return self._result(series[0], filtered, table.labels, loglik, None, cov_type)

    def rolling(
        self,
        returns: Data,
        window: int = 1000,
        *,
        missing: Missing = "raise",
        workers: int = 1,
        progress: bool | None = None,
    ) -> RollingFit:
        """Fit each window `returns[i : i + window]`, exactly as `fit` would.

        Parameters
        ----------
        workers : int
            Threads; -1 is one for each core. The result does not depend on it.
        progress : bool, optional
            By default, work longer than a second shows a bar in a terminal or notebook.
        """
        table, dropped = _read_returns(returns, missing)
        as_count("window", window, LEAST_DAYS, why=": a shorter one is too short to fit")
        window = as_count("window", window, 0, len(table), why=", the number of returns")
        return fit_rolling(self._layout, table, window, dropped, workers, progress)

    @property
    def _layout(self) -> Layout:
        return Layout(
            p=self.p,
            q=self.q,
            kinds=self._kinds_of_news,
            has_mean=self.mean == "constant",
            student=self.dist == "t",
            sample_start=self.initial_variance == "sample",
        )

    @property
    def _title(self) -> str:
        return f"{type(self).__name__}({self.p}, {self.q}), {self.mean} mean, {self.dist} shocks"

    def _result(
        self,
        series: Floats,
        filtered: Filtered,
        labels: Labels,
        loglik: float,
        problem: str | None,
        cov_type: str = "sandwich",
    ) -> VolatilityFit:
        dropped = int(np.count_nonzero(np.isnan(series)))
        return VolatilityFit(
            model=self,
            loglik=float(loglik),
            nobs=len(series) - dropped,
            dropped=dropped,
            problem=problem,
            cov_type=cov_type,
            _sample=series,
            _filtered=filtered,
            _labels=labels,
            _clock=Clock().after(labels, "returns"),
        )


class GARCH(VolatilityModel):
    """sigma2[t] = omega + sum of alpha[i] e[t - i]^2 + sum of beta[j] sigma2[t - j].

    See `VolatilityModel` for the options.
    """

    _kinds_of_news = 1


class GJR(VolatilityModel):
    """GARCH in which a negative residual counts alpha[i] + gamma[i], and a positive one alpha[i].

    See `VolatilityModel` for the options.
    """

    _kinds_of_news = 2


def _read_returns(returns: Data, missing: Missing) -> tuple[Table, int]:
    table = read_table(returns, "returns")
    if table.width != 1:
        raise ValueError(f"returns has {table.width} columns, but this models one series.")
    if len(table) == 0:
        raise ValueError("returns has no observations.")
    table = in_time_order(table)
    refuse_prices(table)
    return table, table.count_missing(missing)
