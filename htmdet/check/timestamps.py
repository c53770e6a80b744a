"""Timestamps, as two counts of nanoseconds since 1970: the instant, and the timestamp's own wall clock.

A time with no zone is its own instant. A bare number is a Unix epoch in UTC, whose size tells its unit.
"""

import math
import re
import reprlib
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.column import check_column
from htmdet.errors import InputError, InputTypeError
lazy from htmdet.check.arrow_times import iso_times, pa

NO_TIME = -(2**63)
DAY = 86_400 * 10**9
NUMBERS = (int, float, np.integer, np.floating)
EPOCH = datetime(1970, 1, 1)
EPOCH_UTC = datetime(1970, 1, 1, tzinfo=UTC)
# Seconds, milli-, micro- and nanoseconds cannot be mistaken for each other between 1973 and 2255.
EPOCH_UNITS = (10**9, 10**6, 10**3, 1)
FIRST_EPOCH, LAST_EPOCH = 10**17, 9 * 10**18
# Stricter than datetime.fromisoformat, which takes some 13-digit epochs for dates in the 1700s.
ISO_START = re.compile(r"\d{4}-|\d{8}(T|$)")
NANOSECOND_DIGITS = re.compile(r"[.,]\d{6}(\d{1,3})")


class Times(NamedTuple):
    instant: np.ndarray
    wall: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Times:
        return Times(np.ascontiguousarray(self.instant[rows]), np.ascontiguousarray(self.wall[rows]))


def check_timestamp(timestamp: Any) -> tuple[int, int]:
    if timestamp is None:
        return NO_TIME, NO_TIME
    if type(timestamp) is not datetime:
        return other_timestamp(timestamp)
    offset = timestamp.utcoffset()
    since = timestamp - (EPOCH if offset is None else EPOCH_UTC)
    days = since.days
    if not -106_750 < days < 106_750:
        raise out_of_range(timestamp)
    instant = (days * 86_400 + since.seconds) * 1_000_000_000 + since.microseconds * 1000
    return instant, (instant + offset_ns(offset) if offset else instant)


def offset_ns(offset: timedelta) -> int:
    return (offset.days * 86_400 + offset.seconds) * 1_000_000_000


def out_of_range(timestamp: object) -> InputError:
    return InputError(f"timestamps must lie between the years 1678 and 2261, not at {timestamp}")


def other_timestamp(timestamp: Any) -> tuple[int, int]:
    if isinstance(timestamp, pd.Timestamp):
        try:
            instant, offset = timestamp.value, timestamp.utcoffset()
        except OverflowError:
            raise out_of_range(timestamp) from None
        return instant, (instant + offset_ns(offset) if offset else instant)
    if isinstance(timestamp, str):
        return iso_timestamp(timestamp.strip())
    if timestamp is pd.NaT or timestamp is pd.NA:
        return NO_TIME, NO_TIME
    if isinstance(timestamp, (np.datetime64, date)):
        return other_timestamp(pd.Timestamp(timestamp))
    if isinstance(timestamp, pd.Period):
        return other_timestamp(timestamp.start_time)
    if isinstance(timestamp, NUMBERS) and not isinstance(timestamp, (bool, np.timedelta64)):
        instant = epoch_instant(timestamp.item() if isinstance(timestamp, np.generic) else timestamp)
        return instant, instant
    raise InputTypeError(
        "a timestamp must be a datetime, an ISO 8601 string or a Unix epoch, "
        f"not {type(timestamp).__name__} {reprlib.repr(timestamp)}"
    )


def iso_timestamp(text: str) -> tuple[int, int]:
    if text in ("", "NaT"):
        return NO_TIME, NO_TIME
    try:
        parsed = datetime.fromisoformat(text) if ISO_START.match(text) else None
    except ValueError:
        parsed = None
    if parsed is None:
        raise InputError(
            f"the timestamp {reprlib.repr(text)} is not ISO 8601, like '2024-03-31T14:05:00+02:00'"
        )
    instant, wall = check_timestamp(parsed)
    if len(text) > 26 and (digits := NANOSECOND_DIGITS.search(text)):
        nanoseconds = int(digits[1].ljust(3, "0"))
        return instant + nanoseconds, wall + nanoseconds
    return instant, wall


def epoch_instant(number: float) -> int:
    if number != number:
        return NO_TIME
    for unit in EPOCH_UNITS:
        if FIRST_EPOCH // unit <= number < LAST_EPOCH // unit:
            whole = math.floor(number)
            # A float epoch holds no more than microseconds; the rest is rounding.
            return whole * unit + round((number - whole) * (unit // 1000)) * 1000
    raise InputError(
        f"the number {number!r} is not a Unix epoch (seconds to nanoseconds, from 1973 on): "
        "pass a datetime, or no timestamp at all"
    )


def epoch_instants(numbers: np.ndarray) -> np.ndarray:
    """`epoch_instant` for an int64 or float64 array; NO_TIME wherever a number is not an epoch."""
    instants = np.full(len(numbers), NO_TIME)
    for unit in EPOCH_UNITS:
        rows = (numbers >= FIRST_EPOCH // unit) & (numbers < LAST_EPOCH // unit)
        if rows.any():
            whole = numbers[rows].astype(np.int64)
            microseconds = np.rint((numbers[rows] - whole) * (unit // 1000)).astype(np.int64)
            instants[rows] = whole * unit + microseconds * 1000
    return instants


def check_timestamps(timestamps: Any, rows: int) -> Times:
    """Writable, contiguous arrays of `rows` times."""
    if timestamps is None:
        nothing = np.full(rows, NO_TIME)
        return Times(nothing, nothing)
    times = (
        timestamps if isinstance(timestamps, Times) else column_times(check_column(timestamps, "timestamps"))
    )
    if len(times.instant) != rows or len(times.wall) != rows:
        raise InputError(f"there are {rows} values but {len(times.instant)} timestamps")
    return Times(*(np.require(part, np.int64, ["C", "W"]) for part in times))


def column_times(column: pd.Series) -> Times:
    try:
        if times := whole_column_times(column):
            return times
    except ValueError, OverflowError:
        pass  # row by row, which takes mixtures and names the row at fault
    pairs = []
    for row, timestamp in enumerate(column):
        try:
            pairs.append(check_timestamp(timestamp))
        except InputError as error:
            raise type(error)(f"{error} (at position {row})") from None
    return Times(*np.array(pairs, np.int64).reshape(-1, 2).T)


def whole_column_times(column: pd.Series) -> Times | None:
    if column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        index = pd.DatetimeIndex(column).as_unit("ns")
        utc, local = index.tz_convert(None) if index.tz else index, index.tz_localize(None)
        return Times(np.array(utc).view(np.int64), np.array(local).view(np.int64))
    if column.dtype in (np.int64, np.float64):
        instant = epoch_instants(column.to_numpy())
        return Times(instant, instant) if np.array_equal(instant == NO_TIME, column.isna()) else None
    if pd.api.types.infer_dtype(column, skipna=False) == "string":
        return Times(*iso_times(pa.array(column, pa.large_string(), from_pandas=True)))
    return None
