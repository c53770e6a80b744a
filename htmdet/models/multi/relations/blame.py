"""Which end of a broken relation is at fault.

A faulty channel strains every relation that it is part of, each in proportion to its weight there. The
suspect is the channel whose fault alone would explain most of the strains (the reconstruction-based
contribution of Alcala and Qin, 2009). Between two that explain as much, it is the one that has been
surprising by itself, or has changed its pace.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.models.multi.relations.gaps import MISFIT_ROWS, Gaps
from htmdet.models.multi.relations.predict import PARTNERS, Relations


class Suspects(NamedTuple):
    now: np.ndarray  # [channel]


def make_suspects(channels: int) -> Suspects:
    now = record(
        rows=0,
        last=0.0,
        pace=0.0,  # the recent change from row to row
        usual_pace=0.0,
        surprise=0.0,  # its own evidence, fading
        pull=0.0,  # the sums of a least-squares fit of its fault to the strains
        leverage=0.0,
        suspicion=0.0,
        culprit=0,  # for the break of its relation
    )
    return Suspects(now.repeat(channels))


@inline
def note_habits(suspects: Suspects, gaps: Gaps, channel: int, value: float, evidence: float) -> None:
    now, rows = suspects.now[channel], gaps.settings[0].lasting_rows
    change, now.last = abs(value - now.last) if now.rows else 0.0, value
    now.rows += 1
    now.pace += (change + 1e-100 - now.pace) / min(now.rows, rows / 2)
    if not gaps.now[channel].broken:
        now.usual_pace += (change + 1e-100 - now.usual_pace) / min(now.rows, MISFIT_ROWS)
    now.surprise = max(evidence, now.surprise * (1 - 1 / rows), 1e-100)


@stage
def weigh_suspects(suspects: Suspects, gaps: Gaps, relations: Relations, reported: np.ndarray) -> None:
    for channel in range(len(suspects.now)):
        suspects.now[channel].pull = suspects.now[channel].leverage = 0.0
    for channel in range(len(suspects.now)):
        gap = gaps.now[channel]
        for place in range(-1, PARTNERS if gap.strain else -1):
            member = channel if place < 0 else relations.partners[channel, place]
            if 0 <= member < len(suspects.now):
                weight = (1.0 if place < 0 else -relations.slopes[channel, place]) / gap.limit
                suspects.now[member].pull += weight * gap.strain
                suspects.now[member].leverage += weight * weight
    for channel in range(len(suspects.now)):
        now = suspects.now[channel]
        explained = now.pull * now.pull / now.leverage if 0 < now.leverage < math.inf else 0.0
        oddness = abs(now.pace - now.usual_pace) / (now.pace + now.usual_pace + 1e-100)
        now.suspicion = (
            explained * (1 + min(now.surprise, 1.0)) * (1 + oddness) * (4 if reported[channel] else 1)
        )


@inline
def culprit(suspects: Suspects, gaps: Gaps, relations: Relations, channel: int, reported: np.ndarray) -> int:
    """For the break of this channel's relation. A partner can take the blame only if it looks wrong too."""
    found = suspects.now[channel].culprit
    if gaps.now[channel].broken > 1 and reported[found]:  # once named, it stays named
        return found
    found = channel
    for place in range(PARTNERS):
        partner = relations.partners[channel, place]
        if 0 <= partner < len(suspects.now):
            looks_wrong = gaps.now[partner].strain != 0 or suspects.now[partner].surprise >= 0.5
            if looks_wrong and suspects.now[partner].suspicion > suspects.now[found].suspicion:
                found = partner
    suspects.now[channel].culprit = found
    return found
