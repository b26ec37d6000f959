"""Recognises dates, in whatever form a frame holds them."""

import datetime as dt
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.datetime64]

_DATE_LIKE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d\d$|[A-Za-z]{3}\W+\d.*\d\d$")


def as_times(column: NDArray[Any], where: str) -> Times | None:
    """The column as moments in UTC, or None if it does not hold dates."""
    if column.dtype.kind == "M":
        return column
    if column.dtype.kind not in "OUT":
        return None
    first = next((v for v in column if isinstance(v, str | dt.date)), None)
    if first is None or (isinstance(first, str) and not _DATE_LIKE.search(first)):
        return None
    return np.array([_moment(value, where) for value in column], dtype="datetime64[us]")


def index_times(index: Any, where: str) -> Times | None:
    """The same for a pandas index, where integers such as 20240131 are dates too."""
    for level in range(index.nlevels):
        column = pandas_values(index.get_level_values(level))
        if len(column) and re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", str(column[0])):
            column = np.array([f"{v[:4]}-{v[4:6]}-{v[6:]}" for v in map(str, column)])
        if (times := as_times(column, where)) is not None:
            return times
    return None


def pandas_values(column: Any) -> NDArray[Any]:
    """A pandas series or index as an array, with periods and zoned times as plain moments."""
    array = column.array
    if hasattr(array, "to_timestamp"):
        array = array.to_timestamp()
    return np.asarray(array.tz_convert(None) if getattr(array, "tz", None) else array)


def _moment(value: Any, where: str) -> Any:
    if isinstance(value, str):
        try:
            value = dt.datetime.fromisoformat(value if len(value) != 7 else f"{value}-01")
        except ValueError:
            raise ValueError(
                f"{where} holds the text {str(value)!r}, but only ISO dates such as '2024-01-31' "
                "are unambiguous. Parse the dates first, for example with pandas.to_datetime."
            ) from None
    if not isinstance(value, dt.date) or value != value:
        return None
    if isinstance(value, dt.datetime) and value.tzinfo:
        return value.astimezone(dt.UTC).replace(tzinfo=None)
    return value


def show_date(label: object) -> str:
    """A date label as text, without a time of midnight."""
    return re.sub(r"[ T]00:00(:00)?(\.0+)?([+-]\d\d:\d\d)?$", "", str(label))
