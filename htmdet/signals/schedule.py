"""Excusing an abrupt event that most earlier days also had at about this time, such as a nightly job."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, PositiveShare, Settings, Span
from htmdet.state.fields import Shared


class ScheduleConfig(Settings):
    abrupt: Positive = Field(default=10, description="Times the noise from which a daily jump is an event.")
    span: PositiveShare = Field(
        default=0.7, description="And the share of the range around that time that it spans."
    )
    smaller: Span = Field(default=3, description="Today's jump may be this many times smaller,")
    larger: Span = Field(default=1.5, description="or this many times larger.")
    excuse: PositiveShare = Field(
        default=0.98, description="Share of the judge's evidence that the event takes away."
    )
    rows: Span = Field(default=32, description="Rows after the event over which that fades.")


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
    abrupt, inside = largest > max(least, settings.span * reading.envelope), reading.outside < largest / 2
    alike = abrupt and max(usual / settings.smaller, least / 2) < size < settings.larger * usual
    if inside and (alike or abs(reading.monthly) > least):
        now.excuse = settings.excuse
    elif not inside or size > max(settings.larger * usual, least):
        now.excuse = 0.0
    elif abs(reading.departure) <= 1:
        now.excuse = max(now.excuse - 1 / settings.rows, 0.0)
    # Slots blur an edge, so the expected value may leap a row before or after the stream does.
    blurred = abrupt and inside and size < largest / settings.smaller**2 < abs(reading.unforeseen_change)
    return settings.excuse if blurred and reading.blurred else now.excuse
