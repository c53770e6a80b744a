"""The system's evidence, from that of its channels. 1 is enough for an alarm.

There are two ways to it. Many channels are surprised together, or one is alone. The channels share one
operator's patience, so where lone surprises are an everyday thing, a lone one has to be greater.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline.tails import BLOCKS, RARE, TOP, Tails, make_tails, teach_tails
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.config import Config
from htmdet.models.default import LARGEST
from htmdet.models.multi.window import WINDOW
from htmdet.state.fields import Scratch, Shared, with_rows

RANGE_ROWS = 16 * WINDOW


class Pool(NamedTuple):
    settings: Shared
    usual: Tails  # [each channel's evidence, and then the widest departure from any band]
    taught: Scratch  # likewise, for this row
    extremes: np.ndarray  # [channel, least | greatest] value of late
    alone: Scratch  # [channel]: its evidence, were no other channel surprised


def make_pool(channels: int, config: Config) -> Pool:
    usual = with_rows(make_tails(channels + 1, config.judge.rarity), BLOCKS)
    return Pool(
        constants(config.channels.pool),
        usual,
        np.zeros(channels + 1),
        np.full((channels, 2), np.nan),
        np.zeros(channels),
    )


@stage
def pooled(pool: Pool, evidence: np.ndarray, exempt: np.ndarray) -> float:
    """The evidence of a channel that is not judged is NaN. What is `exempt` passes any bar."""
    settings, marks, judged, logs, most = pool.settings[0], pool.usual.marks, 0, 0.0, 0.0
    restless = (marks[len(evidence), RARE] / settings.calm) ** settings.restless
    for channel in range(len(evidence)):
        pool.alone[channel] = 0.0
        if evidence[channel] >= 0:
            habit = _at_least(settings.record * marks[channel, TOP], settings.quiet)
            bar = min(_at_least(restless, 1.0), habit)
            pool.alone[channel] = max(evidence[channel] / bar, min(evidence[channel], exempt[channel]))
            judged, logs = judged + 1, logs + math.log(1 + evidence[channel])
            most = max(most, pool.alone[channel])
    if judged < 2:
        return most
    return max(most, (math.exp(logs / judged) - 1) * judged**settings.company)


@stage
def is_unheard_of(pool: Pool, channel: int, value: float, learn: bool) -> bool:
    """Whether the value is far outside the channel's whole range, which closes in as old extremes fade."""
    extremes = pool.extremes[channel]
    least, greatest = (value, value) if math.isnan(extremes[0]) else (extremes[0], extremes[1])
    if learn:
        extremes[0] = min(value, least + (value - least) / RANGE_ROWS)
        extremes[1] = max(value, greatest + (value - greatest) / RANGE_ROWS)
    return max(value - greatest, least - value) > pool.settings[0].beyond * (greatest - least)


@inline
def _at_least(number: float, least: float) -> float:
    return number if number > least else least


@stage
def teach_pool(
    pool: Pool, evidence: np.ndarray, departures: np.ndarray, reported: np.ndarray, clock: Any
) -> None:
    """However long an incident lasts, it does not make the system restless."""
    widest = 0.0
    for channel in range(len(evidence)):
        pool.taught[channel] = evidence[channel]
        if abs(departures[channel]) > widest and evidence[channel] >= 0 and not reported[channel]:
            widest = min(abs(departures[channel]), LARGEST)
    pool.taught[len(evidence)] = widest
    teach_tails(pool.usual, pool.taught, clock)
