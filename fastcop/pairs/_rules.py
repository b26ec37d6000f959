"""Trading rules. A position of 1 is long the first leg and short the second."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

from fastcop._core import kernels
from fastcop._core.errors import as_between, as_share, check_choice
from fastcop._core.types import Floats

EVENTS = (None, "open", "close", "stop")
LOGICS = ("both", "either", "opener")
FLAT = {"position": 0, "openers": 0, "signal": (0.0, 0.0)}
Opening = Literal["both", "either"]
Closing = Literal["both", "either", "opener"]


class Rule(ABC):
    open_when: Opening
    close_when: Closing

    def __post_init__(self) -> None:
        check_choice("open_when", self.open_when, LOGICS[:2])
        check_choice("close_when", self.close_when, LOGICS)
        self._levels()

    def _follow(self, h: Floats, state: Any = FLAT) -> Any:
        """For probabilities by path, bar and leg: positions, events, and the last state."""
        logic = {name: LOGICS.index(getattr(self, name)) for name in ("open_when", "close_when")}
        return kernels.pairs.follow(self._levels() | logic, state, h)

    @abstractmethod
    def _levels(self) -> dict[str, float]:
        """Checked, and as distances from fair pricing."""


@dataclass(frozen=True, kw_only=True)
class Threshold(Rule):
    """Trade on one bar's conditional probabilities.

    Parameters
    ----------
    open : float
        Buy the leg whose probability is below this, and sell the one above 1 less this.
    close : float
        Close when the bought leg's has risen to this, and the sold leg's fallen to 1 less this.
    open_when, close_when : {"both", "either"}
        How many of the legs must say so. `close_when` may also be "opener": those that opened it.
    """

    open: float = 0.05
    close: float = 0.5
    open_when: Opening = "both"
    close_when: Closing = "both"

    def _levels(self) -> dict[str, float]:
        opening = as_share("open", self.open, most=0.5)
        closing = as_between("close", self.close, opening, 1)
        return {
            "cumulative": False,
            "open": 0.5 - opening,
            "close": 0.5 - closing,
            "stop": math.inf,
        }


@dataclass(frozen=True, kw_only=True)
class MispricingIndex(Rule):
    """Trade on each leg's index: the sum of its conditional probabilities, less 1/2 each.

    Parameters
    ----------
    open : float
        Sell a leg whose index is above this, or buy one below minus this, against the other.
    close : float
        Close when an index is back within this of 0, or across it. Both indexes then restart.
    stop : float
        Close, and restart, when either index is this far from 0.
    open_when, close_when
        As in `Threshold`. If the legs call for opposite trades, none is opened.
    """

    open: float = 0.6
    close: float = 0.0
    stop: float = 2.0
    open_when: Opening = "either"
    close_when: Closing = "either"

    def _levels(self) -> dict[str, float]:
        opening = as_between("open", self.open, 0, 1e6)
        closing = as_between("close", self.close, -1e6, opening)
        if not (stop := as_between("stop", self.stop, 0, math.inf)) > opening:
            raise ValueError(f"stop is {stop:g}, but it must be beyond open, which is {opening:g}.")
        return {"cumulative": True, "open": opening, "close": closing, "stop": stop}


def read_rule(rule: Rule | str) -> Rule:
    if isinstance(rule, Rule):
        return rule
    named = {"mispricing_index": MispricingIndex, "threshold": Threshold}
    check_choice("rule", rule, named, also="a MispricingIndex or Threshold with its levels")
    made: Rule = named[rule]()
    return made
