"""The user's rules. They decide which wrong rows may open an incident, and never change a score."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.settings import AlarmConfig, seconds_in
from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage

_SIGNS = {"both": 0, "up": 1, "down": -1}
STRAY_ROWS = 4  # calm rows in a row that end even a long run of wrong ones
ONSET_SHARE = 0.6  # of the band's reach: from here a row counts as the beginning of what follows
ABRUPT = 1.0  # reaches: a leap this long out of the band is its own onset
UP, DOWN = range(2)
SIZE, ROWS = range(2)


class Duration(NamedTuple):
    """One of the two is 0."""

    rows: int
    seconds: float


class Rules(NamedTuple):
    direction: int
    least_change: float
    least_share: float
    duration: Duration
    accepted: np.ndarray  # [UP | DOWN, SIZE | ROWS]: the most that has been marked normal
    now: np.ndarray


def make_rules(config: AlarmConfig) -> Rules:
    change = config.min_change or 0.0
    return Rules(
        direction=_SIGNS[config.direction],
        least_change=0.0 if isinstance(change, str) else change,
        least_share=float(change[:-1]) / 100 if isinstance(change, str) else 0.0,
        duration=make_duration(config.min_duration),
        accepted=np.zeros((2, 2)),
        now=record(credit=0, rows=0, since=NO_TIME, drift=0.0, last=0.0, onset_row=0, onset=NO_TIME),
    )


def make_duration(setting: int | str | None) -> Duration:
    return Duration(0, seconds_in(setting)) if isinstance(setting, str) else Duration(setting or 0, 0.0)


@inline
def seconds_between(earlier: int, later: int) -> float:
    return 0.0 if earlier == NO_TIME or later == NO_TIME else max(later // 1000 - earlier // 1000, 0) / 1e6


@inline
def has_lasted(duration: Duration, rows: int, since: int, instant: int) -> bool:
    return rows >= duration.rows and seconds_between(since, instant) >= duration.seconds


@stage
def note_onset(rules: Rules, departure: float, row: int, instant: int) -> None:
    """The onset is where the present run of rows to one side began, by a cumulative sum."""
    now = rules.now[0]
    abrupt = abs(now.last) < 1 and abs(departure) > abs(now.last) + ABRUPT
    now.last = 0.0 if math.isnan(departure) else departure
    if abrupt or not now.drift * departure > 0:
        now.drift = 0.0
    if not now.drift and not now.credit:
        now.onset_row, now.onset = row, instant
    size = min(abs(now.drift) + min(abs(departure), 1.0) - ONSET_SHARE, 1.0)
    now.drift = math.copysign(size, departure) if size > 0 else 0.0


@stage
def permits(rules: Rules, result: Any, value: float, departure: float, high: bool, instant: int) -> bool:
    """Whether this row may alarm. `high` is whether its score is enough."""
    now, change = rules.now[0], value - result.expected
    wrong = high or abs(departure) >= 1
    if rules.direction:
        wrong = rules.direction * departure >= 1
    if abs(change) < max(rules.least_change, rules.least_share * abs(result.expected)):
        wrong = False
    if not (now.credit or (wrong and high)):
        return False
    if not now.credit:
        now.rows, now.since = 0, instant
    now.rows += 1
    now.credit = min(now.credit + 1, 2 * STRAY_ROWS) if wrong else max(now.credit - 2, 0)
    accepted = rules.accepted[UP if change > 0 else DOWN]
    if abs(change) <= accepted[SIZE] and now.rows <= accepted[ROWS]:
        return False
    waits = rules.duration.rows or rules.duration.seconds or accepted[ROWS]
    return wrong and (high or waits) and has_lasted(rules.duration, now.rows, now.since, instant)
