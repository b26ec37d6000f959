"""A model's parameters: by name as users know them, and as the kernels' theta.

theta is (mu, omega, the shares, 1 / nu). The shares are non-negative and sum to the persistence:
alpha and beta for GARCH; alpha / 2, (alpha + gamma) / 2 and beta for GJR.
"""

from typing import NamedTuple

import numpy as np

from fastcop._core.types import Floats

MU, OMEGA, SHARES, INVERSE_NU = 0, 1, slice(2, -1), -1
MAX_LAGS = 10
LEAST_NU, MOST_NU = 2.05, 500.0
LEAST_DAYS = 50


class Layout(NamedTuple):
    """The fields of the kernels' Model."""

    p: int
    q: int
    kinds: int  # of news: 1 for GARCH, 2 for GJR
    has_mean: bool
    student: bool
    sample_start: bool

    @property
    def size(self) -> int:
        return self.kinds * self.p + self.q + 3

    @property
    def in_use(self) -> slice:
        """The part of theta that is estimated."""
        return slice(0 if self.has_mean else 1, None if self.student else -1)

    @property
    def names(self) -> list[str]:
        counts = {"alpha": self.p, "gamma": self.p * (self.kinds - 1), "beta": self.q}
        lags = [f"{name}[{lag + 1}]" for name, count in counts.items() for lag in range(count)]
        return ["mu", "omega", *lags, "nu"][self.in_use]

    def linear_part(self) -> Floats:
        """The matrix that takes theta to the named parameters, with 1 / nu for nu."""
        matrix = np.eye(self.size)
        if self.kinds == 2:
            alpha = np.arange(2, 2 + self.p)
            matrix[alpha, alpha] = matrix[alpha + self.p, alpha + self.p] = 2
            matrix[alpha + self.p, alpha] = -2
        return matrix

    def to_params(self, theta: Floats) -> Floats:
        """The named parameters' values, along the last axis."""
        values = theta @ self.linear_part().T
        if self.student:
            values[..., INVERSE_NU] = 1 / theta[..., INVERSE_NU]
        return values[..., self.in_use]

    def to_theta(self, params: Floats) -> Floats:
        """Check the named parameters' values, and convert them."""
        values = np.zeros(self.size)
        values[self.in_use] = params
        if self.student:
            if not values[INVERSE_NU] > 2:
                raise ValueError(f"nu is {values[INVERSE_NU]:g}, but it must be above 2.")
            values[INVERSE_NU] = 1 / values[INVERSE_NU]
        theta = values.copy()
        if self.kinds == 2:
            alpha, gamma = values[2 : 2 + self.p], values[2 + self.p : 2 + 2 * self.p]
            theta[2 : 2 + 2 * self.p] = np.concatenate([alpha, alpha + gamma]) / 2
        if theta[OMEGA] < 0:
            raise ValueError(f"omega is {theta[OMEGA]:g}, but it cannot be negative.")
        # The slack admits other libraries' estimates, which meet their limits only roughly.
        for share, name in zip(theta[SHARES], self._share_names(), strict=True):
            if share < -1e-7:
                raise ValueError(f"{name} is negative, so the variance could be too.")
        theta[SHARES] = np.maximum(theta[SHARES], 0)
        if (persistence := theta[SHARES].sum()) > 1 + 1e-6:
            terms = "alpha + gamma / 2 + beta" if self.kinds == 2 else "alpha + beta"
            raise ValueError(f"The persistence {terms} is {persistence:g}, but it cannot exceed 1.")
        return theta

    def active_limits(self, theta: Floats, variance: float) -> dict[str, Floats]:
        """The limits on which theta lies, each with the direction that it forbids."""
        axes = np.eye(self.size)
        limits = {"omega": axes[OMEGA]} if theta[OMEGA] < 1e-10 * variance else {}
        for name, share, axis in zip(self._share_names(), theta[SHARES], axes[SHARES], strict=True):
            if share == 0:
                limits[name] = axis
        if theta[SHARES].sum() > 1 - 1e-12:
            limits["persistence"] = axes[SHARES].sum(axis=0)
        if self.student and theta[INVERSE_NU] in (1 / LEAST_NU, 1 / MOST_NU):
            limits["nu"] = axes[INVERSE_NU]
        return limits

    def ewma(self, mean: float) -> Floats:
        """RiskMetrics' average, with a decay of 0.94. t shocks get 5 degrees of freedom.

        It takes a mean even if the model has none, so that a constant series has no risk.
        """
        theta = np.zeros(self.size)
        theta[MU] = mean
        theta[INVERSE_NU] = 1 / 5 if self.student else 0
        if self.q == 0:  # no past variance to decay: average the squares that the model does see
            theta[SHARES] = 1 / (self.kinds * self.p)
        else:
            theta[2 : 2 + self.kinds * self.p : self.p] = 0.06 / self.kinds
            theta[2 + self.kinds * self.p] = 0.94
        return theta

    def _share_names(self) -> list[str]:
        lags = [name for name in self.names if "[" in name]
        return [f"alpha{name[5:]} + {name}" if name.startswith("gamma") else name for name in lags]
