"""Tests of a fit's standardised residuals."""

from dataclasses import dataclass

from fastcop._core.results import HypothesisTest, show_table
from fastcop._core.types import Floats
from fastcop._stats import normality, serial
from fastcop.volatility._layout import Layout


@dataclass(frozen=True, repr=False)
class ResidualTests:
    """Small p-values say that the model has missed something.

    Attributes
    ----------
    ljung_box
        Autocorrelation, which an ARMA mean should have taken out.
    ljung_box_squared, arch_lm
        Clustering, which the variance recursion should have taken out.
    jarque_bera
        Skewness and kurtosis unlike the normal law's, which call for another `dist`.
    """

    ljung_box: HypothesisTest
    ljung_box_squared: HypothesisTest
    arch_lm: HypothesisTest
    jarque_bera: HypothesisTest
    lags: int

    @classmethod
    def _of(cls, layout: Layout, shocks: Floats, lags: int) -> "ResidualTests":
        return cls(
            serial.ljung_box(shocks, lags, layout.ar + layout.ma),
            serial.ljung_box(shocks**2, lags, 0),
            serial.arch_lm(shocks, lags),
            normality.jarque_bera(shocks),
            lags,
        )

    def __repr__(self) -> str:
        tests = {
            f"Ljung-Box, {self.lags} lags": self.ljung_box,
            "Ljung-Box of the squares": self.ljung_box_squared,
            "ARCH-LM": self.arch_lm,
            "Jarque-Bera": self.jarque_bera,
        }
        rows = [[name, f"{x.statistic:.2f}", f"{x.pvalue:.3f}"] for name, x in tests.items()]
        return show_table([["", "statistic", "p-value"], *rows])
