"""Weeks of a stream in fixed memory: a ring of slots, each of which summarises a stretch of time."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.state.fields import Grows

SLOTS = 4096
TIME, MEAN = range(2)
ABOVE, BELOW, RISE, DROP = range(4)
# An incident's slots are used only where most earlier days had one too: a schedule is to be learnt.
# Those of a long one can be a weekend, but never a daily event.
HEALTHY, INCIDENT, LONG_INCIDENT, EXCLUDED = range(4)


class History(NamedTuple):
    """Slots are numbered from the first ever, and slot n lies at n % SLOTS."""

    centres: Annotated[np.ndarray, Grows(SLOTS, axis=0)]  # [slot, TIME | MEAN]
    extents: Annotated[np.ndarray, Grows(SLOTS, axis=0)]  # [slot, ABOVE | BELOW | RISE | DROP]
    statuses: Annotated[np.ndarray, Grows(SLOTS)]
    now: np.ndarray


def make_history() -> History:
    """The record holds the slot that is being filled."""
    return History(
        centres=np.zeros((0, 2)),
        extents=np.zeros((0, 4), np.float32),
        statuses=np.zeros(0, np.int8),
        now=record(
            slots=0, rows=0, ends=0.0, time=0.0, mean=0.0, high=0.0, low=0.0, rise=0.0, drop=0.0, status=0
        ),
    )


@inline
def first_slot(history: History) -> int:
    return max(history.now[0].slots - SLOTS, 0)


@inline
def time_of(history: History, slot: int) -> float:
    return history.centres[slot & (SLOTS - 1), TIME]


@stage
def close_slot(history: History, time: float) -> None:
    """If `time` lies beyond it."""
    now = history.now[0]
    if now.rows and time >= now.ends:
        centre, extent = history.centres[now.slots & (SLOTS - 1)], history.extents[now.slots & (SLOTS - 1)]
        centre[TIME], centre[MEAN] = now.time, now.mean
        extent[ABOVE], extent[BELOW] = now.high - now.mean, now.mean - now.low
        extent[RISE], extent[DROP] = now.rise, now.drop
        history.statuses[now.slots & (SLOTS - 1)] = now.status
        now.slots += 1
        now.rows = 0


@stage
def add_row(history: History, time: float, width: float, value: float, change: float, status: int) -> None:
    now = history.now[0]
    if not now.rows:
        now.ends = (math.floor(time / width) + 1) * width
        now.time, now.mean, now.high, now.low, now.rise, now.drop, now.status = (
            time,
            value,
            value,
            value,
            0.0,
            0.0,
            0,
        )
    now.rows += 1
    now.time += (time - now.time) / now.rows
    now.mean += (value - now.mean) / now.rows
    now.high, now.low, now.status = max(now.high, value), min(now.low, value), max(now.status, status)
    now.rise, now.drop = max(now.rise, change), max(now.drop, -change)


@stage
def slot_after(history: History, time: float, guess: int) -> int:
    """The first slot later than `time`, which is usually `guess` or the next."""
    low, high = first_slot(history), history.now[0].slots
    if low < guess < high - 1 and time_of(history, guess - 1) <= time < time_of(history, guess + 1):
        return guess + (time_of(history, guess) <= time)
    while low < high:
        middle = (low + high) >> 1
        if time_of(history, middle) <= time:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def value_at(history: History, time: float, after: int, near: float) -> tuple[float, int]:
    """Between the slots on either side, or from one that is close. Returns its status too."""
    left, right = (after - 1) & (SLOTS - 1), after & (SLOTS - 1)
    since = time - history.centres[left, TIME] if after > first_slot(history) else math.inf
    until = history.centres[right, TIME] - time if after < history.now[0].slots else math.inf
    if since > 0 and since + until <= 2 * near:
        step = history.centres[right, MEAN] - history.centres[left, MEAN]
        status = max(history.statuses[left], history.statuses[right])
        return history.centres[left, MEAN] + step * since / (since + until), int(status)
    if not min(since, until) <= near / 2:
        return math.nan, EXCLUDED
    nearest = left if since <= until else right
    return history.centres[nearest, MEAN], int(history.statuses[nearest])


@stage
def set_status(history: History, start: float, end: float, status: int) -> None:
    now = history.now[0]
    for slot in range(slot_after(history, start, 0), slot_after(history, end, 0)):
        history.statuses[slot & (SLOTS - 1)] = status
    if now.rows and start < now.time <= end:
        now.status = status


@stage
def rescale(history: History, until: float, offset: float, factor: float) -> None:
    """Restate the slots up to a time as `offset + factor * value`."""
    for slot in range(first_slot(history), slot_after(history, until, 0)):
        at = slot & (SLOTS - 1)
        history.centres[at, MEAN] = offset + factor * history.centres[at, MEAN]
        for extent in range(DROP + 1):
            history.extents[at, extent] *= factor
