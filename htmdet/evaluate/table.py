"""Metrics beside those of two detectors that know nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from htmdet.evaluate.metrics import Metrics, measure
from htmdet.evaluate.stream import LabelledStream, label_stream

ENDLESS = "flags most rows, which inflates event F1"


def evaluate(
    alarms: Any, labels: Any, timestamps: Any = None, *, merge: int = 0, seed: int = 0
) -> pd.DataFrame:
    """The `Metrics` of the alarms, of as many at random, and of an alarm that never ends.

    `labels` is one flag for each row, or a list of (start, end) ranges in times or row numbers.

    >>> table = evaluate([0, 1, 0, 0, 1, 0], labels=[0, 1, 1, 0, 0, 0])
    >>> table.loc["detector", ["precision", "recall"]].tolist()
    [0.5, 1.0]
    """
    return compare({"detector": [label_stream(alarms, labels, timestamps)]}, merge=merge, seed=seed)


def compare(
    detectors: Mapping[str, Sequence[LabelledStream]], *, merge: int = 0, seed: int = 0
) -> pd.DataFrame:
    """A row for each detector, pooled over its streams. `random` alarms as often as the first of them."""
    generator = np.random.default_rng(seed)
    streams = next(iter(detectors.values()))
    rows = {
        **detectors,
        "random": [each._replace(alarms=generator.permutation(each.alarms)) for each in streams],
        "always": [each._replace(alarms=np.ones_like(each.alarms)) for each in streams],
    }
    table = pd.DataFrame([measure(row, merge) for row in rows.values()], list(rows), list(Metrics._fields))
    return table.assign(warning=np.where(table["flagged_share"] > 0.5, ENDLESS, ""))
