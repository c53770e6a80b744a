"""One stream's alarms beside its labelled events, oldest row first."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.table import index_timestamps
from htmdet.check.timestamps import NO_TIME, Times, check_timestamps
from htmdet.check.values import check_values
from htmdet.errors import InputError
from htmdet.evaluate.check import Flags, check_flags
from htmdet.evaluate.labels import holds_ranges, spans_of_ranges
from htmdet.evaluate.ranking import DEFAULT_WINDOW, vus_window
from htmdet.evaluate.runs import Spans, find_runs


class LabelledStream(NamedTuple):
    alarms: Flags
    events: Spans  # they may overlap
    instants: np.ndarray | None = None  # nanoseconds
    scores: np.ndarray | None = None  # without them, rows are ranked by their alarms
    window: int = DEFAULT_WINDOW  # of VUS-PR


def label_stream(
    alarms: Any, labels: Any, timestamps: Any = None, *, scores: Any = None, values: Any = None
) -> LabelledStream:
    """`labels` is one flag for each row, or a list of (start, end) ranges in times or row numbers.

    `scores` rank the rows for VUS-PR and AUC-PR. `values`, the series that was scored, set VUS-PR's window.
    """
    flags = check_flags(alarms, "alarms")
    if timestamps is None and isinstance(alarms, pd.Series):
        timestamps = index_timestamps(alarms.index)
    order, times = in_time_order(check_timestamps(timestamps, len(flags)))
    if not hasattr(labels, "__len__") or isinstance(labels, str | dict):
        raise InputError(f"labels must be a column or a list of ranges, not {type(labels).__name__}")
    if holds_ranges(labels):
        events = spans_of_ranges(labels, times)
    elif len(labels) == len(flags):
        events = find_runs(check_flags(labels, "labels")[order])
    else:
        raise InputError(f"there are {len(flags)} rows but {len(labels)} labels")
    timed = len(flags) and times.instant[0] != NO_TIME
    return LabelledStream(
        flags[order],
        events,
        times.instant if timed else None,
        None if scores is None else in_order(scores, order, "scores"),
        DEFAULT_WINDOW if values is None else vus_window(in_order(values, order, "values")),
    )


def in_order(column: Any, order: np.ndarray, what: str) -> np.ndarray:
    numbers = check_values(column)
    if len(numbers) != len(order):
        raise InputError(f"there are {len(order)} rows but {len(numbers)} {what}")
    return numbers[order]


def in_time_order(times: Times) -> tuple[np.ndarray, Times]:
    """A row with no time takes that of the row before it, or of the first that has one."""
    known = times.instant != NO_TIME
    if not known.any():
        return np.arange(len(known)), times
    nearest = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    order = np.argsort(times.instant[nearest], kind="stable")
    return order, times.take(nearest[order])
