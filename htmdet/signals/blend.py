"""The default detector's score: the strengths of its parts, weighed into one."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import stage
from htmdet.config import PARTS, Config
from htmdet.signals.bands import LOW, Band, Bands, make_bands, teach_bands
from htmdet.signals.parts import EVENNESS, IRREGULARITY, SEQUENCE, WOBBLE
from htmdet.state.fields import Scratch

# Far below any threshold. It ranks the rows on which no part speaks, so that a budget can be spent.
WOBBLE_WEIGHT = 0.02


class Blend(NamedTuple):
    weights: tuple[float, ...]  # [part]
    decisive: tuple[float, ...]  # [part]
    irregularity: float
    evenness: float
    habit: float
    warmup: int
    usual: Bands  # of the evidence
    evidence: Scratch  # the one view of `usual`


def make_blend(config: Config) -> Blend:
    blend = config.blend
    parts = [getattr(blend, name) for name in PARTS]
    return Blend(
        weights=tuple(part.weight for part in parts),
        decisive=tuple(part.decisive or math.inf for part in parts),
        irregularity=blend.irregularity,
        evenness=blend.evenness,
        habit=blend.habit,
        warmup=config.alarm.warmup,
        usual=make_bands([Band(view=0, rows=256, rarity=0.5)]),
        evidence=np.zeros(1),
    )


@stage
def score_parts(blend: Blend, signals: np.ndarray) -> tuple[float, int]:
    """Returns the score and the part that did most for it."""
    lean = math.exp(-blend.irregularity * signals[IRREGULARITY])
    total, alone, most, leading = 0.0, WOBBLE_WEIGHT * signals[WOBBLE], 0.0, SEQUENCE
    for part in range(len(blend.weights)):
        term = blend.weights[part] * abs(signals[part]) * lean
        if part == SEQUENCE:
            term *= math.exp(-blend.evenness * signals[EVENNESS])
        own = abs(signals[part]) / blend.decisive[part]
        total, alone = total + term, max(alone, own)
        if max(term, own) > most:
            most, leading = max(term, own), part

    evidence = blend.evidence[0] = max(total, alone)
    # A ramp or a counter is new on every row. What it gives all through most blocks is no evidence.
    accustomed = blend.habit * blend.usual.edges[0, LOW]
    teach_bands(blend.usual, blend.evidence)
    if accustomed > 1:
        evidence /= accustomed
    return (evidence / (1 + evidence) if blend.usual.rows[0] > blend.warmup else 0.0), leading
