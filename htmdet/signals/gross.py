"""Departures so plain that they alarm whatever the judge says. Each gives evidence of 1 at its limit."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.baseline.baseline import DOWN, UP, Baseline
from htmdet.baseline.clock import DAY, rows_in
from htmdet.baseline.levels import CALENDAR, FLAT
from htmdet.baseline.tails import MEDIAN, TOP
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Rows, Settings, Share, Span
from htmdet.state.fields import Shared


class GrossConfig(Settings):
    factor: Positive = Field(
        default=2.2, description="A row is gross this many times further out than any healthy one."
    )
    heavy_factor: Positive = Field(
        default=8, description="The most that `factor` rises to where the tails are heavy."
    )
    least: Positive = Field(
        default=3, description="Healthy rows are taken to reach at least this many spreads."
    )
    youth: Positive = Field(default=25, description="Rows at which a young stream needs twice as much.")
    slow_factor: Positive = Field(
        default=3, description="The factor for a mean over minutes or hours, or a lost peak."
    )
    slow_youth: Positive = Field(
        default=2 * 86_400, description="Seconds of history at which `slow_factor` is doubled."
    )
    first_week: Span = Field(default=1.5, description="Multiplies `slow_factor` until a week has been seen.")
    peak_days: Rows = Field(
        default=3, description="Days or cycles that must have been seen before a peak can be lost."
    )
    peak_rarity: Positive = Field(
        default=2,
        description="Times the stream's rare shortfalls by which a peak must fall short to be lost.",
    )
    peak_swings: Positive = Field(default=2, description="Swings by which a peak must fall short to be lost.")
    stranded: Positive = Field(
        default=3600, description="Seconds clearly outside the band after which a stream alarms."
    )
    stranded_rows: Span = Field(
        default=4, description="Least rows clearly outside the band after which a stream alarms."
    )
    stranded_reach: Span = Field(
        default=1.25, description="Reaches of the band from which a row counts as clearly outside it."
    )
    frozen: Positive = Field(
        default=3600, description="Seconds of equal values after which a stream is frozen."
    )
    frozen_rows: Span = Field(
        default=12, description="Least rows of equal values after which a stream is frozen."
    )
    frozen_share: Share = Field(
        default=0.02,
        description="A stream can freeze only if less than this share of its values ever repeated.",
    )
    outage: Positive = Field(
        default=1.5, description="Reaches of the band from which a value of 0 is an outage."
    )
    outage_youth: Rows = Field(
        default=100, description="Rows that must have been learnt before a 0 is an outage."
    )
    outage_rows: Rows = Field(
        default=7000, description="A 0 is an outage only if none of this many healthy rows was 0 or less."
    )


class Gross(NamedTuple):
    settings: Shared
    now: np.ndarray


def make_gross(config: GrossConfig) -> Gross:
    return Gross(constants(config), record(since_zero=math.inf, stranded=0, changes=1, repeated=0, runs=1.0))


@stage
def sudden_evidence(gross: Gross, baseline: Baseline, reading: Any) -> float:
    """Of a single row, by how far it lies outside what earlier days reached."""
    settings, marks = gross.settings[0], baseline.healthy.marks[UP if reading.error > 0 else DOWN]
    if math.isnan(marks[TOP]):
        return 0.0
    # The further the healthy top lies beyond the usual, the further the next healthy row may go.
    tail = min(marks[TOP] / max(marks[MEDIAN], reading.yardstick), settings.heavy_factor)
    factor = max(settings.factor, tail) * (1 + settings.youth / baseline.levels.now[0].rows)
    beyond = max(reading.above, reading.below, 0.0)
    if reading.untried:  # a first weekend may be anything, but it does not come all at once
        beyond = min(beyond, abs(reading.change) / reading.spread)
    return beyond / (factor * max(marks[TOP] / reading.yardstick, settings.least))


@stage
def slow_evidence(gross: Gross, baseline: Baseline, clock: Any, reading: Any, rare_shortfall: float) -> float:
    """Of a departure that lasts, or of a peak that has not come."""
    settings, days, levels = gross.settings[0], baseline.days.now[0], baseline.levels.now[0]
    factor = settings.slow_factor * (
        1 + (rows_in(clock, settings.slow_youth, settings.youth) / levels.rows) ** 3
    )
    if clock.step < DAY / 2 and levels.expert == CALENDAR and not days.weeks_known:
        factor *= settings.first_week
    # Peaks that often fail were never due. Where no season serves, they may be bursts that only coincided.
    unreliable = rare_shortfall * (factor if levels.expert == FLAT else settings.peak_rarity)
    usual = max(factor * reading.band_down * reading.slow_spread, unreliable)
    least = settings.peak_swings * reading.swing * (settings.first_week if reading.untried else 1.0)
    lost_peak = reading.shortfall / max(usual, least)
    known = max(days.days_known, baseline.turns.now[0].days_known) >= settings.peak_days
    return max(reading.drift / factor, lost_peak if known and lost_peak > 0 else 0.0)


@inline
def frozen_evidence(gross: Gross, baseline: Baseline, clock: Any, run: int) -> float:
    """Of a run of equal values, in a stream that has hardly ever had one."""
    settings = gross.settings[0]
    known = baseline.levels.now[0].rows - run > rows_in(clock, settings.slow_youth, settings.outage_youth)
    unlikely = known and gross.now[0].runs < settings.frozen_share
    return unlikely * run / rows_in(clock, settings.frozen, settings.frozen_rows)


@stage
def stranded_evidence(gross: Gross, baseline: Baseline, clock: Any, reading: Any, excuse: float) -> float:
    """Of a stream that stays clearly outside its band, once its week is known."""
    now, settings = gross.now[0], gross.settings[0]
    known = baseline.levels.now[0].expert == CALENDAR and baseline.days.now[0].weeks_known > 1
    distance = abs(reading.departure) * (known and excuse < 0.5 and reading.slow_outside > 0)
    now.stranded = now.stranded + (distance >= settings.stranded_reach) if distance >= 1 else 0
    needed = rows_in(clock, settings.stranded, settings.stranded_rows)
    return min(now.stranded / needed, distance)


@stage
def outage_evidence(gross: Gross, baseline: Baseline, reading: Any) -> float:
    """Of nothing at all, where there has always been something."""
    settings = gross.settings[0]
    never = (
        gross.now[0].since_zero > settings.outage_rows and baseline.levels.now[0].rows > settings.outage_youth
    )
    return (
        -reading.departure / settings.outage
        if never and not reading.value and not reading.outside < reading.swing / 20
        else 0.0
    )


@stage
def teach_gross(gross: Gross, reading: Any) -> None:
    now = gross.now[0]
    now.since_zero = now.since_zero + 1 if reading.value > 0 else 0.0
    if reading.change:  # each run counts once, so a long one cannot teach itself in
        now.changes += 1
        now.runs += (now.repeated + 1e-100 - now.runs) / min(now.changes, gross.settings[0].outage_rows)
    now.repeated = not (reading.change or reading.interrupted)
