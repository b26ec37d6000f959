"""From a window's probabilities and prices, to positions and profit."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastcop._core import kernels
from fastcop._core.errors import as_between, as_count
from fastcop._core.types import Floats
from fastcop.pairs._pair import Pair
from fastcop.pairs._rules import Rule, read_rule


class Resumption(NamedTuple):
    """The next price of a leg that had none when its window ended."""

    place: int
    leg: int
    delay: int  # 0 is the bar after the window
    price: float


class Window(NamedTuple):
    """Arrays are by pair, bar and leg. The past is the formation window."""

    pairs: tuple[Pair, ...]
    probabilities: Floats
    prices: Floats
    past_probabilities: Floats
    past_returns: Floats
    problems: tuple[str, ...]
    resumptions: tuple[Resumption, ...] = ()

    def settlements(self, held: Any) -> list[tuple[int, int, float]]:
        """The place, delay and profit of each leg that was held into such a halt."""
        settled = []
        for place, leg, delay, price in self.resumptions:
            if side := int(held[place, -2]):
                prices = self.prices[place, np.flatnonzero(held[place, :-1] == 0)[-1] + 1 :, leg]
                change = (price - prices[prices == prices][-1]) / prices[0]
                settled.append((place, delay, float(side * (1 - 2 * leg) * change)))
        return settled


class Book(NamedTuple):
    """By pair and bar."""

    held: Any
    profit: Floats
    traded: Floats
    events: Any


class Terms(NamedTuple):
    rule: Rule
    cost_bps: float
    lag: int
    periods: float
    trading: int

    @classmethod
    def of(cls, rule: Any, cost_bps: Any, lag: Any, periods: Any, trading: int) -> "Terms":
        as_count("lag", lag, 1, why=": nobody can trade at the close that gives the signal")
        lag = as_count("lag", lag, 1, trading - 2, ", to leave a bar of the trading window")
        cost_bps = as_between("cost_bps", cost_bps, 0, 1e4)
        periods = as_between("periods", periods, 1, 1e9)
        return cls(read_rule(rule), cost_bps, lag, periods, trading)

    def book(self, probabilities: Floats, prices: Floats) -> Book:
        """A window that the data cut short is left open, so that more data change nothing."""
        wanted, events, _ = self.rule._follow(probabilities)
        held, profit, traded = kernels.pairs.trade(
            wanted, prices, self.lag, prices.shape[1] == self.trading
        )
        return Book(held, profit, traded, events)

    def net(self, book: Book) -> Floats:
        return book.profit - self.cost_bps / 1e4 * book.traded

    def sharpe(self, returns: Floats) -> Any:
        """Along the last axis. It is NaN without a trade."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return math.sqrt(self.periods) * returns.mean(axis=-1) / returns.std(axis=-1)
