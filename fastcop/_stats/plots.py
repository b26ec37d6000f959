"""Plots of one sample."""

from typing import TYPE_CHECKING

import numpy as np

from fastcop._core import special
from fastcop._core.plotting import label_axes
from fastcop._core.types import Floats
from fastcop._stats.envelope import QQ

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_qq(ax: "Axes", qq: QQ, level: float, title: str) -> "Axes":
    outside = (qq.sample < qq.lower) | (qq.sample > qq.upper)
    band = f"{100 * level:g}% envelope"
    ax.fill_between(qq.theory, qq.lower, qq.upper, color="tab:blue", alpha=0.2, lw=0, label=band)
    ax.plot(qq.theory, qq.line, color="tab:blue", linewidth=0.8)
    ax.plot(qq.theory[~outside], qq.sample[~outside], ".", color="0.25", markersize=3)
    ax.plot(qq.theory[outside], qq.sample[outside], ".", color="tab:red", ms=4, label="Outside it")
    ax.legend(loc="upper left", frameon=False)
    return label_axes(ax, title, "The law's quantile", "The sample's quantile")


def draw_correlations(ax: "Axes", values: Floats, n: int, level: float, title: str) -> "Axes":
    """From lag 1 on, with the band for independent data."""
    lags = np.arange(1, len(values))
    limit = float(special.quantile(np.array((1 + level) / 2))) / n**0.5
    ax.axhspan(-limit, limit, color="tab:blue", alpha=0.2, linewidth=0)
    ax.axhline(0, color="0.5", linewidth=0.6)
    ax.vlines(lags, 0, values[1:], np.where(np.abs(values[1:]) > limit, "tab:red", "0.25").tolist())
    ax.margins(y=0.25)
    ax.locator_params(axis="x", integer=True)
    return label_axes(ax, title, "Lag", "Correlation")
