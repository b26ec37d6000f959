import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastcop
from tests.storage.catalogue import CATALOGUE, example, leaves, observe

SHARED = [
    *("risk_fit", "risk_fit_polars", "risk_fit_dcc", "risk_fit_gas", "risk_fit_kcr", "trader"),
    *("volatility_fit", "copula_fit_empirical", "copula_fit_mixture", "copula_regression", "mm"),
]


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.filterwarnings("ignore::fastcop.ConvergenceWarning")
@pytest.mark.parametrize("name", SHARED)
def test_eight_threads_that_share_a_new_model_get_one_threads_answers(name, restless_threads):
    def answers(model):
        return repr(leaves(observe(model))), fastcop.dumps(model)

    def together(_):
        start.wait()
        return answers(shared)

    shared, start = CATALOGUE[name](), threading.Barrier(8)  # with nothing cached yet
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(together, range(8))) == {answers(example(name))}
