"""The assets' joint law for the next day. Live forecasts and backtests both run on this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop.copulas import Copula
from fastcop.risk._sobol import uniform_blocks
from fastcop.risk._tail import Tail, measure
from fastcop.volatility._batch import Filters


class Market(NamedTuple):
    filters: Filters
    copula: Copula
    joined: NDArray[np.intp]  # the assets in the copula: all but those, like cash, that never move
    logarithmic: bool  # the margins model log returns
    max_move: float

    def scenarios(self, draws: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Blocks of simple returns, with a row for each asset."""
        nu, unit_scale = self.filters.shock_law()
        mean, scale = self.filters.mean, self.filters.volatility * unit_scale
        least, most = 1 / self.max_move - 1, self.max_move - 1
        for uniforms in uniform_blocks(self.copula._uniforms_per_draw, draws, rng):
            returns = self.copula._draw_student(uniforms, nu[self.joined])
            if len(self.joined) < len(nu):
                shocks, returns = returns, np.zeros((len(nu), returns.shape[1]))
                returns[self.joined] = shocks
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
