"""How far a row lies outside the season's envelope, and outside the band of the healthy errors."""

import math
from typing import Any

from htmdet.baseline import season as s
from htmdet.baseline.baseline import (
    DOWN,
    LASTING_DOWN,
    LASTING_UP,
    UP,
    Baseline,
    band_reach,
    reach,
)
from htmdet.baseline.clock import rows_in
from htmdet.baseline.levels import CALENDAR, CYCLE, FLAT, LONG, MEDIUM
from htmdet.compiled.jit import stage

EXCUSED_REACH = 1.05


@stage
def set_against_envelope(
    baseline: Baseline, clock: Any, reading: Any, horizon: int, slow_spread: float
) -> None:
    """With no season to go by, the envelope is the expected value itself."""
    levels = baseline.levels
    by_cycle = not math.isnan(baseline.centres[CYCLE]) and levels.now[0].expert != CALENDAR
    season, expert = (baseline.turns, CYCLE) if by_cycle else (baseline.days, CALENDAR)
    reading.above, reading.below = reading.error, -reading.error
    reading.mean_above, reading.mean_below = reading.slow_error, -reading.slow_error
    reading.usual_rise = reading.usual_drop = reading.usual_motion = math.nan
    reading.envelope = reading.outside = reading.slow_outside = reading.shortfall = math.nan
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
    reading.usual_motion = envelope[s.MOTION]
    step = 1.0 if by_cycle else clock.step
    reading.coarse = season.settings[0].tolerance * season.now[0].period < 2 * step
    reading.slow_outside = max(
        slow_value - envelope[s.MEAN_HIGH] - higher, lower - envelope[s.MEAN_LOW] - slow_value
    )
    reading.unproved = levels.now[0].expert == FLAT and season.now[0].days_known < s.KNOWN_DAYS
    reading.monthly = baseline.now[0].monthly * (not by_cycle)
    reading.envelope = envelope[s.HIGH] + envelope[s.LOW]
    reading.shortfall = season.now[0].shortfall + min(levels.means[expert, MEDIUM], 0.0) * (
        levels.now[0].expert != expert
    )


@stage
def set_against_band(
    baseline: Baseline, clock: Any, reading: Any, far_ahead: bool, usual_share: float
) -> None:
    now, error, errors = baseline.now[0], reading.error, baseline.errors
    reading.band_up, reading.band_down = (
        band_reach(baseline, UP, usual_share),
        band_reach(baseline, DOWN, usual_share),
    )
    settings = baseline.settings[0]
    rows = min(rows_in(clock, settings.lasting, baseline.levels.settings[0].ratio), settings.lasting_rows)
    # No single row can make the mean stand out.
    up, down = (
        min(reading.band_up, 2 * reach(baseline, LASTING_UP, 0.5)),
        min(reading.band_down, 2 * reach(baseline, LASTING_DOWN, 0.5)),
    )
    now.lasting += (min(max(error, -down), up) + 1e-100 - now.lasting) / rows
    band, lasting_side = (reading.band_up, LASTING_UP) if error > 0 else (reading.band_down, LASTING_DOWN)
    # The mean counts only as far as the row bears it out, so that recovery shows at once.
    lasting = min(now.lasting if error > 0 else -now.lasting, abs(error)) / reach(baseline, lasting_side, 0.5)
    if far_ahead:  # errors from a slower level last longer than the usual ones do
        lasting = 0.0
    reading.departure = math.copysign(max(abs(error) / band, min(lasting, 1.0)), error)
    reading.lasting = max(lasting, 0.0)
    # What the season excuses, such as a job that is late, must not widen the band all day.
    size = min(abs(error), max(reading.above, reading.below, 0.0) + band * EXCUSED_REACH)
    errors[UP], errors[LASTING_UP] = (
        math.copysign(min(size * now.yardstick, 1e30), error),
        now.lasting * now.yardstick,
    )
    errors[DOWN], errors[LASTING_DOWN] = -errors[UP], -errors[LASTING_UP]
