"""The checks around each call of a kernel. Their implementations are chosen by type.

A bad value gives NaN, as Numba loses an exception that is raised inside `prange`.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fastcop.numba._handles import COPULA, FIT, caller, numba, two_doubles

Function = TypeVar("Function", bound=Callable[..., Any])
types = numba.types
_POINTER = types.CPointer(types.float64)
# `fill` in csrc/bivariate/kernels.pyx, and `step` in csrc/volatility/kernels.pyx.
_FILL = types.intc, _POINTER, types.intp, types.intp, types.intp, _POINTER, types.intc
_fill = caller(COPULA, types.intc, *_FILL)
_step = caller(FIT, types.float64, _POINTER, types.float64)


def compiled(function: Function) -> Function:
    return numba.njit(nogil=True)(function)  # type: ignore[no-any-return]


def evaluate(copula: Any, quantity: int, first: Any, second: Any) -> Any:
    raise NotImplementedError("Only compiled code calls this.")


def advance(fit: Any, state: Any, r: float) -> tuple[float, float]:
    raise NotImplementedError("Only compiled code calls this.")


@numba.extending.overload(evaluate)
def _evaluate(copula: Any, quantity: Any, first: Any, second: Any) -> Any:
    def at_point(copula: Any, quantity: Any, first: Any, second: Any) -> Any:
        point = two_doubles()
        point[0], point[1] = first, second
        return point[0] if _fill(copula, (quantity, point, 1, 0, 8, point, 0)) else math.nan

    def at_points(copula: Any, quantity: Any, first: Any, second: Any) -> Any:
        n = len(first)
        if len(second) != n:
            raise ValueError("A copula's two vectors must be of one length.")
        points, values = np.empty((2, n)), np.empty(n)
        for i in range(n):
            points[0, i] = first[i] if 0 <= first[i] <= 1 else math.nan
            points[1, i] = second[i] if 0 <= second[i] <= 1 else math.nan
        _fill(copula, (quantity, points.ctypes, n, 8, 8 * n, values.ctypes, 0))
        return values

    if copula == COPULA and _is_real(first) and _is_real(second):
        return at_point
    if copula == COPULA and _is_vector(first) and _is_vector(second):
        return at_points
    raise numba.TypingError("The arguments must be a copula, and two numbers or two vectors.")


@numba.extending.overload(advance)
def _advance(fit: Any, state: Any, r: Any) -> Any:
    def move(fit: Any, state: Any, r: Any) -> Any:
        if len(state) != fit._state_size:
            raise ValueError("state is not of this fit's size. Take it from garch_state(fit).")
        volatility = _step(fit, (state.ctypes, r))
        return state[0], volatility

    if fit == FIT and state == types.float64[::1] and _is_real(r):
        return move
    raise numba.TypingError(
        "The arguments must be a volatility fit, its garch_state, and a number."
    )


def _is_real(kind: Any) -> bool:
    return isinstance(kind, types.Float | types.Integer)


def _is_vector(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and _is_real(kind.dtype)
