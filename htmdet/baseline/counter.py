"""Telling a counter, which only grows or restarts, from a gauge. A counter is judged by its rate."""

import math
from typing import Any

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.bits import popcount
from htmdet.compiled.jit import inline, stage

FIRST_ROWS, FIRST_RISES = 32, 4  # a stream that has never fallen is a counter after these
SPACING = 1.125  # times the age at the last that counted, so that one climb is not several rises
LATER_RISES = 2000  # one that has fallen, after this many rises in a row
RISES_A_RESTART = 8
FALLS, AMONG = 4, 16  # a counter that falls this often among its latest changes is a gauge


def make_counter() -> np.ndarray:
    return record(
        active=0,
        rows=0,
        rises=0,
        spaced=0,
        spaced_at=0,
        restarts=0,
        has_fallen=0,
        latest_falls=0,
        last=math.nan,
        last_time=0.0,
        rise=0.0,
    )


@inline
def rate_of(counter: Any, value: float, seconds: float) -> float:
    """NaN at a restart, which says nothing of the rate."""
    return math.nan if _restarted(counter, value) else (value - counter.last) / seconds


@inline
def _restarted(counter: Any, value: float) -> bool:
    """What is left after a restart is about one step's growth."""
    return 0 <= value < counter.last and value <= max(
        counter.last / 10, min(3 * counter.rise, 0.9 * counter.last)
    )


@stage
def note_value(counter: Any, value: float, time: float) -> bool:
    """Returns whether the stream has just turned out to be of the other kind."""
    counter.rows += 1
    if _restarted(counter, value):
        counter.restarts += 1
    elif value > counter.last:
        counter.rises += 1
        if counter.rows > SPACING * counter.spaced_at:
            counter.spaced, counter.spaced_at = counter.spaced + 1, counter.rows
        counter.rise += (value - counter.last - counter.rise) / min(counter.rises, AMONG)
        counter.latest_falls = counter.latest_falls * 2 % (1 << AMONG)
    elif value < counter.last:
        counter.has_fallen, counter.rises, counter.restarts = 1, 0, 0
        counter.latest_falls = counter.latest_falls * 2 % (1 << AMONG) + 1
    counter.last, counter.last_time = value, time

    if counter.active:
        return popcount(counter.latest_falls) >= FALLS or counter.restarts > FALLS + counter.rises / 2
    needed = max(LATER_RISES * counter.has_fallen, RISES_A_RESTART * counter.restarts)
    return counter.rows >= FIRST_ROWS and counter.spaced >= FIRST_RISES and counter.rises >= needed
