"""What kind of stream this is, and how well it is known, as numbers of about unit size for the judge."""

import math
from typing import Any

import numpy as np

from htmdet.baseline.baseline import Baseline
from htmdet.baseline.clock import DAY, UNTIMED_STEP
from htmdet.baseline.levels import CYCLE, FLAT, LONG, MEDIUM, QUICK, misfit
from htmdet.compiled.jit import inline, stage

CONTEXT = (
    "few_rows",
    "very_few_rows",
    "first_day",
    "few_days",
    "first_week",
    "few_weeks",
    "untried_day",
    "untimed",
    "fine_step",
    "coarse_step",
    "seasonal",
    "cyclic",
    "smooth",
    "heavy_tails",
    "wide_band",
    "steady",
    "few_steps",
    "excused",
    "bursty",
)


@stage
def describe(
    baseline: Baseline,
    clock: Any,
    reading: Any,
    excuse: float,
    common: float,
    context: np.ndarray,
) -> None:
    """`common` is an error that is common when those of episodes are counted too."""
    levels, now, days = baseline.levels, baseline.now[0], baseline.days.now[0]
    rows, expert, floor = levels.now[0].rows, levels.now[0].expert, now.floor
    by_days = clock.timed and clock.step < DAY / 2 and expert != CYCLE
    healthy = 2 * reading.band_up * reading.yardstick
    steps = math.log(clock.step / UNTIMED_STEP)
    facts = (
        _few(rows, 2000),
        _few(rows, 100),
        1.0 * (by_days and not days.days_known),
        by_days * _few(days.days_known**2, 4),
        1.0 * (by_days and not days.weeks_known),
        1.0 * (by_days and days.weeks_known < 2),
        1.0 * (by_days and now.untried),
        1.0 - clock.timed,
        min(max(-steps, 0.0), 3.0) / 3,
        min(max(steps, 0.0), 3.0) / 3,
        1 - min((misfit(levels, expert) + floor) / (misfit(levels, FLAT) + floor), 1.0),
        1.0 - baseline.cycle.now[0].misfit,
        1
        - math.sqrt(min((levels.errors[expert, QUICK] + floor) / (levels.errors[expert, LONG] + floor), 1.0)),
        1 - min((levels.errors[expert, MEDIUM] + floor) / (math.sqrt(levels.squares[expert]) + floor), 1.0),
        1 - _few(reading.band_up + reading.band_down, 16),
        levels.now[0].horizon / LONG,
        (levels.now[0].changes > 1)
        * (expert == FLAT or 4 * misfit(levels, expert) > misfit(levels, FLAT))  # else the season is exact
        * min(levels.now[0].resolution / (abs(reading.value - reading.expected) + floor), 1.0),
        excuse,
        1 - min(healthy / common, 1.0) if common > healthy else 0.0,
    )
    for at, fact in enumerate(facts):
        context[at] = fact


@inline
def _few(count: float, half: float) -> float:
    return half / (half + count)
