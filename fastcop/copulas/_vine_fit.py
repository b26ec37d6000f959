"""Fitting a vine, tree by tree."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcop._core.errors import as_count, check_choice, check_size, quietly
from fastcop._core.labels import Names, position
from fastcop._core.parallel import Pool, chunks
from fastcop._core.results import show_table
from fastcop._core.table import read_table
from fastcop._core.types import Data, Floats, Missing
from fastcop.copulas._families import Independence
from fastcop.copulas._fit import CopulaFit
from fastcop.copulas._folded import conditional_cdf, unfolded
from fastcop.copulas._race import Race, Winner
from fastcop.copulas._ranks import tau_matrix
from fastcop.copulas._sample import EDGE, Sample, check_unit
from fastcop.copulas._vine import Vine
from fastcop.copulas._vine_structure import (
    Key,
    Link,
    check_vine,
    path_links,
    read_links,
    read_matrix,
    spanning_tree,
    star_links,
    strong_path,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_ROWS = 3
_MOST_EDGES = 250_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VineFit(CopulaFit):
    """A fitted `Vine`. `loglik` sums the edges', and each one's errors take its inputs as ranks.

    Attributes
    ----------
    edge_nobs, edge_loglik : tuple
        For each of `copula.edges`.
    """

    copula: Vine
    edge_nobs: tuple[int, ...]
    edge_loglik: tuple[float, ...]
    _race: Race
    _edge_fits: tuple[CopulaFit | None, ...]

    def plot(self, ax: "Axes | None" = None, *, tree: int = 1) -> "Axes":  # type: ignore[override]
        """As `Vine.plot`."""
        return self.copula.plot(ax, tree=tree)

    @property
    def at_bounds(self) -> tuple[str, ...]:
        vine = self.copula
        return tuple(
            f"{name}[{link.show(vine._names)}]"
            for link, fit in zip(vine._links, self._full_fits, strict=True)
            for name in (fit.at_bounds if fit else ())
        )

    @cached_property
    def _full_fits(self) -> list[CopulaFit | None]:
        fits = []
        with quietly():
            for (copula, points), fit in zip(
                self.copula._walk(self._u.T, {}), self._edge_fits, strict=True
            ):
                if fit is None and copula._estimates:
                    fit = copula.fit(
                        Sample.read(unfolded(points).T, None, "drop"), **copula._fit_options
                    )
                fits.append(fit)
        return fits

    def _compute_std_errors(self) -> Floats:
        return np.array([e for fit in self._full_fits if fit for e in fit.std_errors.values()])

    def _refit(self, sample: Sample) -> "VineFit":
        """On the same structure, but with each edge's family chosen again."""
        vine = self.copula
        return _Grower(sample, self._race, Pool(progress=False)).grow(vine._links, vine.truncation)

    @property
    def _free_count(self) -> float:
        each = zip(self.copula._copulas, self._edge_fits, strict=True)
        return sum((fit or copula)._free_count for copula, fit in each)

    def _tables(self) -> list[str]:
        vine, rows = self.copula, [["edge", "copula", "tau", "rows", "log-likelihood"]]
        each = zip(vine._links, vine._copulas, self.edge_nobs, self.edge_loglik, strict=True)
        dependent = [edge for edge in each if not isinstance(edge[1], Independence)]
        for link, copula, nobs, loglik in dependent[:50]:
            rows.append(
                [
                    link.show(vine._names),
                    repr(copula),
                    f"{copula.tau:.3f}",
                    f"{nobs:,}",
                    f"{loglik:.2f}",
                ]
            )
        shown = (
            f"These are {len(rows) - 1:,} of the {len(dependent):,} edges that are not independence"
        )
        return [show_table(rows), f"{shown}, of {len(vine._links):,} in all."]

    def _notes(self) -> list[str]:
        """Without `at_bounds`, which takes a refit of every edge."""
        return [] if self.converged else [f"Not converged: {self.problem}"]


