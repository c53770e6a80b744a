"""Setting a row against what was expected of it."""

import math
from typing import Any

from htmdet.baseline import history as h
from htmdet.baseline import levels as lv
from htmdet.baseline import season as s
from htmdet.baseline.baseline import (
    Baseline,
    is_ready,
    monthly_part,
    period_rows,
    phase_at,
)
from htmdet.baseline.bounds import set_against_band, set_against_envelope
from htmdet.baseline.calendar import foresee_month
from htmdet.baseline.clock import BRIDGED_ROWS, DAY, is_weekend
from htmdet.baseline.drift import measure_drift
from htmdet.baseline.levels import CALENDAR, CYCLE, FLAT, LONG, QUICK, SHORT
from htmdet.baseline.season import Season
from htmdet.compiled.jit import inline, stage

ROUNDING = 4e-15


@stage
def observe(baseline: Baseline, clock: Any, value: float, size: float, reading: Any) -> None:
    """Fill in `reading`. `size` is that of the numbers from which the value was worked out."""
    now, levels, centres = baseline.now[0], baseline.levels, baseline.centres
    reading.value, reading.step, reading.position = value, clock.step, clock.position
    reading.skipped = max(clock.position - now.position - 1, 0) if now.position else 0
    reading.interrupted = not now.position or reading.skipped > BRIDGED_ROWS or clock.pause > 0
    unchanged = reading.interrupted or abs(value - now.last) < ROUNDING * size
    reading.afresh, now.recovered = reading.interrupted or now.recovered, 0
    reading.change = 0.0 if unchanged else value - now.last
    levels.now[0].idle += reading.skipped + clock.pause / clock.step
    if clock.pause:
        _resume(baseline, clock)
    before = centres[FLAT], centres[CALENDAR], centres[CYCLE]
    _find_centres(baseline, clock, value)
    if baseline.turns.now[0].period:
        now.turns += (clock.position - now.position) / baseline.turns.now[0].period
    now.last, now.position = value, clock.position
    if not is_ready(baseline):
        now.origin, reading.expected = value, math.nan
        return

    lv.set_spans(levels, clock)
    if math.isnan(centres[levels.now[0].expert]):
        lv.choose(levels, False, False, period_rows(baseline, clock, levels.now[0].expert))
    expert = levels.now[0].expert
    horizon = lv.horizon_after(levels, levels.now[0].idle)
    if now.untried and expert == CALENDAR and levels.now[0].idle < levels.spans[SHORT]:
        horizon = min(horizon, SHORT)
    now.phase = phase_at(baseline, clock, clock.time, clock.position)
    now.share, now.floor = lv.hourly_share(levels, now.phase), lv.least_spread(levels, size)
    reading.expected = centres[expert] + levels.means[expert, horizon]
    moved = _allow_for_blur(baseline, reading, expert)
    reading.period = baseline.turns.now[0].period if expert == CYCLE else math.inf
    reading.spread = max(levels.errors[expert, horizon] * now.share, now.floor)
    if horizon > levels.now[0].horizon and expert != FLAT:  # a new season has yet to show how far off it gets
        youth = 1 - levels.rows[expert] / (s.WEEK / 2 * period_rows(baseline, clock, expert))
        reading.spread = max(reading.spread, youth * levels.settings[0].unproved * levels.errors[FLAT, LONG])
    # The band reaches as many spreads at any horizon, and so widens when a slower level takes over.
    usual_spread = max(levels.errors[expert, levels.now[0].horizon], now.floor / now.share)
    reading.noise = max(levels.errors[expert, QUICK] * now.share, now.floor)
    reading.swing = max(levels.errors[FLAT, LONG], now.floor)
    slow_spread = max(levels.errors[expert, LONG] * now.share, now.floor)
    reading.error = (value - reading.expected) / reading.spread
    reading.slow_error = (value - centres[expert] - moved - levels.means[expert, LONG]) / slow_spread
    reading.height = (value - levels.means[FLAT, LONG]) / reading.swing
    now.yardstick = reading.yardstick = lv.yardstick(levels, expert, usual_spread, now.floor, False)
    reading.slow_yardstick = lv.yardstick(levels, expert, slow_spread / now.share, now.floor, True)
    reading.slow_spread = slow_spread
    reading.share, reading.untried, reading.varies = (
        now.share,
        now.untried,
        levels.now[0].changes > lv.FIRST_ROWS,
    )
    reading.noisy = levels.errors[expert, QUICK] > levels.settings[0].negligible * reading.swing
    reading.offset = value - now.origin
    foreseen = centres[expert] - before[expert]
    reading.unforeseen_change = reading.change - (
        0.0 if reading.interrupted or math.isnan(foreseen) else foreseen
    )
    reading.unforeseen_change -= _between(reading.unforeseen_change, -2 * reading.blur, 2 * reading.blur)
    set_against_envelope(baseline, clock, reading, horizon, slow_spread)
    set_against_band(
        baseline,
        clock,
        reading,
        horizon > levels.now[0].horizon,
        min(usual_spread * now.share / reading.spread, 1.0),
    )
    measure_drift(baseline.drift, clock, reading)


