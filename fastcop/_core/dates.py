"""Recognises dates, in whatever form a frame holds them."""

import datetime as dt
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.datetime64]

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# Two groups of digits that are not one decimal number, or a month's name with digits.
_DATE_LIKE = re.compile(rf"(?![-+]?\d*\.?\d*([eE][-+]?\d+)?$)(.*\d\D+\d|(?=.*\d).*{_MONTH})")
_YYYYMMDD = re.compile(r"((?:19|20)\d\d)(0\d|1[012])([0-3]\d)")


def as_times(column: NDArray[Any], where: str) -> Times | None:
    """The column as moments, or None if it does not hold dates."""
    if column.dtype.kind == "M":
        return column
    if column.dtype.kind not in "iuOUT" or len(column) == 0:
        return None
    if all(_YYYYMMDD.fullmatch(str(value)) for value in column):
        column = np.array([_YYYYMMDD.sub(r"\1-\2-\3", str(value)) for value in column])
    elif column.dtype.kind in "iu":
        return None
    first = next((value for value in column if isinstance(value, str | dt.date)), None)
    if first is None or (isinstance(first, str) and not _DATE_LIKE.match(first.strip())):
        return None
    local, utc = zip(*(_local_and_utc(value, where) for value in column), strict=True)
    return zoned_times(np.array(local, "datetime64[us]"), np.array(utc, "datetime64[us]"))


def zoned_times(local: Times, utc: Times) -> Times:
    """Midnights are calendar days, whatever their zone. Other times are instants."""
    return local if (local == local.astype("datetime64[D]")).all() else utc


def pandas_values(column: Any) -> NDArray[Any]:
    """A pandas series or index as an array, with periods and zoned times as plain moments."""
    array = column.array
    if hasattr(array, "to_timestamp"):
        array = array.to_timestamp()
    if getattr(array, "tz", None):
        return zoned_times(np.asarray(array.tz_localize(None)), np.asarray(array.tz_convert(None)))
    return np.asarray(array)


def index_times(index: Any, where: str) -> Times | None:
    """The dates in a pandas index. Raises if it may be time, but its order cannot be told."""
    for level in range(index.nlevels):
        column = pandas_values(index.get_level_values(level))
        if (times := as_times(column, where)) is not None:
            return times
        if column.dtype.kind in "iuf" and (column > 1e6).all() and (column[1:] < column[:-1]).any():
            raise ValueError(
                f"{where} may be time, but its numbers do not rise. Convert it with "
                "pandas.to_datetime, or put the oldest row first and reset the index."
            )
    return None


def _local_and_utc(value: Any, where: str) -> tuple[Any, Any]:
    if isinstance(value, str):
        try:
            value = dt.datetime.fromisoformat(value if len(value) != 7 else f"{value}-01")
        except ValueError:
            raise ValueError(
                f"{where} holds the text {str(value)!r}, but only ISO dates such as '2024-01-31' "
                "are unambiguous. Parse the dates first, for example with pandas.to_datetime."
            ) from None
    if not isinstance(value, dt.date) or value != value:
        return None, None
    if isinstance(value, dt.datetime) and value.tzinfo:
        return value.replace(tzinfo=None), value.astimezone(dt.UTC).replace(tzinfo=None)
    return value, value


def show_date(label: object) -> str:
    """A date label as text, without a time of midnight."""
    return re.sub(r"[ T]00:00(:00)?(\.0+)?([+-]\d\d:\d\d)?$", "", str(label))
