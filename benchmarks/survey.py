"""Times the whole public API, to find what is slowest. `python -m benchmarks.survey [pattern]`.

Each call that takes rows of data runs at three sizes, and in three containers. At the usual size it
is set beside its peer or, if it has none, beside one reading of its input. The other calls follow,
and then each family's kernels beside the logs and exps that they hold. Times are in milliseconds.
"""

import contextlib
import re
import sys
import time
import timeit
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.markdown import show, show_header
from benchmarks.survey_calls import LOGS_AND_EXPS, OTHERS
from benchmarks.survey_peers import PEERS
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


def chosen(calls):
    return {name: call for name, call in calls.items() if re.search("".join(sys.argv[1:]), name)}


def at_each_size(times):
    return *(f"{own:.3g}" for own in times), f"{times[2] / times[1]:.0f}x"


def survey_rows():
    markets = [simulated(rows) for rows in SIZES]
    sizes = (f"{rows:,} rows" for rows in SIZES)
    show_header("Call", *sizes, "Growth", "pandas", "polars", "Peer or floor", "Its time", "Ratio")
    for name, entry in chosen(ENTRIES).items():
        frames = [like(entry.data, returns) for returns in markets]
        times = [milliseconds(entry.call, frame.to_numpy()) for frame in frames]
        framed = [milliseconds(entry.call, x) for x in (frames[1], in_polars(frames[1]))]
        extra = (f"{own - times[1]:+.2g}" for own in framed)
        peer, call = PEERS.get(name, ("reading", lambda x: np.isfinite(x.copy()).all()))
        with contextlib.redirect_stdout(None):  # statsmodels' TLinearModel prints into the table.
            theirs = milliseconds(call, np.asfortranarray(frames[1]))
        show(name, *at_each_size(times), *extra, peer, f"{theirs:.3g}", f"{theirs / times[1]:.2g}x")


def survey_others():
    show_header("Call", *(f"n = {n:,}" for n in SIZES), "Growth")
    markets = [simulated(rows) for rows in SIZES]
    for name, (prepare, call) in chosen(OTHERS).items():
        show(name, *at_each_size([milliseconds(call, prepare(x.to_numpy())) for x in markets]))


def survey_floors():
    u = np.asfortranarray(np.random.default_rng(0).random((SIZES[-1], 2)))
    each = (milliseconds(np.log, u[:, 0]) + milliseconds(np.exp, u[:, 0])) / 2
    show_header("Times the floor", "pdf", "cdf", "hfunc1")
    for name, (copula, *counts) in chosen(LOGS_AND_EXPS).items():
        calls = zip((copula.pdf, copula.cdf, copula.hfunc1), counts, strict=True)
        show(name, *(f"{milliseconds(call, u) / (count * each):.1f}" for call, count in calls))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for survey in (survey_rows, survey_others, survey_floors):
        survey()
        print()
