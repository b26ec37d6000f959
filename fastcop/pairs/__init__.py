"""Pairs trading on copulas: find pairs, follow their signals, and walk forward with costs."""

from fastcop.pairs._backtest import backtest
from fastcop.pairs._pair import Pair, Trader
from fastcop.pairs._result import Null, PairsBacktest, Trade
from fastcop.pairs._rules import CustomRule, MispricingIndex, Threshold
from fastcop.pairs._scan import Scan, scan

__all__ = [
    "CustomRule",
    "MispricingIndex",
    "Null",
    "Pair",
    "PairsBacktest",
    "Scan",
    "Threshold",
    "Trade",
    "Trader",
    "backtest",
    "scan",
]
