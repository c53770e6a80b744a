"""Learning a row, and choosing which season to go by."""

import math
from typing import Any

from htmdet.baseline import history as h
from htmdet.baseline import levels as lv
from htmdet.baseline import season as s
from htmdet.baseline.baseline import (
    Baseline,
    is_ready,
    period_rows,
)
from htmdet.baseline.calendar import follow_clock_change, teach_month
from htmdet.baseline.cycle import pass_rows, teach_cycle
from htmdet.baseline.drift import teach_drift
from htmdet.baseline.levels import CALENDAR, CYCLE, FLAT, LONG, QUICK
from htmdet.baseline.season import Season
from htmdet.baseline.tails import teach_tails
from htmdet.compiled.jit import inline, stage


@stage
def teach(baseline: Baseline, clock: Any, reading: Any, healthy: bool) -> None:
    """A row in an incident is only recorded, so that it can become normal if it lasts or recurs."""
    now, levels, value = baseline.now[0], baseline.levels, reading.value
    status = h.HEALTHY if healthy else h.INCIDENT
    if clock.timed:
        h.add_row(
            baseline.days.history, clock.time, baseline.days.now[0].width, value, reading.change, status
        )
        if not math.isnan(baseline.centres[CALENDAR]):
            teach_month(
                baseline.calendar,
                clock.wall,
                baseline.residuals[CALENDAR] + now.monthly - levels.means[CALENDAR, LONG],
            )
    h.add_row(
        baseline.turns.history, clock.position, baseline.turns.now[0].width, value, reading.change, status
    )
    lv.note_change(levels, reading.change)
    if not is_ready(baseline):
        lv.start_levels(levels, value)
        return
    in_use = levels.now[0].expert == CYCLE
    if healthy or not in_use:  # an incident must not cost a cycle that serves
        pass_rows(baseline.cycle, clock.position - now.taught - 1)
        now.taught = clock.position
        teach_cycle(
            baseline.cycle,
            value,
            abs(reading.height) * reading.swing,
            levels.settings[0].outlier * reading.swing,
            in_use,
        )
    if not healthy:
        levels.now[0].idle += 1
        lv.credit_seasons(levels, baseline.residuals, now.share, now.floor)
        return
    if levels.now[0].expert == CALENDAR and not now.untried:
        follow_clock_change(baseline.calendar, baseline.days, clock, levels.errors[CALENDAR, QUICK])
    phase = math.nan if baseline.drift.now[0].rows else now.phase  # a fault would soon widen its own hour
    untried = now.untried and levels.now[0].expert == CALENDAR
    lv.teach_levels(levels, baseline.residuals, phase, now.share, now.floor, untried != 0)
    teach_tails(baseline.healthy, baseline.errors, clock)
    teach_drift(baseline.drift, clock)
    calendar, cycle = (
        _has_proved(baseline, clock, CALENDAR, baseline.days),
        _has_proved(baseline, clock, CYCLE, baseline.turns),
    )
    lv.choose(levels, calendar, cycle, period_rows(baseline, clock, levels.now[0].expert))


@inline
def _has_proved(baseline: Baseline, clock: Any, expert: int, season: Season) -> bool:
    levels = baseline.levels
    if math.isnan(baseline.centres[expert]) or levels.rows[expert] <= max(
        lv.FIRST_ROWS, period_rows(baseline, clock, expert) / lv.PHASES
    ):
        return False
    # On a ramp the echoes fit well, until one more joins them and their median leaps.
    leeway = 1.0 if season.now[0].days_known == s.WEEK else 0.5
    swing = max(levels.errors[FLAT, LONG], math.sqrt(levels.squares[FLAT]))
    return abs(levels.means[expert, LONG]) <= leeway * swing
