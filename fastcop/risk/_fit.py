"""A fitted copula-GARCH model, and its forecasts."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcop._core.dates import show_date
from fastcop._core.errors import as_count, check_size
from fastcop._core.history import Clock
from fastcop._core.labels import Labels
from fastcop._core.random import as_generator
from fastcop._core.results import Fit, FrozenDict, Summary, show_table
from fastcop._core.types import Data, Floats, Missing, Seed
from fastcop._stats.pareto_tails import ParetoTails
from fastcop.copulas import Copula, CopulaFit
from fastcop.risk._inputs import check_returns, check_surprise, finite_weights, read_by_asset
from fastcop.risk._market import Market
from fastcop.risk._tail import MOST_DRAWS, Levels, read_levels
from fastcop.volatility import ShockLaw, VolatilityFits
from fastcop.volatility._fit import refuse_divergence

if TYPE_CHECKING:
    from fastcop.risk._model import CopulaGARCH


@dataclass(frozen=True)
class RiskForecast:
    """The risk of the day after `as_of`, as positive losses in the units of the weights.

    Attributes
    ----------
    var, es : mapping of level to float
    std_error, es_std_error : mapping of level to float
        The Monte Carlo errors of `var` and `es`: how far another `rng` would move them.
    """

    var: FrozenDict[float, float]
    es: FrozenDict[float, float]
    std_error: FrozenDict[float, float]
    es_std_error: FrozenDict[float, float]
    as_of: Any
    horizon: int
    draws: int

    def summary(self) -> Summary:
        origin = "" if self.as_of is None else f" after {show_date(self.as_of)}"
        rows = [
            [
                f"{100 * level:g}%",
                f"{self.var[level]:.5g} +- {self.std_error[level]:.2g}",
                f"{self.es[level]:.5g} +- {self.es_std_error[level]:.2g}",
            ]
            for level in self.var
        ]
        table = show_table([["level", "VaR", "ES"], *rows])
        return Summary(f"Risk of the next day{origin}, from {self.draws:,} draws\n{table}")

    def __repr__(self) -> str:
        parts = (f"{100 * k:g}% VaR {v:.4g}, ES {self.es[k]:.4g}" for k, v in self.var.items())
        return f"<RiskForecast: {'; '.join(parts)}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CopulaGARCHFit(Fit):
    """A fitted `CopulaGARCH`, filtered up to `as_of`.

    `params` joins those of `margins` and `copula_fit`, as "JPM.omega" and "copula.nu", and `loglik`
    sums theirs.

    The copula leaves out constant columns; if one asset remains, `copula_fit` is None.
    """

    model: "CopulaGARCH"
    margins: VolatilityFits
    copula_fit: CopulaFit | None
    _market: Market
    _labels: Labels
    _clock: Clock

    @property
    def copula(self) -> Copula:
        return self._market.copula

    @property
    def shock_laws(self) -> FrozenDict[Hashable, ShockLaw | ParetoTails]:
        """What each asset's shocks are drawn from, by name."""
        return FrozenDict(zip(self.margins.names, self._market.laws, strict=True))

    @property
    def as_of(self) -> Any:
        """The date of the last row seen, or None if it had no date."""
        return self._clock.as_of

    @property
    def params(self) -> FrozenDict[str, float]:
        return FrozenDict(
            {f"{part}.{k}": v for part, fit in self._parts for k, v in fit.params.items()}
        )

    @property
    def at_bounds(self) -> tuple[str, ...]:
        return tuple(f"{part}.{name}" for part, fit in self._parts for name in fit.at_bounds)

    def forecast(
        self,
        weights: Data,
        levels: Levels = (0.975, 0.99),
        *,
        horizon: int = 1,
        draws: int = 16_384,
        rng: Seed = 0,
    ) -> RiskForecast:
        """The portfolio's VaR and ES for the next day, by randomised Sobol simulation.

        Parameters
        ----------
        weights : sequence, or mapping or series by asset name
            Fractions of capital or amounts of money. Negative is short.
        levels : float or sequence of float
            Confidence levels in (0.5, 1).
        horizon : int
            Days ahead. It must be 1.
        draws : int
            A power of two is the most accurate.
        """
        _check_horizon(horizon)
        levels = read_levels(levels, draws)
        table = read_by_asset(weights, "weights", self._labels.names, len(self.margins))
        if len(table) != 1:
            raise ValueError(f"weights has {len(table)} rows, but a forecast takes one vector.")
        tails = self._market.tails(finite_weights(table)[0], levels, int(draws), as_generator(rng))
        var, es, var_error, es_error, _ = (
            FrozenDict(zip(levels, values, strict=True)) for values in zip(*tails, strict=True)
        )
        return RiskForecast(var, es, var_error, es_error, self.as_of, horizon, draws)

    def simulate(self, draws: int, *, horizon: int = 1, rng: Seed = None) -> Floats:
        """Scenarios of simple returns, of shape (draws, horizon, assets).

        With the same `draws` and `rng` they are those that `forecast` uses: Sobol points, which
        are spread more evenly than independent draws.
        """
        _check_horizon(horizon)
        draws = as_count("draws", draws, 1, MOST_DRAWS)
        check_size("The scenarios", draws * len(self.margins))
        scenarios, done = np.empty((draws, 1, len(self.margins))), 0
        for returns in self._market.scenarios(draws, as_generator(rng)):
            scenarios[done : done + returns.shape[1], 0] = returns.T
            done += returns.shape[1]
        return scenarios

    def update(
        self, new_rows: Data, *, missing: Missing = "raise", check_units: bool = True
    ) -> "CopulaGARCHFit":
        """A new fit with the same parameters, filtered through later returns.

        Parameters
        ----------
        new_rows : one row or several
            Names must be the fit's, in any order. Dates must all come after `as_of`.
        missing : {"raise", "drop"}
            With "drop", a NaN is a day without trading, which that asset's filter skips.
        check_units : bool
            Refuse a row in which most assets move by over 25% and over 30 standard deviations.
        """
        table = read_by_asset(
            new_rows, "new_rows", self._labels.names, len(self.margins), match_series_name=True
        )
        table = check_returns(table, self._market.logarithmic)
        table.count_missing(missing, late_start=False)
        if len(table) == 0:
            return self
        clock = self._clock.after(table.labels, table.what)
        moved = self._market.margins.advance(table.by_column())
        if check_units:
            check_surprise(table, moved.shocks)
        refuse_divergence(table, moved.diverged())
        margins = [
            fit._moved(filtered, table.labels, clock)
            for fit, filtered in zip(self.margins, moved.each(), strict=True)
        ]
        return replace(
            self,
            margins=VolatilityFits(margins, self.margins.names),
            _market=self._market._replace(margins=moved),
            _clock=clock,
        )

    @property
    def _parts(self) -> list[tuple[Hashable, Fit]]:
        parts: list[tuple[Hashable, Fit]] = list(zip(self.margins.names, self.margins, strict=True))
        return [*parts, ("copula", self.copula_fit)] if self.copula_fit else parts

    @property
    def _free_count(self) -> float:
        return sum(fit._free_count for _, fit in self._parts)

    @property
    def _title(self) -> str:
        return f"CopulaGARCH of {len(self.margins)} assets: {self.model._title}"

    def _compute_std_errors(self) -> Floats:
        return np.array([error for _, fit in self._parts for error in fit.std_errors.values()])

    def _tables(self) -> list[str]:
        tables: list[str] = [self.margins.summary()]
        if self.copula_fit:
            days = self.copula_fit.nobs
            tables.append(f"Copula: {self.copula!r}, from the {days:,} days with every return")
        return tables


def _check_horizon(horizon: int) -> None:
    as_count("horizon", horizon, 1, 1, why=": portfolio risk is forecast one day ahead")
