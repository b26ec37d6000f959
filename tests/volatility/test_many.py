import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

from fastcop import ConvergenceWarning
from fastcop.volatility import ARMA, EGARCH, GARCH, GJR, TGARCH
from tests.simulation import garch_returns

RETURNS = garch_returns(6000)
MODELS = [GARCH(), GJR(dist="skewt"), EGARCH(dist="t"), TGARCH(1, 2, mean=ARMA(1, 1), dist="ged")]


@pytest.mark.filterwarnings("ignore::fastcop.ConvergenceWarning")
@given(st.sampled_from(MODELS), st.lists(st.integers(50, 700), min_size=1, max_size=9))
def test_a_fit_does_not_depend_on_its_neighbours(model, lengths):
    series = {f"s{i}": RETURNS[300 * i :][:length] for i, length in enumerate(lengths)}
    for name, fit in zip(series, model.fit_many(series), strict=True):
        alone = model.fit(series[name])
        assert (fit.params, fit.loglik, fit.converged) == (
            alone.params,
            alone.loglik,
            alone.converged,
        )
        assert_array_equal(fit.volatility, alone.volatility)


def test_lengths_around_the_end_of_the_tape_do_not_either():
    series = {length: RETURNS[:length] for length in (100, 4095, 4096, 4097, 6000)}
    for length, fit in zip(series, GJR(dist="t").fit_many(series), strict=True):
        assert fit.params == GJR(dist="t").fit(series[length]).params


def test_a_frame_keeps_its_names_and_dates(stocks):
    frame = stocks.iloc[3000:7000].copy()
    frame.iloc[:2500, 1] = frame.iloc[3900:, 2] = np.nan
    fits = pickle.loads(pickle.dumps(GJR().fit_many(frame[::-1], missing="drop", workers=2)))
    assert fits.names == tuple(frame)
    for name in frame.columns[:4]:
        alone = GJR().fit(frame[name], missing="drop")
        assert fits[name].std_resid.equals(alone.std_resid)
        assert (fits[name].nobs, fits[name].dropped) == (alone.nobs, alone.dropped)
        assert fits[name].update(stocks[name].iloc[7000:7002]).as_of == stocks.index[7001]
    assert "XOM" in fits.summary()
    polars = GJR().fit_many(pl.from_pandas(frame.iloc[:, :2].reset_index(drop=True)))
    assert polars["AMD"].params == fits[1].params


def test_bad_columns_are_flagged_and_leave_the_rest_alone():
    good = RETURNS[:1000]
    short, stale = np.r_[np.full(987, np.nan), good[:13]], good * (np.arange(1000) % 10 > 6)
    columns = [np.zeros(1000), good, np.full(1000, 0.01), short, stale, np.full(1000, np.nan)]
    with pytest.warns(ConvergenceWarning, match=r"5 of 6 series .* returns\[:, 0\] is constant"):
        fits = GJR(dist="t").fit_many(np.column_stack(columns))
    assert fits[1].params == GJR(dist="t").fit(good).params
    for j, cause in {2: "constant", 3: "13 observations", 4: "70%", 5: "0 observations"}.items():
        assert cause in fits[j].problem
        assert "Not converged" in fits[j].summary()
    assert np.isnan([fits[0].loglik, *fits[0].params.values(), *fits[0].pit]).all()
    assert "0 (not converged)" in fits.summary()
    with pytest.raises(ValueError, match=r"has no parameters.*is constant"):
        fits[0].forecast()


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        ({}, "no series"),
        ({"a": np.exp(np.cumsum(RETURNS / 100))}, r"returns\['a'\] looks like prices"),
        (np.r_[RETURNS, np.nan, 1].reshape(-1, 2), "missing='drop'"),
    ],
)
def test_unusable_input_is_refused_with_the_cause(returns, message):
    with pytest.raises(ValueError, match=message):
        GARCH().fit_many(returns)


def test_an_empty_series_does_not_stop_the_rest():
    with pytest.warns(ConvergenceWarning, match=r"returns\['b'\] is too short: it has 0"):
        fits = GARCH().fit_many({"a": RETURNS, "b": []})
    assert [fit.converged for fit in fits] == [True, False]
