"""Tables whose rows are days: their order, and the checks that they hold returns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcop._core.dates import show_date
from fastcop._core.labels import Labels
from fastcop._core.table import Table, read_column, read_table
from fastcop._core.types import Data, Missing


def time_order(table: Table) -> slice | NDArray[np.intp]:
    """The rows from oldest to newest. Without dates that is the order given."""
    times = table.labels.times
    if table.labels.doubt:
        raise ValueError(table.labels.doubt)
    if times is None:
        return slice(None)
    if np.isnat(times).any():
        raise ValueError(f"{table.what} has no date in row {np.isnat(times).argmax()}.")
    if (times[1:] > times[:-1]).all():
        return slice(None)
    order = np.argsort(times, kind="stable")
    repeated = np.flatnonzero(times[order[1:]] == times[order[:-1]])
    if len(repeated):
        date = show_date(table.labels.date(int(order[repeated[0]])))
        raise ValueError(f"{table.what} has the date {date} more than once. Keep one row a date.")
    return order


def in_time_order(table: Table) -> Table:
    """The table oldest first, with its values known to be finite or missing."""
    order = time_order(table)
    if not isinstance(order, slice):
        table = table.take(order)
        empty = np.isnan(table.values[[0, -2, -1]]).all(axis=1).tolist()
        if order[-1] == 0 and len(table) > 20 and empty == [False, False, True]:
            raise ValueError(
                f"{table.what} is newest first and its newest row is NaN, as when changes are "
                "taken from prices that are newest first. Sort the prices by date before that, or "
                "drop the row."
            )
    table.refuse_infinite("a return must be finite. A price of zero gives an infinite return.")
    return table


def _refuse_prices(table: Table, least: float) -> None:
    """Returns change sign. A column that stays positive, drifts and exceeds `least` is a level."""
    for column in np.flatnonzero(
        ~(table.values < 0).any(axis=0) & (table.values > least).any(axis=0)
    ):
        values = table.values[:, column]
        values = values[~np.isnan(values)]
        if len(values) > 10 and np.mean(np.diff(values) ** 2) < np.var(values - values[0]):
            raise ValueError(
                f"{table.show_column(int(column))} looks like prices, not returns: it is never "
                "negative and moves slowly. Pass prices[1:] / prices[:-1] - 1, and leave out "
                "columns that are not assets."
            )


def refuse_filled_weekends(table: Table, or_else: str = "") -> None:
    """Such rows would pass for trading days, and distort every other day's variance."""
    values, times = table.values, table.labels.times
    if len(table) < 56:
        return
    stale = values == 0
    stale[1:] |= values[1:] == values[:-1]
    if 7 * np.count_nonzero(stale) < len(table):
        return
    days = np.arange(len(table)) if times is None else times.astype("datetime64[D]").astype(int)
    on_weekday = (days % 7 == np.arange(7)[:, None]).astype(float)
    zeros, moves = on_weekday @ stale, on_weekday @ (~stale & (values == values))
    idle = np.count_nonzero(zeros >= 8 + 10 * moves, axis=0)
    busy = np.count_nonzero(moves > zeros, axis=0)
    for column in np.flatnonzero((idle == 2) & (busy == 5)).tolist():
        raise ValueError(
            f"{table.show_column(column)} is 0, or repeats, on the same two days of every seven, "
            f"as when weekends are filled in. Drop those rows{or_else}."
        )


def refuse_gross_returns(prices: Table) -> None:
    """Prices wander. If none of the first few columns does, they hold something else."""
    for column in prices.values.T[:5]:
        values = column[~np.isnan(column)]
        ranks = np.searchsorted(np.sort(values), values)  # so that a bad tick counts for little
        if len(ranks) <= 50 or np.mean(np.diff(ranks) ** 2.0) <= 1.2 * ranks.var():  # 2 for noise
            return
    raise ValueError(
        f"{prices.show_column(0)} does not wander as a price does, so it looks like gross returns. "
        "Pass their cumulative product."
    )


def refuse_false_returns(table: Table, least: float = 0) -> None:
    _refuse_prices(table, least)
    refuse_filled_weekends(table, ", or make their returns NaN and pass missing='drop'")


def read_returns(returns: Data, missing: Missing) -> tuple[Table, int]:
    """Returns in any units and in time order, and how many are missing."""
    table = read_table(returns, "returns")
    if len(table) == 0:
        raise ValueError("returns has no observations.")
    table = in_time_order(table)
    refuse_false_returns(table)
    return table, table.count_missing(missing)


def read_series(returns: Data, missing: Missing) -> tuple[Table, int]:
    """The same for one series."""
    return read_returns(read_column(returns, "returns"), missing)


def read_named_series(returns: Data, name: Hashable, missing: Missing) -> Table:
    """One entry of a mapping, which may be empty."""
    table = read_column(returns, f"returns[{name!r}]")
    table = replace(table, what="returns", labels=replace(table.labels, names=(name,)))
    return read_returns(table, missing)[0] if len(table) else table


@dataclass(frozen=True)
class Clock:
    """How far a live model has read."""

    as_of: Any = None  # the last row's date as the user gave it
    latest: np.datetime64 | None = None  # the last date seen, even if undated rows came after

    def after(self, labels: Labels, what: str) -> "Clock":
        """The clock past some more rows, which are in time order and not empty."""
        if labels.times is None:
            return Clock(None, self.latest)
        if self.latest is not None and labels.times[0] <= self.latest:
            raise ValueError(
                f"{what} starts on {show_date(labels.date(0))}, but the model has already seen "
                f"{show_date(self.as_of or self.latest)}. Pass only later rows."
            )
        return Clock(labels.date(len(labels.times) - 1), labels.times[-1])
