"""A stream that turns erratic or still, or swings more or less widely."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Share, Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Shared


class VolatilityConfig(SignalConfig):
    rows: Span = Field(default=16, description="Rows over which the size of changes is averaged.")
    amplitude_rows: Span = Field(
        default=32, description="Rows over which the distance from the mean of twice as many is averaged."
    )
    furthest: Span = Field(
        default=20, description="Most swings that one row's distance from the mean counts for."
    )
    still: Share = Field(
        default=0.005,
        description="No value is stuck where changes were below this share of the swing, just now or daily.",
    )


class Volatility(NamedTuple):
    settings: Shared
    rests: np.ndarray  # [below | above the mean]: the latest value that was held
    now: np.ndarray


def make(config: Any) -> Volatility:
    now = record(rows=0, size=1.0, mean=0.0, amplitude=0.0, repeats=0, motion=0.0, run=0, value=0.0, above=0)
    return Volatility(constants(config.signals.volatility), np.full(2, np.nan), now)


@stage
def measure(volatility: Volatility, reading: Any, views: np.ndarray) -> None:
    now, settings = volatility.now[0], volatility.settings[0]
    now.rows += 1
    now.mean += (reading.offset - now.mean) / min(2 * settings.amplitude_rows, now.rows) + 1e-100
    distance = min(abs(reading.offset - now.mean), settings.furthest * reading.swing)
    now.amplitude += (distance + 1e-100 - now.amplitude) / min(settings.amplitude_rows, now.rows)
    views[2, MEASURE], views[2, UNIT] = now.amplitude, reading.swing / 4
    if not reading.interrupted:
        # One large step is a jump, and does not make a stream erratic.
        size = min(abs(reading.change), abs(reading.unforeseen_change)) / reading.noise
        now.size += (min(size, 2 * reading.band_up) + 0.02 - now.size) / settings.rows
        _count_repeats(volatility, reading)
    if reading.varies:
        views[0, MEASURE], views[0, UNIT] = math.log(now.size), 0.5
        views[1, MEASURE], views[1, UNIT] = now.repeats, 8.0


@inline
def _count_repeats(volatility: Volatility, reading: Any) -> None:
    """A value is not stuck where it is expected and has rested before, such as at 0 or 100%."""
    now = volatility.now[0]
    if reading.change and now.run > 1 and reading.learn:
        volatility.rests[int(now.above != 0)] = now.value
    now.run, now.value, now.above = 0 if reading.change else now.run + 1, reading.value, reading.height > 0
    resting = reading.value == volatility.rests[now.above] and abs(reading.slow_error) < reading.band_up
    still = (
        not (reading.noisy and reading.varies)
        or reading.usual_motion < volatility.settings[0].still * reading.swing
    )
    now.motion += (abs(reading.change) - now.motion) / 2 * (reading.change != 0)
    still |= now.motion < volatility.settings[0].still * reading.swing
    now.repeats = 0 if reading.change or still else now.repeats + (not resting)


SIGNAL = Signal(
    name="volatility",
    views=(
        View("roughness", "far more erratic than usual", "unusually still"),
        View("repeats", "stuck at one value"),
        View("amplitude", "swinging more widely than usual", "swinging less than usual"),
    ),
    settings=VolatilityConfig,
    make=make,
    measure=measure,
)
