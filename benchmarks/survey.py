"""Times every call that takes rows of data: at three sizes, and in three containers.

`python -m benchmarks.survey [pattern]` prints milliseconds for arrays, how the time grows with the
last tenfold of rows, and what pandas and polars add at the usual size.
"""

import re
import sys
import time
import timeit
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.kcr_accuracy import show, show_header
from fastcop import copulas, datasets, risk
from tests.core.entry_points import ENTRIES, in_polars

SIZES = 200, 2000, 20_000


def simulated(rows):
    """Returns that cluster and crash together, which no threshold was tuned on."""
    data = datasets.eu_stock_markets()
    fit = risk.CopulaGARCH().fit(data.returns)
    paths = fit.simulate(rows // 1000 + 1, horizon=1000, rng=rows).reshape(-1, 4)[:rows]
    return pd.DataFrame(paths, pd.date_range("2000-01-01", periods=rows, name="date"), data.names)


def like(data, returns):
    """Prices, ranks or returns, whichever the entry takes."""
    own = returns[data.name if data.ndim == 1 else data.columns]
    if data.to_numpy().max() > 100:
        return 1000 * np.exp((own - own.mean()).cumsum())
    return copulas.pobs(own) if data.to_numpy().min() > 0 else own


def milliseconds(call, data):
    timer = timeit.Timer(lambda: call(data), timer=time.process_time)
    first = timer.timeit(1)
    number = int(0.004 / (first + 1e-6)) + 1
    return 1e3 * min(timer.repeat(1 if first > 0.2 else 4, number)) / number


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    markets = [simulated(rows) for rows in SIZES]
    show_header("Call", *(f"{rows:,} rows" for rows in SIZES), "Growth", "pandas", "polars")
    for name, entry in ENTRIES.items():
        if re.search("".join(sys.argv[1:]), name):
            frames = [like(entry.data, returns) for returns in markets]
            times = [milliseconds(entry.call, frame.to_numpy()) for frame in frames]
            framed = [milliseconds(entry.call, x) for x in (frames[1], in_polars(frames[1]))]
            extra = (f"{own - times[1]:+.2g}" for own in framed)
            show(name, *(f"{own:.3g}" for own in times), f"{times[2] / times[1]:.0f}x", *extra)
