"""Copula pairs trading on 20 US stocks, 1990 to 2022. It needs `pip install skfolio`."""

from skfolio.datasets import load_sp500_dataset

from fastcop import pairs, volatility

prices = load_sp500_dataset()
default = pairs.backtest(prices)
filtered = pairs.backtest(prices, margins=volatility.GARCH(dist="t"))
for result in (default, filtered, default.rerun(rule="threshold")):
    print(result.summary(), end="\n\n")

default.plot().figure.savefig("pairs.png", dpi=90)
print("The plot is in pairs.png.")
