"""What is known of a stream. `observe` sets a row against it, and `teach` learns the row."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline import levels as lv
from htmdet.baseline import season as s
from htmdet.baseline.calendar import Calendar, make_calendar
from htmdet.baseline.clock import DAY
from htmdet.baseline.cycle import Cycle, make_cycle
from htmdet.baseline.drift import Drift, make_drift
from htmdet.baseline.levels import CALENDAR, CYCLE, LONG, Levels, make_levels
from htmdet.baseline.season import Season, make_season
from htmdet.baseline.settings import BaselineConfig, SeasonConfig
from htmdet.baseline.tails import RARE, Tails, make_tails
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline
from htmdet.compiled.tuning import constants
from htmdet.state.fields import Scratch, Shared

UP, DOWN, LASTING_UP, LASTING_DOWN = range(4)  # tracks of the healthy rows' errors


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
            recovered=0,  # from a clear departure, on the last row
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


@inline
def monthly_part(baseline: Baseline, effect: float, share: float) -> float:
    """Months agree on small things by chance."""
    least = baseline.days.settings[0].weekly_evidence * baseline.levels.errors[CALENDAR, LONG] * share
    return effect if abs(effect) > least else 0.0


@inline
def reach(baseline: Baseline, track: int, least: float) -> float:
    """How many spreads the healthy rows rarely pass."""
    edge = baseline.healthy.marks[track, RARE] / baseline.now[0].yardstick
    return edge if edge > least else least


@inline
def band_reach(baseline: Baseline, side: int, usual_share: float) -> float:
    """The same for a spread of which the usual one is only this share. Rare leaps do not grow with it."""
    usual = reach(baseline, side, 1.0)
    return usual * usual_share + min(usual, baseline.settings[0].far_reach) * (1 - usual_share)


@inline
def period_rows(baseline: Baseline, clock: Any, expert: int) -> float:
    return baseline.turns.now[0].period if expert == CYCLE else DAY / clock.step
