"""How the laws and tests here are saved."""

import numpy as np

from fastcop._core.results import HypothesisTest
from fastcop._core.storage.registry import check_shape, record, require
from fastcop._core.types import Floats
from fastcop._stats.pareto_tails import ParetoTail, ParetoTails


@record(ParetoTail)
def _tail(threshold: float, mass: float, shape: float, scale: float) -> ParetoTail:
    finite = np.isfinite([threshold, shape, scale]).all()
    require(finite and 0 < mass < 1 and shape != 0 and scale > 0, "It is no Pareto law.")
    return ParetoTail(threshold, mass, shape, scale)


@record(ParetoTails, sorted="_sorted")
def _tails(lower: ParetoTail, upper: ParetoTail, sorted: Floats) -> ParetoTails:
    check_shape("sorted", sorted, None)
    check_sorted(sorted)
    return ParetoTails(lower, upper, sorted)


def check_sorted(values: Floats) -> None:
    """Along the last axis."""
    ordered = np.isfinite(values).all() and (np.diff(values) >= 0).all()
    require(ordered and values.shape[-1] > 1, "A sample must be two or more numbers, in order.")


def as_pair(test: HypothesisTest | None) -> tuple[float, float] | None:
    return None if test is None else (test.statistic, test.pvalue)
