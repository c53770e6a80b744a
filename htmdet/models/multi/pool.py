"""The system's evidence, from that of its channels. 1 is enough for an alarm.

Each channel has several *witnesses*, and a *surprise* is a stretch in which one has evidence of 1 or more.
Evidence is much like log-odds, so a system that has `n` times the surprises of a single metric is as quiet
as one if it asks for about `log(n)` more. That is a witness's *bar*. Surprises count as shares of their
bars, and those that come together add up.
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
    """The tables are [channel, witness]."""

    settings: Shared
    rows: np.ndarray  # [channel]: how many have been judged, fading
    surprises: np.ndarray  # how many have ended, fading
    ages: np.ndarray  # rows since the present one began, or 0
    lasted: np.ndarray  # those of them with evidence of 1 or more
    evidence: Scratch  # NaN for a channel that is not judged
    totals: Scratch  # [witness]: the surprises of all channels
    alone: Scratch  # [channel]: the system's evidence, were no other channel surprised


def make_pool(channels: int, config: PoolConfig) -> Pool:
    shape = channels, len(WITNESSES)
    return Pool(
        settings=constants(config),
        rows=np.ones(channels),
        surprises=np.zeros(shape),
        ages=np.zeros(shape, np.int64),
        lasted=np.zeros(shape, np.int64),
        evidence=np.zeros(shape),
        totals=np.zeros(len(WITNESSES)),
        alone=np.zeros(channels),
    )


@stage
def pooled(pool: Pool, learn: bool) -> tuple[float, float]:
    """Set `alone`. Returns the sum of all surprises, and the sum of those that have just begun."""
    channels, settings = len(pool.alone), pool.settings[0]
    keep = 1 - learn / settings.memory
    oldest = 1.0
    for channel in range(channels):
        if learn and pool.evidence[channel, DETECTOR] >= 0:
            pool.rows[channel] += 1
        pool.rows[channel] = max(pool.rows[channel] * keep, 1.0)
        oldest = max(oldest, pool.rows[channel])
    for kind in range(len(WITNESSES)):
        pool.totals[kind] = 0.0
        for channel in range(channels):
            _follow(pool, channel, kind, keep, learn)
            pool.totals[kind] += pool.surprises[channel, kind]

    total, fresh, most = 0.0, 0.0, 0.0
    for channel in range(channels):
        surprises, strongest = 0.0, 0.0
        for kind in range(len(WITNESSES)):
            evidence, age = pool.evidence[channel, kind], pool.ages[channel, kind]
            share = evidence / _bar(pool, channel, kind, oldest) if evidence > 0 else 0.0
            strongest = max(strongest, share)
            if evidence >= 1:
                surprises += share
                fresh += share / (1 + (age - 1) / settings.lasting_rows)
        pool.alone[channel] = max(surprises, strongest)
        total, most = total + surprises, max(most, pool.alone[channel])
    return max(total, most), max(fresh, most)


@inline
def _follow(pool: Pool, channel: int, kind: int, keep: float, learn: bool) -> None:
    """A surprise is counted when it ends, so that it cannot raise its own bar."""
    at = channel, kind
    pool.surprises[at] *= keep if pool.surprises[at] > 1e-9 else 0.0
    if pool.evidence[at] >= (RELEASE if pool.ages[at] else 1.0):
        pool.ages[at] += 1
        pool.lasted[at] += pool.evidence[at] >= 1
    elif pool.ages[at] and not math.isnan(pool.evidence[at]):
        pool.surprises[at] += learn
        pool.ages[at] = pool.lasted[at] = 0


@inline
def _bar(pool: Pool, channel: int, kind: int, oldest: float) -> float:
    settings, channels, total = pool.settings[0], len(pool.alone), pool.totals[kind]
    # A relation is fitted to a few days, and real ones shift over weeks.
    crowd = (channels - 1) * settings.doubt * (kind == RELATION)
    if total > 1:  # one surprise is no habit
        # A few surprises say little about a channel, so it is taken to be half like the rest.
        rate = (channels * pool.surprises[channel, kind] / pool.rows[channel] + total / oldest) / 2
        crowd += rate * settings.quiet_rows * (total - 1) / total
    lasted = min(max(pool.lasted[channel, kind], 1), settings.lasting_rows)
    return 1 + settings.caution * math.log1p(crowd) / math.sqrt(lasted)  # few surprises last
