"""Least squares, and robust, quantile, elliptical, skew and copula regression."""

from fastcop._stats.influence import LocalInfluence
from fastcop.regression._capm import CAPMFit, capm
from fastcop.regression._compare import compare
from fastcop.regression._copula import copula
from fastcop.regression._copula_fit import CopulaRegressionFit
from fastcop.regression._dvine import DVineFit, dvine
from fastcop.regression._elliptical import EllipticalFit, JointFit, elliptical
from fastcop.regression._fit import RegressionFit, RegressionFits
from fastcop.regression._least_squares import LeastSquaresFit, LogLinearFit, log_linear, ols, wls
from fastcop.regression._quantile import QuantileFit, quantile
from fastcop.regression._robust import MMFit, RobustFit, mm, robust
from fastcop.regression._rolling import RollingRegression, rolling
from fastcop.regression._skew import SkewFit, skew

__all__ = [
    "CAPMFit",
    "CopulaRegressionFit",
    "DVineFit",
    "EllipticalFit",
    "JointFit",
    "LeastSquaresFit",
    "LocalInfluence",
    "LogLinearFit",
    "MMFit",
    "QuantileFit",
    "RegressionFit",
    "RegressionFits",
    "RobustFit",
    "RollingRegression",
    "SkewFit",
    "capm",
    "compare",
    "copula",
    "dvine",
    "elliptical",
    "log_linear",
    "mm",
    "ols",
    "quantile",
    "robust",
    "rolling",
    "skew",
    "wls",
]
