"""A regression's regressors in an orthogonal basis, in which every estimator works."""

from dataclasses import dataclass

import numpy as np

from fastcop._core.labels import Names, show_names
from fastcop._core.types import Floats

_COLLINEAR = 1e-13  # the share of a regressor's variance that the earlier ones leave


@dataclass(frozen=True, eq=False)
class Design:
    """basis = to_basis @ (regressors - centre), with each case times the root of its weight.

    The regressors are the columns of X, after a 1 if `added`. The basis has rows of mean square 1.
    """

    names: tuple[str, ...]
    added: bool
    constant: int | None  # the regressor that serves as the intercept
    level: float  # its value
    centre: Floats
    to_basis: Floats
    basis: Floats
    root_weights: Floats | None

    @classmethod
    def of(cls, X: Floats, names: Names, intercept: bool, weights: Floats | None) -> "Design":
        n, width = X.shape
        if n == 0:
            raise ValueError("There are 0 complete rows.")
        rows = np.empty((width + 1, n))
        rows[0], rows[1:] = 1, X.T
        low, high = rows.min(axis=1), rows.max(axis=1)
        own = np.flatnonzero((low == high) & (low != 0))[1:2].tolist()
        added = intercept and not own
        if not added:
            rows, low, high = rows[1:], low[1:], high[1:]
        constant = 0 if added else own[0] - 1 if own else None
        names = ("intercept",) * added + tuple(map(str, names))
        _check_size(n, names)

        centre, root = np.zeros(len(rows)), None if weights is None else np.sqrt(weights)
        if constant is not None:
            centre = rows.mean(axis=1) if weights is None else rows @ weights / weights.sum()
            centre = np.where(low == high, low, centre)
            centre[constant] = 0
            rows -= centre[:, None]
        sizes = np.maximum(high - centre, centre - low)
        if not sizes.all():
            how = "all zero" if constant is None else f"constant, as is {names[constant]!r}"
            raise ValueError(f"X[{names[sizes.argmin()]!r}] is {how}. Drop it.")
        rows /= sizes[:, None]
        if root is not None:
            rows *= root
        transform, basis = _orthogonalise(rows, names)
        return cls(
            names,
            added,
            constant,
            float(low[constant or 0]),
            centre,
            transform / sizes,
            basis,
            root,
        )

    @property
    def to_coef(self) -> Floats:
        """The matrix that takes coefficients of the basis to those of the regressors."""
        matrix = self.to_basis.T.copy()
        if self.constant is not None:
            matrix[self.constant] -= self.centre @ matrix / self.level
        return matrix

    def locate(self, X: Floats) -> Floats:
        """New rows in the basis, without weights, as columns."""
        rows = np.vstack([np.ones((int(self.added), len(X))), X.T])
        return np.asarray(self.to_basis @ (rows - self.centre[:, None]))

    def unweighted(self, values: Floats) -> Floats:
        return values if self.root_weights is None else values / self.root_weights


def _check_size(n: int, names: tuple[str, ...]) -> None:
    if not 0 < len(names) <= 2001:
        raise ValueError(f"There are {len(names):,} coefficients, but the limit is 1 to 2,001.")
    if n <= len(names):
        raise ValueError(f"There are {n} complete rows, too few for {len(names)} coefficients.")
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"X gives two coefficients the name {repeated!r}. Rename a column.")


def _orthogonalise(rows: Floats, names: tuple[str, ...]) -> tuple[Floats, Floats]:
    """By Cholesky's factor of the cross products; twice, where once leaves more than rounding."""
    products = rows @ rows.T / rows.shape[1]
    try:
        factor = np.linalg.cholesky(products)
        left = float((factor.diagonal() ** 2 / products.diagonal()).min())
    except np.linalg.LinAlgError:
        left = 0
    if left < _COLLINEAR:
        sizes = np.sqrt(products.diagonal())
        weights = np.abs(np.linalg.eigh(products / np.outer(sizes, sizes))[1][:, 0])
        culprits = [names[j] for j in np.flatnonzero(weights > 1e-4 * weights.max())]
        raise ValueError(f"X has the collinear columns {show_names(culprits)}. Drop one of them.")
    transform = np.linalg.inv(factor)
    basis = transform @ rows
    if left < 0.01:
        again = np.linalg.inv(np.linalg.cholesky(basis @ basis.T / rows.shape[1]))
        transform, basis = again @ transform, np.matmul(again, basis, out=rows)
    return transform, basis
