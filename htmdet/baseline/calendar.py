"""What only the calendar has: days of the month, and days that move by an hour when clocks change."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from htmdet.baseline import season as s
from htmdet.baseline.clock import DAY, HOUR
from htmdet.baseline.levels import FIRST_ROWS
from htmdet.baseline.season import Season
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.state.fields import Grows

MONTHS = 3
LEEWAY = 0.2  # of a monthly job's size, which so few echoes fix only roughly
HOURS = 24 * (31 * MONTHS + 2)
EARLY, ON_TIME, LATE = range(3)


class Calendar(NamedTuple):
    """`hours` is a ring of each hour's mean departure from the day's and the week's pattern."""

    hours: Annotated[np.ndarray, Grows(HOURS, blank=math.nan, whole_after=FIRST_ROWS)]
    errors: np.ndarray  # [EARLY | ON_TIME | LATE]: of the centre, were the day to come an hour so
    now: np.ndarray


def make_calendar() -> Calendar:
    return Calendar(
        hours=np.zeros(0, np.float32),
        errors=np.zeros(LATE + 1),
        now=record(
            hour=0, rows=0, mean=0.0, effect_hour=0, effect=0.0, highest=0.0, lowest=0.0, knots=0, compared=0
        ),
    )


@stage
def teach_month(calendar: Calendar, wall: float, departure: float) -> None:
    now, hour = calendar.now[0], math.floor(wall / HOUR)
    if hour > now.hour or hour < now.hour - HOURS:
        if now.rows and len(calendar.hours):
            calendar.hours[now.hour % HOURS] = now.mean
            for skipped in range(now.hour + 1, min(hour, now.hour + HOURS) + 1):
                calendar.hours[skipped % HOURS] = math.nan
        now.hour, now.rows, now.mean = hour, 0, 0.0
    now.rows += 1
    now.mean += (departure - now.mean) / now.rows


@stage
def foresee_month(calendar: Calendar, wall: float) -> float:
    """What this hour of the month adds. `highest` and `lowest` allow for the hour before and after."""
    now, hour = calendar.now[0], math.floor(wall / HOUR)
    if hour != now.effect_hour:
        now.effect_hour, now.effect = hour, month_effect(calendar, hour)
        before, after = month_effect(calendar, hour - 1), month_effect(calendar, hour + 1)
        margin = LEEWAY * abs(now.effect)
        now.highest, now.lowest = (
            max(before, now.effect + margin, after),
            min(before, now.effect - margin, after),
        )
    return now.effect


@stage
def month_effect(calendar: Calendar, hour: int) -> float:
    """What two of the last three months closely agree on. A month's last day echoes last days."""
    day = hour // 24
    date, is_last = _day_of_month(day), _day_of_month(day + 1) == 1
    month_end, effect = day - date, 0.0
    first = second = math.nan
    for _ in range(MONTHS):
        length = _day_of_month(month_end)
        then = (month_end if is_last else month_end - length + date) * 24 + hour % 24
        known = (is_last or date < length) and 0 < calendar.now[0].hour - then < len(calendar.hours)
        echo = calendar.hours[then % HOURS] if known else math.nan
        for other in (first, second):
            agreed = echo if abs(echo) < abs(other) else other
            if abs(echo - other) < abs(agreed) / 2 and abs(agreed) > abs(effect):
                effect = agreed
        first, second, month_end = echo, first, month_end - length
    return effect


@stage
def _day_of_month(day: int) -> int:
    """Of a day since 1970, counting in years that begin in March, so that leap days come last."""
    of_era = (day + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    of_year = of_era - (365 * year + year // 4 - year // 100)
    return of_year - (153 * ((5 * of_year + 2) // 153) + 2) // 5 + 1


@stage
def follow_clock_change(calendar: Calendar, days: Season, clock: Any, spread: float) -> None:
    """Move the clock by an hour if the day's pattern has."""
    now, settings, errors = calendar.now[0], days.settings[0], calendar.errors
    knots, back = days.now[0].knots, _knots_an_hour(days, clock)
    if knots == now.knots or knots < back + 2 or not back:
        return
    now.knots, latest, earlier = (
        knots,
        days.knots[(knots - 2) % s.KNOTS],
        days.knots[(knots - 2 - back) % s.KNOTS],
    )
    mean, mean_before = latest[s.TOTAL] / latest[s.ROWS], earlier[s.TOTAL] / earlier[s.ROWS]
    misses = abs(mean_before - latest[s.CENTRE]), abs(mean - latest[s.CENTRE]), abs(mean - earlier[s.CENTRE])
    if math.isnan(misses[EARLY] + misses[LATE]) or abs(latest[s.TIME] - earlier[s.TIME] - HOUR) > HOUR / 4:
        return
    now.compared += 1
    most = abs(latest[s.CENTRE] - earlier[s.CENTRE]) + spread  # a wider miss is no matter of timing
    for timing in range(len(errors)):
        errors[timing] += (min(misses[timing], most) - errors[timing]) / (settings.clock_change_hours * back)
    best = EARLY if errors[EARLY] < errors[LATE] else LATE
    if (
        now.compared > DAY / HOUR * back
        and max(errors[best], spread) < settings.clock_change * errors[ON_TIME]
    ):
        moved = HOUR if best == EARLY else -HOUR
        if abs(clock.shift + moved) <= HOUR:
            clock.offset += moved
            clock.shift += moved
            now.compared = 0


@inline
def _knots_an_hour(days: Season, clock: Any) -> int:
    return int(HOUR / max(days.now[0].width, clock.step) + 0.25)
