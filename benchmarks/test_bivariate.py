"""The 11 families that pyvinecopulib has, at a tau of 0.3 to 0.6, in two rotations."""

import numpy as np
import pytest
import pyvinecopulib as pv
from numpy.testing import assert_allclose

from fastcop import copulas as c

COPULAS = {
    "gaussian": c.Gaussian(0.6),
    "student": c.StudentT(0.6, 4.0),  # a whole nu, at which the peer is fastest and is exact
    "clayton": c.Clayton(2.0),
    "gumbel": c.Gumbel(2.0, rotation=180),
    "frank": c.Frank(5.0),
    "joe": c.Joe(2.5),
    "bb1": c.BB1(0.8, 1.5),
    "bb6": c.BB6(1.5, 1.5),
    "bb7": c.BB7(1.7, 1.2, rotation=90),
    "bb8": c.BB8(4.0, 0.8),
    "tawn": c.Tawn(0.8, 0.6, 3.0),
}
QUANTITIES = ["pdf", "cdf", "hfunc1", "hinv1"]
POINTS = np.asfortranarray(np.random.default_rng(0).random((40_000, 2)))  # the peer's own order


def peer_of(name):
    copula = COPULAS[name]
    parameters = np.array([list(copula.params.values())]).T
    family = getattr(pv.BicopFamily, name)
    return pv.Bicop(family=family, rotation=copula.rotation, parameters=parameters)


@pytest.mark.parametrize("name", COPULAS)
@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("n", [40_000, 1])
def test_evaluation(race, name, quantity, n):
    ours, peer, u = getattr(COPULAS[name], quantity), getattr(peer_of(name), quantity), POINTS[:n]
    u = np.asfortranarray(u)
    answers = race(
        f"{name} {quantity}, {n:,} points",
        lambda: ours(u),
        "pyvinecopulib",
        lambda: peer(u),
        target=3 if n > 1 else None,
        group=(
            f"pdf, cdf, hfunc1, hinv1 of 11 families, {n:,} point{'s' * (n > 1)}",
            15 if n > 1 else None,
        ),
    )
    assert_allclose(*answers, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", COPULAS)
def test_sampling(race, name):
    peer = peer_of(name)
    ours, theirs = race(
        f"{name} sample, 40,000 points",
        lambda: COPULAS[name].sample(40_000, rng=0),
        "pyvinecopulib",
        lambda: peer.sample(40_000, seeds=[0]),
        group=("sampling of 11 families, 40,000 points", 15),
    )
    assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.02)


@pytest.mark.parametrize(("pair", "start"), [(["JPM", "BAC"], 4000), (["KO", "AMD"], 6500)])
def test_selection(race, stocks, pair, start):
    u = np.asfortranarray(c.pobs(stocks[pair].iloc[start : start + 1000].to_numpy()))
    families = [getattr(pv.BicopFamily, name) for name in COPULAS]
    controls = pv.FitControlsBicop(family_set=families, selection_criterion="aic")
    ours, theirs = race(
        f"select among 11 families, {' and '.join(pair)}, 1,000 days",
        lambda: c.select(u, [type(copula) for copula in COPULAS.values()]),
        "pyvinecopulib",
        lambda: pv.Bicop.from_data(u, controls=controls),
        target=20,
    )
    assert ours.aic <= theirs.aic(u) + 1e-6
