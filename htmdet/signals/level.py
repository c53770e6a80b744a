"""The value itself, whatever the time: a record is news even where nothing is expected."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Span
from htmdet.signals.signal import MEASURE, UNIT, Signal, SignalConfig, View
from htmdet.state.fields import Shared


class LevelSignalConfig(SignalConfig):
    rows: Span = Field(default=12, description="Rows in the moving mean.")


class Level(NamedTuple):
    settings: Shared
    now: np.ndarray


@stage
def measure(level: Level, reading: Any, views: np.ndarray) -> None:
    now = level.now[0]
    now.rows += 1
    now.mean += (reading.offset - now.mean) / min(level.settings[0].rows, now.rows) + 1e-100
    views[0, MEASURE], views[1, MEASURE] = reading.offset, now.mean
    views[0, UNIT] = views[1, UNIT] = reading.spread


SIGNAL = Signal(
    name="level",
    views=(
        View("value", "unusually high", "unusually low"),
        View("mean", "running unusually high", "running unusually low"),
    ),
    settings=LevelSignalConfig,
    make=lambda config: Level(constants(config.signals.level), record(rows=0, mean=0.0)),
    measure=measure,
)
