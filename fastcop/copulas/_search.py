"""Maximum likelihood for a recursion of a few parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop._stats.covariance import invert, jacobian
from fastcop.copulas._likelihood import Peak, highest

Terms = Callable[[Floats], Floats]  # from rows of parameters to a row of log-densities for each
_STEP = 2e-4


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
        climb = partial(kernels.optimize.maximize, self._totals)
        x, _, converged = highest(
            [Peak(*climb(own[found.argmax()], self.lower, self.upper)) for own, found in halves]
        )
        return x, converged

    def on_bounds(self, x: Floats) -> Any:
        return (x <= self.lower) | (x >= self.upper)

    def std_errors(self, x: Floats, free: Any, reported: Callable[[Floats], Floats]) -> Floats:
        """By the sandwich, of the parameters as they are reported."""
        _, scores, hessian = self._differences(x, self.terms(self._stencil(x)))
        effects = invert(-hessian.sum(axis=-1)[np.ix_(free, free)]) @ scores[free]
        errors = np.linalg.norm(jacobian(reported, x)[:, free] @ effects, axis=1)
        return np.where(free, errors, np.nan)

    def _totals(self, x: Floats) -> tuple[Any, Floats, Floats]:
        return self._differences(x, self.terms(self._stencil(x)).sum(axis=1))

    def _stencil(self, x: Floats) -> Floats:
        """The centre; a step up, and down, in each parameter; and up, and down, in each pair."""
        steps = _STEP * np.eye(len(x))
        pairs = [first + second for first, second in combinations(steps, 2)]
        return x + np.array([0 * x, *steps, *-steps, *pairs, *np.negative(pairs)])

    def _differences(self, x: Floats, values: Floats) -> tuple[Any, Floats, Floats]:
        size, centre = len(x), values[0]
        up, down = values[1 : 1 + size], values[1 + size : 1 + 2 * size]
        own, joint = up + down - 2 * centre, sum(np.split(values[1 + 2 * size :], 2)) - 2 * centre
        bends = np.empty((size, size, *values.shape[1:]))
        bends[range(size), range(size)] = own
        for (i, j), both in zip(combinations(range(size), 2), joint, strict=True):
            bends[i, j] = bends[j, i] = (both - own[i] - own[j]) / 2
        return centre, (up - down) / (2 * _STEP), bends / _STEP**2
