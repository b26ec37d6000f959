"""What every plot needs."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    if isinstance(ax, str | float | int):
        raise TypeError(f"ax is {ax!r}, but it must be matplotlib axes. Give options by name.")
    axes: Axes = _subplots((1, 1), size) if ax is None else ax
    return axes


def grid_or_new(axes: Any, shape: tuple[int, int], size: tuple[float, float]) -> Any:
    """An array of axes."""
    axes = np.asarray(_subplots(shape, size) if axes is None else axes)
    if axes.size != shape[0] * shape[1]:
        raise ValueError(f"axes holds {axes.size}, but this plot needs {shape[0] * shape[1]}.")
    return axes


def label_axes(ax: "Axes", title: str, x: str, y: str) -> "Axes":
    """The words stay text, even with a user's dollar signs in them."""
    ax.set_title(title, loc="left", parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _subplots(shape: tuple[int, int], size: tuple[float, float]) -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need matplotlib, which is fastcop's 'plot' extra.") from error
    return plt.subplots(*shape, figsize=size, layout="constrained")[1]
