"""Sudden changes, over one row and over a few."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Shared


class ChangeConfig(SignalConfig):
    quick: Span = Field(default=3, description="Rows in the mean that stands for now.")
    slow: Span = Field(default=24, description="Rows in the mean that stands for just before.")
    calm: Span = Field(default=48, description="Rows over which the recent size of changes is averaged.")


class Change(NamedTuple):
    settings: Shared
    now: np.ndarray  # `quick` and `slow` are how far the value lies from each mean


@stage
def measure(change: Change, reading: Any, views: np.ndarray) -> None:
    now, settings = change.now[0], change.settings[0]
    if reading.afresh:
        now.quick = now.slow = 0.0
    if reading.interrupted:
        return
    step = reading.unforeseen_change + 1e-100
    sudden = now.quick + step
    now.quick, now.slow = sudden * (1 - 1 / settings.quick), (now.slow + step) * (1 - 1 / settings.slow)
    limit = 4 * max(
        abs(step), reading.swing, reading.band_up * reading.spread
    )  # a wild value must not linger
    now.quick, now.slow = min(max(now.quick, -limit), limit), min(max(now.slow, -limit), limit)
    now.rows += 1
    recent = now.size + reading.noise / 4
    now.size += (min(abs(sudden), 8 * recent) - now.size) / min(settings.calm, now.rows)

    views[0, MEASURE], views[0, UNIT] = reading.change, reading.noise
    views[1, MEASURE] = _softened(sudden / recent) if now.rows > settings.quick else math.nan
    views[2, MEASURE], views[2, UNIT] = (now.slow - now.quick) / reading.share, reading.noise / reading.share
    usual = reading.usual_rise if reading.change > 0 else reading.usual_drop
    views[3, MEASURE], views[3, UNIT] = _softened(reading.change / (usual + reading.noise)), 0.5


@inline
def _softened(ratio: float) -> float:
    """A ratio to next to nothing must not set a record that nothing can match."""
    return ratio / (1 + abs(ratio) / 32)


_SUDDEN = "a sudden rise", "a sudden drop"
SIGNAL = Signal(
    name="change",
    views=(
        View("step", *_SUDDEN),
        View("sudden", *_SUDDEN),
        View("shift", *_SUDDEN),
        View("untimely", *_SUDDEN),
    ),
    settings=ChangeConfig,
    make=lambda config: Change(
        constants(config.signals.change), record(rows=0, quick=0.0, slow=0.0, size=0.0)
    ),
    measure=measure,
)
