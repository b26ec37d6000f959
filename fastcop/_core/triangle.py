"""A symmetric matrix as its lower triangle, row by row."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=8)
def indices(dim: int) -> tuple[Any, ...]:
    """Each entry's row, and its column."""
    return np.tril_indices(dim)


@lru_cache(maxsize=8)
def places(dim: int) -> NDArray[np.intp]:
    """The matrix of each entry's place in the triangle."""
    i, j = np.indices((dim, dim))
    return np.asarray(np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j))
