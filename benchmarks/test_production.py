"""A risk system's day: start, load yesterday's model, take in a row, and read the VaR."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
from arch import arch_model
from numpy.testing import assert_allclose
from scipy import special, stats

import fastcop
from benchmarks import peers
from fastcop import risk

WEIGHTS = np.full(20, 0.05)


def peer_save(history, path):
    """arch cannot resume a filter, so the history goes into the file too."""
    fits = [arch_model(100 * x, o=1, dist="t").fit(disp="off") for x in history.T]
    u = stats.rankdata([fit.std_resid for fit in fits], axis=1).T / (len(history) + 1)
    params = [fit.params.to_numpy() for fit in fits]
    path.write_bytes(pickle.dumps((history, params, peers.fit_t_copula(u))))


def peer_day(path, row):
    history, params, copula = pickle.loads(path.read_bytes())
    each = zip(100 * np.vstack([history, row]).T, params, strict=True)
    forecasts = [arch_model(x, o=1, dist="t").fix(own).forecast() for x, own in each]
    volatility = np.sqrt([forecast.variance.iloc[-1, 0] for forecast in forecasts])
    mean, nu = np.array(params).T[[0, -1]]
    drawn = special.stdtrit(nu, peers.sample_t_copula(*copula, 16_384, np.random.default_rng(0)))
    return np.quantile(-(mean + volatility * np.sqrt(1 - 2 / nu) * drawn) @ WEIGHTS / 100, 0.99)


def test_load_update_and_forecast(race, stocks, tmp_path):
    history, row = stocks.iloc[6000:7000], stocks.iloc[7000]
    fastcop.save(risk.CopulaGARCH().fit(history), ours := tmp_path / "model.json")
    peer_save(history.to_numpy(), theirs := tmp_path / "model.pickle")
    answers = race(
        "load, update and forecast, 20 assets",
        lambda: fastcop.load(ours).update(row).forecast(WEIGHTS).var[0.99],
        "arch + SciPy",
        lambda: peer_day(theirs, row.to_numpy()),
        target=20,
    )
    assert_allclose(*answers, rtol=0.05)


def test_import(race):
    def run(code):
        home = Path(fastcop.__file__).parents[1]
        installed = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # pip compiles to bytecode
        return subprocess.run([sys.executable, "-c", code], cwd=home, env=installed).returncode

    statuses = race(
        "start Python, and import copulas, risk and volatility",
        lambda: run("from fastcop import copulas, risk, volatility"),
        "the same for NumPy, twice",
        lambda: run("import numpy") + run("import numpy"),
    )
    assert statuses == (0, 0)
