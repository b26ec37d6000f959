"""Randomised Sobol points: one point set, under independent digital shifts.

Draw i is under shift i % REPLICATES. Each shift's draws give an unbiased estimate, so the spread
among the shifts measures the Monte Carlo error.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop.copulas._conditioning import GROUPS

REPLICATES = GROUPS
_BLOCK = 1024  # points: blocks bound the memory, whatever the number of draws


def uniform_blocks(
    dim: int, draws: int, rng: np.random.Generator, most: int | None = None
) -> Iterator[Floats]:
    """Arrays of shape (dim, some draws), strictly inside (0, 1), of about `most` draws or fewer."""
    size = min(_BLOCK, 1 + most // REPLICATES) if most is not None else _BLOCK
    shifts = 1 + rng.integers(2**52, size=(dim, REPLICATES)) / 2**52
    count = -(-draws // REPLICATES)
    points = _points(dim, (count - 1).bit_length())[:, :count]
    for start in range(0, count, size):
        block = points[:, start : start + size]
        uniforms = np.empty((dim, block.shape[1] * REPLICATES))
        kernels.risk.shift_points(block, shifts, uniforms)
        yield np.ascontiguousarray(uniforms[:, : draws - start * REPLICATES])


@lru_cache(maxsize=2)
def _points(dim: int, log2_count: int) -> NDArray[np.uint32]:
    from scipy.stats.qmc import Sobol

    points = Sobol(dim, scramble=False).random_base2(log2_count)
    return np.ascontiguousarray(points.T * 2.0**32, dtype=np.uint32)
