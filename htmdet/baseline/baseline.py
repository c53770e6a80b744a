"""The baseline: `observe` sets a row against what was expected, and `teach` learns it."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline import history as h
from htmdet.baseline import levels as lv
from htmdet.baseline import season as s
from htmdet.baseline.calendar import Calendar, follow_clock_change, foresee_month, make_calendar, teach_month
from htmdet.baseline.clock import DAY, is_weekend, rows_in
from htmdet.baseline.cycle import Cycle, make_cycle, pass_rows, teach_cycle
from htmdet.baseline.drift import Drift, make_drift, measure_drift, teach_drift
from htmdet.baseline.levels import CALENDAR, CYCLE, FLAT, LONG, MEDIUM, QUICK, SHORT, Levels, make_levels
from htmdet.baseline.season import Season, make_season
from htmdet.baseline.settings import BaselineConfig, SeasonConfig
from htmdet.baseline.tails import RARE, Tails, make_tails, teach_tails
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.state.fields import Scratch, Shared

UP, DOWN, LASTING_UP, LASTING_DOWN = range(4)  # tracks of the healthy rows' errors
ROUNDING = 4e-15
EXCUSED_REACH = 1.05
BRIDGED_ROWS = 3  # missing rows that do not interrupt a stream


class Baseline(NamedTuple):
    settings: Shared
    days: Season
    turns: Season  # of the stream's own cycle, with rows for time
    calendar: Calendar
    cycle: Cycle
    levels: Levels
    healthy: Tails
    drift: Drift
    centres: np.ndarray  # [expert], at the latest row
    residuals: Scratch  # [expert]
    errors: Scratch  # [UP | ... | LASTING_DOWN]
    now: np.ndarray


def make_baseline(config: BaselineConfig) -> Baseline:
    days = make_season(config.season)
    days.now[["period", "width"]] = DAY, DAY / s.SLOTS_A_PERIOD
    return Baseline(
        settings=constants(config),
        days=days,
        turns=make_season(_punctual(config.season, config.cycle.punctuality)),
        calendar=make_calendar(),
        cycle=make_cycle(config.cycle),
        levels=make_levels(config.level),
        healthy=make_tails(LASTING_DOWN + 1, config.band_rarity),
        drift=make_drift(config.drift, config.band_rarity),
        centres=np.zeros(lv.EXPERTS),
        residuals=np.zeros(lv.EXPERTS),
        errors=np.zeros(LASTING_DOWN + 1),
        now=record(
            last=math.nan,
            position=0,  # of the last value
            taught=0,  # the position of the last one learnt
            turns=0.0,  # of the cycle, so far
            origin=0.0,
            lasting=0.0,  # the recent mean error
            phase=0.0,
            share=1.0,
            floor=0.0,
            yardstick=1.0,
            monthly=0.0,
            untried=0,  # a weekend after weekdays alone, or the reverse
        ),
    )


def _punctual(season: SeasonConfig, factor: float) -> SeasonConfig:
    return season.model_copy(
        update={"peak_wait": season.peak_wait / factor, "peak_width": season.peak_width / factor}
    )


@inline
def is_ready(baseline: Baseline) -> bool:
    return baseline.levels.now[0]["rows"] >= lv.FIRST_ROWS


@inline
def phase_at(baseline: Baseline, clock: Any, time: float, position: float) -> float:
    """The share of the day that has passed, or of the cycle; NaN with neither."""
    period = baseline.turns.now[0].period
    if clock.timed and baseline.levels.now[0].expert != CYCLE:
        return time / DAY - math.floor(time / DAY) if clock.step < DAY / 2 else math.nan
    turns = baseline.now[0].turns + (position - baseline.now[0].position) / period
    return turns - math.floor(turns) if period else math.nan


@stage
def observe(baseline: Baseline, clock: Any, value: float, size: float, reading: Any) -> None:
    """Fill in `reading`. `size` is that of the numbers from which the value was worked out."""
    now, levels, centres = baseline.now[0], baseline.levels, baseline.centres
    reading.value, reading.step, reading.position = value, clock.step, clock.position
    reading.skipped = max(clock.position - now.position - 1, 0) if now.position else 0
    reading.interrupted = not now.position or reading.skipped > BRIDGED_ROWS or clock.pause > 0
    unchanged = reading.interrupted or abs(value - now.last) < ROUNDING * size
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
        lv.choose(levels, False, False, _period_rows(baseline, clock, levels.now[0].expert))
    expert = levels.now[0].expert
    horizon = lv.horizon_after(levels, levels.now[0].idle)
    if now.untried and expert == CALENDAR and levels.now[0].idle < levels.spans[SHORT]:
        horizon = min(horizon, SHORT)
    now.phase = phase_at(baseline, clock, clock.time, clock.position)
    now.share, now.floor = lv.hourly_share(levels, now.phase), lv.least_spread(levels, size)
    reading.expected = centres[expert] + levels.means[expert, horizon]
    reading.spread = max(levels.errors[expert, horizon] * now.share, now.floor)
    if horizon > levels.now[0].horizon and expert != FLAT:  # a new season has yet to show how far off it gets
        youth = 1 - levels.rows[expert] / (s.WEEK / 2 * _period_rows(baseline, clock, expert))
        reading.spread = max(reading.spread, youth * levels.settings[0].unproved * levels.errors[FLAT, LONG])
    # The band reaches as many spreads at any horizon, and so widens when a slower level takes over.
    usual_spread = max(levels.errors[expert, levels.now[0].horizon], now.floor / now.share)
    reading.noise = max(levels.errors[expert, QUICK] * now.share, now.floor)
    reading.swing = max(levels.errors[FLAT, LONG], now.floor)
    slow_spread = max(levels.errors[expert, LONG] * now.share, now.floor)
    reading.error = (value - reading.expected) / reading.spread
    reading.slow_error = (value - centres[expert] - levels.means[expert, LONG]) / slow_spread
    reading.height = (value - levels.means[FLAT, LONG]) / reading.swing
    now.yardstick = reading.yardstick = lv.yardstick(levels, expert, usual_spread, now.floor, False)
    reading.slow_yardstick = lv.yardstick(levels, expert, slow_spread / now.share, now.floor, True)
    reading.slow_spread = slow_spread
    reading.share, reading.untried, reading.varies = (
        now.share,
        now.untried,
        levels.now[0].changes > lv.FIRST_ROWS,
    )
    reading.offset = value - now.origin
    foreseen = centres[expert] - before[expert]
    reading.unforeseen_change = reading.change - (
        0.0 if reading.interrupted or math.isnan(foreseen) else foreseen
    )
    _set_against_envelope(baseline, clock, reading, horizon, slow_spread)
    _set_against_band(baseline, clock, reading, horizon > levels.now[0].horizon)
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


@inline
def monthly_part(baseline: Baseline, effect: float, share: float) -> float:
    """Months agree on small things by chance."""
    least = baseline.days.settings[0].weekly_evidence * baseline.levels.errors[CALENDAR, LONG] * share
    return effect if abs(effect) > least else 0.0


@stage
def _find_centres(baseline: Baseline, clock: Any, value: float) -> None:
    now, centres, days, turns = baseline.now[0], baseline.centres, baseline.days, baseline.turns
    centres[CALENDAR] = math.nan
    if clock.timed:
        weekend = is_weekend(clock.time)
        centres[CALENDAR] = s.foresee(days, clock.time, clock.step)
        now.monthly = monthly_part(baseline, foresee_month(baseline.calendar, clock.wall), now.share)
        centres[CALENDAR] += now.monthly
        s.note_row(days, value)
        known, alike = 0 if days.now[0].weeks_known else days.now[0].days_known, 0
        for day in range(known):
            alike += is_weekend(clock.time - (day + 1) * DAY) == weekend
        now.untried = known > 0 and 2 * alike <= known
    period = baseline.cycle.now[0].period
    turns.now[0].width = max(math.ceil(period / s.SLOTS_A_PERIOD), 1)
    s.set_period(
        turns, 0.0 if clock.timed and _is_the_calendars(baseline, period * clock.step / DAY) else period
    )
    centres[CYCLE] = s.foresee(turns, clock.position, 1.0)
    s.note_row(turns, value)
    for expert in range(lv.EXPERTS):
        baseline.residuals[expert] = value - centres[expert]


@inline
def _is_the_calendars(baseline: Baseline, days: float) -> bool:
    """A cycle of a day or a week, or a rough one of a few whole days, is only the daily pattern again."""
    tolerance, cycle = baseline.days.settings[0].tolerance, baseline.cycle
    rough = days > 1 and cycle.now[0].misfit > cycle.settings[0].clean_misfit
    return (
        min(abs(days - 1), abs(days / s.WEEK - 1), abs(days - math.floor(days + 0.5)) if rough else 1.0)
        < tolerance
    )


@stage
def _set_against_envelope(
    baseline: Baseline, clock: Any, reading: Any, horizon: int, slow_spread: float
) -> None:
    """With no season to go by, the envelope is the expected value itself."""
    levels = baseline.levels
    by_cycle = not math.isnan(baseline.centres[CYCLE]) and levels.now[0].expert != CALENDAR
    season, expert = (baseline.turns, CYCLE) if by_cycle else (baseline.days, CALENDAR)
    reading.above, reading.below = reading.error, -reading.error
    reading.mean_above, reading.mean_below = reading.slow_error, -reading.slow_error
    reading.usual_rise = reading.usual_drop = reading.envelope = reading.outside = reading.shortfall = (
        math.nan
    )
    if math.isnan(baseline.centres[expert] + season.envelope[s.HIGH]):
        return
    envelope, month = season.envelope, baseline.calendar.now[0]
    higher, lower = (0.0, 0.0) if by_cycle else (month.highest, month.lowest)
    value, slow_value = (
        reading.value - levels.means[expert, horizon],
        reading.value - levels.means[expert, LONG],
    )
    reading.above = min(reading.above, (value - envelope[s.HIGH] - higher) / reading.spread)
    reading.below = min(reading.below, (lower - envelope[s.LOW] - value) / reading.spread)
    reading.mean_above = min(reading.mean_above, (slow_value - envelope[s.MEAN_HIGH] - higher) / slow_spread)
    reading.mean_below = min(reading.mean_below, (lower - envelope[s.MEAN_LOW] - slow_value) / slow_spread)
    reading.usual_rise, reading.usual_drop = (
        envelope[s.RISE] + higher - lower,
        envelope[s.DROP] + higher - lower,
    )
    reading.outside = min(
        max(reading.above, reading.below) * reading.spread,
        max(slow_value - envelope[s.HIGH] - higher, lower - envelope[s.LOW] - slow_value),
    )
    reading.blurred = season.now[0].width > (1.0 if by_cycle else clock.step)
    reading.monthly = baseline.now[0].monthly * (not by_cycle)
    reading.envelope = envelope[s.HIGH] + envelope[s.LOW]
    reading.shortfall = season.now[0].shortfall + min(levels.means[expert, MEDIUM], 0.0) * (
        levels.now[0].expert != expert
    )


@inline
def reach(baseline: Baseline, track: int, least: float) -> float:
    """How many spreads the healthy rows rarely pass."""
    edge = baseline.healthy.marks[track, RARE] / baseline.now[0].yardstick
    return edge if edge > least else least


@stage
def _set_against_band(baseline: Baseline, clock: Any, reading: Any, far_ahead: bool) -> None:
    now, error, errors = baseline.now[0], reading.error, baseline.errors
    reading.band_up, reading.band_down = reach(baseline, UP, 1.0), reach(baseline, DOWN, 1.0)
    settings = baseline.settings[0]
    rows = min(rows_in(clock, settings.lasting, baseline.levels.settings[0].ratio), settings.lasting_rows)
    # No single row can make the mean stand out.
    up, down = (
        min(reading.band_up, 2 * reach(baseline, LASTING_UP, 0.5)),
        min(reading.band_down, 2 * reach(baseline, LASTING_DOWN, 0.5)),
    )
    now.lasting += (min(max(error, -down), up) + 1e-100 - now.lasting) / rows
    side, lasting_side = (UP, LASTING_UP) if error > 0 else (DOWN, LASTING_DOWN)
    # The mean counts only as far as the row bears it out, so that recovery shows at once.
    lasting = min(now.lasting if error > 0 else -now.lasting, abs(error)) / reach(baseline, lasting_side, 0.5)
    if far_ahead:  # errors from a slower level last longer than the usual ones do
        lasting = 0.0
    reading.departure = math.copysign(max(abs(error) / reach(baseline, side, 1.0), min(lasting, 1.0)), error)
    reading.lasting = max(lasting, 0.0)
    # What the season excuses, such as a job that is late, must not widen the band all day.
    size = min(
        abs(error), max(reading.above, reading.below, 0.0) + reach(baseline, side, 1.0) * EXCUSED_REACH
    )
    errors[UP], errors[LASTING_UP] = (
        math.copysign(min(size * now.yardstick, 1e30), error),
        now.lasting * now.yardstick,
    )
    errors[DOWN], errors[LASTING_DOWN] = -errors[UP], -errors[LASTING_UP]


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
        return
    if levels.now[0].expert == CALENDAR and not now.untried:
        follow_clock_change(baseline.calendar, baseline.days, clock, levels.errors[CALENDAR, QUICK])
    lv.teach_levels(levels, baseline.residuals, now.phase, now.share, now.floor, now.untried != 0)
    teach_tails(baseline.healthy, baseline.errors, clock)
    teach_drift(baseline.drift, clock)
    calendar, cycle = (
        _has_proved(baseline, clock, CALENDAR, baseline.days),
        _has_proved(baseline, clock, CYCLE, baseline.turns),
    )
    lv.choose(levels, calendar, cycle, _period_rows(baseline, clock, levels.now[0].expert))


@inline
def _period_rows(baseline: Baseline, clock: Any, expert: int) -> float:
    return baseline.turns.now[0].period if expert == CYCLE else DAY / clock.step


@inline
def _has_proved(baseline: Baseline, clock: Any, expert: int, season: Season) -> bool:
    levels = baseline.levels
    if math.isnan(baseline.centres[expert]) or levels.rows[expert] <= max(
        lv.FIRST_ROWS, _period_rows(baseline, clock, expert) / lv.PHASES
    ):
        return False
    # On a ramp the echoes fit well, until one more joins them and their median leaps.
    leeway = 1.0 if season.now[0].days_known == s.WEEK else 0.5
    return abs(levels.means[expert, LONG]) <= leeway * levels.errors[FLAT, LONG]
