"""Acerbi and Szekely's tests of expected shortfall."""

from __future__ import annotations

import math

import numpy as np

from fastcop._core.results import HypothesisTest
from fastcop._core.types import Floats

SCENARIOS = 9_999


def acerbi_szekely(
    excess: Floats, rate: float, tails: Floats, chances: Floats, rng: np.random.Generator
) -> tuple[HypothesisTest, HypothesisTest]:
    """Z1 (the size of the exceptions) and Z2 (size and number). Below 0, ES was too low.

    Parameters
    ----------
    excess : the loss over ES of each exception
    tails : for each day, the values of loss over ES that the model gives an exception
    chances : the probability of each column of `tails`
    """
    days = len(tails)
    unknown = HypothesisTest(math.nan, math.nan)
    if days == 0:
        return unknown, unknown
    counts, totals = _simulate(rate, tails, chances, rng)
    z2 = _one_sided(1 - excess.sum() / (days * rate), 1 - totals / (days * rate))
    if len(excess) == 0:
        return unknown, z2
    return _one_sided(1 - excess.mean(), 1 - totals[counts > 0] / counts[counts > 0]), z2


def _simulate(
    rate: float, tails: Floats, chances: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each scenario's number of exceptions and sum of loss over ES, stepping between them."""
    counts, totals = np.zeros(SCENARIOS), np.zeros(SCENARIOS)
    edges = np.cumsum(chances)[:-1]
    day = rng.geometric(rate, SCENARIOS) - 1
    while (running := day < len(tails)).any():
        column = np.searchsorted(edges, rng.random(np.count_nonzero(running)))
        totals[running] += tails[day[running], column]
        counts += running
        day += rng.geometric(rate, SCENARIOS)
    return counts, totals


def _one_sided(statistic: float, simulated: Floats) -> HypothesisTest:
    pvalue = (np.count_nonzero(simulated <= statistic) + 1) / (len(simulated) + 1)
    return HypothesisTest(float(statistic), float(pvalue))
