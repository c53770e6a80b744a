"""A layer's column counts as a score from 0 to 1."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.htm.layer import ACTIVE, BURSTING, BURSTING_AMONG_NEW, NEW, NEWLY_BURSTING
from htmdet.htm.likelihood import Likelihood, make_likelihood, unlikelihood

if TYPE_CHECKING:
    from htmdet.config import Config

_COUNTED = {"delta": BURSTING_AMONG_NEW, "raw": BURSTING, "newly-bursting": NEWLY_BURSTING}


class Scorer(NamedTuple):
    counted: int
    delta_floor: float
    extreme_margin: float
    likelihood: Likelihood
    now: np.ndarray


def make_scorer(config: Config) -> Scorer:
    score = config.score
    return Scorer(
        counted=_COUNTED[score.measure],
        delta_floor=score.delta_floor,
        extreme_margin=math.inf if score.extreme_margin is None else score.extreme_margin,
        likelihood=make_likelihood(score.likelihood),
        now=record(least=math.inf, greatest=-math.inf),
    )


@stage
def score_columns(scorer: Scorer, counts: np.ndarray, value: float, learn: bool = True) -> float:
    score = 0.0
    if counts[ACTIVE]:
        changed = max(scorer.delta_floor * counts[ACTIVE], counts[NEW])
        score = min(counts[scorer.counted] / (counts[ACTIVE] if scorer.counted == BURSTING else changed), 1.0)
    if len(scorer.likelihood.scores):
        score = unlikelihood(scorer.likelihood, score, learn)

    now = scorer.now[0]
    least, greatest = now["least"], now["greatest"]
    if least < greatest and max(least - value, value - greatest) > scorer.extreme_margin * (greatest - least):
        score = 1.0
    if learn:
        now["least"], now["greatest"] = min(least, value), max(greatest, value)
    return score
