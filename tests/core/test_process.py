"""What needs a process of its own: the choice of kernels, imports, memory and Ctrl-C."""

import json
import sys

import pytest
from numpy.testing import assert_allclose

from fastcop._core import kernels
from tests.core.process import python

pytestmark = pytest.mark.process


def test_the_variable_lowers_the_instruction_set():
    code = "import fastcop; fastcop.show_config()"
    assert "instruction set: baseline" in python(code, FASTCOP_ISA="baseline")
    assert f"instruction set: {kernels.RUNNABLE[-1]}" in python(code, FASTCOP_ISA="avx512")
    assert "FASTCOP_ISA is 'sse9'" in python(code, FASTCOP_ISA="sse9")


def test_instruction_sets_agree_to_rounding():
    code = """
from fastcop import datasets, risk
result = risk.backtest(risk.CopulaGARCH(), datasets.eu_stock_markets().returns[:1010], [0.25] * 4)
print(result.es[0.99].tolist())
"""
    first, *others = (
        json.loads(python(code, FASTCOP_ISA=isa)) for isa in ("baseline", *kernels.RUNNABLE)
    )
    for other in others:
        assert_allclose(other, first, rtol=1e-7)


def test_importing_loads_numpy_and_little_else():
    code = """
import sys
from fastcop import copulas, datasets, risk, volatility
print(sorted({"scipy", "pandas", "narwhals", "tqdm", "matplotlib", "numba"} & sys.modules.keys()))
"""
    assert python(code) == "[]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_backtests_memory_does_not_grow_with_the_days():
    code = """
import re
import numpy as np
from fastcop import risk
returns = np.random.default_rng(0).standard_t(5, (1400, 10)) / 100
for rows in (1020, 1400):
    risk.backtest(risk.CopulaGARCH(), returns[:rows], [0.1] * 10, draws=1024)
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    short, long = map(int, python(code).split())
    assert long - short < 10_000  # kB


@pytest.mark.skipif(sys.platform != "linux", reason="reads the memory from /proc")
@pytest.mark.parametrize(
    ("count", "step"),
    [
        (100_000, "margin = margin.update(x[i % 500, 0])"),
        (10_000, "fit = fit.update(x[i % 500])"),
        (1000, "fit = fastcop.loads(fastcop.dumps(fit)); fit.forecast([1, 1], draws=1024)"),
        (3000, "copulas.StudentT(0.5, 4).hfunc1(u); copulas.KCR([0, 1], np.ones((2, 2))).cdf(u)"),
        (100, "regression.copula(x[:50, 0], x[:50, 1], copulas.StudentT, 'normal')"),
    ],
)
def test_memory_is_flat_in_a_long_life(count, step):
    code = f"""
import re
import numpy as np
import fastcop
from fastcop import copulas, datasets, regression, risk
x, u = datasets.eu_stock_markets().returns[:500, :2], np.array([0.3, 0.4])
fit = risk.CopulaGARCH().fit(x)
margin = fit.margins[0]
for steps in (50, {count}):
    for i in range(steps):
        {step}
    print(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    early, late = map(int, python(code).split())
    assert late - early < 2000  # kB


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_forked_after_threaded_work_gets_the_same_bits():
    code = """
import os
from fastcop import copulas, datasets, risk
returns = datasets.eu_stock_markets().returns[:330]
model = risk.CopulaGARCH(copula=copulas.Vine)
fit = model.fit(returns)
def work():
    result = risk.backtest(risk.CopulaGARCH(), returns, [1] * 4, window=300, workers=2)
    return result.es[0.99].tolist(), fit.update(returns[0]).forecast([1] * 4)
expected = work()
if not os.fork():
    os._exit(7 if work() == expected else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(code, PYTHONWARNINGS="ignore") == "7\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize(
    "call",
    [
        "risk.backtest(risk.CopulaGARCH(), x, [1] * 100, window=500, workers=2)",
        "risk.backtest(risk.CopulaGARCH(), x[:516], [1] * 100, window=500, draws=2**26, workers=2)",
        "volatility.GJR(9, 9).fit_many(np.tile(x.reshape(-1, 1), 16), workers=2)",
        "copulas.kendall_tau(np.tile(x, 30))",
        "copulas.StudentT.fit(np.random.default_rng(0).random((4000, 1200)))",
    ],
)
def test_a_signal_stops_a_long_call_and_leaves_no_thread(call):
    """Each call, or one task of it, would take minutes."""
    code = f"""
import signal, threading, time
import numpy as np
from fastcop import copulas, risk, volatility
x = np.random.default_rng(0).standard_t(5, (5000, 100)) / 100
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 2)
try:
    {call}
except KeyboardInterrupt:
    print("stopped", threading.active_count(), time.process_time() < 15)
"""
    assert python(code) == "stopped 1 True\n"
