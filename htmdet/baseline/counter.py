"""Telling a counter, which only moves one way or restarts, from a gauge. A counter is judged by its rate."""

import math
from typing import Any

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage

FIRST_ROWS, FIRST_STEPS = 32, 4  # a stream that has never turned back is a counter after these
SPACING = 1.125  # times the age at the last that counted, so that one climb is not several steps
LATER_STEPS = 2000  # one that has turned back, after this many steps in a row
STEPS_A_RESTART = 8
# More turns than this within that many steps make a gauge of a young counter, and of an old one.
FIRST_TURNS, TURNS = 1.5, 3.5
STEP_MEMORY = 16
SLOW_GAP = 8  # rows between steps, from which a counter is slow
LEEWAY = 1.5  # times larger or sooner than usual that a slow counter's step may be


def make_counter() -> np.ndarray:
    return record(
        active=0,
        direction=0,  # 1 for a total that grows, and -1 for a stock that runs down
        rows=0,
        steps=0,  # in that direction
        spaced=0,
        spaced_at=0,
        restarts=0,
        has_turned=0,
        latest_turns=0.0,
        last=math.nan,
        last_time=0.0,
        step=0.0,
        gap=0.0,  # the usual rows between steps
        stepped_at=0,
        usual_step=0,  # the latest was no larger and no sooner than usual
    )


@inline
def rate_of(counter: Any, value: float, seconds: float) -> float:
    """NaN at a restart, which says nothing of the rate."""
    return math.nan if _restarted(counter, value) else (value - counter.last) / seconds


@inline
def _restarted(counter: Any, value: float) -> bool:
    """What is left after a restart is about one step's growth."""
    left = max(counter.last / 10, min(3 * counter.step, 0.9 * counter.last))
    return counter.direction >= 0 and 0 <= value < counter.last and value <= left


@inline
def is_ticking(counter: Any) -> bool:
    """A slow counter's usual step is a spike in its rate, but only because it counts in whole units."""
    # Only until the next is near, so that one which fails to come is still news.
    fresh = counter.rows - counter.stepped_at < counter.gap / LEEWAY
    return bool(counter.active and counter.usual_step and counter.gap >= SLOW_GAP and fresh)


@inline
def _note_gap(counter: Any, change: float) -> None:
    gap, counter.stepped_at = counter.rows - counter.stepped_at, counter.rows
    small = change * counter.step > 0 and abs(change) <= LEEWAY * abs(counter.step)
    counter.usual_step = small and gap * LEEWAY >= counter.gap
    counter.gap += (gap - counter.gap) / min(max(counter.steps, 1), STEP_MEMORY)


@stage
def note_value(counter: Any, value: float, time: float) -> bool:
    """Returns whether the stream has just turned out to be of the other kind."""
    counter.rows += 1
    direction = 1 if value > counter.last else -1 if value < counter.last else 0
    if direction:
        _note_gap(counter, value - counter.last)
    if _restarted(counter, value):
        counter.restarts += 1
    elif direction * counter.direction < 0:
        counter.has_turned, counter.steps, counter.restarts = 1, 0, 0
        counter.latest_turns += 1
        counter.direction = counter.direction if counter.active else direction
    elif direction:
        counter.direction, counter.steps = direction, counter.steps + 1
        if counter.rows > SPACING * counter.spaced_at:
            counter.spaced, counter.spaced_at = counter.spaced + 1, counter.rows
        counter.step += (value - counter.last - counter.step) / min(counter.steps, STEP_MEMORY)
        counter.latest_turns += (1e-100 - counter.latest_turns) / LATER_STEPS
    counter.last, counter.last_time = value, time

    if counter.active:
        sawing = counter.latest_turns > min(FIRST_TURNS + counter.rows / LATER_STEPS, TURNS)
        return sawing or counter.restarts > FIRST_STEPS + counter.steps / 2
    needed = max(LATER_STEPS * counter.has_turned, STEPS_A_RESTART * counter.restarts)
    return counter.rows >= FIRST_ROWS and counter.spaced >= FIRST_STEPS and counter.steps >= needed
