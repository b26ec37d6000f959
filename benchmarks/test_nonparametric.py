import numpy as np
import pytest
import pyvinecopulib as pv
from copulae import EmpiricalCopula
from numpy.testing import assert_allclose

from benchmarks.kcr_accuracy import fit_tll
from fastcop.copulas import KCR, Empirical, Gumbel, pobs

POINTS = np.asfortranarray(np.random.default_rng(0).random((40_000, 2)))


def ranks(n, dim=2):
    return pobs(Gumbel(2.0, dim=dim).sample(n, rng=1))


@pytest.mark.parametrize(
    ("n", "dim", "smoothing", "target"),
    [(10_000, 2, None, 100), (10_000, 5, None, 100), (1000, 2, "beta", None)],
)
def test_empirical(race, n, dim, smoothing, target):
    u, points = ranks(n, dim), np.random.default_rng(0).random((n, dim))
    answers = race(
        f"empirical {smoothing or 'plain'} cdf, {n:,} x {dim} at {n:,} points",
        lambda: Empirical(u, smoothing).cdf(points),
        "copulae",
        lambda: EmpiricalCopula(u, smoothing or "none").cdf(points),
        target,
    )
    assert_allclose(*answers, atol=1e-12)


def test_kcr_fit(race):
    u = ranks(1000)
    spline, paper = race(
        "KCR fit, 1,000 rows",
        lambda: KCR.fit(u),
        "the dense dual on PIQP",
        lambda: KCR.fit(u, "paper"),
        target=50,
        any_cpu=True,
        own=True,
    )
    assert_allclose(spline.copula.cdf(POINTS), paper.copula.cdf(POINTS), atol=0.02)


@pytest.mark.parametrize("n", [1000, 100_000])
def test_kcr_fit_against_tll(race, n):
    u = ranks(n)
    ours, tll = race(f"KCR fit, {n:,} rows", lambda: KCR.fit(u), "TLL", lambda: fit_tll(u))
    assert_allclose(ours.copula.cdf(POINTS), tll.cdf(POINTS), atol=0.02)


def test_fifty_times_the_rows_take_at_most_ten_times_as_long(race):
    short, long = ranks(2000), ranks(100_000)
    fit, (other, *_) = race(
        "KCR fit, 100,000 rows, against fewer",
        lambda: KCR.fit(long),
        "ten fits of 2,000 rows",
        lambda: [KCR.fit(short) for _ in range(10)],
        own=True,
    )
    assert_allclose(fit.copula.cdf(POINTS), other.copula.cdf(POINTS), atol=0.02)


@pytest.mark.parametrize("quantity", ["pdf", "cdf", "hfunc1", "hinv1"])
@pytest.mark.parametrize("n", [40_000, 1])
def test_kcr_evaluation(race, quantity, n):
    u, points = ranks(2000), np.asfortranarray(POINTS[:n])
    ours, peer = getattr(KCR.fit(u).copula, quantity), getattr(fit_tll(u), quantity)
    answers = race(
        f"KCR {quantity}, {n:,} point{'s' * (n > 1)}",
        lambda: ours(points),
        "TLL",
        lambda: peer(points),
        target=2 if n > 1 else None,
    )
    assert np.abs(np.subtract(*answers)).mean() < (0.2 if quantity == "pdf" else 0.03)


def test_kcr_sampling(race):
    copula, tll = KCR.fit(ranks(2000)).copula, fit_tll(ranks(2000))
    assert tll.family == pv.BicopFamily.tll
    ours, theirs = race(
        "KCR sample, 40,000 points",
        lambda: copula.sample(40_000, rng=0),
        "TLL",
        lambda: tll.sample(40_000, seeds=[0]),
        target=2,
    )
    assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.03)
