"""The channels share one operator's patience: evidence counts for less in a crowd, unless it is shared."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline.tails import BLOCKS, RARE, Tails, make_tails, teach_tails
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.config import Config
from htmdet.models.multi.settings import settings_of
from htmdet.state.fields import Scratch, Shared, with_rows


class Pool(NamedTuple):
    settings: Shared
    usual: Tails  # [channel]
    alone: Scratch  # [channel]: its evidence, were no other channel surprised


def make_pool(channels: int, config: Config) -> Pool:
    usual = with_rows(make_tails(channels, config.judge.rarity), BLOCKS)
    return Pool(constants(settings_of(config).pool), usual, np.zeros(channels))


@stage
def pooled(pool: Pool, evidence: np.ndarray, clock: Any, learn: bool) -> float:
    """The system's evidence. That of a channel which is not judged is NaN."""
    settings, judged, total = pool.settings[0], 0, 0.0
    for channel in range(len(evidence)):
        judged += not math.isnan(evidence[channel])
    crowd = float(max(judged, 1)) ** settings.crowd
    for channel in range(len(evidence)):
        habit = settings.habit * pool.usual.marks[channel, RARE]
        bar = crowd * (min(habit, crowd) if habit > 1 else 1.0)
        pool.alone[channel] = evidence[channel] / bar if evidence[channel] > 0 else 0.0
        total += pool.alone[channel] ** 2
    if learn:
        teach_tails(pool.usual, evidence, clock)
    return math.sqrt(total)
