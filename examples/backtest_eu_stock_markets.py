"""Backtest the VaR and ES of four European stock indices, with a full refit every day."""

import fastcop
from fastcop import copulas, datasets, risk, volatility

fastcop.show_config()

returns = datasets.eu_stock_markets().returns
model = risk.CopulaGARCH(margins=volatility.GJR(dist="t"), copula=copulas.StudentT)
result = risk.backtest(model, returns, weights=[0.25] * 4, window=1000, rng=0)
print(f"\n{result.summary()}\n")

print(model.fit(returns[-1000:]).forecast([0.25] * 4).summary())

result.plot().figure.savefig("backtest.png", dpi=120)
print("\nThe plot is in backtest.png.")
