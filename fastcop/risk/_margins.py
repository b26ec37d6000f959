"""The assets' volatility models. Those with the same model are fitted and filtered together."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcop._core import kernels
from fastcop._core.labels import Names, match_names
from fastcop._core.results import FrozenDict
from fastcop._core.types import Floats
from fastcop.volatility import GARCH, GJR, ShockLaw, VolatilityFit, VolatilityModel
from fastcop.volatility._batch import Filtered, Filters, Outcome, Runs, estimate

Models = tuple[VolatilityModel, ...]  # one for each asset
Given = VolatilityModel | Sequence[VolatilityModel] | Mapping[Any, VolatilityModel]


def freeze(margins: Given) -> Given:
    """Check what the user gave, and copy it."""
    named = hasattr(margins, "items")
    if isinstance(margins, list | tuple):
        margins = tuple(margins)
    elif named:
        margins = FrozenDict(margins.items())  # type: ignore[union-attr]
    for model in listed(margins) or [margins]:
        if not isinstance(model, VolatilityModel):
            raise TypeError(
                f"margins {'is' if model is margins else 'holds'} {model!r}, but it must be a "
                "model such as GJR(dist='t'), or a list or dict with one for each asset."
            )
    return margins


def listed(margins: Given) -> Models:
    if isinstance(margins, Mapping):
        return tuple(margins.values())
    return margins if isinstance(margins, tuple) else (margins,)


def for_each_asset(margins: Given, names: Names) -> Models:
    models = listed(margins)
    if isinstance(margins, VolatilityModel):
        return models * len(names)
    if isinstance(margins, Mapping):
        return tuple(models[at] for at in match_names("margins", list(margins), names))
    if len(models) != len(names):
        raise ValueError(f"margins has {len(models)} models, but returns has {len(names)} assets.")
    return models


def estimate_margins(
    models: Models, series: Floats, first_days: range, window: int
) -> tuple[Floats, NDArray[np.int8]]:
    """theta and the outcome by window and asset. theta is NaN where the fit failed.

    It is padded, with room for a stand-in's beta.
    """
    shape = len(first_days), len(models)
    theta = np.zeros((*shape, max(model._layout.size for model in models) + 1))
    outcome = np.empty(shape, np.int8)
    for model, rows in _groups(models).items():
        found = estimate(model._layout, Runs.of_windows(series[rows], first_days, window))
        theta[:, rows, : model._layout.size] = found.theta.reshape(shape[0], len(rows), -1)
        outcome[:, rows] = found.outcome.reshape(shape[0], -1)
    theta[outcome != Outcome.CONVERGED] = np.nan
    return theta, outcome


class Margins(NamedTuple):
    """The assets' filters, and what they made of the rows last passed to them."""

    models: Models
    groups: list[tuple[list[int], Filtered]]
    stand_ins: NDArray[np.bool_]  # the assets that have an EWMA in place of their own model

    @classmethod
    def from_start(cls, models: Models, theta: Floats, series: Floats) -> "Margins":
        """An EWMA stands in where theta is NaN, or where the filter diverges on these returns."""
        failed = np.isnan(theta[:, 0])
        if failed.any():
            used, theta = list(models), theta.copy()
            for j in np.flatnonzero(failed):
                used[j], ewma = _ewma(models[j], float(np.nanmedian(series[j])))
                theta[j, : len(ewma)] = ewma
            models = tuple(used)
        groups = []
        for model, rows in _groups(models).items():
            own = theta[rows, : model._layout.size]
            groups.append((rows, Filtered.from_start(model._layout, own, series[rows])))
        margins = cls(models, groups, failed)
        wild = margins._gather([filtered.filters.overreact() for _, filtered in groups]) > 0
        if (diverged := margins.diverged(unseen=False)) is not None:
            wild |= diverged.any(axis=1)
        if not wild.any():
            return margins
        theta = np.where(wild[:, None], np.nan, theta)
        margins = cls.from_start(models, theta, series)
        return margins._replace(stand_ins=margins.stand_ins | failed)

    @classmethod
    def resumed(cls, fits: Sequence[VolatilityFit]) -> "Margins":
        """Where these fits stand, with no rows passed."""
        models, groups = tuple(fit.model for fit in fits), []
        for model, rows in _groups(models).items():
            parts = zip(*(fits[j]._filters[1:] for j in rows), strict=True)
            filters = Filters(model._layout, *map(np.concatenate, parts))
            groups.append((rows, Filtered(filters, *np.empty((2, len(rows), 0)))))
        return cls(models, groups, np.array([not fit.converged for fit in fits]))

    def advance(self, series: Floats) -> "Margins":
        moved = [(rows, past.filters.advance(series[rows])) for rows, past in self.groups]
        return self._replace(groups=moved)

    def simulate(self, shocks: Floats) -> None:
        """Turn shocks by asset, day and path into returns, in place."""
        for model, filtered, own in zip(self.models, self.each(), shocks, strict=True):
            layout, (theta,), (state,), _ = filtered.filters
            kernels.volatility.simulate(layout.fields, theta, state, model._max_shock, own)

    def diverged(self, *, unseen: bool = True) -> NDArray[np.bool_] | None:
        """By asset and day, if any has."""
        parts = [filtered.diverged(unseen=unseen) for _, filtered in self.groups]
        if all(part is None for part in parts):
            return None
        return self._gather([False if part is None else part for part in parts], self._days) > 0

    def each(self) -> list[Filtered]:
        found = {j: group.pick(i) for rows, group in self.groups for i, j in enumerate(rows)}
        return [found[j] for j in range(len(self.models))]

    def shock_laws(self) -> list[ShockLaw]:
        found = {
            j: group.filters.layout.shock_law(theta)
            for rows, group in self.groups
            for j, theta in zip(rows, group.filters.theta, strict=True)
        }
        return [found[j] for j in range(len(self.models))]

    @property
    def shocks(self) -> Floats:
        return self._gather([filtered.shocks for _, filtered in self.groups], self._days)

    @property
    def mean(self) -> Floats:
        """Of the next day."""
        return self._gather([filtered.filters.mean for _, filtered in self.groups])

    @property
    def volatility(self) -> Floats:
        """Of the next day."""
        return self._gather([filtered.filters.volatility for _, filtered in self.groups])

    @property
    def _days(self) -> int:
        return int(self.groups[0][1].shocks.shape[1])

    def _gather(self, parts: list[Any], *days: int) -> Floats:
        whole = np.empty((len(self.models), *days))
        for (rows, _), part in zip(self.groups, parts, strict=True):
            whole[rows] = part
        return whole


def _groups(models: Models) -> dict[VolatilityModel, list[int]]:
    groups: dict[VolatilityModel, list[int]] = {}
    for j, model in enumerate(models):
        groups.setdefault(model, []).append(j)
    return groups


def _ewma(model: VolatilityModel, mean: float) -> tuple[VolatilityModel, Floats]:
    """RiskMetrics' average, with a decay of 0.94, as a GARCH or GJR like this model.

    It takes a mean even if the model has none, so that a constant series has no risk.
    """
    options = {name: getattr(model, name) for name in ("mean", "dist", "initial_variance")}
    model = (GARCH if isinstance(model, GARCH) else GJR)(model.p, max(model.q, 1), **options)
    layout = model._layout
    theta = np.zeros(layout.size)
    theta[0], theta[layout.shapes] = mean, layout.family._typical
    theta[layout.news][:: layout.p], theta[layout.betas.start] = 0.06 / layout.kinds, 0.94
    return model, theta
