"""Maximum likelihood for a recursion of a few parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop._stats.covariance import invert, jacobian
from fastcop._stats.newton import Peak, highest

Terms = Callable[[Floats], Floats]  # from rows of parameters to a row of log-densities for each
_STEP = 2e-4
_HOPELESS = 3.0  # a start this far below the best log-likelihood of any


@dataclass(frozen=True, eq=False)
class Search:
    """Newton's method on differences, with all the points of a step evaluated together."""

    terms: Terms
    lower: Floats
    upper: Floats

    def best(self, starts: Floats) -> tuple[Floats, bool]:
        """Climb from the best of each half of the starts: short and long memory are rival peaks."""
        values = np.nan_to_num(self.terms(starts).sum(axis=1), nan=-np.inf)
        halves = zip(np.split(starts, 2), np.split(values, 2), strict=True)
        chosen = [
            own[found.argmax()] for own, found in halves if found.max() >= values.max() - _HOPELESS
        ]
        climb = partial(kernels.optimize.maximize, self._totals)
        x, _, converged = highest([Peak(*climb(start, self.lower, self.upper)) for start in chosen])
        return x, converged

    def on_bounds(self, x: Floats) -> Any:
        return (x <= self.lower) | (x >= self.upper)

    def std_errors(self, x: Floats, free: Any, reported: Callable[[Floats], Floats]) -> Floats:
        """By the sandwich, of the parameters as they are reported."""
        offsets, slopes, bends = _stencil(len(x))
        values = self.terms(x + offsets)
        effects = invert(-(bends @ values.sum(axis=1))[np.ix_(free, free)]) @ slopes[free] @ values
        errors = np.linalg.norm(jacobian(reported, x)[:, free] @ effects, axis=1)
        return np.where(free, errors, np.nan)

    def _totals(self, x: Floats) -> tuple[float, Floats, Floats]:
        offsets, slopes, bends = _stencil(len(x))
        totals = self.terms(x + offsets).sum(axis=1)
        changes = totals - totals[0]
        return totals[0], slopes @ changes, bends @ changes


@cache
def _stencil(size: int) -> tuple[Floats, Floats, Floats]:
    """Where to evaluate, and the weights of those values in the gradient and the Hessian.

    That is the centre, and a step each way in each parameter and in each pair of them.
    """
    axes, pairs = np.eye(size), list(combinations(range(size), 2))
    moves = np.array([*axes, *(axes[i] + axes[j] for i, j in pairs)])
    centre, up, down = np.split(np.eye(1 + 2 * len(moves)), [1, 1 + len(moves)])
    second, bends = up + down - 2 * centre, np.empty((size, size, up.shape[1]))
    bends[range(size), range(size)] = second[:size]
    for (i, j), both in zip(pairs, second[size:], strict=True):
        bends[i, j] = bends[j, i] = (both - second[i] - second[j]) / 2
    offsets = _STEP * np.vstack([0 * axes[0], moves, -moves])
    return offsets, (up - down)[:size] / (2 * _STEP), bends / _STEP**2
