"""A channel that has only ever been noise around one level is expected to stay there.

Its detector follows a slow change of level. Here the level is the mean of two weeks, and the recent mean is
held against it, so that a shift smaller than the noise shows, and goes on showing for as long as it lasts.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline.clock import rows_in
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.models.multi.settings import SteadyConfig
from htmdet.state.fields import Shared

# What is learnt comes into use by two steps, and never during a shift, so that none can teach itself in.
LEARNING, WAITING, IN_USE = range(3)
MEAN, WANDER, NOISE = range(3)  # the long mean; the variance of the recent mean, and that of single rows


class Steady(NamedTuple):
    settings: Shared
    moments: np.ndarray  # [channel, LEARNING | WAITING | IN_USE, MEAN | WANDER | NOISE]
    now: np.ndarray  # [channel]


def make_steady(channels: int, config: SteadyConfig) -> Steady:
    now = record(rows=0, last=0.0, mean=0.0, shifted=0, worst=0.0, accepted=0.0)
    return Steady(constants(config), np.zeros((channels, 3, 3)), now.repeat(channels))


@stage
def follow_level(steady: Steady, channel: int, value: float, clock: Any, learn: bool) -> float:
    """Returns the recent mean's distance from the level. At 1 or -1 a shift begins."""
    now, settings, known = steady.now[channel], steady.settings[0], steady.moments[channel, IN_USE]
    is_steady, strain = 0 < known[WANDER] < settings.wander**2 * known[NOISE], 0.0
    if is_steady:  # so that one wild row is not a shift
        furthest = settings.outlier * math.sqrt(known[NOISE]) + 2 * now.accepted
        value = min(max(value, known[MEAN] - furthest), known[MEAN] + furthest)
    change, now.last = value - now.last if now.rows else 0.0, value
    now.mean += (value - now.mean) / min(now.rows + 1, settings.rows)
    if is_steady:
        least = known[NOISE] / (2 * settings.rows - 1)  # what pure noise gives
        limit = max(settings.reach * math.sqrt(max(known[WANDER], least)), now.accepted)
        strain = (now.mean - known[MEAN]) / limit
    if now.shifted or abs(strain) >= 1:
        now.worst = max(abs(now.mean - known[MEAN]), now.worst if now.shifted else 0.0)
        now.shifted = now.shifted + 1 if abs(strain) >= settings.calm else 0
    if learn:
        now.rows += 1
        memory = rows_in(clock, settings.memory, settings.first_rows)
        _learn(steady, channel, change, 1 / min(now.rows, memory))
    return strain


@inline
def _learn(steady: Steady, channel: int, change: float, rate: float) -> None:
    now, settings, moments = steady.now[channel], steady.settings[0], steady.moments[channel]
    learning, offset = moments[LEARNING], now.mean - moments[LEARNING, MEAN]
    learning[MEAN] += rate * offset
    learning[WANDER] = (1 - rate) * (learning[WANDER] + rate * offset * offset)
    learning[NOISE] += rate * (change * change / 2 - learning[NOISE])
    if now.rows % int(settings.delay) == 0 and now.rows >= settings.first_rows and not now.shifted:
        for moment in range(3):
            moments[IN_USE, moment], moments[WAITING, moment] = moments[WAITING, moment], learning[moment]


@inline
def accept_level(steady: Steady, channel: int) -> None:
    """The shift is the new normal. Both levels stay in the moments, so a return is no shift."""
    steady.now[channel].shifted = 0
    for moment in range(3):
        steady.moments[channel, IN_USE, moment] = steady.moments[channel, WAITING, moment] = 0.0
