"""Requests that no machine could hold are refused before any large allocation."""

import sys

import pytest

from tests.core.process import python

REQUESTS = """
clayton.sample(10**10)
c.Clayton(2.0, dim=10**9)
c.Independence(dim=2000).sample(10**6)
c.kendall_tau(wide)
c.spearman_rho(wide)
c.tail_dependence(wide)
c.Gaussian.fit(wide)
c.Clayton.fit(wide)
c.select(wide)
c.Mixture.fit(wide)
c.Vine.fit(wide)
c.Vine.fit(wide[:, :1500])
c.DCC.fit(wide)
c.KCR.fit(long, "paper")
c.KCR.fit(long, grid=10**5)
c.DCC(0.5, 0.05, 0.9).simulate(10**10)
c.DCC(0.5, 0.05, 0.9).filter(long).forecast(10**10)
margin.forecast(10**10)
margin.simulate(10**5, 10**5)
v.GBM(0, 1).simulate(10**6, 10**6)
v.FATGBM(0, 1, 5, 0.7).simulate(10**9)
v.FATGBM.fit(1 + x[:, 0].cumsum(), replicates=10**10)
risk.CopulaGARCH().fit(wide / 50 - 0.01)
risk.backtest(risk.CopulaGARCH(), wide / 50 - 0.01, wide[0], window=100)
fit.forecast([1] * 4, draws=10**10)
fit.forecast([1] * 4, horizon=10**6)
fit.simulate(2**26, horizon=1000)
risk.backtest(risk.CopulaGARCH(), x, [1] * 4, window=200, draws=10**10)
pairs.scan(wide - 0.5)
pairs.backtest(1 + wide, formation=50, trading=20)
regression.ols(wide[:, 0], wide[:, 1:])
regression.ols(long[:, 0], {"id": [f"n{i // 2}" for i in range(len(long))]})
regression.mm(x[:, 0], x[:, 1], subsets=10**10)
regression.capm(wide - 0.5, wide[:, 0] - 0.5)
regression.dvine(wide[:, 0], wide[:, 1:])
distributions.Elliptical.fit(wide)
distributions.Elliptical(location=wide[0])
distributions.SkewT().sample(10**10)
diagnostics.acf(x[:, 0], 10**10)
diagnostics.arch_lm(long[:, 0], 40_000)
diagnostics.independence(long, replicates=10**10)
diagnostics.identify(wide)
""".strip().splitlines()


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_each_is_refused_under_a_cap_of_2_gb():
    code = f"""
import resource
import numpy as np
from fastcop import copulas as c, volatility as v
from fastcop import datasets, diagnostics, distributions, pairs, regression, risk
rng, x = np.random.default_rng(0), datasets.eu_stock_markets().returns[:300]
wide, long = rng.random((101, 50_000)), rng.random((100_000, 2))
clayton, fit, margin = c.Clayton(2.0), risk.CopulaGARCH().fit(x), v.GARCH().fit(x[:, 0])
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for request in {REQUESTS!r}:
    try:
        eval(request)
        print("Not refused:", request)
    except ValueError:
        pass
    except MemoryError:
        print("Out of memory:", request)
print("done")
"""
    assert python(code, OPENBLAS_NUM_THREADS="1") == "done\n"
