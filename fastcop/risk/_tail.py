"""VaR and ES of simulated losses, with their Monte Carlo errors."""

import math
import numbers
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcop._core.errors import as_count, as_number
from fastcop._core.types import Floats
from fastcop.risk._sobol import REPLICATES

Levels = float | Iterable[float]
MOST_DRAWS = 2**26
_LEAST_IN_TAIL = 5


class Tail(NamedTuple):
    var: float
    es: float
    var_error: float
    es_error: float
    profile: Floats  # the mean loss in each of the bins of `bin_edges`


def read_levels(levels: Levels, draws: int) -> tuple[float, ...]:
    """Check the levels, and that there are enough draws beyond each."""
    given = [levels] if isinstance(levels, numbers.Real | str) else levels
    if not isinstance(given, Iterable):
        raise TypeError(f"levels is {levels!r}, but it must be a number or a sequence of them.")
    unique = tuple(dict.fromkeys(as_number("A level", level) for level in given))
    if not unique:
        raise ValueError("levels is empty. Give a confidence level such as 0.99.")
    for level in unique:
        if not 0.5 < level < 1:
            meant = level / 100 if 50 < level < 100 else 1 - level if 0 < level < 0.5 else 0.99
            raise ValueError(
                f"levels has {level:g}, but a level is a confidence level in (0.5, 1), "
                f"such as {meant:g}."
            )
    least = max(4 * REPLICATES, round(_LEAST_IN_TAIL / (1 - max(unique))))
    as_count("draws", draws, least, why=f" to reach the level {max(unique):g}")
    as_count("draws", draws, 0, MOST_DRAWS)
    return unique


@lru_cache
def bin_edges(draws: int, level: float) -> NDArray[np.intp]:
    """Cuts the losses beyond VaR, worst first, into at most 32 bins: the worse, the finer."""
    beyond = round(draws * (1 - level))
    return np.unique(np.ceil(beyond * np.linspace(0, 1, 33) ** 3).astype(np.intp))


def measure(losses: Floats, levels: tuple[float, ...]) -> list[Tail]:
    worst = _worst(losses, levels)
    ordered, shift = losses[worst], worst % REPLICATES
    return [_measure_level(ordered, shift, len(losses), level) for level in levels]


def shortfall_weights(losses: Floats, levels: tuple[float, ...]) -> Floats:
    """For each level, the weights of the draws in whose mean the loss is that of `measure`."""
    worst, weights = _worst(losses, levels), np.zeros((len(levels), len(losses)))
    for own, level in zip(weights, levels, strict=True):
        beyond, at, fraction = _place(len(losses), level)
        own[worst[: at + 1]] = 1 / beyond
        own[worst[at : at + 2]] += (1 - (at + 1) / beyond) * np.array([1 - fraction, fraction])
    return weights


def _worst(losses: Floats, levels: tuple[float, ...]) -> NDArray[np.intp]:
    safe = len(losses) - math.ceil(1.25 * len(losses) * (1 - min(levels))) - 3
    worst = np.argpartition(losses, safe)[safe:]
    return worst[np.argsort(losses[worst])[::-1]]


def _place(draws: int, level: float) -> tuple[float, int, float]:
    """How many draws are beyond VaR, and where it lies. Number i has the chance (i + 1/2) / n."""
    at, fraction = divmod(draws * (1 - level) - 0.5, 1)
    return draws * (1 - level), int(at), fraction


def _measure_level(ordered: Floats, shift: NDArray[np.intp], draws: int, level: float) -> Tail:
    """`ordered` are the worst losses, worst first."""
    beyond, at, fraction = _place(draws, level)
    var = float(ordered[at] + fraction * (ordered[at + 1] - ordered[at]))
    excess = ordered[: at + 1] - var
    es = var + float(excess.sum()) / beyond

    # The count beyond VaR varies between the shifts; the spacing of the losses prices that.
    reach = max(2, at // 4)
    spacing = float(ordered[at - reach] - ordered[at + reach]) / (2 * reach)
    own = shift[: at + 1]
    var_error = spacing * _error_of_total(np.bincount(own, minlength=REPLICATES))
    es_error = _error_of_total(np.bincount(own, excess, REPLICATES)) / beyond

    edges = bin_edges(draws, level)
    profile = np.add.reduceat(ordered[: edges[-1]], edges[:-1]) / (edges[1:] - edges[:-1])
    return Tail(var, es, var_error, es_error, profile)


def _error_of_total(parts: NDArray[np.intp] | Floats) -> float:
    values = parts.tolist()
    centre = [sum(values) / REPLICATES] * REPLICATES
    return math.dist(values, centre) * math.sqrt(REPLICATES / (REPLICATES - 1))
