"""Labelled events as spans of rows, from a label column or a list of ranges."""

import re
import warnings
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.timestamps import DAY, NO_TIME, Times, check_timestamp
from htmdet.errors import InputError
from htmdet.evaluate.runs import Spans

FIRST_EPOCH_SECOND = 10**8  # smaller whole numbers cannot be times, so they are row numbers


def holds_ranges(labels: Any) -> bool:
    """A list of pairs, or an empty one, as opposed to one label for each row."""
    if len(shape := getattr(labels, "shape", ())) == 2:
        return True
    return (not shape and len(labels) == 0) or np.ndim(next(iter(labels), 0)) == 1


def spans_of_ranges(ranges: Any, times: Times) -> Spans:
    """The rows of each (start, end), both included. `times` are in order. Ranges off the ends are dropped."""
    pairs = list(ranges.itertuples(index=False) if isinstance(ranges, pd.DataFrame) else ranges)
    # A wall clock steps back when daylight saving ends, and searching needs order.
    clocks = Times(times.instant, np.maximum.accumulate(times.wall))
    spans = [span for pair in pairs if (span := span_of_range(pair, clocks))]
    if pairs and not spans:
        raise InputError(
            f"no labelled range lies within the rows scored; the first is {pairs[0][0]} to {pairs[0][1]}"
        )
    if outside := len(pairs) - len(spans):
        warnings.warn(f"left out {outside} of {len(pairs)} labelled ranges: no rows there", stacklevel=2)
    return np.array(spans, np.int64).reshape(-1, 2)


def span_of_range(pair: Any, times: Times) -> tuple[int, int] | None:
    if np.shape(pair) != (2,) or any(pd.isna(edge) or edge == "" for edge in pair):
        raise InputError(f"a labelled range must be a start and an end, not {pair!r}")
    start, end = pair
    rows = len(times.instant)
    if is_row_number(start) and is_row_number(end):
        backwards, outside = end < start, start >= rows
        first, last = int(start), min(int(end), rows - 1)
    else:
        if rows == 0 or times.instant[-1] == NO_TIME:
            raise InputError(f"the range {start} to {end} is in time, but the rows have no timestamps")
        since, until = check_timestamp(start)[0], check_timestamp(end)[0] + is_day(end) * (DAY - 1)
        start_clock, end_clock = (times.instant if has_zone(edge) else times.wall for edge in pair)
        first = int(np.searchsorted(start_clock, since))
        last = int(np.searchsorted(end_clock, until, side="right")) - 1
        backwards, outside = until < since, first == rows or last < 0
    if backwards:
        raise InputError(f"the labelled range {start} to {end} ends before it starts")
    # A range that falls between two rows first shows in the later one.
    return None if outside else (first, max(first, last))


def is_row_number(edge: Any) -> bool:
    return isinstance(edge, Integral) and 0 <= int(edge) < FIRST_EPOCH_SECOND


def is_day(edge: Any) -> bool:
    if isinstance(edge, str):
        return re.fullmatch(r"\d{4}-?\d\d-?\d\d", edge.strip()) is not None
    return isinstance(edge, date) and not isinstance(edge, datetime)


def has_zone(edge: Any) -> bool:
    if isinstance(edge, str):
        edge = datetime.fromisoformat(edge.strip())
    return isinstance(edge, Real) or getattr(edge, "tzinfo", None) is not None
