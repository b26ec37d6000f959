"""What every copula and copula fit offers."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from fastcop._core.errors import as_count, check_size
from fastcop._core.labels import Names
from fastcop._core.random import as_generator
from fastcop._core.results import Fit, FrozenDict
from fastcop._core.table import Table, read_rows, read_table
from fastcop._core.types import Data, Floats, Missing, Seed

_EDGE = 2.0**-53  # the gap between 1 and the double below it
_BLOCK = 16_384


class Copula(ABC):
    """A joint law on the unit cube with uniform margins.

    Attributes
    ----------
    dim : int
    names : tuple or None
        The variables' names, if it was fitted to a frame. Frames of points are matched to them.
    """

    dim: int
    names: Names | None

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A copula cannot be changed. Make a new {type(self).__name__}.")

    @property
    @abstractmethod
    def params(self) -> FrozenDict[str, Any]:
        """The constructor's arguments: `type(c)(**c.params)` is the same copula."""

    @classmethod
    @abstractmethod
    def fit(cls, u: Data) -> "CopulaFit":
        """Estimate the parameters from points of the unit cube."""

    def logpdf(self, u: Data) -> Data:
        """Log-density at each row of `u`.

        Parameters
        ----------
        u : array_like of shape (n, dim)
            Points of the unit cube; see `pobs`. A row with a NaN gives NaN.

        Examples
        --------
        >>> from fastcop.copulas import StudentT
        >>> StudentT(0.5, 4).logpdf([[0.2, 0.7]]).round(4)
        array([-0.4128])
        """
        points = self._read_points(u)
        return points.labels.series(self._logpdf(points.values), "logpdf", copy=False)

    def pdf(self, u: Data) -> Data:
        """Density at each row of `u`."""
        points = self._read_points(u)
        values = self._logpdf(points.values)
        with np.errstate(over="ignore"):
            return points.labels.series(np.exp(values, out=values), "pdf", copy=False)

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """`n` independent draws, as the rows of an array, all strictly inside the unit cube."""
        n = as_count("n", n, 0)
        check_size("The sample", n * self.dim)
        generator = as_generator(rng)
        u = np.empty((n, self.dim))
        for start in range(0, n, _BLOCK):
            block = u[start : start + _BLOCK]
            uniforms = generator.random((self._uniforms_per_draw, len(block)))
            drawn = self._draw(np.maximum(uniforms, _EDGE, out=uniforms))
            np.clip(drawn.T, np.finfo(float).tiny, 1 - _EDGE, out=block)
        return u

    @property
    @abstractmethod
    def _estimates(self) -> dict[str, float]:
        """Every parameter as a named number."""

    @property
    @abstractmethod
    def _uniforms_per_draw(self) -> int: ...

    @abstractmethod
    def _logpdf(self, u: Floats) -> Floats: ...

    @abstractmethod
    def _draw(self, uniforms: Floats) -> Floats:
        """Draws from independent uniforms, which it overwrites. Each row is a variable."""

    @abstractmethod
    def _draw_student(self, uniforms: Floats, nu: Floats) -> Floats:
        """The same draws, with variable j on the scale of a t(nu[j]) law."""

    def _read_points(self, u: Data) -> Table:
        points = read_rows(u, "u", self.dim).aligned(self.names, self.dim)
        _check_unit(points)
        return points


def _check_unit(u: Table) -> None:
    if len(u) and not (u.values.min() >= 0 and u.values.max() <= 1):
        u.refuse(
            (u.values < 0) | (u.values > 1), "it must be in [0, 1]. pobs turns data into ranks."
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """Points to fit: complete rows, strictly inside the unit cube."""

    u: Floats
    names: Names | None
    dropped: int
    moved: int

    @classmethod
    def read(cls, u: Data, missing: Missing) -> "Sample":
        table = read_table(u, "u")
        if table.width < 2:
            raise ValueError("u needs a column for each variable, and at least two.")
        _check_unit(table)
        values = table.values
        if table.count_missing(missing):
            values = values[~np.isnan(values).any(axis=1)]
        if len(values) < 3:
            raise ValueError(f"u has {len(values)} complete rows, but a fit needs at least 3.")
        inside = np.minimum(values, 1 - _EDGE)
        inside[inside == 0] = _EDGE
        moved = int(np.count_nonzero(inside != values))
        return cls(inside, table.labels.names, len(table) - len(values), moved)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CopulaFit(Fit):
    """A fitted copula.

    Attributes
    ----------
    copula : Copula
    method : str
    moved : int
        How many values of exactly 0 or 1 were moved just inside the unit interval.
    """

    copula: Copula
    method: str
    moved: int
    _at_bounds: tuple[str, ...]
    _std_errors: Callable[[], Floats]

    @property
    def params(self) -> FrozenDict[str, float]:
        return FrozenDict(self.copula._estimates)

    @property
    def at_bounds(self) -> tuple[str, ...]:
        return self._at_bounds

    @property
    def _title(self) -> str:
        return (
            f"{type(self.copula).__name__} copula of {self.copula.dim} variables by {self.method}"
        )

    def _compute_std_errors(self) -> Floats:
        return self._std_errors()

    def _notes(self) -> list[str]:
        moved = [f"{self.moved:,} values of 0 or 1 were moved just inside."] if self.moved else []
        return [*moved, *super()._notes()]


@dataclass(frozen=True, init=False)
class Spec:
    """A family with the options of its `fit`, for models that refit it.

    Examples
    --------
    >>> from fastcop.copulas import StudentT
    >>> Spec(StudentT, method="itau")
    Spec(StudentT, method='itau')
    """

    family: type[Copula]
    options: FrozenDict[str, Any]

    def __init__(self, family: type[Copula], **options: Any) -> None:
        if not (isinstance(family, type) and issubclass(family, Copula)) or inspect.isabstract(
            family
        ):
            raise TypeError(
                f"The copula is {family!r}, but it must be a family to fit, such as "
                "copulas.StudentT without parentheses."
            )
        known = list(inspect.signature(family.fit).parameters)[1:]
        if unknown := options.keys() - known:
            raise TypeError(
                f"{family.__name__}.fit has no option {unknown.pop()!r}; it has {known}."
            )
        self.__dict__.update(family=family, options=FrozenDict(options))

    def fit(self, u: Data) -> CopulaFit:
        return self.family.fit(u, **self.options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"Spec({self.family.__name__}{options})"
