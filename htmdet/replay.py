"""The last stages on their own, so that variants which differ only there can share one run."""

from typing import Any

import numpy as np

from htmdet.alarms.stage import ALARM, SUPPRESSED, WARMING_UP, judge_all, make_alarms
from htmdet.check.timestamps import check_timestamps
from htmdet.check.values import check_values
from htmdet.config import AlarmConfig, Config
from htmdet.errors import InputError
from htmdet.htm.score import make_scorer
from htmdet.models.calls import score_all
from htmdet.models.engine import signal_names
from htmdet.signals.blend import make_blend


def replay_scores(signals: Any, values: Any, config: Config) -> np.ndarray:
    """The scores that a fresh detector would give, from `Detector.signals` for the same values."""
    numbers, table = check_values(values), np.array(signals, dtype=np.float64, order="C")
    names = signal_names(config)
    if table.shape != (len(numbers), len(names)):
        raise InputError(f"signals must have a row for each value and the columns {', '.join(names)}")
    scores = np.empty(len(numbers))
    score_all(make_scorer(config), make_blend(config), config.blind, table, numbers, scores)
    return scores


def replay_alarms(scores: Any, config: AlarmConfig, timestamps: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The rows that alarm, and those in warm-up or a refractory period. NaN marks a missing row."""
    numbers = check_values(scores)
    if config.per_day is not None and timestamps is None:
        raise InputError("alarms_per_day needs timestamps")
    verdicts = np.empty(len(numbers), dtype=np.int8)
    judge_all(make_alarms(config), numbers, check_timestamps(timestamps, len(numbers)).instant, verdicts)
    return verdicts == ALARM, (verdicts == SUPPRESSED) | (verdicts == WARMING_UP)
