import io
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcop import ConvergenceWarning
from fastcop._core.random import Streams
from fastcop.risk import CopulaGARCH, backtest
from fastcop.volatility import GJR
from tests.simulation import StudentMarket, unit_t_risk

MODEL = CopulaGARCH()
WEIGHTS = [0.5, 0.7, -0.2]


def run(returns, weights=WEIGHTS, model=MODEL, **options):
    return backtest(model, returns, weights, **{"window": 300, "draws": 1024} | options)


def numbers(result):
    return np.array([result.realized, *result.var.values(), *result.es.values()])


@pytest.fixture(scope="module")
def returns(stocks):
    return stocks[["JPM", "XOM", "KO"]].iloc[4400:4750]


@pytest.fixture(scope="module")
def result(returns):
    return run(returns)


@pytest.mark.simulation
def test_forecasts_track_a_simulated_markets_true_risk_on_the_right_day():
    market = StudentMarket(14_000, seed=2)
    result = run(market.returns, window=12_000, refit_every=500, draws=16_384)
    for level in result.levels:
        for ours, true in zip((result.var, result.es), market.risk(WEIGHTS, level), strict=True):
            error = ours[level] / true[12_000:-1] - 1
            assert abs(error.mean()) < 0.04
            for shifted in (true[11_999:-2], true[12_001:]):
                assert error.std() < 0.6 * np.std(ours[level] / shifted)
        tests = result.tests()[level]
        assert min(tests.kupiec.pvalue, tests.z1.pvalue, tests.z2.pvalue) > 0.01


@pytest.mark.parametrize("refit_every", [1, 7, 1000])
def test_each_day_is_exactly_a_live_forecast(returns, refit_every):
    result = run(returns, refit_every=refit_every, rng=3)
    for day in (0, 1, 8, 49):
        start = day - day % refit_every
        live = MODEL.fit(returns.iloc[start : start + 300]).update(
            returns.iloc[start + 300 : day + 300]
        )
        forecast = live.forecast(WEIGHTS, draws=1024, rng=Streams.spawned_from(3).at(day))
        assert forecast.var[0.99] == result.var[0.99].iloc[day]
        assert forecast.es_std_error[0.975] == result.es_std_error[0.975].iloc[day]


def test_a_refit_is_held_across_chunks(stocks):
    returns = stocks.iloc[4000:4600, :3]
    live = MODEL.fit(returns.iloc[:300]).update(returns.iloc[300:-1])
    forecast = live.forecast(WEIGHTS, draws=1024, rng=Streams.spawned_from(0).at(299))
    assert forecast.var[0.99] == run(returns, refit_every=400).var[0.99].iloc[-1]


def test_results_are_labelled_with_the_day_they_are_for(result, returns):
    assert result.var[0.99].index.equals(returns.index[300:])
    assert_allclose(result.realized, returns.iloc[300:] @ WEIGHTS, atol=1e-16)
    assert result.exceptions[0.975].equals(-result.realized > result.var[0.975])
    assert result.tests()[0.975].exceptions == result.exceptions[0.975].sum() > 0


@pytest.mark.parametrize("refit_every", [1, 3])
def test_later_rows_change_no_earlier_forecast(returns, refit_every):
    whole = numbers(run(returns, refit_every=refit_every))
    for rows in (301, 321):
        part = numbers(run(returns.iloc[:rows], refit_every=refit_every))
        assert_array_equal(part, whole[:, : rows - 300])
    spiked = returns.copy()
    spiked.iloc[320] = -0.3
    changed = numbers(run(spiked, refit_every=refit_every))
    assert_array_equal(changed[1:, :21], whole[1:, :21])
    assert (changed[1:, 21] > whole[1:, 21]).all()


@pytest.mark.parametrize("workers", [2, 5, -1])
def test_workers_change_no_bit(result, returns, workers):
    threaded = run(returns, workers=workers)
    assert_array_equal(numbers(threaded), numbers(result))
    assert threaded.summary() == result.summary()


@pytest.mark.process
def test_a_process_pool_changes_no_bit(result, returns):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_array_equal(numbers(run(returns, executor=pool)), numbers(result))


def test_a_polars_frame_gives_polars_series(result, returns):
    frame = pl.DataFrame(
        {"day": returns.index.to_numpy(), **{k: v.to_numpy() for k, v in returns.items()}}
    )
    other = pickle.loads(pickle.dumps(run(frame.reverse(), {"KO": -0.2, "JPM": 0.5, "XOM": 0.7})))
    assert isinstance(other.var[0.99], pl.Series)
    assert other.dates.equals(frame["day"][300:])
    assert_array_equal(numbers(other), numbers(result))
    assert other.summary() == result.summary()


def test_daily_weights_are_held_during_their_own_row(result, returns):
    scale = np.arange(350.0) % 3
    weights = np.outer(scale, WEIGHTS)
    dated = pd.DataFrame(weights, returns.index, returns.columns)
    for data, held in [
        (returns, weights),
        (returns.iloc[::-1], weights[::-1]),
        (returns, dated.iloc[:250:-1, ::-1]),
    ]:
        daily = run(data, held)
        assert_array_equal(numbers(daily), numbers(result) * scale[300:])
    assert daily.tests()[0.99].days == np.count_nonzero(scale[300:])
    with pytest.raises(ValueError, match="weights has no row on 2008-11-03"):
        run(returns, dated.iloc[:-1])


def test_log_returns_are_realised_as_simple_returns(result, returns):
    logged = run(np.log1p(returns), model=CopulaGARCH(returns="log"))
    assert_allclose(logged.realized, result.realized, atol=1e-15)


