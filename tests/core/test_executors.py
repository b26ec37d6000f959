"""Every batch call gives the same bits alone, on threads, on processes and on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor

import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

from fastcop import copulas, pairs, risk, volatility

MODEL = risk.CopulaGARCH(copula=copulas.Spec(copulas.Vine, truncation=1))
JOBS = {
    "risk": lambda p, r, **how: risk.backtest(
        MODEL, r.iloc[:330, :3], [1] * 3, window=300, **how
    ).es[0.99],
    "scan": lambda p, r, **how: [pair.fit.loglik for pair in pairs.scan(r.iloc[:300], 50, **how)],
    "pairs": lambda p, r, **how: pairs.backtest(p, margins=volatility.GARCH(), **how).returns,
    "many": lambda p, r, **how: [
        f.loglik for f in volatility.GJR().fit_many(np.tile(r, 10), **how)
    ],
    "rolling": lambda p, r, **how: volatility.GARCH().rolling(r["JPM"], 1000, **how).volatility,
    "select": lambda p, r, **how: [
        f.bic for f in volatility.select(r["KO"], means="constant", **how).ranking
    ],
}


@pytest.fixture(scope="module")
def data(stock_prices, stocks):
    return stock_prices.iloc[5000:6500], stocks.iloc[5000:6500]


@pytest.fixture(scope="module")
def cluster():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.process
def test_where_the_work_runs_changes_no_bit(data, cluster, processes, job):
    alone = JOBS[job](*data)
    for how in ({"workers": 2}, {"executor": processes}, {"executor": cluster.get_executor()}):
        assert_array_equal(JOBS[job](*data, **how), alone)


class Saboteur(Executor):
    """Kills one of the cluster's workers once the first task is done."""

    def __init__(self, client):
        self.executor, self.futures = client.get_executor(pure=False), []
        self.victim, self.unfinished = min(client.run(os.getpid).values()), None

    def submit(self, call):
        self.futures.append(future := self.executor.submit(call))
        if len(self.futures) == 1:
            future.add_done_callback(self.kill)
        return future

    def kill(self, _):
        self.unfinished = sum(not future.done() for future in self.futures)
        os.kill(self.victim, signal.SIGKILL)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.process
def test_a_worker_that_dies_midway_changes_no_bit(stock_prices, cluster):
    saboteur = Saboteur(cluster)
    result = pairs.backtest(stock_prices, top=20, executor=saboteur)
    assert saboteur.unfinished > 2
    assert saboteur.victim not in cluster.run(os.getpid).values()
    assert_array_equal(result.returns, pairs.backtest(stock_prices, top=20).returns)


class Scales(Executor):
    """Weighs each task, and runs it."""

    heaviest = 0

    def submit(self, call):
        self.heaviest, future = max(self.heaviest, len(pickle.dumps(call))), Future()
        future.set_result(call())
        return future


@pytest.mark.parametrize(
    ("job", "numbers"),
    [
        (lambda p, r, e: pairs.backtest(p, top=1, executor=e), 379 * 20),
        (
            lambda p, r, e: pairs.scan(
                np.tile(r[:300], 3) + np.random.default_rng(0).normal(0, 0.01, (300, 60)),
                executor=e,
            ),
            32 * 300,
        ),
        (lambda p, r, e: volatility.GARCH().fit_many(np.tile(r, 40), executor=e), 1500 * 800 // 4),
        (
            lambda p, r, e: risk.backtest(
                risk.CopulaGARCH(), r, [1] * 20, window=200, refit_every=20, draws=1024, executor=e
            ),
            400 * 20,
        ),
    ],
    ids=["pairs", "scan", "many", "risk"],
)
@pytest.mark.filterwarnings("ignore::fastcop.ConvergenceWarning")
def test_a_task_carries_only_its_own_slice(data, job, numbers):
    job(*data, scales := Scales())
    assert 0 < scales.heaviest < 8 * numbers + 5000
