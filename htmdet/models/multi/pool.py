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
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.models.multi.settings import PoolConfig
from htmdet.state.fields import Scratch, Shared

WITNESSES = DETECTOR, RELATION, LEVEL, RANGE = tuple(range(4))


class Pool(NamedTuple):
    settings: Shared
    witnesses: np.ndarray  # [channel, witness]
    now: np.ndarray
    evidence: Scratch  # [channel, witness]; NaN for a channel that is not judged
    surprises: Scratch  # [witness], in all channels
    alone: Scratch  # [channel]: the system's evidence, were no other channel surprised


def make_pool(channels: int, config: PoolConfig) -> Pool:
    shape = channels, len(WITNESSES)
    witness = record(
        surprises=0.0,  # that have ended, fading
        age=0,  # rows since the present one began
        lasted=0,  # those of them with evidence of 1 or more
    )
    return Pool(
        settings=constants(config),
        witnesses=witness.repeat(math.prod(shape)).reshape(shape),
        now=record(rows=1.0),  # fading likewise
        evidence=np.zeros(shape),
        surprises=np.zeros(len(WITNESSES)),
        alone=np.zeros(channels),
    )


@stage
def pooled(pool: Pool, learn: bool) -> tuple[float, float]:
    """Set `alone`. Returns the sum of all surprises, and the sum of those that have just begun."""
    channels, settings = len(pool.alone), pool.settings[0]
    keep = 1 - learn / settings.memory
    pool.now[0].rows = pool.now[0].rows * keep + learn
    for kind in range(len(WITNESSES)):
        pool.surprises[kind] = 0.0
        for channel in range(channels):
            _follow(pool, channel, kind, keep, learn)
            pool.surprises[kind] += pool.witnesses[channel, kind].surprises

    total, fresh, most = 0.0, 0.0, 0.0
    for channel in range(channels):
        surprises, strongest = 0.0, 0.0
        for kind in range(len(WITNESSES)):
            evidence, age = pool.evidence[channel, kind], pool.witnesses[channel, kind].age
            share = evidence / _bar(pool, channel, kind) if evidence > 0 else 0.0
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
    witness, evidence = pool.witnesses[channel, kind], pool.evidence[channel, kind]
    witness.surprises *= keep if witness.surprises > 1e-9 else 0.0
    if evidence >= 1 or (witness.age and evidence >= RELEASE):
        witness.age, witness.lasted = witness.age + 1, witness.lasted + (evidence >= 1)
    elif witness.age and evidence < RELEASE:
        witness.surprises, witness.age, witness.lasted = witness.surprises + learn, 0, 0


@inline
def _bar(pool: Pool, channel: int, kind: int) -> float:
    witness, settings, channels = pool.witnesses[channel, kind], pool.settings[0], len(pool.alone)
    # A relation is fitted to a few days, and real ones shift over weeks.
    crowd = (channels - 1) * settings.doubt * (kind == RELATION)
    surprises = pool.surprises[kind]
    if surprises > 1:  # one is no habit
        # A few surprises say little about a channel, so it is taken to be half like the rest.
        likeness = (channels * witness.surprises / surprises + 1) / 2
        crowd += likeness * (surprises - 1) * settings.quiet_rows / pool.now[0].rows
    extra = settings.caution * math.log1p(crowd)
    lasted = min(max(witness.lasted - 1, 0) / settings.lasting_rows, 1.0)
    return 1 + extra / (1 + lasted)  # few surprises last
