import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import peers
from fastcop import risk

MODEL = risk.CopulaGARCH()
WEIGHTS = np.full(10, 0.1)
STARTS = [500, 2000, 3500, 5000, 6500]  # spread over the calm and the wild years
DAYS = 4


@pytest.mark.parametrize("container", ["array", "pandas", "polars"])
def test_the_main_job(race, stocks, container):
    frames = [stocks.iloc[start : start + 1000 + DAYS, :10] for start in STARTS]
    arrays = [frame.to_numpy() for frame in frames]
    as_polars = [pl.DataFrame(frame.reset_index().to_dict("list")) for frame in frames]
    inputs = {"array": arrays, "pandas": frames, "polars": as_polars}[container]
    ours, theirs = race(
        f"backtest, 10 assets, {DAYS * len(STARTS)} days, {container}",
        lambda: [risk.backtest(MODEL, returns, WEIGHTS).var[0.99] for returns in inputs],
        "scivol + SciPy",
        lambda: [peers.backtest(returns, WEIGHTS, 1000)[0][:, 1] for returns in arrays],
        target=25,
    )
    assert_allclose(np.mean(np.array(ours) / theirs), 1, atol=0.03)


def test_two_threads(race, stocks):
    returns = stocks.iloc[3000:4320, :10]
    two, one = race(
        "backtest, 10 assets, 320 days, two threads",
        lambda: risk.backtest(MODEL, returns, WEIGHTS, workers=2),
        "one thread",
        lambda: risk.backtest(MODEL, returns, WEIGHTS),
        target=1.7,
        any_cpu=True,
        own=True,
    )
    assert_array_equal(two.var[0.99], one.var[0.99])


@pytest.mark.parametrize(("assets", "days", "draws"), [(2, 250, 4096), (20, 5000, 163_840)])
def test_one_fit_and_forecast(race, stocks, assets, days, draws):
    returns, weights = stocks.iloc[2500 : 2500 + days, :assets].to_numpy(), np.ones(assets) / assets
    ours, losses = race(
        f"fit and forecast, {assets} assets, {days:,} days, {draws:,} draws",
        lambda: MODEL.fit(returns).forecast(weights, draws=draws),
        "scivol + SciPy",
        lambda: peers.simulate_losses(returns, weights, draws, np.random.default_rng(0)),
    )
    assert_allclose(ours.var[0.975], np.quantile(losses, 0.975), rtol=0.1)
