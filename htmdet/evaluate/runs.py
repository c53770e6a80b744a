"""Runs of consecutive flagged rows. A span is (first row, last row), both included."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from htmdet.check.bounds import check_count
from htmdet.evaluate.check import Flags, check_flags

Spans = NDArray[np.int64]


def find_runs(flags: Flags) -> Spans:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return np.column_stack([edges[::2], edges[1::2] - 1])


def cover(spans: Spans, rows: int) -> Flags:
    """Flag every row that lies in one of the spans, which may overlap."""
    opened = np.bincount(spans[:, 0], minlength=rows + 1)
    closed = np.bincount(spans[:, 1] + 1, minlength=rows + 1)
    return np.cumsum(opened - closed)[:rows] > 0


def first_flagged(flags: Flags, spans: Spans) -> NDArray[np.int64]:
    """The first flagged row of each span, or -1."""
    flagged = np.append(np.flatnonzero(flags), len(flags))
    first = flagged[np.searchsorted(flagged, spans[:, 0])]
    return np.where(first <= spans[:, 1], first, -1)


def merge_runs(alarms: Any, gap: int) -> Flags:
    """Join runs that have at most `gap` quiet rows between them, by flagging those rows.

    >>> merge_runs([1, 0, 1, 0, 0, 1], gap=1).astype(int).tolist()
    [1, 1, 1, 0, 0, 1]
    """
    flags = check_flags(alarms, "alarms")
    runs = find_runs(flags)
    near = runs[1:, 0] - runs[:-1, 1] - 1 <= check_count(gap, "gap", least=0)
    return flags | cover(np.column_stack([runs[:-1, 1], runs[1:, 0]])[near], len(flags))


def drop_short_runs(alarms: Any, min_rows: int = 1) -> Flags:
    """Keep the runs of at least `min_rows` rows. The default keeps all: most alarms are one row long."""
    flags = check_flags(alarms, "alarms")
    runs = find_runs(flags)
    return cover(runs[runs[:, 1] - runs[:, 0] + 1 >= check_count(min_rows, "min_rows", least=1)], len(flags))
