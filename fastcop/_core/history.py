"""Tables whose rows are days: their order, and the checks that they hold returns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcop._core.dates import show_date
from fastcop._core.labels import Labels
from fastcop._core.table import Table, read_table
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
    table.refuse_infinite("a return must be finite. A price of zero gives an infinite return.")
    return table


def refuse_prices(table: Table, least: float = 0) -> None:
    """Returns change sign. A column that stays positive, drifts and exceeds `least` is a level."""
    for column in np.flatnonzero(
        ~(table.values <= 0).any(axis=0) & (table.values > least).any(axis=0)
    ):
        values = table.values[:, column]
        values = values[~np.isnan(values)]
        if len(values) > 10 and np.mean(np.diff(values) ** 2) < np.var(values - values[0]):
            raise ValueError(
                f"{table.show_column(int(column))} looks like prices, not returns: it is always "
                "positive and moves slowly. Pass prices[1:] / prices[:-1] - 1, and leave out "
                "columns that are not assets."
            )


def refuse_filled_weekends(table: Table) -> None:
    """Such zeros would pass for calm days, and lower every other day's variance."""
    weeks = len(table) // 7
    if weeks < 8 or table.values.size - np.count_nonzero(table.values) < weeks:
        return
    by_weekday = table.values[: 7 * weeks].reshape(weeks, 7, -1)
    zeros = np.count_nonzero(by_weekday == 0, axis=0)
    moves = np.count_nonzero(by_weekday == by_weekday, axis=0) - zeros
    idle = np.count_nonzero((moves == 0) & (zeros >= 8), axis=0)
    busy = np.count_nonzero(moves > zeros, axis=0)
    for column in np.flatnonzero((idle == 2) & (busy == 5)).tolist():
        raise ValueError(
            f"{table.show_column(column)} is 0 on the same two days of every seven, as when prices "
            "are filled in over weekends. Drop those rows, or make them NaN and pass "
            "missing='drop'."
        )


def read_returns(returns: Data, missing: Missing) -> tuple[Table, int]:
    """Returns in any units and in time order, and how many are missing."""
    table = read_table(returns, "returns")
    if len(table) == 0:
        raise ValueError("returns has no observations.")
    table = in_time_order(table)
    refuse_prices(table)
    refuse_filled_weekends(table)
    return table, table.count_missing(missing)


def read_series(returns: Data, missing: Missing) -> tuple[Table, int]:
    """The same for one series."""
    return read_returns(read_column(returns, "returns"), missing)


def read_named_series(returns: Data, name: Hashable, missing: Missing) -> Table:
    """One entry of a mapping, which may be empty."""
    table = read_column(returns, f"returns[{name!r}]")
    table = replace(table, what="returns", labels=replace(table.labels, names=(name,)))
    return read_returns(table, missing)[0] if len(table) else table


def read_column(data: Data, what: str) -> Table:
    table = read_table(data, what)
    if table.width != 1:
        raise ValueError(f"{what} has {table.width} columns, but it must be one series.")
    return table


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
