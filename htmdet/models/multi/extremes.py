"""Whether a channel is further out than it has ever been.

Heavy tails set records all the time, but one row at a time. So a level that holds for two rows running has
records of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import inline

FADE_ROWS = 32_768  # in which a record closes in on later values
LATEST, CALM = range(2)
LOWEST, LOWEST_HELD, HIGHEST_HELD, HIGHEST = range(4)


class Extremes(NamedTuple):
    last: np.ndarray  # [channel]
    records: np.ndarray  # [channel, LATEST | CALM, LOWEST | LOWEST_HELD | HIGHEST_HELD | HIGHEST]


def make_extremes(channels: int) -> Extremes:
    return Extremes(np.full(channels, np.nan), np.zeros((channels, 2, 4)))


@inline
def beyond_records(
    extremes: Extremes, channel: int, value: float, calm: bool, learn: bool
) -> tuple[float, float]:
    """How far the last two rows have held, and this one has gone, beyond the records.

    The records are those from when the channel was last `calm`, and the unit is its whole range then.
    """
    last, latest, known = (
        extremes.last[channel],
        extremes.records[channel, LATEST],
        extremes.records[channel, CALM],
    )
    if math.isnan(last):
        for kind in range(len(latest)):
            last = latest[kind] = known[kind] = value
    extremes.last[channel], low, high = value, max(value, last), min(value, last)
    for kind, level in enumerate((value, low, high, value)):
        if calm:
            known[kind] = latest[kind]
        if learn:
            faded = latest[kind] + (level - latest[kind]) / FADE_ROWS
            latest[kind] = min(level, faded) if kind <= LOWEST_HELD else max(level, faded)
    held = max(high - known[HIGHEST_HELD], known[LOWEST_HELD] - low)
    reached, whole = max(value - known[HIGHEST], known[LOWEST] - value), known[HIGHEST] - known[LOWEST]
    return held / whole if held > 0 else 0.0, reached / whole if reached > 0 else 0.0
