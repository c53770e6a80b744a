"""Thresholds chosen without labels. Both look at the whole series, so neither is for a live stream."""

import math
from bisect import bisect_left
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.bounds import check_between, check_count
from htmdet.check.values import check_values
from htmdet.evaluate.check import Flags
from htmdet.evaluate.runs import cover, find_runs, merge_runs

HIGHEST_SIGMA = 12.0
SIGMA_STEP = 0.5


class Threshold(NamedTuple):
    level: float  # infinite where nothing is flagged
    alarms: Flags  # the rows that score `level` or more; a missing score is never flagged


def fixed_threshold(scores: Any, level: float) -> Threshold:
    return Threshold(level, check_values(scores) >= check_between(level, "threshold", -math.inf, math.inf))


def budget_threshold(scores: Any, share: float, *, merge: int = 0) -> Threshold:
    """The lowest threshold that flags at most `share` of the scored rows.

    Equal scores are flagged together or not at all. With `merge`, the cap also covers the rows that
    `merge_runs(alarms, merge)` will fill in.

    >>> budget_threshold([0.1, 0.9, 0.5, 0.5, 0.2], share=0.4).level
    0.9
    """
    numbers = check_values(scores)
    scored = numbers[~np.isnan(numbers)]
    # As a decimal fraction, because 0.29 * 100 is just under 29 in floating point.
    allowed = math.floor(Fraction(str(check_between(share, "share", 0, 1))) * len(scored))
    levels = np.append(np.unique(scored), np.inf)
    lowest = bisect_left(
        levels, True, key=lambda level: int(merge_runs(numbers >= level, merge).sum()) <= allowed
    )
    return Threshold(float(levels[lowest]), numbers >= levels[lowest])


def dynamic_threshold(scores: Any, *, floor: float = 1.0, prune: float = 0.0, smooth: int = 1) -> Threshold:
    """The threshold of Hundman et al. (2018), which needs no budget.

    Candidates lie `floor` to 12 standard deviations above the mean. The winner takes the most off the mean
    and the standard deviation of the scores for the rows and runs that it flags. `prune` then drops the
    lowest runs, up to the first whose peak stands that share above the next peak down; 0 keeps all.
    `smooth` is the span, in rows, of a moving mean that the scores first go through; `level` is of that mean.
    """
    numbers = check_values(scores)
    floor, prune = check_between(floor, "floor", 0, HIGHEST_SIGMA), check_between(prune, "prune", 0, 1)
    if check_count(smooth, "smooth", least=1) > 1:
        column = pd.Series(numbers)
        numbers = column.ewm(span=smooth, ignore_na=True).mean().mask(column.isna()).to_numpy()
    errors = as_errors(numbers)
    alarms = best_candidate(errors, floor)
    if prune and alarms.any():
        alarms = prune_runs(errors, alarms, prune)
    return Threshold(float(numbers[alarms].min(initial=np.inf)), alarms)


def as_errors(scores: np.ndarray) -> np.ndarray:
    """The method compares shares of the mean, so it needs sizes: none negative, and safe to square."""
    scaled = scores / (np.fmax.reduce(np.abs(scores), initial=0) or 1)
    return scaled - np.fmin.reduce(scaled, initial=0)


def best_candidate(errors: np.ndarray, floor: float) -> Flags:
    scored = errors[~np.isnan(errors)]
    best, best_merit = np.zeros(len(errors), bool), 0.0
    if len(scored) == 0 or np.ptp(scored) == 0:
        return best
    mean, deviation = scored.mean(), scored.std()
    for sigmas in np.arange(floor, HIGHEST_SIGMA + SIGMA_STEP / 2, SIGMA_STEP):
        level = mean + sigmas * deviation
        flags, rest = errors > level, scored[scored <= level]
        if not 0 < len(rest) < len(scored):
            continue
        reduction = (1 - rest.mean() / mean) + (1 - rest.std() / deviation)
        merit = reduction / (len(scored) - len(rest) + len(find_runs(flags)) ** 2)
        if merit > best_merit:
            best, best_merit = flags, merit
    return best


def prune_runs(errors: np.ndarray, alarms: Flags, least_drop: float) -> Flags:
    runs = find_runs(alarms)
    peaks = np.maximum.reduceat(np.where(alarms, errors, 0), runs[:, 0])
    falling = np.append(np.sort(peaks)[::-1], np.nanmax(errors[~alarms]))
    standing_out = falling[:-1][-np.diff(falling) >= least_drop * falling[:-1]]
    return cover(runs[peaks >= standing_out.min(initial=np.inf)], len(alarms))
