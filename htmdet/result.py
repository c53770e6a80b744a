"""What a detector says of one row, and of many."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet.engine.alarm import ALARM, MISSING, WARMING_UP
from htmdet.engine.explain import REASONS

_REASON_TYPE = pd.CategoricalDtype(list(REASONS))


class Result(NamedTuple):
    score: float
    """From 0 to 1, before the refractory period is applied."""
    alarm: bool
    reason: str
    """Why the alarm was raised, in plain words; empty without one."""
    warmup: bool
    missing: bool


class Scores(NamedTuple):
    """`Result`s as arrays, with `reason` as an index into REASONS."""

    score: np.ndarray
    alarm: np.ndarray
    reason: np.ndarray
    warmup: np.ndarray
    missing: np.ndarray

    @classmethod
    def from_verdicts(cls, scores: np.ndarray, verdicts: np.ndarray, reasons: np.ndarray) -> "Scores":
        alarms = verdicts == ALARM
        return cls(scores, alarms, reasons * alarms, verdicts == WARMING_UP, verdicts == MISSING)

    @property
    def evidence(self) -> np.ndarray:
        """The score's odds: 1 at a score of 0.5, and growing without bound as the score nears 1."""
        return self.score / np.maximum(1 - self.score, 1e-12)


def to_frame(scores: Scores, index: pd.Index | None = None) -> pd.DataFrame:
    reasons = pd.Categorical.from_codes(scores.reason, dtype=_REASON_TYPE, validate=False)
    return pd.DataFrame({**scores._asdict(), "reason": reasons}, index=index, copy=False)