@stage
def _resume(baseline: Baseline, clock: Any) -> None:
    """After a pause, nothing says where in its own cycle the stream is."""
    turns, levels = baseline.turns.now[0], baseline.levels
    turns.since, turns.knots = clock.position - 0.5, 0
    if clock.pause > DAY + clock.step and levels.now[0].expert == CALENDAR:
        lv.choose(levels, False, False, DAY / clock.step)
        levels.rows[CALENDAR] = 0  # the day, too, must prove itself again
    if clock.pause > DAY + clock.step:
        levels.now[0].unsettled = max(levels.now[0].unsettled, DAY / clock.step)
    clock.pause = 0.0


@stage
def _find_centres(baseline: Baseline, clock: Any, value: float) -> None:
    now, centres, days, turns = baseline.now[0], baseline.centres, baseline.days, baseline.turns
    centres[CALENDAR] = math.nan
    if clock.timed:
        weekend = is_weekend(clock.time)
        centres[CALENDAR] = s.foresee(days, clock.time, clock.step)
        now.monthly = monthly_part(baseline, foresee_month(baseline.calendar, clock.wall), now.share)
        centres[CALENDAR] += now.monthly
        _allow_for_holiday(baseline, days, CALENDAR, value)
        s.note_row(days, value)
        known, alike = 0 if days.now[0].weeks_known else days.now[0].days_known, 0
        for day in range(known):
            alike += is_weekend(clock.time - (day + 1) * DAY) == weekend
        now.untried = known > 0 and 2 * alike <= known
    period = baseline.cycle.now[0].period
    slots = h.SLOTS / (s.WEEK + 1) if baseline.cycle.now[0].sharp else s.SLOTS_A_PERIOD
    if period:  # finer slots would soon push the weeks of a lost cycle out of the history
        turns.now[0].width = math.ceil(period / slots)
    s.set_period(
        turns, 0.0 if clock.timed and _is_the_calendars(baseline, period * clock.step / DAY) else period
    )
    centres[CYCLE] = s.foresee(turns, clock.position, 1.0)
    _allow_for_holiday(baseline, turns, CYCLE, value)
    s.note_row(turns, value)
    for expert in range(lv.EXPERTS):
        baseline.residuals[expert] = value - centres[expert]


@stage
def _allow_for_holiday(baseline: Baseline, season: Season, expert: int, value: float) -> None:
    """What only one week has shown may have been a holiday. It counts as far as the row bears it out."""
    now, error = season.now[0], value - baseline.centres[expert] - baseline.levels.means[expert, LONG]
    now.unborne = _between(-error, 0.0, now.doubtful) if now.doubtful and not math.isnan(error) else 0.0
    baseline.centres[expert] -= now.unborne


@stage
def _allow_for_blur(baseline: Baseline, reading: Any, expert: int) -> float:
    """A slot does not say where in it an edge lies. Moves `expected` towards the row, and returns how far."""
    season = (baseline.turns if expert == CYCLE else baseline.days).now[0]
    blur = max(season.blur - baseline.levels.errors[expert, LONG], 0.0) * (expert != FLAT)
    doubtful, unborne = (season.doubtful, season.unborne) if expert != FLAT else (0.0, 0.0)
    reading.foreseen, reading.blur = reading.expected + unborne, blur
    reading.doubt_down, reading.doubt_up = blur + max(doubtful, 0.0), blur - min(doubtful, 0.0)
    moved = _between(reading.value - reading.expected, -blur, blur)
    reading.expected += moved
    return moved


@inline
def _between(number: float, one: float, other: float) -> float:
    return min(max(number, min(one, other)), max(one, other))


@inline
def _is_the_calendars(baseline: Baseline, days: float) -> bool:
    """A cycle of a day or a week, or a rough one of a few whole days, is only the daily pattern again."""
    tolerance, cycle = baseline.days.settings[0].tolerance, baseline.cycle
    rough = days > 1 and cycle.now[0].misfit > cycle.settings[0].clean_misfit
    return (
        min(abs(days - 1), abs(days / s.WEEK - 1), abs(days - math.floor(days + 0.5)) if rough else 1.0)
        < tolerance
    )
