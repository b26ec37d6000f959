"""The assets' joint law for the next day. Live forecasts and backtests both run on this."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcop._core import kernels
from fastcop._core.random import open_uniforms
from fastcop._core.types import Floats
from fastcop._stats.pareto_tails import ParetoTails
from fastcop.copulas import Copula
from fastcop.risk._margins import Margins
from fastcop.risk._sobol import uniform_blocks
from fastcop.risk._tail import Tail, measure
from fastcop.volatility._laws import Normal, ShockLaw, Student


class Market(NamedTuple):
    margins: Margins
    copula: Copula
    joined: NDArray[np.intp]  # the assets in the copula: all but those, like cash, that never move
    laws: Sequence[ShockLaw | ParetoTails]  # of every asset's shocks
    logarithmic: bool  # the margins model log returns
    max_move: float

    def scenarios(self, draws: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Blocks of simple returns, with a row for each asset."""
        mean, scale = self.margins.mean, self.margins.volatility
        least, most = 1 / self.max_move - 1, self.max_move - 1
        # Elliptical copulas have a short cut to t and normal shocks.
        laws = [self.laws[j] for j in self.joined]
        students = [law for law in laws if isinstance(law, Student | Normal)]
        if direct := len(students) == len(laws):
            scale[self.joined] *= [law._scale for law in students]
        nu = np.array([law.nu for law in students])
        # An asset that has moved since the fit has risk, but no known dependence.
        woken = scale > 1e-12
        woken[self.joined] = False
        for uniforms in uniform_blocks(self.copula._uniforms_per_draw, draws, rng):
            if direct:
                returns = self.copula._draw_student(uniforms, nu)
            else:
                returns = self.copula._draw_inside(uniforms)
                for row, law in zip(returns, laws, strict=True):
                    row[:] = law._quantile(row)
            if len(self.joined) < len(mean):
                shocks, returns = returns, np.zeros((len(mean), returns.shape[1]))
                returns[self.joined] = shocks
                for j in np.flatnonzero(woken).tolist():
                    returns[j] = self.laws[j]._quantile(open_uniforms(rng, returns.shape[1:]))
            kernels.risk.to_simple_returns(returns, mean, scale, self.logarithmic, least, most)
            yield returns

    def tails(
        self, weights: Floats, levels: tuple[float, ...], draws: int, rng: np.random.Generator
    ) -> list[Tail]:
        losses, done = np.empty(draws), 0
        for returns in self.scenarios(draws, rng):
            kernels.risk.portfolio_losses(returns, weights, losses[done : done + returns.shape[1]])
            done += returns.shape[1]
        return measure(losses, levels)
