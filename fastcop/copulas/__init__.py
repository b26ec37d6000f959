"""Copulas, and the ranks that they are fitted to."""

from fastcop._core.results import Ranking
from fastcop.copulas._archimedean import Clayton, Frank, Gumbel, Joe
from fastcop.copulas._base import Copula
from fastcop.copulas._elliptical import Gaussian, StudentT
from fastcop.copulas._families import BB1, BB6, BB7, BB8, N13, N14, Independence, Tawn
from fastcop.copulas._fit import CopulaFit
from fastcop.copulas._mixture import Mixture
from fastcop.copulas._ranks import kendall_tau, pobs
from fastcop.copulas._select import select
from fastcop.copulas._spec import Spec

__all__ = [
    "BB1",
    "BB6",
    "BB7",
    "BB8",
    "N13",
    "N14",
    "Clayton",
    "Copula",
    "CopulaFit",
    "Frank",
    "Gaussian",
    "Gumbel",
    "Independence",
    "Joe",
    "Mixture",
    "Ranking",
    "Spec",
    "StudentT",
    "Tawn",
    "kendall_tau",
    "pobs",
    "select",
]
