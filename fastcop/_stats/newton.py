"""Newton's method for a likelihood of any number of parameters, some of them bounded.

The compiled solver has a fixed capacity, which a regression can exceed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcop._core.types import Floats

Objective = Callable[[Floats], tuple[float, Floats, Floats]]  # the value, gradient and Hessian


class Summit(NamedTuple):
    x: Floats
    value: float
    converged: bool


def maximize(objective: Objective, x: Floats, lower: Floats, upper: Floats) -> Summit:
    """The parameters should be on scales where a step of 1 is a long one."""
    x = np.clip(x, lower, upper)
    value, gradient, hessian = objective(x)
    for _ in range(300):
        if not np.isfinite(value + hessian.sum()):
            break
        free = x != np.where(gradient > 0, upper, lower)
        step = _step(gradient, hessian, free)
        if (blocked := free & (x == np.where(step > 0, upper, lower))).any():
            step = _step(gradient, hessian, free & ~blocked)
        if (promise := float(gradient @ step)) < 1e-7 and np.abs(step).max() < 1e-3:
            return Summit(np.clip(x + step, lower, upper), value + promise / 2, True)
        step /= max(1, np.abs(step).max() / 2)
        for _ in range(30):
            trial = np.clip(x + step, lower, upper)
            found = objective(trial)
            if found[0] > value:
                break
            step *= 0.4
        else:
            return Summit(x, value, promise < 1e-5)
        x, (value, gradient, hessian) = trial, found
    return Summit(x, value, False)


def _step(gradient: Floats, hessian: Floats, free: NDArray[np.bool_]) -> Floats:
    """Where the likelihood curves upward, it climbs as if that curved down."""
    step = np.zeros(len(gradient))
    block = hessian if free.all() else hessian[np.ix_(free, free)]
    unit = 1 / np.sqrt(np.abs(block.diagonal()) + 1e-9)
    curvatures, axes = np.linalg.eigh(block * unit * unit[:, None])
    step[free] = unit * (axes @ ((unit * gradient[free]) @ axes / (np.abs(curvatures) + 1e-11)))
    return step
