"""Pseudo-observations and Kendall's tau."""

import numpy as np
from numpy.typing import NDArray

from fastcop._core import kernels
from fastcop._core.errors import check_size
from fastcop._core.table import read_table
from fastcop._core.types import Data, Floats, Missing
from fastcop.copulas._rank_correction import rank_correction


def pobs(x: Data) -> Data:
    """Pseudo-observations: each column's ranks over n + 1.

    Ties share their average rank. NaN stays NaN, and does not count in its column's n.

    Examples
    --------
    >>> pobs([[0.3, 10], [-1.2, 30], [0.8, 30]])
    array([[0.5  , 0.25 ],
           [0.25 , 0.625],
           [0.75 , 0.625]])
    """
    table = read_table(x, "x")
    u = scaled_ranks(table.by_column())
    if table.flat:
        return table.labels.series(u[0], table.labels.names[0] if table.labels.names else "pobs")
    return table.labels.matrix(u.T)


def kendall_tau(x: Data, *, missing: Missing = "raise") -> Data:
    """The matrix of Kendall's tau-b between the columns of `x`.

    A pair uses the rows where both have a value, and is NaN if either is constant there. NaN after
    a column's first value needs `missing="drop"`.

    Examples
    --------
    >>> kendall_tau([[1, 1], [2, 3], [3, 2], [4, 4]]).round(3)
    array([[1.   , 0.667],
           [0.667, 1.   ]])
    """
    table = read_table(x, "x")
    if len(table) < 2 or table.width < 2:
        raise ValueError(f"x has shape {table.values.shape}, but tau needs two rows and columns.")
    check_size("The matrix of tau", table.width**2)
    table.count_missing(missing)
    return table.labels.square(tau_matrix(table.by_column()))


def scaled_ranks(series: Floats) -> Floats:
    """Of each row."""
    u = np.empty(series.shape)
    kernels.ranks.rank(series, np.argsort(series, axis=1), scaled=u)
    return u


def tau_matrix(series: Floats, weights: Floats | None = None) -> Floats:
    """Between the rows. A pair of observations counts the product of their weights."""
    tau = np.eye(len(series))
    kernels.ranks.kendall(*_lowest_ranks(series), weights, tau)
    return tau


def tau_influence(series: Floats, weights: Floats) -> Floats:
    """Each observation's influence on each pair's tau, in the order of `np.triu_indices`."""
    ranks, order = _lowest_ranks(series)
    n = series.shape[1]
    first, second = np.triu_indices(len(series), 1)
    concordance, signs = np.zeros((len(first), n)), np.empty(n)
    for out, i, j in zip(concordance, first, second, strict=True):
        for way in (1, -1):
            rows = order[i, ::way]
            kernels.ranks.signs_to_earlier(ranks[i, rows], ranks[j, rows], weights[rows], signs)
            out[rows] += way * signs
    untied = 2 * ranks.mean(axis=1)  # how many of the others an observation is not tied with
    concordance /= np.sqrt(untied[first] * untied[second])[:, None]
    return _centred(2 * concordance.T, weights)


def rho_matrix(series: Floats, weights: Floats) -> Floats:
    """Spearman's rho between the rows."""
    covariance = np.cov(_weighted_ranks(series, weights), aweights=weights)
    scale = np.sqrt(np.diag(covariance))
    with np.errstate(invalid="ignore", divide="ignore"):
        rho: Floats = np.clip(covariance / np.outer(scale, scale), -1, 1)
    np.fill_diagonal(rho, 1)
    return rho


def rho_influence(series: Floats, weights: Floats) -> Floats:
    """As `tau_influence`, for Spearman's rho."""
    first, second = np.triu_indices(len(series), 1)
    u = _weighted_ranks(series, weights).T

    def products(points: Floats) -> Floats:
        return 12 * points[:, first] * points[:, second]

    correction = rank_correction(u, lambda points: weights[:, None] * products(points))
    return _centred(products(u) + correction, weights)


def _centred(effects: Floats, weights: Floats) -> Floats:
    centred: Floats = weights[:, None] * (effects - np.average(effects, axis=0, weights=weights))
    return centred


def _weighted_ranks(series: Floats, weights: Floats) -> Floats:
    """The share of the weight below each value, and half of that tied with it."""
    ranks = np.empty(series.shape)
    for out, lowest in zip(ranks, _lowest_ranks(series)[0], strict=True):
        mass = np.bincount(lowest, weights) / weights.sum()
        out[:] = (np.cumsum(mass) - mass / 2)[lowest]
    return ranks


def _lowest_ranks(series: Floats) -> tuple[NDArray[np.intc], NDArray[np.intp]]:
    order = np.argsort(series, axis=1)
    ranks = np.empty(series.shape, np.intc)
    kernels.ranks.rank(series, order, lowest=ranks)
    return ranks, order
