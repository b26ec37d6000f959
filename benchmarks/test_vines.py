import numpy as np
import pytest
import pyvinecopulib as pv
from numpy.testing import assert_allclose

from benchmarks.test_bivariate import COPULAS
from fastcop import copulas, volatility

FAMILIES = [copulas.Independence, *(type(copula) for copula in COPULAS.values())]
CONTROLS = pv.FitControlsVinecop(
    family_set=[getattr(pv.BicopFamily, name) for name in ["indep", *COPULAS]],
    selection_criterion="aic",
)
CASES = [(12, 6500), (20, 4000)]
PEERS = {}  # their fits, which take up to a minute


def residual_ranks(stocks, dim, start):
    fits = volatility.GJR(dist="t").fit_many(stocks.iloc[start : start + 1000, :dim].to_numpy())
    return np.asfortranarray(copulas.pobs(np.array([fit.std_resid for fit in fits]).T))


@pytest.mark.parametrize(("dim", "start"), CASES)
def test_fit(race, stocks, dim, start):
    u = residual_ranks(stocks, dim, start)
    ours, PEERS[dim] = race(
        f"vine fit, {dim} stocks, 1,000 days",
        lambda: copulas.Vine.fit(u, FAMILIES),
        "pyvinecopulib",
        lambda: pv.Vinecop.from_data(u, controls=CONTROLS),
        target=20,
        slow=True,
    )
    assert ours.aic <= PEERS[dim].aic(u) * (1 - 0.002)


@pytest.mark.parametrize(("dim", "start"), CASES)
def test_sample(race, stocks, dim, start):
    u = residual_ranks(stocks, dim, start)
    vine = copulas.Vine.fit(u, FAMILIES).copula

    def peer():
        if dim not in PEERS:
            PEERS[dim] = pv.Vinecop.from_data(u, controls=CONTROLS)
        return PEERS[dim].sample(10_000, seeds=[0])

    ours, theirs = race(
        f"vine sample, {dim} stocks, 10,000 draws",
        lambda: vine.sample(10_000, rng=0),
        "pyvinecopulib",
        peer,
        target=20,
    )
    assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.1)
