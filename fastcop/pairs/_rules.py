"""Trading rules. A position of 1 is long the first leg and short the second."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from fastcop._core import jit, kernels
from fastcop._core.errors import as_between, as_count, as_share, check_choice
from fastcop._core.types import Floats

EVENTS = (None, "open", "close", "stop")
_OPEN, _CLOSE = EVENTS.index("open"), EVENTS.index("close")
LOGICS = ("both", "either", "opener")
FLAT = {"position": 0, "openers": 0, "signal": (0.0, 0.0)}
Decision = Callable[[float, float, int, Floats], float]
Opening = Literal["both", "either"]
Closing = Literal["both", "either", "opener"]


class Rule(ABC):
    @abstractmethod
    def _follow(self, h: Floats, state: Any = FLAT) -> Any:
        """For probabilities by path, bar and leg: positions, events, and the last state."""


class LevelRule(Rule):
    open_when: Opening
    close_when: Closing

    def __post_init__(self) -> None:
        check_choice("open_when", self.open_when, LOGICS[:2])
        check_choice("close_when", self.close_when, LOGICS)
        self._levels()

    def _follow(self, h: Floats, state: Any = FLAT) -> Any:
        logic = {name: LOGICS.index(getattr(self, name)) for name in ("open_when", "close_when")}
        return kernels.pairs.follow(self._levels() | logic, state, h)

    @abstractmethod
    def _levels(self) -> dict[str, float]:
        """Checked, and as distances from fair pricing."""


@dataclass(frozen=True, kw_only=True)
class Threshold(LevelRule):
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
class MispricingIndex(LevelRule):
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


@dataclass(frozen=True, repr=False)
class CustomRule(Rule):
    """Your own rule, which Numba compiles.

    Parameters
    ----------
    function : callable
        `function(first, second, position, memory)` takes a bar's two conditional probabilities and
        the position wanted so far, and returns the one wanted now: 1, 0 or -1. A bar without a
        signal is skipped.
    memory : int
        The length of its last argument: an array for it to write in, which starts as zeros.
    """

    function: Decision
    memory: int = 8

    def __post_init__(self) -> None:
        as_count("memory", self.memory, 0, 10**6)
        self.__dict__["function"] = jit.snapshot(self.function)
        _follower(self.function)

    def __repr__(self) -> str:
        return f"CustomRule({jit.name_of(self.function)}, memory={self.memory})"

    def _follow(self, h: Floats, state: Any = FLAT) -> Any:
        start = np.array(np.zeros(self.memory) if state == FLAT else state["signal"], float)
        positions, events, memory = _follower(self.function)(h.copy(), state["position"], start)
        position = positions.ravel()[-1:].sum()  # 0 without any path
        return positions, events, {"position": int(position), "signal": tuple(memory.tolist())}


@lru_cache(maxsize=256)
def _follower(decide: Decision) -> Any:
    def follow(h: Floats, first: int, start: Floats) -> Any:
        positions, events = np.empty(h.shape[:2], np.int8), np.zeros(h.shape[:2], np.int8)
        memory = start.copy()
        for path in range(len(h)):
            position, memory[:] = first, start
            for bar in range(h.shape[1]):
                if not math.isnan(h[path, bar, 0] + h[path, bar, 1]):
                    wanted = decide(h[path, bar, 0], h[path, bar, 1], position, memory)
                    if wanted != 0 and abs(wanted) != 1:
                        raise ValueError("A rule must return a position of 1, 0 or -1.")
                    if wanted != position:
                        events[path, bar] = _CLOSE if position else _OPEN
                    position = int(wanted)
                positions[path, bar] = position
        return positions, events, memory

    with jit.compiling("rule", "(first, second, position, memory) and return 1, 0 or -1") as numba:
        return numba.njit("(float64[:, :, ::1], int64, float64[::1])", nogil=True)(follow)


def read_rule(rule: Rule | Decision | str) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if callable(rule) and not isinstance(rule, type):
        return CustomRule(rule)
    named = {"mispricing_index": MispricingIndex, "threshold": Threshold}
    check_choice("rule", rule, named, also="a rule with its levels, or a function")
    made: Rule = named[str(rule)]()
    return made
