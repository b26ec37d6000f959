"""Standard errors of a volatility fit, from its exact scores and Hessian."""

import numpy as np

from fastcop._core import kernels
from fastcop._core.types import Floats
from fastcop.volatility._laws import GeneralisedError
from fastcop.volatility._layout import Layout

COV_TYPES = ("sandwich", "classical", "opg")


def derivatives(layout: Layout, observed: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """Each day's score, in rows, and the Hessian."""
    scores = np.empty((len(observed) - layout.ar, layout.size))
    hessian = np.empty((layout.size, layout.size))
    kernels.volatility.differentiate(layout.fields, theta, observed, scores, hessian, observed)
    return np.diff(scores, axis=0, prepend=0), hessian


def std_errors(layout: Layout, series: Floats, theta: Floats, cov_type: str) -> Floats:
    """Parameters move only along the limits on which they lie; one that cannot move gets NaN."""
    from scipy.linalg import null_space

    # In units of the series' own size, so that no product overflows and the matrices are balanced.
    observed = series[~np.isnan(series)]
    size = float(observed.std()) or 1.0
    shrink, offset = layout.change_of_units(1 / size)
    scores, hessian = derivatives(layout, observed / size, shrink @ theta + offset)
    outer = scores.T @ scores
    if layout.family is GeneralisedError:  # a few residuals near 0 rule its curvature by the mean
        means = slice(layout.omega)
        hessian[means, means] = -outer[means, means]

    unused = np.delete(np.eye(layout.size), layout.in_use, axis=0)
    free = null_space(np.vstack([unused, *layout.active_limits(theta, size).values()]))
    outer = free.T @ outer @ free
    information = outer if cov_type == "opg" else -free.T @ hessian @ free
    if not np.isfinite(information).all() or (np.linalg.eigvalsh(information) <= 0).any():
        return np.full(len(layout.names), np.nan)  # not a peak: some parameter is not identified
    covariance = np.linalg.inv(information)
    if cov_type == "sandwich":
        covariance = covariance @ outer @ covariance

    grow = layout.change_of_units(size)[0]
    units = np.diag(grow)
    effect = layout.linear_part @ (grow / units[:, None]) @ free
    errors: Floats = units * np.sqrt(np.abs(np.einsum("ij,jk,ik->i", effect, covariance, effect)))
    errors[np.abs(effect).max(axis=1, initial=0) < 1e-12] = np.nan
    errors[layout.shapes][:1] /= theta[layout.shapes][:1] ** 2
    return errors[layout.in_use]
