"""Metrics beside those of two detectors that know nothing."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.table import index_timestamps
from htmdet.check.values import check_values
from htmdet.evaluate.metrics import Metrics, measure
from htmdet.evaluate.stream import LabelledStream, label_stream
from htmdet.evaluate.thresholds import dynamic_threshold, fixed_threshold

ENDLESS = "flags most rows, which inflates event F1"


def evaluate(
    alarms: Any,
    labels: Any,
    timestamps: Any = None,
    *,
    scores: Any = None,
    threshold: float | None = None,
    values: Any = None,
    window: int | None = None,
    merge: int = 0,
    seed: int = 0,
) -> pd.DataFrame:
    """The `Metrics` of the alarms, of as many at random, and of an alarm that never ends.

    `alarms` is a flag for each row, a score for each row, or the frame that `run` returns. Scores alone
    alarm from `threshold` up, or else from their `dynamic_threshold`. Beside flags, pass them as `scores`.
    `labels` is one flag for each row, or a list of (start, end) ranges in times or row numbers.
    VUS-PR's `window` is by default `vus_window(values)`, or 100 rows if the scored `values` are not given.

    >>> table = evaluate([0, 1, 0, 0, 1, 0], labels=[0, 1, 1, 0, 0, 0])
    >>> table.loc["detector", ["precision", "recall"]].tolist()
    [0.5, 1.0]
    """
    if isinstance(alarms, pd.DataFrame) and {"alarm", "score"} <= set(alarms.columns):
        alarms, scores = alarms["alarm"], alarms["score"] if scores is None else scores
    if timestamps is None and isinstance(alarms, pd.Series):
        timestamps = index_timestamps(alarms.index)
    numbers = check_values(alarms)
    continuous = scores is None and not np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
    if scores is None:
        scores, numbers = numbers, numbers == 1
    stream = label_stream(numbers, labels, timestamps, scores=scores, values=values)
    if threshold is not None or continuous:  # only now, when the scores are in time order
        rule = dynamic_threshold if threshold is None else partial(fixed_threshold, level=threshold)
        stream = stream._replace(alarms=rule(stream.scores).alarms)
    if window is not None:
        stream = stream._replace(window=window)
    return compare({"detector": [stream]}, merge=merge, seed=seed)


def compare(
    detectors: Mapping[str, Sequence[LabelledStream]], *, merge: int = 0, seed: int = 0
) -> pd.DataFrame:
    """A row for each detector, pooled over its streams. `random` alarms as often as the first of them."""
    generator = np.random.default_rng(seed)
    streams = next(iter(detectors.values()))
    rows = {
        **detectors,
        "random": [shuffled(each, generator) for each in streams],
        "always": [each._replace(alarms=np.ones_like(each.alarms), scores=None) for each in streams],
    }
    table = pd.DataFrame([measure(row, merge) for row in rows.values()], list(rows), list(Metrics._fields))
    return table.assign(warning=np.where(table["flagged_share"] > 0.5, ENDLESS, ""))


def shuffled(stream: LabelledStream, generator: np.random.Generator) -> LabelledStream:
    order = generator.permutation(len(stream.alarms))
    scores = None if stream.scores is None else stream.scores[order]
    return stream._replace(alarms=stream.alarms[order], scores=scores)
