"""Which rows to draw, so that fewer points give the same picture, and where the line must break."""

import numpy as np

STEPS_IN_BLOCK = 64
POINTS_IN_BUCKET = 4  # three extremes, and a third of the three points that mark a hole


def after_gap(x: np.ndarray) -> np.ndarray:
    """The rows that come so long after the one before that rows must be absent. `x` is in order.

    Steps are judged against those near them, so a series may change its step or have an uneven one.

    >>> after_gap(np.array([0, 1, 2, 3, 4, 9, 10, 11.0])).tolist()
    [5]
    """
    steps = np.diff(x)
    moves = np.flatnonzero(steps > 0)
    if len(moves) < 3:
        return moves[:0]
    steps, size = steps[moves], min(STEPS_IN_BLOCK, len(moves))
    starts = np.minimum(np.arange(0, len(steps), size), len(steps) - size)
    blocks = np.sort(steps[starts[:, None] + np.arange(size)])
    lower, median, upper = (blocks[:, (size - 1) * quarter // 4] for quarter in (1, 2, 3))
    own = 1.5 * median + 4 * (upper - lower)
    limits = np.maximum.reduce([own, np.append(own[1:], 0), np.append(0, own[:-1])])
    return moves[steps > limits.repeat(size)[: len(steps)]] + 1


def outline(x: np.ndarray, values: np.ndarray, score: np.ndarray, bucket: int) -> np.ndarray:
    """Flags the lowest, highest and most anomalous of each `bucket` rows, and the widest holes."""
    keep = np.full(len(values), bucket <= POINTS_IN_BUCKET)
    if keep.all():
        return keep
    bucket = min(bucket, len(values))
    starts = np.arange(0, len(values), bucket)
    for merit in (values, -values, score):
        padded = np.full(len(starts) * bucket, -np.inf)
        np.fmax(merit, -np.inf, out=padded[: len(merit)])
        keep[starts + padded.reshape(-1, bucket).argmax(axis=1)] = True
    holes = np.flatnonzero(np.diff(np.isnan(values), prepend=False, append=False)).reshape(-1, 2)
    before, after = np.maximum(holes[:, 0] - 1, 0), np.minimum(holes[:, 1], len(values) - 1)
    widest = np.argsort(x[before] - x[after], kind="stable")[: len(starts) // 3 + 1]
    keep[before[widest]] = keep[holes[widest, 0]] = keep[after[widest]] = True
    keep[[0, -1]] = True
    return keep


def near(x: np.ndarray, landmarks: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Flags the rows within its margin, in rows, of each landmark that `x` spans."""
    inside = (x[0] <= landmarks) & (landmarks <= x[-1])
    at, margins = np.searchsorted(x, landmarks[inside]), margins[inside]
    opened = np.bincount(np.maximum(at - margins, 0), minlength=len(x) + 1)
    closed = np.bincount(np.minimum(at + margins + 1, len(x)), minlength=len(x) + 1)
    return np.cumsum(opened - closed)[:-1] > 0


def share_out(total: int, weights: np.ndarray, needs: np.ndarray) -> np.ndarray:
    """Divide `total` by weight. None gets more than it needs, and the others share what it leaves.

    >>> share_out(100, np.array([1, 1, 2]), np.array([10, 500, 500])).tolist()
    [10, 30, 60]
    """
    shares, left, weight_left = np.zeros(len(needs), int), total, float(weights.sum())
    for at in np.argsort(needs / weights, kind="stable"):
        shares[at] = min(needs[at], round(left * weights[at] / max(weight_left, weights[at])))
        left, weight_left = left - shares[at], weight_left - weights[at]
    return shares
