"""The distance from the baseline, over several lengths of time."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Shared


class DepartureConfig(SignalConfig):
    short: Positive = Field(default=1200, description="Seconds in the short mean.")
    short_rows: Span = Field(default=2, description="Least rows in it.")
    long: Positive = Field(default=7200, description="Seconds in the long mean.")
    long_rows: Span = Field(default=6, description="Least rows in it.")
    clip: Positive = Field(
        default=2, description="A row counts in a mean up to this many reaches of the band."
    )


class Departure(NamedTuple):
    settings: Shared
    now: np.ndarray


@stage
def measure(departure: Departure, reading: Any, views: np.ndarray) -> None:
    now, settings = departure.now[0], departure.settings[0]
    short = max(settings.short / reading.step, settings.short_rows)
    long = max(settings.long / reading.step, settings.long_rows)
    up, down = settings.clip * reading.band_up, settings.clip * reading.band_down
    error = min(max(reading.slow_error, -down), up) * reading.slow_yardstick + 1e-100
    now.short += (error - now.short) / short
    now.long += (error - now.long) / long
    beyond = min(max(_beyond(reading.mean_above, reading.mean_below), -down), up) * reading.slow_yardstick
    now.beyond += (beyond + 1e-100 - now.beyond) / short
    views[0, MEASURE] = reading.error * reading.yardstick
    views[1, MEASURE] = _beyond(reading.above, reading.below) * reading.yardstick
    views[2, MEASURE], views[3, MEASURE], views[4, MEASURE] = now.short, now.long, now.beyond
    views[0, UNIT] = views[1, UNIT] = reading.yardstick
    views[2, UNIT] = views[3, UNIT] = views[4, UNIT] = reading.slow_yardstick
    views[5, MEASURE] = math.nan if math.isnan(reading.shortfall) else max(reading.shortfall, 0.0)
    views[5, UNIT] = 2 * reading.swing
    if reading.untried:  # nothing is known of such a day, and its errors would hide later faults
        now.short = now.long = now.beyond = 0.0
        views[2, MEASURE] = views[3, MEASURE] = views[4, MEASURE] = views[5, MEASURE] = math.nan


@inline
def _beyond(above: float, below: float) -> float:
    return max(above, 0.0) - max(below, 0.0)


_STAYING = "staying higher than usual", "staying lower than usual"
SIGNAL = Signal(
    name="departure",
    views=(
        View("error", "higher than expected", "lower than expected"),
        View("beyond", "higher than expected", "lower than expected"),
        View("short", *_STAYING),
        View("long", *_STAYING),
        View("short_beyond", *_STAYING),
        View("shortfall", "an expected peak is missing"),
    ),
    settings=DepartureConfig,
    make=lambda config: Departure(
        constants(config.signals.departure), record(short=0.0, long=0.0, beyond=0.0)
    ),
    measure=measure,
)
