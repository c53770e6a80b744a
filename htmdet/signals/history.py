"""The latest rows and their times, and what the stream did at this time on earlier days."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.state.fields import Scratch

HISTORY = 10_240  # a week of rows that come each minute
ECHOES = 7  # earlier days or cycles to compare with, so that a weekend is among them
PAUSE = 1.5  # times the longest recent wait between rows
LATE_ROW = DAY // 12  # a step back by less is a late row or daylight saving; by more, a new clock


class History(NamedTuple):
    """The clock never runs back, and keeps the time of day of the timestamps' wall clock."""

    values: np.ndarray  # ring
    clock: np.ndarray  # ring
    days_ago: np.ndarray  # [day - 1]: the row nearest to this time on that day
    residuals: Scratch  # [echo]
    now: np.ndarray


def make_history(rows: int) -> History:
    return History(
        values=np.zeros(rows),
        clock=np.zeros(rows, dtype=np.int64),
        days_ago=np.zeros(ECHOES, dtype=np.int64),
        residuals=np.zeros(ECHOES),
        now=record(rows=0, wall=NO_TIME, clock=0, usual_wait=0.0),
    )


@inline
def rows_ago(history: History, lag: int) -> float:
    """Lag 1 is the latest row appended."""
    return history.values[(history.now[0]["rows"] - lag) % HISTORY]


@inline
def append(history: History, value: float) -> None:
    now = history.now[0]
    history.values[now["rows"] % HISTORY], history.clock[now["rows"] % HISTORY] = value, now["clock"]
    now["rows"] += 1


@stage
def tick(history: History, wall: int) -> bool:
    """Move the clock to the next row's time. Returns whether the stream paused before it."""
    now = history.now[0]
    if wall == NO_TIME:
        return False
    if now["wall"] == NO_TIME:
        now["wall"], now["clock"] = wall, wall % DAY + DAY * (ECHOES + 1) * (now["rows"] > 0)
        return False
    wait = float(wall) - float(now["wall"])
    if -LATE_ROW < wait <= 0:
        return False
    if 0 < wait <= DAY * (ECHOES + 1):
        now["clock"] += wall - now["wall"]
    else:
        now["clock"] += DAY * (ECHOES + 1) + (wall % DAY - now["wall"] % DAY) % DAY
    now["wall"], usual = wall, now["usual_wait"]
    now["usual_wait"] = max(min(abs(wait), 2 * usual), 0.99 * usual) if usual else abs(wait)
    return usual > 0 and abs(wait) > PAUSE * usual


@inline
def knows_days(history: History, wall: int) -> bool:
    return wall != NO_TIME and history.now[0]["usual_wait"] * HISTORY > DAY


@inline
def nearer(first: float, second: float) -> float:
    """Whichever is nearer to 0; the first if the second is NaN."""
    return second if abs(second) < abs(first) else first


@inline
def agreed_residual(residuals: np.ndarray) -> tuple[float, float]:
    """Of a value less each of its echoes (NaN for none): the one to accuse it by, the one to excuse it by.

    One earlier outage must not excuse the next, so two echoes have to agree; the seventh alone will do,
    because of weekly events. Nor must it accuse a normal row, so of only two echoes the nearer accuses.
    With few echoes even a normal row is far from them, which is discounted.
    """
    nearest = second = math.inf
    echoes = 0
    for residual in residuals:
        echoes += not math.isnan(residual)
        second = nearest if abs(residual) < abs(nearest) else nearer(second, residual)
        nearest = nearer(nearest, residual)
    agreed = nearer(second, residuals[ECHOES - 1])
    discount = math.sqrt(echoes / ECHOES) if echoes else math.nan
    return (nearest if echoes < 3 else agreed) * discount, agreed * discount


@stage
def daily_residual(history: History, value: float) -> tuple[float, float]:
    """The value less those at this time of day in the past week."""
    now, clock = history.now[0], history.clock
    rows = now["rows"]
    for day in range(ECHOES):
        then, row = now["clock"] - (day + 1) * DAY, max(history.days_ago[day], rows - HISTORY)
        while row + 1 < rows and clock[(row + 1) % HISTORY] - then <= max(then - clock[row % HISTORY], 0):
            row += 1
        history.days_ago[day] = row
        on_time = row < rows and abs(clock[row % HISTORY] - then) <= 0.75 * now["usual_wait"]
        history.residuals[day] = value - history.values[row % HISTORY] if on_time else math.nan
    return agreed_residual(history.residuals)
