"""Excusing an abrupt event that most earlier days also had at about this time, such as a nightly job."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, PositiveShare, Settings, Span
from htmdet.state.fields import Shared


class ScheduleConfig(Settings):
    abrupt: Positive = Field(default=10, description="Times the noise from which a daily jump is an event.")
    span: PositiveShare = Field(
        default=0.7,
        description="Share of the range around its time that a daily jump must span to be an event.",
    )
    smaller: Span = Field(
        default=3, description="Times smaller than the usual jump that today's may be, and be the same event."
    )
    larger: Span = Field(
        default=1.5,
        description="Times larger than the usual jump that today's may be, and be the same event.",
    )
    excuse: PositiveShare = Field(
        default=0.98, description="Share of the judge's evidence that the event takes away."
    )
    fade: Positive = Field(default=9600, description="Seconds after an event over which its excuse fades.")
    rows: Span = Field(default=32, description="Most rows over which an event's excuse fades.")
    far: Positive = Field(
        default=4, description="Swings from the mean at which a level that recurs is an event too."
    )
    leeway: PositiveShare = Field(
        default=0.25, description="Share by which a level that recurs may pass that of earlier days."
    )


class Schedule(NamedTuple):
    settings: Shared
    now: np.ndarray


def make_schedule(config: ScheduleConfig) -> Schedule:
    return Schedule(constants(config), record(excuse=0.0))


@stage
def excuse_for(schedule: Schedule, reading: Any) -> float:
    """From 0 to nearly 1."""
    now, settings, size = schedule.now[0], schedule.settings[0], abs(reading.change)
    least, largest = (
        settings.abrupt * reading.noise / max(reading.share, 1.0),
        max(reading.usual_rise, reading.usual_drop),
    )
    usual = reading.usual_rise if reading.change > 0 else reading.usual_drop
    # Between rows far apart, any slope spans the range around it.
    span = max(settings.span * reading.envelope, reading.coarse * reading.swing)
    abrupt, inside = largest > max(least, span), reading.outside < largest / 2
    alike = abrupt and max(usual / settings.smaller, least / 2) < size < settings.larger * usual
    wrong = abs(reading.departure) > 1
    if wrong and _recurs(settings, reading):
        now.excuse = settings.excuse
        reading.departure = math.copysign(settings.excuse, reading.departure)  # so it holds no episode open
    elif wrong and inside and (alike or abs(reading.monthly) > least):
        now.excuse = settings.excuse
    elif not inside or size > max(settings.larger * usual, least):
        now.excuse = 0.0
    elif not wrong:
        now.excuse = max(now.excuse - 1 / min(settings.rows, settings.fade / reading.step), 0.0)
    return now.excuse


@inline
def _recurs(settings: Any, reading: Any) -> bool:
    """Whether earlier days also went where the baseline has yet to learn that the stream goes."""
    if abs(reading.height) > settings.far:
        return reading.slow_outside < settings.leeway * abs(reading.height) * reading.swing
    error = abs(reading.value - reading.expected)
    return reading.unproved and reading.slow_outside < settings.leeway * error and error < reading.envelope
