"""Standard errors of a volatility fit, from its exact scores and Hessian."""

import numpy as np

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop.volatility._layout import INVERSE_NU, Layout

COV_TYPES = ("sandwich", "classical", "opg")


def std_errors(layout: Layout, series: Floats, theta: Floats, cov_type: str) -> Floats:
    """Parameters move only along the limits on which they lie; one that cannot move gets NaN."""
    from scipy.linalg import null_space

    # In units of the series' own size, so that no product overflows and the matrices are balanced.
    size = float(np.nanstd(series)) or 1.0
    units = np.r_[size, size**2, np.ones(layout.size - 2)]
    scores = np.empty((layout.size, np.count_nonzero(~np.isnan(series))))
    hessian = np.empty((layout.size, layout.size))
    kernels.volatility.evaluate(layout._asdict(), series / size, theta / units, scores, hessian)

    unused = np.delete(np.eye(layout.size), layout.in_use, axis=0)
    free = null_space(np.vstack([unused, *layout.active_limits(theta, size**2).values()]))
    outer = free.T @ scores @ scores.T @ free
    information = outer if cov_type == "opg" else -free.T @ hessian @ free
    try:
        np.linalg.cholesky(information)
    except np.linalg.LinAlgError:  # not a peak: some parameter is not identified
        return np.full(len(layout.names), np.nan)
    covariance = np.linalg.inv(information)
    if cov_type == "sandwich":
        covariance = covariance @ outer @ covariance

    effect = layout.linear_part() @ free
    errors: Floats = units * np.sqrt(np.abs(np.einsum("ij,jk,ik->i", effect, covariance, effect)))
    errors[np.abs(effect).max(axis=1) < 1e-12] = np.nan
    if layout.student:
        errors[INVERSE_NU] /= theta[INVERSE_NU] ** 2
    return errors[layout.in_use]
