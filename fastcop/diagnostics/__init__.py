"""Tests and plots that check a series, or a model's residuals."""

from fastcop.diagnostics._regression import breusch_pagan
from fastcop.diagnostics._series import (
    acf,
    acf_plot,
    arch_lm,
    jarque_bera,
    ljung_box,
    pacf,
    qq_plot,
    shapiro_wilk,
)

__all__ = [
    "acf",
    "acf_plot",
    "arch_lm",
    "breusch_pagan",
    "jarque_bera",
    "ljung_box",
    "pacf",
    "qq_plot",
    "shapiro_wilk",
]