def test_a_halted_day_earns_nothing(returns):
    gappy = returns.copy()
    gappy.iloc[0] = gappy.iloc[310, 0] = np.nan
    result = run(gappy, missing="drop")
    assert result.dropped == 4
    assert_allclose(result.realized, gappy.iloc[300:].fillna(0) @ WEIGHTS, atol=1e-16)
    assert np.isfinite(numbers(result)).all()


def test_a_stock_with_70_percent_zeros_neither_stops_nor_poisons(stocks):
    returns = stocks[["JPM", "XOM", "RRC"]].iloc[:1060]
    options = {"window": 1000, "draws": 16_384}
    with pytest.warns(ConvergenceWarning, match="'RRC' on 60 days"):
        unheld = run(returns, [0.5, 0.5, 0], **options)
    assert list(unheld.fallback_days) == ["RRC"]
    assert unheld.fallback_days["RRC"].equals(returns.index[1000:])
    without = run(returns[["JPM", "XOM"]], [0.5, 0.5], **options)
    assert_allclose((unheld.var[0.99] / without.var[0.99]).mean(), 1, atol=0.03)
    with pytest.warns(ConvergenceWarning):
        alone = run(returns, [0, 0, 1], **options)
    assert (alone.var[0.99] / returns["RRC"].iloc[900:].std()).between(1, 4).all()


def test_a_margin_that_goes_stale_keeps_its_last_good_parameters(stocks):
    returns = stocks["JPM"].iloc[4000:4500].to_numpy().copy()
    returns[200:][np.arange(300) % 4 > 0] = 0
    with pytest.warns(ConvergenceWarning):
        result = run(returns, [1], window=200)
    first_failed = result.fallback_days[0][0]
    assert_array_equal(result.fallback_days[0], np.arange(first_failed, 500))
    last_good = GJR(dist="t").fit(returns[first_failed - 201 : first_failed - 1])
    expected = GJR(dist="t").fix(returns[-201:-1], last_good.params)
    var = unit_t_risk(expected.params["nu"], 0.975)[0] * expected.forecast().volatility[0]
    assert_allclose(result.var[0.975][-1], var - expected.params["mu"], rtol=0.03)


def test_a_loss_against_a_var_of_zero_counts(returns):
    returns = np.r_[np.zeros(310), -0.3, returns["JPM"].iloc[:9]]
    with pytest.warns(ConvergenceWarning):
        tests = run(returns, [1]).tests()[0.99]
    assert (tests.days, tests.exceptions) == (10, 1)
    assert tests.z2.pvalue < 0.01


def test_one_asset_takes_a_series_of_positions(returns):
    positions = pd.Series(np.arange(350.0), returns.index, name="position")
    result = run(returns["JPM"], positions)
    assert_array_equal(result.realized, (positions * returns["JPM"]).iloc[300:])
    assert "Days at risk" in run(returns["JPM"], 0 * positions).summary()


def with_cell(frame, value):
    frame = frame.copy()
    frame.iloc[100, 1] = value
    return frame


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: 50 * (1 + r).cumprod(), r"returns\['JPM'\] looks like prices"),
        (lambda r: 0.01 * (1 + r).cumprod(), "looks like prices"),
        (lambda r: 1 + r, "gross returns"),
        (lambda r: 100 * r, r"is -\d.* on 2007-.*If these are percentages, divide by 100"),
        (
            lambda r: r.assign(KO=(30 * r["KO"]).clip(-0.9)),
            r"returns\['KO'\] looks like percentages",
        ),
        (lambda r: with_cell(r, np.inf), r"returns\['XOM'\] is inf on 2007-11-07.*finite"),
        (lambda r: with_cell(r, np.nan), "is nan on 2007-11-07.*missing='drop'"),
        (lambda r: r.assign(KO=r["KO"].iloc[250:]), r"returns\['KO'\] leaves too short a history"),
        (lambda r: r.iloc[:300], "window is 300, but returns has only 300 rows"),
        (lambda r: r.iloc[[0, *range(350)]], "date 2007-06-18 more than once"),
    ],
)
def test_bad_returns_are_refused_with_the_cause(returns, change, message):
    with pytest.raises(ValueError, match=message):
        run(change(returns))


def test_percentages_are_caught_in_log_returns_too(returns):
    with pytest.raises(ValueError, match="looks like percentages"):
        run(100 * returns, model=CopulaGARCH(returns="log"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 20}, "window is 20, but it must be at least 100.*too short"),
        ({"levels": (0.01,)}, "confidence level"),
        ({"levels": (99,)}, "confidence level"),
        ({"refit_every": 0}, "refit_every is 0"),
        ({"workers": 0}, "workers is 0"),
        ({"weights": {"JPM": 1, "XOM": 1, "PEP": 1}}, "unknown name 'PEP'"),
        ({"weights": np.ones((50, 3))}, "a row for each of the 350 returns"),
    ],
)
def test_bad_options_are_refused_with_the_cause(returns, options, message):
    with pytest.raises(ValueError, match=message):
        run(returns, **options)


def test_the_plot_marks_each_exception(result):
    ax = result.plot(level=0.975)
    marked = next(line for line in ax.lines if line.get_label() == "Exception")
    assert_array_equal(marked.get_ydata(), result.realized[result.exceptions[0.975]])
    ax.figure.savefig(io.BytesIO())
    plt.close(ax.figure)


def test_progress_shows_only_when_asked_or_watched(returns, capsys):
    run(returns.iloc[:303])
    assert capsys.readouterr().err == ""
    run(returns.iloc[:303], progress=True)
    assert "Forecasting" in capsys.readouterr().err
