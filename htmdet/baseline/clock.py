"""The stream's time: a clock that never runs back, the usual step, and a count of rows."""

import math
from typing import Any

import numpy as np

from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage

HOUR, DAY, WEEK = 3600.0, 86_400.0, 604_800.0
UNTIMED_STEP = 300.0  # turns settings in seconds into rows, where there are no timestamps
LATE_ROW = 2 * HOUR  # a step back by less is a late row or daylight saving; by more, a new clock
PAUSE = 1.5  # times the longest recent wait between rows
STEP_ROWS = 32
BRIDGED_ROWS = 3  # missing rows that do not interrupt a stream
OFF_BEAT = 0.1  # share of a step by which a wait may miss a whole number of them
IRREGULAR = 0.1  # share of waits that may miss by more, in a regular stream


def make_clock() -> np.ndarray:
    return record(
        position=0,  # rows so far, missing ones too
        timed=0,
        waits=0,
        bridged=0,  # gaps in a row
        time=0.0,  # seconds; it has the weekday and hour of the wall clock plus `shift`
        wall=0.0,
        offset=0.0,  # from the wall clock to `time`
        shift=0.0,  # the part of it that follows a day that has moved
        began=0.0,
        step=UNTIMED_STEP,
        last_wait=0.0,
        longest_wait=0.0,
        uneven=1.0,  # the share of the latest waits that were no whole number of steps
        pause=0.0,  # seconds lost since the last value
    )


@stage
def tick(clock: Any, wall: int, room: int) -> None:
    """Rows that a regular stream leaves out count as missing, as long as the position stays within `room`."""
    clock.position += 1
    if wall == NO_TIME:
        clock.time += clock.step
        clock.wall += clock.step
        return
    seconds = wall * 1e-9
    if not clock.timed:
        clock.timed, clock.time, clock.wall, clock.began = 1, seconds, seconds, seconds
        return
    wait = seconds - clock.wall
    if wait < -LATE_ROW or wait > 3 * WEEK + 2 * clock.step:
        # Whole weeks are left out, so that one wild timestamp does not put the history out of reach.
        clock.offset -= math.floor(wait / WEEK) * WEEK
    if wait < -LATE_ROW:  # a new clock says nothing of how long has really passed
        clock.pause += WEEK
    if wait > 0 or wait < -LATE_ROW:
        clock.wall = seconds
    clock.time = max(clock.time, clock.wall + clock.offset)
    if wait > 0 or (clock.waits and wait == 0):
        rows = min(_rows_passed(clock, wait), max(room - clock.position, 0) + 1)
        clock.position += rows - 1
        _note_wait(clock, wait / rows)


@inline
def _rows_passed(clock: Any, wait: float) -> int:
    steps = min(wait / clock.step, BRIDGED_ROWS + 2.0)
    whole = int(steps + 0.5)
    even = whole > 0 and abs(steps - whole) < OFF_BEAT
    new_step = clock.bridged > 1 and abs(wait - clock.last_wait) < OFF_BEAT * clock.step
    clock.uneven += (1e-100 + (not even) - clock.uneven) / min(clock.waits + 2, STEP_ROWS)
    rows = whole if even and not new_step and whole <= BRIDGED_ROWS + 1 and clock.uneven < IRREGULAR else 1
    clock.last_wait, clock.bridged = wait, (clock.bridged + 1) * (whole > 1)
    return rows


@inline
def _note_wait(clock: Any, wait: float) -> None:
    if not clock.waits:
        clock.step = clock.longest_wait = wait
    if wait > PAUSE * clock.longest_wait:
        clock.pause += wait - clock.step
    clock.waits += 1
    clock.step += (min(wait, 2 * clock.longest_wait) - clock.step) / min(clock.waits, STEP_ROWS)
    clock.step = max(clock.step, 1e-6)
    clock.longest_wait = max(min(wait, 2 * clock.longest_wait), 0.99 * clock.longest_wait, 1e-6)


@inline
def rows_in(clock: Any, seconds: float, least: float) -> float:
    return max(seconds / clock.step, least)


@inline
def is_weekend(seconds: float) -> bool:
    return (math.floor(seconds / DAY) + 3) % 7 >= 5  # 1970 began on a Thursday
