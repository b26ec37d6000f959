"""Newton's method for a likelihood of any number of parameters, some of them bounded.

The compiled solver has a fixed capacity, which a regression can exceed.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcop._core.types import Floats

Objective = Callable[[Floats], tuple[float, Floats, Floats]]  # the value, gradient and Hessian


class Peak(NamedTuple):
    x: Floats
    value: float
    converged: bool


Climbed = TypeVar("Climbed", bound=Any)  # anything with a Peak's `value` and `converged`


def highest(peaks: Iterable[Climbed]) -> Climbed:
    """The best, where one that converged wins a near tie."""
    return max(
        peaks, key=lambda p: -math.inf if p.value != p.value else p.value + 1e-4 * p.converged
    )


def maximize(objective: Objective, x: Floats, lower: Floats, upper: Floats) -> Peak:
    """The parameters should be on scales where a step of 1 is a long one."""
    x = np.minimum(np.maximum(x, lower), upper)
    value, gradient, hessian = objective(x)
    for _ in range(300):
        if not math.isfinite(value + hessian.sum()):
            break
        if np.count_nonzero((x == lower) | (x == upper)):
            step = _step_along_bounds(gradient, hessian, x == lower, x == upper)
        else:
            step = _step(gradient, hessian)
        promise, longest = float(gradient @ step), max(map(abs, step.tolist()))
        if promise < 1e-7 and longest < 1e-3:
            return Peak(np.minimum(np.maximum(x + step, lower), upper), value + promise / 2, True)
        step /= max(1, longest / 2)
        for _ in range(30):
            trial = np.minimum(np.maximum(x + step, lower), upper)
            found = objective(trial)
            if found[0] > value:
                break
            step *= 0.4
        else:
            return Peak(x, value, promise < 1e-5)
        x, (value, gradient, hessian) = trial, found
    return Peak(x, value, False)


def _step_along_bounds(
    gradient: Floats, hessian: Floats, at_lower: NDArray[np.bool_], at_upper: NDArray[np.bool_]
) -> Floats:
    """Hold what the gradient pushes outward, and then what the step does too."""
    step, held = gradient, np.zeros(len(gradient), np.bool_)
    for _ in range(2):
        held |= (at_upper & (step > 0)) | (at_lower & (step < 0))
        step = np.zeros(len(gradient))
        step[~held] = _step(gradient[~held], hessian[np.ix_(~held, ~held)])
    return step


def _step(gradient: Floats, hessian: Floats) -> Floats:
    """Where the likelihood curves upward, it climbs as if that curved down."""
    from scipy.linalg.lapack import dposv

    _, step, failed = dposv(-hessian, gradient)
    if failed:
        unit = 1 / np.sqrt(np.abs(hessian.diagonal()) + 1e-9)
        curvatures, axes = np.linalg.eigh(hessian * unit * unit[:, None])
        step = unit * (axes @ ((unit * gradient) @ axes / (np.abs(curvatures) + 1e-11)))
    return np.asarray(step)
