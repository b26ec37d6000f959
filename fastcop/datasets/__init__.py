"""Example data."""

from dataclasses import dataclass, field

import numpy as np

from fastcop._core.types import Floats

__all__ = ["Dataset", "eu_stock_markets"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Closing `prices`, oldest first, with a column for each of `names`."""

    names: tuple[str, ...]
    prices: Floats = field(repr=False)

    @property
    def returns(self) -> Floats:
        """Simple daily returns, as decimals."""
        return self.prices[1:] / self.prices[:-1] - 1


def eu_stock_markets() -> Dataset:
    """Daily closes of the DAX, SMI, CAC and FTSE on 1,860 business days from 1991 to 1998.

    The data were provided by Erste Bank AG, Vienna, and are R's `EuStockMarkets`. They have no
    calendar dates.

    Examples
    --------
    >>> eu_stock_markets().returns.shape
    (1859, 4)
    """
    from importlib.resources import files

    header, *rows = files(__name__).joinpath("eu_stock_markets.csv").read_text().splitlines()
    return Dataset(tuple(header.split(",")), np.loadtxt(rows, delimiter=","))
