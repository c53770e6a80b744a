"""The latest episodes. Bursts that keep coming are how a stream behaves, and stop being news."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.baseline.clock import DAY, rows_in
from htmdet.baseline.season import WEEK
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Settings, Span
from htmdet.state.fields import Shared

REMEMBERED = 16
ROW, WORST = range(2)


class RoutineConfig(Settings):
    daily: Span = Field(
        default=2, description="Like episodes within a day that make a burst routine, in a new stream."
    )
    days: Positive = Field(default=4, description="Days of history for each of which it takes one more.")
    weekly: Span = Field(
        default=2.5, description="A burst is routine too if this many times as many come within a week."
    )
    size: Span = Field(
        default=1.5, description="A burst is like an earlier one up to this many times its size."
    )
    day_rows: Span = Field(default=25, description="Least rows that count as a day when bursts are counted.")


class Routine(NamedTuple):
    settings: Shared
    earlier: np.ndarray  # [ring, ROW | WORST]
    now: np.ndarray


def make_routine(config: RoutineConfig) -> Routine:
    return Routine(constants(config), np.zeros((REMEMBERED, 2)), record(count=0))


@stage
def is_routine(routine: Routine, clock: Any, error: float, rows_learnt: int) -> bool:
    """The older the stream, the more like episodes that takes. All are like an error of 0."""
    settings = routine.settings[0]
    day, today, lately = rows_in(clock, DAY, settings.day_rows), 0, 0
    for earlier in range(REMEMBERED):
        if (
            routine.earlier[earlier, ROW]
            and routine.earlier[earlier, WORST] * error >= error * error / settings.size
        ):
            rows_ago = clock.position - routine.earlier[earlier, ROW]
            today += rows_ago < day
            lately += rows_ago < WEEK * day
    needed = settings.daily + min(rows_learnt / day / settings.days, REMEMBERED / 2)
    return today >= needed or lately >= min(settings.weekly * needed, REMEMBERED)


@inline
def remember(routine: Routine, clock: Any, error: float, anew: bool) -> None:
    """A row of the open episode, or with `anew` the first of another."""
    now = routine.now[0]
    now.count += anew
    latest = routine.earlier[now.count % REMEMBERED]
    if anew or abs(error) > abs(latest[WORST]):
        latest[ROW], latest[WORST] = clock.position, error
