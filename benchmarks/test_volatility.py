"""scivol fits no mean here, so neither do we."""

import numpy as np
import pytest
import scivol

from benchmarks import peers
from fastcop.volatility import GARCH, GJR

MODELS = {
    "GARCH-normal": (GARCH, "normal", scivol.GARCH(1, 1) + scivol.Normal()),
    "GJR-t": (GJR, "t", peers.GJR_T),
}


def ours_and_theirs(name):
    family, dist, spec = MODELS[name]
    return family(mean="zero", dist=dist, initial_variance="sample"), spec


def standardised(returns):
    return ((returns - returns.mean()) / returns.std()).to_numpy()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("days", [250, 2000])
def test_fit(race, stocks, name, days):
    model, spec = ours_and_theirs(name)
    columns = standardised(stocks.iloc[4000 : 4000 + days, :10]).T.copy()
    ours, theirs = race(
        f"{name} fit, {days:,} days, 10 stocks",
        lambda: [model.fit(column).loglik for column in columns],
        "scivol",
        lambda: [spec.fit(column).log_likelihood for column in columns],
    )
    assert (np.subtract(ours, theirs) > -0.2).all()  # the first day's variance differs a little


@pytest.mark.parametrize("name", MODELS)
def test_rolling(race, stocks, name):
    model, spec = ours_and_theirs(name)
    returns = standardised(stocks["XOM"].iloc[3000:4099])
    ours, theirs = race(
        f"{name} rolling, 100 windows of 1,000 days",
        lambda: model.rolling(returns, window=1000),
        "scivol",
        lambda: spec.fit_rolling(returns, window=1000, n_jobs=1),
    )
    fits = [fit for window in theirs for fit in window.batch.results.values()]
    assert (ours.loglik - [fit.log_likelihood for fit in fits] > -0.2).all()