def fit_vine(
    u: Data,
    families: Any,
    criterion: str,
    structure: Any,
    order: Sequence[Hashable] | None,
    truncation: int | None,
    *,
    missing: Missing,
    pool: Pool,
) -> VineFit:
    race, sample = Race.of(families, criterion), _read_ragged(u, missing)
    dim, names = sample.dim, sample.names or tuple(range(sample.dim))
    trees = dim - 1 if truncation is None else min(as_count("truncation", truncation, 1), dim - 1)
    as_count("The number of columns of u", dim, 2, 2000)
    as_count(
        "The number of edges",
        trees * (2 * dim - 1 - trees) // 2,
        1,
        _MOST_EDGES,
        ": pass a truncation",
    )
    check_size("A tree's inputs", 4 * sample.u.size)
    plan = _read_structure(structure, order, names, trees)
    return _Grower(sample, race, pool).grow(plan, trees)


def _read_ragged(u: Data, missing: Missing) -> Sample:
    """Unlike other samples it keeps every row of two or more values, and so may hold NaN."""
    if isinstance(u, Sample):
        u.refuse_weights("A vine")
        return u
    table = read_table(u, "u")
    if table.width < 2:
        raise ValueError("u needs a column for each variable, and at least two.")
    check_unit(table)
    table.count_missing(missing)
    values = table.values[np.count_nonzero(table.values == table.values, axis=1) > 1]
    if (counts := np.count_nonzero(values == values, axis=0)).min() < _LEAST_ROWS:
        column = table.show_column(int(counts.argmin()))
        raise ValueError(f"{column} has {counts.min()} usable rows, but a fit needs at least 3.")
    moved = (values == 0) | (values == 1)
    values[moved] = values[moved].clip(EDGE, 1 - EDGE)
    dropped = len(table) - len(values)
    return Sample(values, np.ones(len(values)), table.labels.names, dropped, int(moved.sum()))


def _read_structure(structure: Any, order: Any, names: Names, trees: int) -> str | list[Link]:
    if isinstance(structure, str):
        check_choice("structure", structure := structure.lower(), ("r", "c", "d"), also="edges")
        if order is None:
            return str(structure)
    if order is not None:
        if not isinstance(structure, str) or structure == "r":
            raise ValueError("order is given, but it serves only the structures 'c' and 'd'.")
        places = [position(name, names, "order") for name in order]
        if sorted(places) != list(range(len(names))):
            raise ValueError(f"order must name each of the {len(names)} variables once.")
        return (star_links if structure == "c" else path_links)(places, trees)
    if isinstance(structure, np.ndarray):
        edges = [edge for tree in read_matrix(structure, "structure")[0] for edge in tree]
        links = read_links(edges, tuple(range(len(names))), "structure")
    elif isinstance(structure, Vine):
        by_name = structure.names is not None and (
            names != tuple(range(len(names))) or {*names} == {*structure.names}
        )
        links = read_links(structure.edges, names, "structure") if by_name else [*structure._links]
        as_count("The structure's dim", structure.dim, len(names), len(names), ", as u's is")
    elif isinstance(structure, list | tuple):
        links = read_links(structure, names, "structure")
    else:
        raise TypeError(
            f"structure is {structure!r}, but it must be 'r', 'c', 'd', edges or a Vine."
        )
    check_vine(links, names, "structure")
    return links


