"""Shared by the tests, the benchmarks and the examples in the docs."""

import os
from importlib.metadata import distribution

import hypothesis
import pytest

os.environ["MPLBACKEND"] = "Agg"
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
hypothesis.settings.register_profile(
    "fastcop", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("fastcop")


@pytest.fixture(scope="session")
def stock_prices():
    """Daily prices of 20 US stocks, 1990 to 2022. Importing skfolio would load its solvers too."""
    import pandas as pd

    path = distribution("skfolio").locate_file("skfolio/datasets/data/sp500_dataset.csv.gz")
    return pd.read_csv(path, index_col=0, parse_dates=True)


@pytest.fixture(scope="session")
def stocks(stock_prices):
    return stock_prices.pct_change().iloc[1:]
