"""Copulas, and the ranks that they are fitted to."""

from fastcop._core.results import Ranking
from fastcop.copulas._archimedean import Clayton, Frank, Gumbel, Joe
from fastcop.copulas._base import Copula
from fastcop.copulas._dcc import DCC
from fastcop.copulas._dynamic import DynamicFit
from fastcop.copulas._elliptical import Gaussian, StudentT
from fastcop.copulas._empirical import Empirical
from fastcop.copulas._families import BB1, BB6, BB7, BB8, N13, N14, Independence, Tawn
from fastcop.copulas._fit import CopulaFit
from fastcop.copulas._gas import GAS
from fastcop.copulas._kcr import KCR, KCRFit
from fastcop.copulas._measures import kendall_tau, spearman_rho, tail_dependence
from fastcop.copulas._mixture import Mixture
from fastcop.copulas._ranks import pobs
from fastcop.copulas._select import select
from fastcop.copulas._spec import Spec
from fastcop.copulas._vine import Edge, Vine
from fastcop.copulas._vine_fit import VineFit

__all__ = [
    "BB1",
    "BB6",
    "BB7",
    "BB8",
    "DCC",
    "GAS",
    "KCR",
    "N13",
    "N14",
    "Clayton",
    "Copula",
    "CopulaFit",
    "DynamicFit",
    "Edge",
    "Empirical",
    "Frank",
    "Gaussian",
    "Gumbel",
    "Independence",
    "Joe",
    "KCRFit",
    "Mixture",
    "Ranking",
    "Spec",
    "StudentT",
    "Tawn",
    "Vine",
    "VineFit",
    "kendall_tau",
    "pobs",
    "select",
    "spearman_rho",
    "tail_dependence",
]