@dataclass(frozen=True)
class _Grower:
    sample: Sample
    race: Race
    pool: Pool

    def grow(self, plan: str | Sequence[Link], trees: int) -> VineFit:
        sample, names = self.sample, self.sample.names or tuple(range(self.sample.dim))
        known = {(j, 0): row for j, row in enumerate(sample.series)}
        if plan == "d":
            plan = path_links(strong_path(_strengths(list(known.values()))), trees)
        links: list[Link] = []
        found: list[tuple[Winner, int]] = []
        for tree in range(trees):
            if isinstance(plan, str):
                own = _choose_tree(known, star=plan == "c")
            elif not (own := [link for link in plan if link.tree == tree]):
                break
            points = [np.array([known[key] for key in link.inputs]) for link in own]
            tasks = [(own[p.start : p.stop], points[p.start : p.stop]) for p in chunks(len(own), 2)]
            parts = self.pool.run(self._fit_edges, tasks, f"Tree {tree + 1} of {trees}")
            fitted = [edge for part in parts for edge in part]
            known = {
                key: row
                for link, edge in zip(own, fitted, strict=True)
                for key, row in zip(link.outputs, edge[2], strict=True)
            }
            links += own
            found += [edge[:2] for edge in fitted]
        winners, counts = zip(*found, strict=True)
        problems = [
            f"At the edge {link.show(names)}: {winner.problem}"
            for link, winner in zip(links, winners, strict=True)
            if winner.problem
        ]
        return VineFit.of(
            Vine._make(links, [winner.copula for winner in winners], sample.dim),
            sample,
            method="stepwise likelihood",
            cov_type="rank",
            loglik=sum(winner.loglik for winner in winners),
            problem=problems[0] if problems else None,
            at_bounds=(),
            std_errors=partial(np.empty, 0),
            edge_nobs=counts,
            edge_loglik=tuple(winner.loglik for winner in winners),
            _race=self.race,
            _edge_fits=tuple(winner.fit for winner in winners),
        )

    def _fit_edges(
        self, links: list[Link], points: list[Floats]
    ) -> list[tuple[Winner, int, list[Floats]]]:
        names, edges = self.sample.names or tuple(range(self.sample.dim)), []
        for link, pair in zip(links, points, strict=True):
            winner, rows = fit_edge(
                self.race, pair, (names[link.first], names[link.second]), self.sample.dim
            )
            edges.append(
                (winner, rows, [conditional_cdf(winner.copula, pair, side) for side in (0, 1)])
            )
        return edges


def fit_edge(race: Race, pair: Floats, names: Names, dim: int) -> tuple[Winner, int]:
    """The best copula of the points at which both rows have a value, and their number."""
    if not (present := ~np.isnan(pair[0] + pair[1])).all():
        pair = pair.compress(present, axis=1)
    if (n := pair.shape[1]) < _LEAST_ROWS:
        return Winner(Independence(), 0.0), n
    sample = Sample(np.maximum(unfolded(pair), EDGE).T, np.ones(n), names, 0, 0)._with_ties_spread()
    if sample.flaw and np.isnan(sample.correlation).any():
        return Winner(Independence(), 0.0, sample.problem(True)), n
    # With more columns than rows, AIC would find dependence in half of the noise.
    return race.run(sample, math.log(n * dim) / 2 if n < dim else 0), n


def _choose_tree(known: dict[Key, Floats], star: bool) -> list[Link]:
    """Two CDFs can be joined if they are given the same variables.

    Those groups overlap only as a tree does, so the best tree is each group's best.
    """
    groups, links = defaultdict(list), []
    for variable, given in known:
        groups[given].append(variable)
    for given, own in groups.items():
        pairs = [(0, 1)] * (len(own) - 1)
        if len(own) > 2:
            strength = _strengths([known[j, given] for j in own])
            root = int(strength.sum(axis=1).argmax())
            pairs = (
                [(root, j) for j in range(len(own)) if j != root]
                if star
                else spanning_tree(strength)
            )
        links += [Link(own[i], own[j], given) for i, j in pairs]
    return links


def _strengths(rows: list[Floats]) -> Floats:
    """A short series is kept to the edge of a tree, lest the long ones be joined through it."""
    series = unfolded(np.array(rows))
    strengths = np.nan_to_num(np.abs(tau_matrix(series)))
    if not (present := series == series).all():
        strengths *= (present.astype(float) @ present.T / series.shape[1]) ** 2
    return strengths
