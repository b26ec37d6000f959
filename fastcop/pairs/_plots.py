"""Plots of a pairs backtest."""

from typing import TYPE_CHECKING

import numpy as np

from fastcop._core.plotting import axes_or_new, label_axes
from fastcop._stats.plots import row_positions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastcop.pairs import PairsBacktest


def plot_returns(result: "PairsBacktest", ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, (10, 4.5))
    bars, unit = row_positions(result._labels, len(result), result.formation + 1)
    band = np.quantile(result._null_returns.cumsum(axis=1), [0.05, 0.95], axis=0)
    ax.fill_between(bars, *band, color="0.85", linewidth=0, label="Null, net: central 90%")
    ax.plot(bars, result._gross.cumsum(), color="tab:orange", linewidth=1, label="Gross")
    ax.plot(bars, result._net.cumsum(), color="tab:blue", linewidth=1.3, label="Net")
    ax.axhline(0, color="0.5", linewidth=0.6)
    ax.legend(loc="best", frameon=False)
    ax.margins(x=0.01)
    return label_axes(ax, f"Top {result.top:,} pairs", unit, "Sum of returns")


def plot_pair(result: "PairsBacktest", number: int, place: int, ax: "Axes | None") -> "Axes":
    window, held = result._windows[number], result._books[number].held[place]
    ax, pair, start = axes_or_new(ax, (10, 4.5)), window.pairs[place], number * result.trading
    bars, unit = row_positions(result._labels, len(result), result.formation + 1)
    bars, ground = bars[start : start + len(held)], ax.get_xaxis_transform()
    legs = zip(
        (pair.first, pair.second),
        window.prices[place].T,
        (1, -1),
        ("tab:blue", "tab:orange"),
        strict=True,
    )
    for name, prices, side, color in legs:
        ax.plot(
            bars,
            prices / prices[(prices == prices).argmax()],
            color=color,
            label=f"{name}, shaded while bought",
        )
        ax.fill_between(
            bars,
            0,
            held == side,
            step="post",
            color=color,
            alpha=0.15,
            linewidth=0,
            transform=ground,
        )
    for text in ax.legend(loc="best", frameon=False).get_texts():
        text.set_parse_math(False)
    ax.margins(x=0.01)
    return label_axes(ax, repr(pair.fit.copula), unit, "Price over the first")
