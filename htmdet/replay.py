"""The last stages on their own, so that variants which differ only there can share one run."""

import math
from typing import Any

import numpy as np

from htmdet.alarms.settings import AlarmConfig
from htmdet.alarms.stage import decide_all, make_alarms
from htmdet.check.timestamps import check_timestamps
from htmdet.check.values import check_values
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import kernel
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError
from htmdet.htm.score import Scorer, make_scorer, score_columns
from htmdet.models.engine import signal_names
from htmdet.result import blank_rows


def replay_scores(signals: Any, values: Any, config: Config) -> np.ndarray:
    """The scores that a fresh detector would give, from `Detector.signals` for the same values.

    The default detector's scores decide what it learns, so other settings of it need a run of their own.
    """
    numbers, table = check_values(values), np.array(signals, dtype=np.float64, order="C")
    names = signal_names(config)
    if table.shape != (len(numbers), len(names)):
        raise InputError(f"signals must have a row for each value and the columns {', '.join(names)}")
    if config.blind:
        evidence = table[:, names.index("evidence")]
        return evidence / (1 + evidence)
    scores = np.empty(len(numbers))
    _score_all(Handle(make_scorer(config)), table, numbers, scores)
    return scores


def replay_alarms(scores: Any, config: AlarmConfig, timestamps: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The rows that alarm, and those kept from it by warm-up or an open incident. NaN marks a missing row."""
    numbers = check_values(scores)
    if config.needs_time and timestamps is None:
        raise InputError(config.needs_time)
    if config.direction != "both" or config.min_change:
        raise ConfigError("direction and min_change cannot be replayed from scores alone")
    rows, unknown = blank_rows(len(numbers)), np.full(len(numbers), np.nan)
    rows["score"], rows["missing"] = np.nan_to_num(numbers), np.isnan(numbers)
    instants = check_timestamps(timestamps, len(numbers)).instant
    decide_all(Handle(make_alarms(config)), rows, unknown, unknown, instants)
    return rows["alarm"].copy(), rows["warmup"] | (rows["incident"] & ~rows["alarm"] & ~rows["missing"])


@kernel
def _score_all(scorer: Scorer, counts: np.ndarray, values: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(values)):
        scores[row] = 0.0 if math.isnan(values[row]) else score_columns(scorer, counts[row], values[row])
