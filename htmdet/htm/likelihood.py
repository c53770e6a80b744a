"""Numenta's anomaly likelihood (Ahmad et al. 2017), on a logarithmic scale from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.htm.settings import LikelihoodConfig

# NuPIC's floors, without which a stream that is always predicted would find every flicker unlikely.
LEAST_MEAN, LEAST_VARIANCE = 0.03, 0.0003
# Of successive tail probabilities below RED, all but the first are reported as YELLOW.
RED, YELLOW = 1e-5, 1e-3
LEAST_TAIL = 1e-10


class Likelihood(NamedTuple):
    learning_rows: int
    first_estimate: int
    refit_every: int
    scores: np.ndarray  # ring of the latest scores; empty when the likelihood is off
    means: np.ndarray  # ring of their moving means
    now: np.ndarray


def make_likelihood(config: LikelihoodConfig) -> Likelihood:
    return Likelihood(
        learning_rows=config.learning_rows,
        first_estimate=config.learning_rows + config.estimation_rows,
        refit_every=config.refit_every,
        scores=np.zeros(config.averaging * config.enabled),
        means=np.zeros(config.history * config.enabled),
        now=record(rows=0, mean=0.0, deviation=1.0, last_tail=0.5),
    )


@stage
def unlikelihood(likelihood: Likelihood, score: float, learn: bool) -> float:
    """Without `learn`, the recent mean moves on but is left out of what counts as usual."""
    now, scores, means = likelihood.now[0], likelihood.scores, likelihood.means
    row, tail = now["rows"], 0.5
    scores[row % len(scores)] = score
    recent = 0.0
    for earlier in scores:
        recent += earlier
    recent /= min(row + 1, len(scores))

    if row >= likelihood.first_estimate:
        if (row - likelihood.first_estimate) % likelihood.refit_every == 0:
            _refit(likelihood)
        tail = 0.5 * math.erfc(abs(recent - now["mean"]) / (now["deviation"] * math.sqrt(2)))
    reported = YELLOW if max(tail, now["last_tail"]) <= RED else tail
    now["last_tail"] = tail
    if learn:
        means[row % len(means)], now["rows"] = recent, row + 1
    elif row + 1 >= len(scores):  # turn the ring, so that the next row again replaces the oldest
        for place in range(len(scores) - 1):
            scores[place], scores[place + 1] = scores[place + 1], scores[place]
    return math.log(reported + LEAST_TAIL) / math.log(LEAST_TAIL)


@stage
def _refit(likelihood: Likelihood) -> None:
    now, means = likelihood.now[0], likelihood.means
    count = min(now["rows"] - likelihood.learning_rows, len(means))
    total = squares = 0.0
    place = now["rows"] % len(means)
    for _ in range(count):
        place = (place if place else len(means)) - 1
        total += means[place]
        squares += means[place] ** 2
    now["mean"] = max(total / count, LEAST_MEAN)
    now["deviation"] = math.sqrt(max(squares / count - (total / count) ** 2, LEAST_VARIANCE))
