"""How well scores rank labelled rows above the others, with no threshold chosen.

VUS-PR is the measure of Paparrizos et al. (2022), as TSB-AD (Liu and Paparrizos, 2024) computes it.
"""

import math
from typing import Any

import numpy as np

from htmdet.check.bounds import check_count
from htmdet.check.values import check_values
from htmdet.errors import InputError
from htmdet.evaluate.check import Flags, check_flags
from htmdet.evaluate.runs import Spans, find_runs

# All of these are TSB-AD's, and figures compare with its tables only while they stay so.
THRESHOLDS = 250
DEFAULT_WINDOW = 100
APERIODIC_WINDOW = 125
PERIOD_ROWS = 20_000
FIRST_LAG, LAST_LAG = 3, 400
SHORTEST_PERIOD, LONGEST_PERIOD = 6, 303


def auc_pr(scores: Any, labels: Any) -> float:
    """Average precision over rows. A missing score ranks last. NaN if no row is labelled.

    >>> auc_pr([0.1, 0.9, 0.5, 0.3], [0, 1, 0, 1])
    0.8333333333333333
    """
    numbers, flags = _check(scores, labels)
    if not flags.any():
        return math.nan
    labelled = np.sort(numbers[flags])
    found = len(labelled) - np.searchsorted(labelled, labelled)
    flagged = len(numbers) - np.searchsorted(np.sort(numbers), labelled)
    return float(np.mean(found / flagged))


def vus_pr(scores: Any, labels: Any, window: int = DEFAULT_WINDOW) -> float:
    """Average precision with credit for rows near an event, as a mean over buffers of 0 to `window` rows.

    Half of a buffer lies on each side of an event. `vus_window(values)` gives the window that TSB-AD uses
    for a series. A missing score ranks last. NaN if no row is labelled.
    """
    numbers, flags = _check(scores, labels)
    window = check_count(window, "window", least=0)
    if not flags.any():
        return math.nan
    events, rows = find_runs(flags), len(flags)
    falling = np.sort(numbers)[::-1][np.linspace(0, rows - 1, THRESHOLDS).astype(int)]
    level = np.searchsorted(-falling, -numbers)  # the first of the thresholds to flag each row
    flagged, hits, labelled = _passed(level), _passed(level[flags]), np.count_nonzero(flags)

    near, nearest, second = _neighbours(flags, events, window // 2)
    near_level = level[near]
    event_level = np.minimum.reduceat(np.where(flags, level, THRESHOLDS), events[:, 0])
    gaps = events[1:, 0] - events[:-1, 1]
    total = 0.0
    for reach in range(window // 2 + 1):
        before, after = np.clip(events + np.array([-reach, reach]), 0, rows - 1).T
        event_level = np.minimum(event_level, np.minimum(level[before], level[after]))
        apart = np.flatnonzero(np.append(True, gaps > 2 * reach))  # events whose buffers meet count as one
        share_found = _passed(np.minimum.reduceat(event_level, apart)) / len(apart)
        inside = np.searchsorted(nearest, reach, side="right")
        # Credits add up to at most 1, and each is above a half, so a row in two buffers earns in full.
        distance = np.where(second[:inside] <= reach, 0, nearest[:inside])
        for buffer in range(2 * reach, min(2 * reach + 1, window) + 1):
            worth = np.sqrt(1 - np.arange(reach + 1) / max(buffer, 1))
            credit = _passed(near_level[:inside], worth[distance])
            recall = np.minimum((hits + credit) / (labelled + credit / 2), 1) * share_found
            total += np.diff(recall, prepend=0) @ ((hits + credit) / flagged)
    return float(total / (window + 1))


def vus_window(values: Any) -> int:
    """TSB-AD's window for a series: the lag of the highest peak of its autocorrelation, or else 125.

    >>> vus_window(np.arange(2000) % 48)
    48
    """
    numbers = check_values(values)
    numbers = numbers[~np.isnan(numbers)][:PERIOD_ROWS]
    if len(numbers) == 0 or numbers.min() == numbers.max():
        return APERIODIC_WINDOW
    numbers = numbers / np.abs(numbers).max()  # safe to square
    numbers -= numbers.mean()
    lags = np.arange(FIRST_LAG, min(LAST_LAG + 1, len(numbers)))
    covariance = np.array([numbers[lag:] @ numbers[:-lag] for lag in lags])
    peaks = 1 + np.flatnonzero(covariance[1:-1] > np.maximum(covariance[:-2], covariance[2:]))
    period = int(lags[peaks[covariance[peaks].argmax()]]) if len(peaks) else 0
    return period if SHORTEST_PERIOD <= period <= LONGEST_PERIOD else APERIODIC_WINDOW


def _check(scores: Any, labels: Any) -> tuple[np.ndarray, Flags]:
    numbers, flags = check_values(scores), check_flags(labels, "labels")
    if len(numbers) != len(flags):
        raise InputError(f"there are {len(numbers)} scores but {len(flags)} labels")
    return np.where(np.isnan(numbers), -np.inf, numbers), flags


def _passed(levels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """How many of these rows, or how much weight, each threshold flags."""
    return np.bincount(levels, weights, THRESHOLDS).cumsum()


def _neighbours(flags: Flags, events: Spans, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unlabelled rows within reach of an event, nearest first, with their distances to the two nearest."""
    far = len(flags) + reach + 1
    starts, ends = np.r_[events[:, 0], far, far], np.r_[-far, -far, events[:, 1]]
    rows = np.flatnonzero(~flags)
    following = np.searchsorted(starts, rows)
    ahead, behind = starts[following] - rows, rows - ends[following + 1]
    nearest = np.minimum(ahead, behind)
    second = np.minimum.reduce(
        [np.maximum(ahead, behind), starts[following + 1] - rows, rows - ends[following]]
    )
    near = np.flatnonzero(nearest <= reach)
    near = near[np.argsort(nearest[near], kind="stable")]
    return rows[near], nearest[near], second[near]
