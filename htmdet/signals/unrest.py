"""How unusual the last few dozen rows' shapes have been. It ranks the rows that give no cause for alarm.

Each distance to a precedent is set against its own spread, so the length that fits the stream best leads.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Settings, Span
from htmdet.signals.precedent import SCALES
from htmdet.signals.roster import VIEWS
from htmdet.signals.signal import MEASURE
from htmdet.state.fields import Shared

_FIRST_SCALE = list(VIEWS).index("precedent.scale_0")
SEEN, MEAN, SPREAD = range(3)


class UnrestConfig(Settings):
    rows: Span = Field(default=25, description="Rows over which it is averaged.")
    memory: Span = Field(default=4096, description="Rows over which a distance's mean and spread are learnt.")
    least_spread: Positive = Field(default=0.02, description="Added to a spread, in usual distances.")
    furthest: Positive = Field(default=4, description="A distance teaches up to this many usual ones.")
    half: Positive = Field(
        default=2.5, description="The number of spreads at which it is halfway to its top."
    )
    youth: Positive = Field(default=1000, description="Rows at which a young stream's unrest counts by half.")


class Unrest(NamedTuple):
    settings: Shared
    distances: np.ndarray  # [scale, SEEN | MEAN | SPREAD]
    now: np.ndarray


def make_unrest(config: UnrestConfig) -> Unrest:
    return Unrest(constants(config), np.zeros((SCALES, SPREAD + 1)), record(square=0.0))


@stage
def measure_unrest(unrest: Unrest, views: np.ndarray, learn: bool, rows_learnt: int) -> float:
    """From 0 to 1."""
    now, settings, square = unrest.now[0], unrest.settings[0], 1e-100
    for scale in range(SCALES):
        distance, known = views[_FIRST_SCALE + scale, MEASURE], unrest.distances[scale]
        if math.isnan(distance):
            continue
        if known[SEEN] >= settings.rows:
            square += (max(distance - known[MEAN], 0.0) / (known[SPREAD] + settings.least_spread)) ** 2
        if learn:
            known[SEEN] += 1
            rate = 1 / min((known[SEEN] + 1) / 2, settings.memory)
            error = min(distance, settings.furthest) - known[MEAN]
            known[SPREAD] += rate * (abs(error) - known[SPREAD])
            known[MEAN] += rate * error
    now.square += (square / SCALES - now.square) / settings.rows
    ratio = (math.sqrt(now.square) / settings.half * rows_learnt / (rows_learnt + settings.youth)) ** 3
    return ratio / (1 + ratio)
