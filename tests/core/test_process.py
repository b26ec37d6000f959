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


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize(
    "call",
    [
        "risk.backtest(risk.CopulaGARCH(), x, [0.01] * 100, window=500, workers=2)",
        "copulas.kendall_tau(np.tile(x, 30))",
    ],
)
def test_a_signal_stops_a_long_call_and_leaves_no_thread(call):
    code = f"""
import signal, threading
import numpy as np
from fastcop import copulas, risk
x = np.random.default_rng(0).standard_t(5, (50_000 if "risk" in "{call}" else 5000, 100)) / 100
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.7)
try:
    {call}
except KeyboardInterrupt:
    print("stopped", threading.active_count())
"""
    assert python(code) == "stopped 1\n"
