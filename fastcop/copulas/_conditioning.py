"""Draws of a copula in which some variables are held at given values.

A given value is a probability with its complement, so that both tails keep their digits.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fastcop._core import special
from fastcop._core.random import seeded_by
from fastcop._core.types import Floats
from fastcop.copulas._base import HINV1, HINV2, Copula, Sampler

Given = Mapping[int, tuple[float, float]]
GROUPS = 16  # each is resampled alone; as in fastcop.risk._sobol, so that their spread is the error
_OVERSAMPLING = 4
_LEAST_EFFICIENCY = 0.02
_PILOT, _PROPOSAL_NU = 8192, 10.0


class Conditioned(Sampler):
    @property
    def efficiency(self) -> float | None:
        """The effective sample size for each draw, or None if the draws are exact."""
        return None


class Inverted(Conditioned):
    """Every variable is given, or all but one of two."""

    def __init__(self, copula: Copula, given: Given) -> None:
        self.copula, self.given, self.dim = copula, _held(given), copula.dim

    @property
    def _uniforms_per_draw(self) -> int:
        return 1

    def _draw(self, uniforms: Floats) -> Floats:
        u = np.empty((self.dim, uniforms.shape[1]))
        for j in range(self.dim):
            u[j] = self.given[j] if j in self.given else uniforms[0]
        if len(self.given) < self.dim:
            free = int(0 in self.given)
            u[free] = self.copula._values(HINV1 if free else HINV2, u.T)
        return u


class Proposal(NamedTuple):
    """A t law of the free variables' normal scores."""

    mean: Floats
    factor: Floats

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The scores, and their log-density but for a constant."""
        t = rng.standard_normal((len(self.mean), count))
        t /= np.sqrt(rng.chisquare(_PROPOSAL_NU, count) / _PROPOSAL_NU)
        logpdf = -(_PROPOSAL_NU + len(t)) / 2 * np.log1p((t * t).sum(axis=0) / _PROPOSAL_NU)
        return self.mean[:, None] + self.factor @ t, logpdf


class Resampled(Conditioned):
    """Importance resampling, from a proposal that pilot runs fit to the conditional law."""

    def __init__(self, copula: Copula, given: Given) -> None:
        self.copula, self.given, self.dim = copula, _held(given), copula.dim
        self.free = [j for j in range(self.dim) if j not in given]
        rng = np.random.default_rng(0)
        self.proposal = self._as_if_gaussian(rng)
        for _ in range(6):
            z, logs = self._propose(_PILOT, rng)
            # Weights that rest on a few points are flattened, so that the proposal moves by steps.
            while (
                _efficiency(weights := _weights(logs)) * _PILOT < min(20 * len(z), _PILOT / 4)
                and np.ptp(logs[logs > -np.inf]) > 0.1
            ):
                logs /= 2
            spread = np.atleast_2d(np.cov(z, aweights=weights, ddof=0)) + 1e-12 * np.eye(len(z))
            self.proposal = Proposal(z @ weights, np.linalg.cholesky(0.9 * spread).astype(float))
        self._efficiency = _efficiency(_weights(self._propose(4 * _PILOT, rng)[1]))
        if self._efficiency < _LEAST_EFFICIENCY:
            raise ValueError(
                f"This copula can only be resampled for what is given, and the effective sample "
                f"size is {self._efficiency:.2%} of the trials, below {_LEAST_EFFICIENCY:.0%}. "
                "Give fewer or milder values, or use a Gaussian or t copula, which is exact."
            )

    @classmethod
    def of(cls, copula: Copula, given: Given) -> Conditioned:
        return Inverted(copula, given) if copula.dim <= max(len(given), 2) else cls(copula, given)

    @property
    def efficiency(self) -> float:
        """The trials' noise and the resampling's add up."""
        return 1 / (1 + 1 / (_OVERSAMPLING * self._efficiency))

    @property
    def _uniforms_per_draw(self) -> int:
        return 1

    def _draw(self, uniforms: Floats) -> Floats:
        rng, count = seeded_by(uniforms), uniforms.shape[1]
        z = np.empty((len(self.free), count))
        for group in range(min(GROUPS, count)):
            own = uniforms[0, group::GROUPS]
            trials, logs = self._propose(_OVERSAMPLING * max(len(own), 512), rng)
            z[:, group::GROUPS] = trials.take(
                np.searchsorted(_weights(logs).cumsum(), own), 1, mode="clip"
            )
        return self._points(z)

    def _as_if_gaussian(self, rng: np.random.Generator) -> Proposal:
        precision = np.linalg.inv(np.cov(special.quantile(self.copula.sample(_PILOT, rng=rng)).T))
        spread = np.linalg.inv(precision[np.ix_(self.free, self.free)])
        held = special.quantile(np.array(list(self.given.values())))
        mean = -spread @ precision[np.ix_(self.free, list(self.given))] @ held
        return Proposal(mean, np.linalg.cholesky(spread))

    def _propose(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Scores, and the logarithms of their weights."""
        z, proposed = self.proposal.draw(count, rng)
        logs = self.copula._logpdf(self._points(z).T) - (z * z).sum(axis=0) / 2 - proposed
        if not (logs > -np.inf).any():
            raise ValueError("What is given is impossible: the copula has no density there.")
        return z, np.where(logs > -np.inf, logs, -np.inf)

    def _points(self, z: Floats) -> Floats:
        u = np.empty((self.dim, z.shape[1]))
        u[self.free] = special.cdf(z.clip(-37, 8.2))
        u[list(self.given)] = np.array(list(self.given.values()))[:, None]
        return u


def _held(given: Given) -> dict[int, float]:
    if min(rest for _, rest in given.values()) < 1e-14:
        raise ValueError("What is given is within 1e-14 of the top of its law, which is too far.")
    return {j: p for j, (p, _) in given.items()}


def _weights(logs: Floats) -> Floats:
    weights: Floats = np.exp(logs - logs.max())
    return weights / math.fsum(weights)


def _efficiency(weights: Floats) -> float:
    return float(1 / (weights @ weights) / len(weights))
