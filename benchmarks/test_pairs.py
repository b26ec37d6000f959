import itertools

import numpy as np
import pytest
import pyvinecopulib as pv
from numpy.testing import assert_allclose

from benchmarks import peers
from benchmarks.test_vines import CONTROLS, FAMILIES
from fastcop import pairs


@pytest.mark.parametrize("start", [4500, 7000])
def test_selection(race, stocks, start):
    returns = stocks.iloc[start : start + 252].to_numpy()
    controls = pv.FitControlsBicop(family_set=CONTROLS.family_set, selection_criterion="aic")

    def loop():
        u = pv.to_pseudo_obs(returns)
        each = {
            pair: np.asfortranarray(u[:, pair]) for pair in itertools.combinations(range(20), 2)
        }
        return {
            pair: pv.Bicop.from_data(own, controls=controls).aic() for pair, own in each.items()
        }

    ours, theirs = race(
        f"select for all 190 pairs, 252 days from row {start:,}",
        lambda: {(p.first, p.second): p.fit.aic for p in pairs.scan(returns, 190, FAMILIES)},
        "pyvinecopulib",
        loop,
        target=30,
        slow=True,
    )
    assert sum(ours.values()) <= sum(theirs.values()) * (1 - 0.002)


def test_ranking(race):
    rng = np.random.default_rng(0)
    returns = (rng.normal(size=(252, 3)) @ rng.random((3, 500)) + rng.normal(size=(252, 500))) / 100
    found, tau = race(
        "rank 124,750 pairs, and fit the top 20",
        lambda: pairs.scan(returns),
        "SciPy, ranking only",
        lambda: peers.kendall_matrix(returns),
        target=50,
        slow=True,
    )
    assert_allclose([pair.tau for pair in found], np.sort(np.triu(tau, 1), axis=None)[:-21:-1])
