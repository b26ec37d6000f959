"""The empirical copula, plain and smoothed."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NoReturn, Self

import numpy as np

from fastcop._core import kernels
from fastcop._core.errors import as_between, check_choice
from fastcop._core.random import seeded_by
from fastcop._core.results import FrozenDict
from fastcop._core.types import Data, Floats, Missing
from fastcop.copulas import _measures
from fastcop.copulas._base import CDF, HFUNC1, HFUNC2, HINV1, LOGPDF, QUANTITIES, Copula
from fastcop.copulas._fit import CopulaFit
from fastcop.copulas._ranks import distinct_ranks, ranked_points
from fastcop.copulas._sample import Sample
from fastcop.copulas._smoothing import SMOOTHINGS, Smoother, Smoothing


class Empirical(Copula):
    """The copula of a set of points, in any dimension.

    Parameters
    ----------
    u : array_like of shape (n, dim)
        Points of the unit cube; see `pobs`.
    smoothing : {None, "beta", "checkerboard", "kernel"}
        With None, `cdf` is the share of the rows that are at most the point in every column, so
        tied values enter together; there is no density, and no draws. The others are true copulas
        that use only the ranks, with ties in a random, fixed order.
    bandwidth : float, optional
        The kernel's standard deviation in normal scores, from 0.001 to 10; by default n^(-1/3).
    missing : {"raise", "drop"}
        Only complete rows are used, and `dropped` counts the others.

    Examples
    --------
    >>> u = [[0.2, 0.4], [0.4, 0.2], [0.6, 0.8], [0.8, 0.6]]
    >>> Empirical(u).cdf([[0.4, 0.4], [0.7, 0.7], [0.7, 0.8]])
    array([0.5 , 0.5 , 0.75])
    >>> Empirical(u, "beta").cdf([0.3, 1.0])
    array([0.3])
    """

    u: Floats
    smoothing: Smoothing | None
    bandwidth: float | None
    dropped: int
    _any_dim = True
    _drawn_by_inversion = _has_likelihood = _composable = False

    def __init__(
        self,
        u: Data,
        smoothing: Smoothing | None = None,
        *,
        bandwidth: float | None = None,
        missing: Missing = "raise",
    ) -> None:
        if smoothing is not None:
            check_choice("smoothing", smoothing, SMOOTHINGS, also="None")
        sample = Sample.read(u, None, missing, spread_ties=False, move_inside=False)
        if bandwidth is not None:
            if smoothing != "kernel":
                raise ValueError("bandwidth is the kernel's, so it needs smoothing='kernel'.")
            bandwidth = as_between("bandwidth", bandwidth, 0.001, 10)
        elif smoothing == "kernel":
            bandwidth = len(sample.u) ** (-1 / 3)
        points = np.array(sample.u, order="F")
        points.flags.writeable = False
        self.__dict__.update(u=points, smoothing=smoothing, bandwidth=bandwidth, dim=sample.dim)
        self.__dict__.update(names=sample.names, dropped=sample.dropped)

    @classmethod
    def fit(
        cls,
        u: Data,
        smoothing: Smoothing = "beta",
        *,
        bandwidth: float | None = None,
        missing: Missing = "raise",
    ) -> CopulaFit:
        """A smoothed form as a fit, for models that refit their copula.

        Its `loglik` is NaN: at the points that it is made from, its density is no measure of fit.
        """
        check_choice("smoothing", smoothing, SMOOTHINGS)
        sample = Sample.read(u, None, missing, spread_ties=False, move_inside=False)
        return CopulaFit._of(
            cls(sample, smoothing, bandwidth=bandwidth),
            sample,
            method=f"{smoothing} smoothing",
            cov_type="none",
            loglik=math.nan,
            problem=sample.problem(True),
            at_bounds=(),
            std_errors=partial(np.empty, 0),
        )

    @property
    def params(self) -> FrozenDict[str, Any]:
        return FrozenDict(u=self.u, smoothing=self.smoothing, bandwidth=self.bandwidth)

    @property
    def tau(self) -> Any:
        """The points' own Kendall's tau-b: a number, or a matrix beyond two variables."""
        return self._number_or_matrix(_measures.kendall_tau(self.u))

    @property
    def spearman_rho(self) -> Any:
        """The points' own Spearman's rho."""
        return self._number_or_matrix(_measures.spearman_rho(self.u))

    @property
    def tail_dependence(self) -> tuple[Any, Any]:
        """The estimates by `copulas.tail_dependence`. A smoothed form's own limits are 0."""
        lower, upper = _measures.tail_dependence(self.u)
        return self._number_or_matrix(lower), self._number_or_matrix(upper)

    def __repr__(self) -> str:
        smoothing = f", {self.smoothing!r}" if self.smoothing else ""
        bandwidth = f", bandwidth={self.bandwidth:.3g}" if self.bandwidth else ""
        return f"Empirical(<{len(self.u):,} x {self.dim}>{smoothing}{bandwidth})"

    @property
    def _components(self) -> NoReturn:
        raise TypeError("An empirical copula has no bivariate kernel.")

    @property
    def _pair(self) -> Self:
        if self.dim == 2:
            return self
        return type(self)(self.u[:, :2], self.smoothing, bandwidth=self.bandwidth)

    @property
    def _estimates(self) -> dict[str, float]:
        return {}

    @property
    def _cell_edges(self) -> Floats:
        if self.smoothing == "checkerboard":
            return np.linspace(0, 1, len(self.u) + 1)
        cells = 100 + int(10 / (self.bandwidth or len(self.u) ** -0.5))
        return np.sin(np.linspace(0, np.pi / 2, cells + 1)) ** 2

    @cached_property
    def _kernel(self) -> Callable[[int, Data], None]:
        return lambda quantity, u: None

    def _values(self, quantity: int, u: Floats) -> Floats:
        if quantity > CDF and self.dim != 2:
            raise self._two_variables_only(QUANTITIES[quantity])
        if not (known := ~np.isnan(u).any(axis=1)).all():
            values = np.full(len(u), np.nan)
            values[known] = self._values(quantity, u[known])
            return values
        if quantity == CDF and not self.smoothing:
            points, margins = self._count_kernels
            counts = np.zeros(len(u))
            points.add_counts(margins.at_most(u), counts)
            return counts / len(self.u)
        smoother = self._smoothing_kernel
        if quantity == CDF:
            return smoother.cdf(u)
        if quantity < CDF:
            with np.errstate(over="ignore"):
                return smoother.logpdf(u) if quantity == LOGPDF else np.exp(smoother.logpdf(u))
        if quantity in (HFUNC1, HFUNC2):
            return smoother.hfunc(u, int(quantity == HFUNC2))
        return smoother.hinv(u, int(quantity != HINV1))

    @cached_property
    def _count_kernels(self) -> tuple[Any, Any]:
        """Ties may be in any order, as a limit never falls among them."""
        points = kernels.empirical.Points(ranked_points(self.u.T))
        return points, kernels.empirical.Margins(np.sort(self.u.T))

    @cached_property
    def _smoothing_kernel(self) -> Smoother:
        if not self.smoothing:
            raise ValueError(
                "Without smoothing, an empirical copula has only a cdf. "
                "Pass smoothing='beta', 'checkerboard' or 'kernel'."
            )
        return Smoother(distinct_ranks(self.u.T), self.smoothing, self.bandwidth or 1)

    @property
    def _uniforms_per_draw(self) -> int:
        return 1

    def _draw(self, uniforms: Floats) -> Floats:
        """The uniforms choose the points, and seed the scatter about them."""
        rng = seeded_by(uniforms)
        return self._smoothing_kernel.scatter((uniforms[0] * len(self.u)).astype(np.intp), rng)
