"""A fitted pair, and the live object that follows it bar by bar."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastcop._core.history import Clock, in_time_order, refuse_prices
from fastcop._core.labels import Names, match_names
from fastcop._core.table import Table, read_rows
from fastcop._core.types import Data, Floats, Missing
from fastcop._stats.pareto_tails import ParetoTails
from fastcop.copulas import CopulaFit
from fastcop.copulas._base import HFUNC1, HFUNC2
from fastcop.pairs._rules import EVENTS, FLAT, Rule, read_rule
from fastcop.volatility._batch import Filters

_TAIL = 0.1
_EDGE = 1e-12  # a Pareto tail may end, and a return may then lie beyond it


class Margin(NamedTuple):
    """A leg's law: of its returns or, if it has a volatility filter, of their residuals."""

    law: ParetoTails
    filters: Filters | None

    @classmethod
    def of(cls, values: Floats, filters: Filters | None) -> "Margin":
        return cls(ParetoTails.of(values, _TAIL), filters)

    def advance(self, returns: Floats) -> tuple[Floats, "Margin"]:
        """Each return's probability, and the margin after them."""
        if self.filters is None:
            return self.law.cdf(returns), self
        filters, _, shocks = self.filters.advance(np.ascontiguousarray(returns)[None])
        return self.law.cdf(shocks[0]), self._replace(filters=filters)


@dataclass(frozen=True, eq=False, repr=False)
class Pair:
    """Two assets, and their copula.

    Attributes
    ----------
    first, second
        Their names, or the numbers of their columns.
    tau : float
        Kendall's, of their returns or residuals.
    score : float
        What they were ranked by.
    fit : CopulaFit
        Its `nobs` counts the days on which both have a return.
    """

    first: Hashable
    second: Hashable
    tau: float
    score: float
    fit: CopulaFit
    _margins: tuple[Margin, Margin]
    _clock: Clock

    def trader(self, rule: Rule | str = "mispricing_index") -> "Trader":
        """A flat position, ready for the bar after those that the pair was fitted to."""
        return Trader(
            self, read_rule(rule), None, (np.nan, np.nan), FLAT, self._margins, self._clock
        )

    def __repr__(self) -> str:
        return f"<Pair {self.first!r}, {self.second!r}: tau {self.tau:.3f}, {self.fit.copula!r}>"

    def _probabilities(
        self, margins: tuple[Margin, Margin], returns: Floats
    ) -> tuple[Floats, tuple[Margin, Margin]]:
        """By bar and leg: the chance of a lower return, given the other leg's."""
        (u, first), (v, second) = (
            m.advance(own) for m, own in zip(margins, returns.T, strict=True)
        )
        return self._conditional(np.array([u, v]).T), (first, second)

    def _conditional(self, u: Floats) -> Floats:
        inside = u.clip(_EDGE, 1 - _EDGE)
        return np.array([self.fit.copula._values(which, inside) for which in (HFUNC2, HFUNC1)]).T


@dataclass(frozen=True, eq=False, repr=False)
class Trader:
    """A rule that follows a pair. `update` returns a new one.

    Attributes
    ----------
    event : {"open", "close", "stop"} or None
        What the last bar set off.
    probabilities : pair of float
        Each leg's chance of a lower return than on the last bar, given the other's.
    """

    pair: Pair
    rule: Rule
    event: str | None
    probabilities: tuple[float, ...]
    _state: Any
    _margins: tuple[Margin, Margin]
    _clock: Clock

    @property
    def position(self) -> int:
        """What the rule wants: 1 is long the first leg and short the second; -1 the reverse."""
        return int(self._state["position"])

    @property
    def signals(self) -> tuple[float, ...]:
        """Each leg's mispricing index or, under a threshold rule, its probability less 1/2."""
        return tuple(self._state["signal"])

    @property
    def as_of(self) -> Any:
        """The date of the last bar seen, or None if it had no date."""
        return self._clock.as_of

    def update(self, returns: Data, *, missing: Missing = "raise") -> "Trader":
        """Take in a bar's returns of the two legs, or several bars'.

        Named rows may hold other assets too. With `missing="drop"`, a bar with a NaN has no signal.
        """
        table = in_time_order(
            _legs(read_rows(returns, "returns", 2), (self.pair.first, self.pair.second))
        )
        refuse_prices(table)
        table.count_missing(missing, late_start=False)
        if not len(table):
            return self
        clock = self._clock.after(table.labels, table.what)
        h, margins = self.pair._probabilities(self._margins, table.values)
        _, events, state = self.rule._follow(h[None], self._state)
        return Trader(
            self.pair,
            self.rule,
            EVENTS[events[0, -1]],
            tuple(h[-1].tolist()),
            state,
            margins,
            clock,
        )

    def __repr__(self) -> str:
        return f"<Trader of {self.pair.first!r}, {self.pair.second!r}: position {self.position}>"


def _legs(table: Table, names: Names) -> Table:
    if table.labels.names is None:
        return table.aligned(None, 2)
    match_names(table.what, [name for name in table.names if name in names], names)
    values = table.values[:, [table.names.index(name) for name in names]]
    return replace(table, values=values, labels=replace(table.labels, names=names))
