"""GARCH margins, copulas and portfolio risk, on vector kernels."""

import importlib
from typing import TYPE_CHECKING, Any

from fastcop._core.errors import ConvergenceWarning
from fastcop._core.kernels import show_config
from fastcop._core.version import __version__ as __version__

if TYPE_CHECKING:
    from fastcop import (
        copulas,
        datasets,
        diagnostics,
        distributions,
        pairs,
        regression,
        risk,
        volatility,
    )
    from fastcop._core.storage import dumps, load, loads, save

__all__ = [
    "ConvergenceWarning",
    "copulas",
    "datasets",
    "diagnostics",
    "distributions",
    "dumps",
    "load",
    "loads",
    "pairs",
    "regression",
    "risk",
    "save",
    "show_config",
    "volatility",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fastcop' has no attribute {name!r}")
    if name in ("dumps", "load", "loads", "save"):
        return getattr(importlib.import_module("fastcop._core.storage"), name)
    return importlib.import_module(f"fastcop.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
