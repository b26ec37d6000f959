"""Compiles users' own functions with Numba, which is imported only then."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def import_numba() -> Any:
    try:
        import numba
    except ImportError as error:
        raise ImportError("This needs Numba, which is fastcop's 'numba' extra.") from error
    return numba


def users_function(function: Callable[..., Any]) -> Any:
    """Compiled anew, with its indexes checked, so that a slip in it cannot corrupt memory."""
    plain = getattr(function, "py_func", function)
    return import_numba().njit(boundscheck=True)(plain) if inspect.isfunction(plain) else function


def name_of(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", "custom"))


@contextmanager
def compiling(what: str, signature: str) -> Iterator[Any]:
    """Gives Numba, and explains its refusal of the user's function."""
    numba = import_numba()
    try:
        yield numba
    except (numba.core.errors.NumbaError, TypeError) as error:
        raise TypeError(
            f"Numba cannot compile {what}, which must take {signature}. Its reason is above."
        ) from error
