"""What a detector says of a row. `Result` is the one schema: kernels, frames and outputs follow from it."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.signals.causes import CAUSES

ENDINGS = ("", "recovered", "new normal", "marked normal", "silenced")
RECOVERED, NEW_NORMAL, MARKED_NORMAL, SILENCED = range(1, len(ENDINGS))


class Result(NamedTuple):
    score: float
    """From 0 to 1. It stays high for as long as the stream is wrong."""
    alarm: bool
    """True on the row that opens an incident, and on one that makes it far worse."""
    reason: str
    """Why the alarm was raised, in plain words; empty without one."""
    warmup: bool
    missing: bool
    expected: float
    """The value foreseen before this row came. It, `low` and `high` are NaN until known."""
    low: float
    high: float
    incident: bool
    """True from an alarm until recovery."""
    cause: str
    """One of CAUSES: what is most unusual about the row, whether or not it alarms."""
    onset_rows: int
    """During an incident, how many rows before this one the stream began to go wrong."""
    onset_seconds: float
    """The same in seconds; 0 without timestamps."""
    ending: str
    """One of ENDINGS, on the first row after an incident: how it ended."""
    threshold: float
    """The score that an alarm needed on this row."""


CODED = {"cause": CAUSES, "ending": ENDINGS}
"""Text that is held as an index into a list."""
EXPORTED = ("score", "alarm", "reason", "warmup", "missing", "expected", "low", "high", "incident")
"""The fields that files and Spark's tables get, in order."""
ROW = np.dtype(
    [
        (name, np.int8 if name in CODED else kind)
        for name, kind in Result.__annotations__.items()
        if name != "reason"
    ],
    align=True,
)
"""A `Result` as kernels write it. Reasons are worded afterwards, and only for alarms."""
_CATEGORIES = {name: pd.CategoricalDtype(list(texts)) for name, texts in CODED.items()}
_AT_REASON = Result._fields.index("reason")
_AT_BAND = slice(Result._fields.index("expected"), Result._fields.index("high") + 1)
_AT_CODED = [(Result._fields.index(name), texts) for name, texts in CODED.items()]


class ChannelScores(NamedTuple):
    """What a `MultiDetector` adds. The tables are [row, channel]."""

    blamed: np.ndarray
    """For each row, the channel most to blame, or -1. The row's `expected`, `low` and `high` are its."""
    wrong: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    partners: np.ndarray
    """For each row of an incident, a tuple of the columns that the blamed channel is out of step with."""


@dataclass
class Scores:
    """Many `Result`s. Each field of ROW is an attribute, as an array."""

    rows: np.ndarray
    reasons: dict[int, str] = field(default_factory=dict)
    """By position, for the rows that alarm."""
    channels: ChannelScores | None = None

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in (ROW.names or ()):
            raise AttributeError(name)
        return self.rows[name]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def reason(self) -> np.ndarray:
        texts = np.full(len(self.rows), "", object)
        texts[list(self.reasons)] = list(self.reasons.values())
        return texts


def blank_rows(count: int) -> np.ndarray:
    """The results of rows that no detector saw."""
    rows = np.zeros(count, ROW)
    rows["missing"] = True
    for name in ("expected", "low", "high", "threshold"):
        rows[name] = np.nan
    return rows


def blank_channels(count: int, channels: int) -> ChannelScores:
    expected, low, high = np.full((3, count, channels), np.nan)
    partners = np.empty(count, object)
    partners.fill(())
    return ChannelScores(np.full(count, -1), np.zeros(expected.shape, bool), expected, low, high, partners)


def to_result(row: Any, reason: str) -> Result:
    """`row` is an item of a ROW array."""
    fields = list(row)
    fields.insert(_AT_REASON, reason)
    for at, texts in _AT_CODED:
        fields[at] = texts[fields[at]]
    if fields[_AT_BAND.start] != fields[_AT_BAND.start]:
        fields[_AT_BAND] = math.nan, math.nan, math.nan  # tuples that hold the very same NaN are equal
    return tuple.__new__(Result, fields)


def to_frame(scores: Scores, index: pd.Index | None = None) -> pd.DataFrame:
    columns: dict[str, Any] = {name: np.ascontiguousarray(getattr(scores, name)) for name in Result._fields}
    for name, categories in _CATEGORIES.items():
        columns[name] = pd.Categorical.from_codes(columns[name], dtype=categories, validate=False)
    columns["reason"] = pd.Series(columns["reason"], index, object, copy=False)
    return pd.DataFrame(columns, index=index, copy=False)
