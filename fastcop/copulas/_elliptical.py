"""The Gaussian and Student t copulas."""

import math
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np

from fastcop._core import kernels
from fastcop._core.errors import as_count, as_number, check_choice, warn_unconverged
from fastcop._core.labels import Names
from fastcop._core.results import FrozenDict
from fastcop._core.types import Data, Floats, Missing
from fastcop.copulas._base import Copula, CopulaFit, Sample
from fastcop.copulas._correlation import read_correlation
from fastcop.copulas._elliptical_errors import std_errors
from fastcop.copulas._elliptical_fit import LEAST_NU, MOST_NU, estimate


class Elliptical(Copula):
    """The copula of a multivariate t law, or of its limit, the normal."""

    _has_nu: ClassVar[bool]
    _correlation: Floats
    _factor: Floats
    _nu: float

    def _set(self, correlation: Floats, nu: float, names: Names | None) -> Self:
        self.__dict__.update(
            dim=len(correlation),
            names=names,
            _correlation=correlation,
            _factor=np.linalg.cholesky(correlation),
            _nu=nu,
        )
        return self

    @property
    def correlation(self) -> Floats:
        """The correlation matrix."""
        return self._correlation.copy()

    @property
    def rho(self) -> float | Floats:
        """The correlation: a number in two dimensions, else the matrix."""
        return float(self._correlation[0, 1]) if self.dim == 2 else self.correlation

    @property
    def params(self) -> FrozenDict[str, Any]:
        return FrozenDict({"rho": self.rho} | ({"nu": self._nu} if self._has_nu else {}))

    @classmethod
    def fit(
        cls,
        u: Data,
        *,
        method: Literal["ml", "itau"] = "ml",
        cov_type: Literal["rank", "classical"] = "rank",
        missing: Missing = "raise",
    ) -> CopulaFit:
        """Estimate the correlations, and nu for a t copula (from 0.5 to 1,000).

        Parameters
        ----------
        u : array_like of shape (n, dim)
            Points of the unit cube; see `pobs`. Only complete rows are used.
        method : {"ml", "itau"}
            Maximum likelihood; or rho = sin(pi tau / 2), and then nu by likelihood.
        cov_type : {"rank", "classical"}
            "rank" allows for `u` being ranks. "classical" takes the margins as known.
        missing : {"raise", "drop"}
            What to do with NaN after a column's first value.

        Examples
        --------
        >>> u = StudentT(0.6, 4).sample(5000, rng=0)
        >>> fitted = StudentT.fit(u).copula
        >>> round(fitted.rho, 1), round(fitted.nu)
        (0.6, 4)
        """
        check_choice("method", method, ("ml", "itau"))
        check_choice("cov_type", cov_type, ("rank", "classical"))
        sample = Sample.read(u, missing)
        as_count("The number of columns of u", sample.u.shape[1], 2, 2000)
        correlation, nu, loglik, problem = estimate(sample, cls._has_nu, method)
        copula = cls.__new__(cls)._set(correlation, nu, sample.names)
        warn_unconverged(problem)
        return CopulaFit(
            copula=copula,
            method=method,
            loglik=float(copula._logpdf(sample.u).sum()) if loglik is None else loglik,
            nobs=len(sample.u),
            dropped=sample.dropped,
            moved=sample.moved,
            problem=problem,
            cov_type=cov_type,
            _at_bounds=("nu",) if nu in (LEAST_NU, MOST_NU) else (),
            _std_errors=partial(std_errors, sample.u, correlation, nu, method, cov_type),
        )

    @property
    def _estimates(self) -> dict[str, float]:
        if self.dim == 2:
            return dict(self.params)
        names = self.names or range(self.dim)
        rho = self._correlation.tolist()
        pairs = {
            f"rho[{names[i]},{names[j]}]": rho[i][j]
            for i in range(self.dim)
            for j in range(i + 1, self.dim)
        }
        return pairs | ({"nu": self._nu} if self._has_nu else {})

    @property
    def _uniforms_per_draw(self) -> int:
        return self.dim + math.isfinite(self._nu)

    def _logpdf(self, u: Floats) -> Floats:
        out = np.empty(len(u))
        kernels.copulas.elliptical_logpdf(u, self._factor, self._nu, out)
        return out

    def _draw_scores(self, uniforms: Floats) -> Floats:
        kernels.copulas.elliptical_draw(uniforms, self._factor, self._nu)
        return uniforms[-self.dim :]

    def _draw(self, uniforms: Floats) -> Floats:
        scores = self._draw_scores(uniforms)
        kernels.special.evaluate(kernels.special.Function.CDF, scores.reshape(-1), self._nu)
        return scores

    def _draw_student(self, uniforms: Floats, nu: Floats) -> Floats:
        scores = self._draw_scores(uniforms)
        kernels.special.change_law(scores, self._nu, nu)
        return scores

    def __repr__(self) -> str:
        rho = f"{self._correlation[0, 1]:.6g}" if self.dim == 2 else f"<{self.dim} x {self.dim}>"
        nu = f", nu={self._nu:.6g}" if self._has_nu else ""
        return f"{type(self).__name__}(rho={rho}{nu})"


class Gaussian(Elliptical):
    """The Gaussian copula, which has no tail dependence.

    Parameters
    ----------
    rho : float or array_like of shape (dim, dim)
        A correlation in (-1, 1), or a positive definite correlation matrix.
    """

    _has_nu = False

    def __init__(self, rho: Data) -> None:
        correlation, names = read_correlation(rho)
        self._set(correlation, math.inf, names)


class StudentT(Elliptical):
    """The t copula, whose variables are more often extreme together the lower `nu` is.

    Parameters
    ----------
    rho : float or array_like of shape (dim, dim)
        A correlation in (-1, 1), or a positive definite correlation matrix.
    nu : float
        Degrees of freedom: any real number from 0.1 up. Below that, draws overflow a double.
    """

    _has_nu = True

    def __init__(self, rho: Data, nu: float) -> None:
        if not as_number("nu", nu) >= 0.1:
            raise ValueError(f"nu is {nu}, but it must be at least 0.1.")
        correlation, names = read_correlation(rho)
        self._set(correlation, float(nu), names)

    @property
    def nu(self) -> float:
        return self._nu
