"""scivol fits no constant mean and starts from the sample variance, so here we do too."""

import numpy as np
import pytest
import scivol

from benchmarks import peers
from fastcop.volatility import ARMA, EGARCH, GARCH, GJR
from tests.simulation import garch_returns

ALIKE = {"mean": "zero", "initial_variance": "sample"}
MODELS = {
    "GARCH-normal": (GARCH(**ALIKE), scivol.GARCH(1, 1) + scivol.Normal()),
    "GARCH-t": (GARCH(dist="t", **ALIKE), peers.GARCH_T),
    "GJR-skew-t": (GJR(dist="skewt", **ALIKE), scivol.GJRGARCH(1, 1) + scivol.SkewT()),
    "EGARCH-t": (EGARCH(dist="t", **ALIKE), scivol.EGARCH(1, 1) + scivol.StudentT()),
}
LARGER = {
    "GJR(2, 2)-t": (GJR(2, 2, dist="t", **ALIKE), scivol.GJRGARCH(2, 2) + scivol.StudentT()),
    "ARMA(1, 1)-GARCH-normal": (
        GARCH(mean=ARMA(1, 1), initial_variance="sample"),
        scivol.ARMA(1, 1) + scivol.GARCH(1, 1) + scivol.Normal(),
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore")


def standardised(returns):
    return ((returns - returns.mean()) / returns.std()).to_numpy()


def check(ours, theirs):
    """The first day's variance differs a little."""
    shortfall = np.subtract([fit.log_likelihood for fit in theirs], ours)
    assert np.quantile(shortfall, 0.9) < 0.2
    assert np.median(shortfall) > -1


@pytest.mark.parametrize(
    ("name", "days"), [(name, 2000) for name in MODELS | LARGER] + [("GARCH-t", 250)]
)
def test_fit(race, stocks, name, days):
    model, spec = (MODELS | LARGER)[name]
    columns = standardised(stocks.iloc[4000 : 4000 + days, :10]).T.copy()
    ours, theirs = race(
        f"{name} fit, {days:,} days, 10 stocks",
        lambda: [model.fit(column).loglik for column in columns],
        "scivol",
        lambda: [spec.fit(column) for column in columns],
        group=("one fit of 2,000 days", 5) if name in MODELS and days == 2000 else None,
    )
    if name in MODELS:
        check(ours, theirs)
    else:  # scivol often stops on a lower peak, and counts the first day of an AR model
        assert (np.subtract(ours, [fit.log_likelihood for fit in theirs]) > -0.2).all()


@pytest.mark.parametrize("name", MODELS)
def test_rolling(race, stocks, name):
    model, spec = MODELS[name]
    periods = {"XOM": 3000, "KO": 500, "JPM": 7000, "MSFT": 5500}
    series = [standardised(stocks[stock].iloc[at : at + 1099]) for stock, at in periods.items()]
    ours, theirs = race(
        f"{name} rolling, 4 x 100 windows of 1,000 days",
        lambda: [model.rolling(returns, window=1000).loglik for returns in series],
        "scivol",
        lambda: [spec.fit_rolling(returns, window=1000, n_jobs=1) for returns in series],
        target=20,
    )
    fits = [fit for roll in theirs for window in roll for fit in window.batch.results.values()]
    check(np.ravel(ours), fits)


@pytest.mark.parametrize("name", MODELS)
def test_fit_many(race, stocks, name):
    model, spec = MODELS[name]
    matrix = np.hstack([standardised(stocks.iloc[at : at + 2000]) for at in (2000, 4000, 6000)])
    ours, theirs = race(
        f"{name} fit_many, 60 series of 2,000 days",
        lambda: model.fit_many(matrix),
        "scivol",
        lambda: spec.fit_many(matrix, n_jobs=1),
        target=20,
    )
    check([fit.loglik for fit in ours], theirs.values())


@pytest.mark.parametrize("name", MODELS)
def test_a_million_days(race, name):
    (model, spec), returns = MODELS[name], garch_returns(10**6)
    ours, theirs = race(
        f"{name} fit, 1,000,000 days",
        lambda: model.fit(returns),
        "scivol",
        lambda: spec.fit(returns),
        3,
    )
    check([ours.loglik], [theirs])
