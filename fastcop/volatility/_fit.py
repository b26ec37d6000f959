"""A fitted volatility model, and its forecasts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcop._core import kernels, special
from fastcop._core.errors import as_count
from fastcop._core.history import Clock, in_time_order, refuse_prices
from fastcop._core.labels import Labels
from fastcop._core.results import Fit, FrozenDict
from fastcop._core.table import read_table
from fastcop._core.types import Data, Floats, Missing, Seed
from fastcop.volatility._batch import Filtered
from fastcop.volatility._covariance import std_errors
from fastcop.volatility._layout import SHARES, Layout

if TYPE_CHECKING:
    from fastcop.volatility._models import VolatilityModel


@dataclass(frozen=True, eq=False)
class VarianceForecast:
    """Each coming day's `mean` and `variance`, not summed: entry i is i + 1 days after `as_of`."""

    mean: Floats
    variance: Floats
    as_of: Any

    @property
    def volatility(self) -> Floats:
        return np.sqrt(self.variance)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VolatilityFit(Fit):
    """A volatility model with its parameters, filtered up to `as_of`.

    `volatility`, `std_resid` and `pit` have one entry for each row last passed in: to `fit`, or
    to `update`. The other attributes describe the estimation, which `update` does not repeat.
    """

    model: "VolatilityModel"
    _sample: Floats
    _filtered: Filtered
    _labels: Labels
    _clock: Clock

    @property
    def params(self) -> FrozenDict[str, float]:
        values = self._layout.to_params(self._theta).tolist()
        return FrozenDict(zip(self._layout.names, values, strict=True))

    @property
    def at_bounds(self) -> tuple[str, ...]:
        return tuple(self._layout.active_limits(self._theta, float(np.nanvar(self._sample))))

    @property
    def persistence(self) -> float:
        """alpha + gamma / 2 + beta, summed over the lags."""
        return float(self._theta[SHARES].sum())

    @property
    def as_of(self) -> Any:
        """The date of the last row seen, or None if it had no date."""
        return self._clock.as_of

    @property
    def volatility(self) -> Data:
        """Each day's standard deviation, given the days before it."""
        return self._labels.series(self._filtered.volatility[0], "volatility")

    @property
    def std_resid(self) -> Data:
        """Each day's residual over its volatility."""
        return self._labels.series(self._filtered.shocks[0], "std_resid")

    @property
    def pit(self) -> Data:
        """The shock law's CDF at `std_resid`, which is uniform if the model is right."""
        nu, scale = self._filtered.filters.shock_law()
        values = special.cdf(self._filtered.shocks[0] / scale, nu[0])
        return self._labels.series(values, "pit", copy=False)

    def forecast(self, horizon: int = 1, *, rng: Seed = None) -> VarianceForecast:
        """The mean and variance of each of the next `horizon` days.

        GARCH and GJR forecasts are exact, and draw nothing from `rng`.
        """
        variance = np.empty(as_count("horizon", horizon, 1, 10**7))
        filters = self._filtered.filters
        pending = filters.pending[0].copy()
        kernels.volatility.forecast(self._layout._asdict(), self._theta, pending, variance)
        return VarianceForecast(np.full(len(variance), filters.mean[0]), variance, self.as_of)

    def update(self, new_returns: Data, *, missing: Missing = "raise") -> "VolatilityFit":
        """A new fit with the same parameters, filtered through later returns.

        Parameters
        ----------
        new_returns : float or series
            If dated, they must all come after `as_of`. If named, the name must be the fit's.
        missing : {"raise", "drop"}
            With "drop", a NaN is a day without trading, which the filter skips.
        """
        table = read_table(new_returns, "new_returns").aligned(self._labels.names, 1)
        table = in_time_order(table)
        refuse_prices(table)
        table.count_missing(missing, late_start=False)
        if len(table) == 0:
            return self
        filtered = self._filtered.filters.advance(table.by_column())
        return self._moved(filtered, table.labels, self._clock.after(table.labels, table.what))

    def _moved(self, filtered: Filtered, labels: Labels, clock: Clock) -> "VolatilityFit":
        labels = replace(labels, names=self._labels.names)
        return replace(self, _filtered=filtered, _labels=labels, _clock=clock)

    @property
    def _layout(self) -> Layout:
        return self._filtered.filters.layout

    @property
    def _theta(self) -> Floats:
        return self._filtered.filters.theta[0, :]

    @property
    def _title(self) -> str:
        return self.model._title

    def _compute_std_errors(self) -> Floats:
        return std_errors(self._layout, self._sample, self._theta, self.cov_type)
