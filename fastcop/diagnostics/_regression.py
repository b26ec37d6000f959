"""Tests of a regression's residuals."""

import numpy as np

from fastcop._core.results import HypothesisTest, chi_squared_test
from fastcop._core.types import Data
from fastcop._stats.serial import centred
from fastcop.regression import RegressionFit, ols


def breusch_pagan(fit: RegressionFit | Data, X: Data = None) -> HypothesisTest:
    """Test that the errors' variance does not depend linearly on the regressors.

    It is Koenker's form, n R^2 of the squared residuals, which needs no normal errors.

    Parameters
    ----------
    fit : a regression fit, or residuals
    X : array_like, optional
        What the variance may depend on. By default, the fit's regressors.
    """
    if isinstance(fit, RegressionFit):
        squares = centred(fit._observed_shocks() ** 2, "squares")
        if X is None:
            points = fit._points - fit._points.mean(axis=1, keepdims=True)
            _, sizes, axes = np.linalg.svd(points, full_matrices=False)
            explained = axes[sizes > 1e-8 * np.linalg.norm(fit._points)] @ squares
            if not len(explained):
                raise ValueError("The fit has no regressor for the variance to depend on.")
            share = float(explained @ explained / (squares @ squares))
            return chi_squared_test(len(squares) * share, len(explained))
        residuals, missing = fit.std_resid, "drop"
    elif X is None:
        raise TypeError("breusch_pagan takes a regression fit, or residuals and X.")
    else:
        residuals, missing = fit, "raise"
    auxiliary = ols(np.square(residuals), X, missing=missing)  # type: ignore[arg-type]
    return chi_squared_test(auxiliary.nobs * auxiliary.r_squared, len(auxiliary.coef) - 1)
