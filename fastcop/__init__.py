"""GARCH margins, copulas and portfolio risk, on vector kernels."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from fastcop._core.errors import ConvergenceWarning
from fastcop._core.kernels import show_config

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

__version__ = "0.1.0"
__all__ = [
    "ConvergenceWarning",
    "copulas",
    "datasets",
    "diagnostics",
    "distributions",
    "pairs",
    "regression",
    "risk",
    "show_config",
    "volatility",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module 'fastcop' has no attribute {name!r}")
    return importlib.import_module(f"fastcop.{name}")
