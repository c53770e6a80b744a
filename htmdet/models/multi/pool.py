"""The system's evidence, from that of its channels. 1 is enough for an alarm.

Each channel has several *witnesses*, and a *surprise* is a stretch in which one has evidence of 1 or more.
Evidence is much like log-odds, so a system with `n` times the chance surprises of a single metric is as quiet
as one if it asks for about `log(n)` more. That is a witness's *bar*. A surprise counts as a share of its bar,
and those that come together add up.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.alarms.stage import RELEASE
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.models.multi.settings import PoolConfig
from htmdet.state.fields import Scratch, Shared

WITNESSES = DETECTOR, RELATION, LEVEL, RANGE = tuple(range(4))


class Pool(NamedTuple):
    """Where no shape is given, it is [channel, witness]."""

    settings: Shared
    rows: np.ndarray  # [channel]: how many have been judged, fading
    habits: np.ndarray  # how many surprises chance seems to have brought in those rows
    ages: np.ndarray  # rows since the present surprise began, or 0
    lasted: np.ndarray  # those of them with evidence of 1 or more
    straying: np.ndarray  # [channel]
    evidence: Scratch  # NaN for a channel that is not judged
    totals: Scratch  # [witness]: the habits of all channels
    alone: Scratch  # [channel]: the system's evidence, were no other channel surprised


def make_pool(channels: int, config: PoolConfig) -> Pool:
    shape = channels, len(WITNESSES)
    return Pool(
        settings=constants(config),
        rows=np.ones(channels),
        habits=np.zeros(shape),
        ages=np.zeros(shape, np.int64),
        lasted=np.zeros(shape, np.int64),
        straying=np.zeros(channels, bool),
        evidence=np.zeros(shape),
        totals=np.zeros(len(WITNESSES)),
        alone=np.zeros(channels),
    )


@inline
def note_stray(pool: Pool, channel: int, departure: float, learn: bool) -> None:
    """A detector's habit goes by how often it is surprised or its channel strays far from the band.

    Heavy tails stray many times for each surprise, and a fault only once, so a few faults raise no bar.
    """
    settings, strayed = pool.settings[0], pool.straying[channel]
    surprised = pool.evidence[channel, DETECTOR] >= (RELEASE if strayed else 1.0)
    pool.straying[channel] = surprised or abs(departure) >= (1.0 if strayed else settings.stray)
    if learn and strayed and not pool.straying[channel]:
        pool.habits[channel, DETECTOR] += 1 / settings.strays


@stage
def pooled(pool: Pool, learn: bool) -> tuple[float, float]:
    """Set `alone`. Returns the sum of all surprises, and the sum of those that have just begun."""
    oldest = _move_on(pool, learn)
    total, fresh, most = 0.0, 0.0, 0.0
    for channel in range(len(pool.alone)):
        surprises, strongest = 0.0, 0.0
        for kind in range(len(WITNESSES)):
            evidence = pool.evidence[channel, kind]
            share = evidence / _bar(pool, channel, kind, oldest) if evidence > 0 else 0.0
            strongest = max(strongest, share)
            if evidence >= 1:
                surprises += share
                fresh += share / (1 + (pool.ages[channel, kind] - 1) / pool.settings[0].lasting_rows)
        pool.alone[channel] = max(surprises, strongest)
        total, most = total + surprises, max(most, pool.alone[channel])
    return max(total, most), max(fresh, most)


@stage
def _move_on(pool: Pool, learn: bool) -> float:
    """A surprise joins the habit when it ends, so it cannot raise its own bar. Returns the most `rows`."""
    keep, oldest = 1 - learn / pool.settings[0].memory, 1.0
    for kind in range(len(WITNESSES)):
        pool.totals[kind] = 0.0
    for channel in range(len(pool.alone)):
        judged = pool.evidence[channel, DETECTOR] >= 0
        pool.rows[channel] = max((pool.rows[channel] + (learn and judged)) * keep, 1.0)
        oldest = max(oldest, pool.rows[channel])
        for kind in range(len(WITNESSES)):
            at = channel, kind
            pool.habits[at] *= keep if pool.habits[at] > 1e-9 else 0.0
            if pool.evidence[at] >= (RELEASE if pool.ages[at] else 1.0):
                pool.ages[at] += 1
                pool.lasted[at] += pool.evidence[at] >= 1
            elif pool.ages[at] and judged:
                pool.habits[at] += learn and kind != DETECTOR
                pool.ages[at] = pool.lasted[at] = 0
            pool.totals[kind] += pool.habits[at]
    return oldest


@inline
def _bar(pool: Pool, channel: int, kind: int, oldest: float) -> float:
    settings, channels, total = pool.settings[0], len(pool.alone), pool.totals[kind]
    # A relation is fitted to a few days, and real ones shift over weeks.
    crowd = (channels - 1) * settings.doubt * (kind == RELATION)
    if total > 1:  # one surprise is no habit
        # A few surprises say little about a channel, so it is taken to be half like the rest.
        rate = (channels * pool.habits[channel, kind] / pool.rows[channel] + total / oldest) / 2
        crowd += rate * settings.quiet_rows * (total - 1) / total
    lasted = min(max(pool.lasted[channel, kind], 1), settings.lasting_rows)
    return 1 + settings.caution * math.log1p(crowd) / math.sqrt(lasted)  # chance surprises are brief
