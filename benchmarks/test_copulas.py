import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import peers
from fastcop.copulas import StudentT, kendall_tau, pobs, spearman_rho

RHO = 0.4 + 0.6 * np.eye(10)
FACTOR = np.linalg.cholesky(RHO)
COPULA = StudentT(RHO, 5.5)


@pytest.mark.parametrize("n", [1, 40_000])
def test_density(race, n):
    u = COPULA.sample(n, rng=0)
    answers = race(
        f"t copula logpdf, {n:,} x 10",
        lambda: COPULA.logpdf(u),
        "SciPy",
        lambda: peers.t_copula_logpdf(u, FACTOR, 5.5),
    )
    assert_allclose(*answers, atol=1e-9)


def test_sample(race):
    ours, theirs = race(
        "t copula sample, 40,000 x 10",
        lambda: COPULA.sample(40_000, rng=0),
        "SciPy",
        lambda: peers.sample_t_copula(FACTOR, 5.5, 40_000, np.random.default_rng(0)),
    )
    assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.03)


def test_fit(race, stocks):
    u = pobs(stocks.iloc[4000:5000, :10].to_numpy())
    fit, (_, nu) = race(
        "t copula fit by tau, 1,000 x 10",
        lambda: StudentT.fit(u, method="itau"),
        "SciPy",
        lambda: peers.fit_t_copula(u),
    )
    assert_allclose(fit.copula.nu, nu, rtol=2e-3)


@pytest.mark.parametrize(
    ("shape", "target"), [((252, 200), 30), ((20_000, 2), 3), ((1_000_000, 2), 3)]
)
def test_kendall_tau(race, shape, target):
    x = np.random.default_rng(0).normal(size=shape).cumsum(axis=1)
    job = "kendall_tau, {:,} x {}".format(*shape)
    answers = race(job, lambda: kendall_tau(x), "SciPy", lambda: peers.kendall_matrix(x), target)
    assert_allclose(*answers, atol=1e-14)


def test_spearman_rho(race, stocks):
    x = stocks.to_numpy()
    job = "spearman_rho, {:,} x {}".format(*x.shape)
    assert_allclose(*race(job, lambda: spearman_rho(x), "SciPy", lambda: stats.spearmanr(x)[0]))


def test_pobs(race, stocks):
    x = stocks.to_numpy()
    job = "pobs, {:,} x {}".format(*x.shape)
    assert_allclose(
        *race(job, lambda: pobs(x), "SciPy", lambda: stats.rankdata(x, axis=0) / (len(x) + 1))
    )
