"""Copulas, and the ranks that they are fitted to."""

from fastcop.copulas._base import Copula, CopulaFit, Spec
from fastcop.copulas._elliptical import Gaussian, StudentT
from fastcop.copulas._ranks import kendall_tau, pobs

__all__ = ["Copula", "CopulaFit", "Gaussian", "Spec", "StudentT", "kendall_tau", "pobs"]
