"""Fewer points that draw the same picture."""

import numpy as np


def outline(values: np.ndarray, score: np.ndarray, bucket: int) -> np.ndarray:
    """Which rows to keep: of each `bucket` rows the lowest, the highest, the top score and the first gap."""
    keep = np.full(len(values), bucket <= 4)
    if bucket > 4 and len(values):
        bucket = min(bucket, len(values))
        starts = np.arange(0, len(values), bucket)
        missing = np.isnan(values)
        for merit in (
            np.where(missing, -np.inf, values),
            np.where(missing, -np.inf, -values),
            score,
            missing * 1.0,
        ):
            padded = np.pad(merit, (0, -len(values) % bucket), constant_values=-np.inf)
            keep[starts + padded.reshape(-1, bucket).argmax(axis=1)] = True
        keep[-1] = True
    return keep


def around(marked: np.ndarray, margin: int) -> np.ndarray:
    """The marked rows and those within `margin` of one."""
    before = np.concatenate([[0], marked.cumsum()])
    rows = np.arange(len(marked))
    return before[np.minimum(rows + margin + 1, len(marked))] > before[np.maximum(rows - margin, 0)]
