"""A stream that turns erratic, or still."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Share, Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Shared


class VolatilityConfig(SignalConfig):
    rows: Span = Field(default=16, description="Rows over which the size of changes is averaged.")

    still: Share = Field(
        default=0.005,
        description="No value is stuck where earlier days changed by less than this share of the swing.",
    )


class Volatility(NamedTuple):
    settings: Shared
    now: np.ndarray


@stage
def measure(volatility: Volatility, reading: Any, views: np.ndarray) -> None:
    now = volatility.now[0]
    if not reading.varies:
        return
    if not reading.interrupted:
        # One large step is a jump, and does not make a stream erratic.
        size = min(abs(reading.change), abs(reading.unforeseen_change)) / reading.noise
        now.size += (min(size, 2 * reading.band_up) + 0.02 - now.size) / volatility.settings[0].rows
        still = reading.usual_rise + reading.usual_drop < volatility.settings[0].still * reading.swing
        now.repeats = 0 if reading.change or still else now.repeats + 1
    views[0, MEASURE], views[0, UNIT] = math.log(now.size), 0.5
    views[1, MEASURE], views[1, UNIT] = now.repeats, 8.0


SIGNAL = Signal(
    name="volatility",
    views=(
        View("roughness", "far more erratic than usual", "unusually still"),
        View("repeats", "stuck at one value"),
    ),
    settings=VolatilityConfig,
    make=lambda config: Volatility(constants(config.signals.volatility), record(size=1.0, repeats=0)),
    measure=measure,
)
