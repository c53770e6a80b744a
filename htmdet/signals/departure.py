"""The distance from the baseline, over several lengths of time."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.compiled.jit import stage
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View


class Departure(NamedTuple):
    """It has no state: the baseline keeps the means."""


@stage
def measure(departure: Departure, reading: Any, views: np.ndarray) -> None:
    views[0, MEASURE] = reading.error * reading.yardstick
    views[1, MEASURE] = (max(reading.above, 0.0) - max(reading.below, 0.0)) * reading.yardstick
    views[0, UNIT] = views[1, UNIT] = reading.yardstick
    if reading.untried:  # nothing is known of such a day, and its errors would hide later faults
        return
    views[2, MEASURE], views[3, MEASURE], views[4, MEASURE] = (
        reading.short_mean,
        reading.long_mean,
        reading.short_beyond,
    )
    views[2, UNIT] = views[3, UNIT] = views[4, UNIT] = reading.slow_yardstick
    views[5, MEASURE] = math.nan if math.isnan(reading.shortfall) else max(reading.shortfall, 0.0)
    views[5, UNIT] = 2 * reading.swing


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
    settings=SignalConfig,
    make=lambda config: Departure(),
    measure=measure,
)
