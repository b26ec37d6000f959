"""The points of a Q-Q plot, and the band in which samples from the law itself would lie."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastcop._core.types import Floats

_REPLICATES = 1000
_ENDS, _MIDDLE = 150, 400  # a long sample shows its extreme points and some of the others


class QQ(NamedTuple):
    theory: Floats
    sample: Floats
    line: Floats
    lower: Floats
    upper: Floats


def qq_points(
    x: Floats,
    quantile: Callable[[Floats], Floats],
    level: float,
    rng: np.random.Generator,
    *,
    rescale: bool,
) -> QQ:
    """Each point of a true sample lies in the band with chance `level`.

    With `rescale` the law's location and scale are unknown. A line through the central 80% of the
    points estimates them, for the data and for every simulated sample.
    """
    n = len(x)
    inner = np.linspace(1, n, _MIDDLE).round(), np.geomspace(1, n, _ENDS).round()
    low = np.concatenate([np.arange(1, min(n, _ENDS) + 1), *inner]).astype(np.intp)
    ranks = np.union1d(low, n + 1 - low)
    theory, sample = quantile((ranks - 0.5) / n), np.sort(x)[ranks - 1]
    if not (np.isfinite(theory).all() and (np.diff(theory) > 0).all()):
        raise ValueError("The law must be continuous, with finite quantiles that rise.")
    # The gaps between uniform order statistics are gamma variables over their sum.
    gaps = np.diff(ranks, prepend=0, append=n + 1)
    sums = rng.standard_gamma(gaps, (_REPLICATES, len(gaps))).cumsum(axis=1)
    simulated = quantile(sums[:, :-1] / sums[:, -1:])
    shift, scale = 0.0, 1.0
    if rescale:
        central = np.abs((ranks - 0.5) / n - 0.5) <= 0.4
        scale, shift = np.polyfit(theory[central], sample[central], 1)
        scales, shifts = np.polyfit(theory[central], simulated[:, central].T, 1)
        simulated = (simulated - shifts[:, None]) / scales[:, None]
    lower, upper = shift + scale * np.quantile(
        simulated, [(1 - level) / 2, (1 + level) / 2], axis=0
    )
    return QQ(theory, sample, shift + scale * theory, lower, upper)
