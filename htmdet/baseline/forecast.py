"""What the baseline expects at other times than the next row's."""

import math
from typing import Any

import numpy as np

from htmdet.baseline import levels as lv
from htmdet.baseline.baseline import DOWN, UP, Baseline, band_reach, is_ready, monthly_part, phase_at
from htmdet.baseline.calendar import month_effect
from htmdet.baseline.clock import HOUR
from htmdet.baseline.season import centre_at
from htmdet.compiled.jit import kernel, stage


@stage
def expect(baseline: Baseline, clock: Any, rows: float) -> tuple[float, float, float]:
    """The value and its band, so many usual steps after the latest row. The past gets the slowest level."""
    levels, seconds = baseline.levels, rows * clock.step
    lv.set_spans(levels, clock)
    expert, centre = levels.now[0].expert, 0.0
    share = lv.hourly_share(levels, phase_at(baseline, clock, clock.time + seconds, clock.position + rows))
    if expert == lv.CALENDAR:
        centre = centre_at(baseline.days, clock.time + seconds, clock.step, False)
        centre += monthly_part(
            baseline, month_effect(baseline.calendar, math.floor((clock.wall + seconds) / HOUR)), share
        )
    elif expert == lv.CYCLE:
        centre = centre_at(baseline.turns, clock.position + rows, 1.0, False)
    if math.isnan(centre):
        expert, centre = lv.FLAT, 0.0
    horizon = lv.horizon_after(levels, levels.now[0].idle + rows) if rows > 0 else lv.LONG
    expected, floor = centre + levels.means[expert, horizon], baseline.now[0].floor
    spread = max(levels.errors[expert, horizon] * share, floor)
    usual_share = min(max(levels.errors[expert, levels.now[0].horizon] * share, floor) / spread, 1.0)
    down, up = band_reach(baseline, DOWN, usual_share), band_reach(baseline, UP, usual_share)
    return expected, expected - down * spread, expected + up * spread


@kernel
def forecast_rows(baseline: Baseline, clock: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """Fill `found` [row, expected | low | high], unless the baseline has yet to start."""
    for at in range(len(rows) if is_ready(baseline) else 0):
        expected, low, high = expect(baseline, clock[0], rows[at])
        found[at, 0] = expected
        found[at, 1], found[at, 2] = low, high
