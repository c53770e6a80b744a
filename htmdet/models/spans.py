"""A stretch of a stream that a user names, to mark or to silence it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.timestamps import NO_TIME, check_timestamp
from htmdet.errors import InputError
from htmdet.models.local_time import LocalTime

MAX_SILENCES = 1000
FIRST_EPOCH = 10**8  # a smaller whole number is a row number


class Span(NamedTuple):
    """Both ends count. Either the rows or the times are given; the others are NO_TIME."""

    rows: tuple[int, int]
    instants: tuple[int, int]
    walls: tuple[int, int]


def check_span(start: Any, end: Any, local: LocalTime | None, utc_offset: int) -> Span:
    """A time with no zone is on the stream's clock: that of its `timezone`, or of its latest row."""
    nothing = (NO_TIME, NO_TIME)
    if all(isinstance(each, int | np.integer) and 0 <= each < FIRST_EPOCH for each in (start, end)):
        span = Span((int(start), int(end)), nothing, nothing)
    else:
        first, last = (_moment(each, local, utc_offset) for each in (start, end))
        span = Span(nothing, (first[0], last[0]), (first[1], last[1]))
    if span.rows[0] > span.rows[1] or span.instants[0] > span.instants[1]:
        raise InputError(f"the end, {end}, is before the start, {start}")
    return span


def _moment(time: Any, local: LocalTime | None, utc_offset: int) -> tuple[int, int]:
    instant, wall = check_timestamp(time)
    if instant == NO_TIME:
        raise InputError("give both a start and an end")
    stamp = time.start_time if isinstance(time, pd.Period) else time
    if not isinstance(time, int | float | np.number) and pd.Timestamp(stamp).tzinfo is None:
        return (local.instant(wall) if local else wall - utc_offset), wall
    if local:
        return instant, local.wall(instant)
    return instant, (wall if wall != instant and utc_offset else instant + utc_offset)


def with_silence(silences: np.ndarray, span: Span, latest: int) -> np.ndarray:
    """Past the limit, those that have ended give way."""
    if span.instants[0] == NO_TIME:
        raise InputError("a silence takes timestamps, not row numbers: pass learn=False for rows instead")
    silences = np.unique(np.vstack([silences, span.instants]), axis=0)
    if len(silences) > MAX_SILENCES:
        silences = silences[silences[:, 1] >= latest]
    if len(silences) > MAX_SILENCES:
        raise InputError(f"a detector holds at most {MAX_SILENCES:,} silences that have yet to end")
    return silences
