"""What every plot needs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    if isinstance(ax, str | float):
        raise TypeError(f"ax is {ax!r}, but it must be matplotlib axes. Give options by name.")
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need matplotlib, which is fastcop's 'plot' extra.") from error
    return plt.subplots(figsize=size, layout="constrained")[1]
