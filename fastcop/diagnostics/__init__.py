"""Tests and plots that check a series, a copula, or a model's residuals."""

from fastcop.diagnostics._goodness_of_fit import goodness_of_fit
from fastcop.diagnostics._identify import Identification, identify
from fastcop.diagnostics._regression import PredictionErrors, breusch_pagan, prediction_errors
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
from fastcop.diagnostics._symmetry import exchangeability, independence, radial_symmetry

__all__ = [
    "Identification",
    "PredictionErrors",
    "acf",
    "acf_plot",
    "arch_lm",
    "breusch_pagan",
    "exchangeability",
    "goodness_of_fit",
    "identify",
    "independence",
    "jarque_bera",
    "ljung_box",
    "pacf",
    "prediction_errors",
    "qq_plot",
    "radial_symmetry",
    "shapiro_wilk",
]
