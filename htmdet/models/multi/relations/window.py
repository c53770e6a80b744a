"""The latest rows of every column, and the terms that a column offers to a relation."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline
from htmdet.models.default import LARGEST

WINDOW = 2048
# A term is a partner's mean over one of these spans of rows back, its square, or its distance from a knot.
LAG_EDGES = (0, 1, 2, 4, 8, 16, 32)
KNOTS = (0.0, -1.0, 1.0)  # standard deviations from the partner's mean
SQUARE, FIRST_BEND, SHAPES = len(LAG_EDGES) - 1, len(LAG_EDGES), len(LAG_EDGES) + len(KNOTS)
LONGEST_LAG = LAG_EDGES[-1]
WILD_ROWS = 4  # at each end of a column's range


class Window(NamedTuple):
    values: np.ndarray  # [column, ring of rows], in which a missing value repeats the last
    usable: np.ndarray  # [column, ring of rows]: present, and meant to be learnt
    instants: np.ndarray  # [ring of rows]
    now: np.ndarray


def make_window(columns: int) -> Window:
    shape = columns, WINDOW
    return Window(np.zeros(shape), np.zeros(shape, bool), np.zeros(WINDOW, np.int64), record(rows=0))


@inline
def put(window: Window, column: int, slot: int, value: float, learn: bool) -> None:
    present, last = not math.isnan(value), window.values[column, (slot - 1) % WINDOW]
    window.values[column, slot] = min(max(value, -LARGEST), LARGEST) if present else last
    window.usable[column, slot] = present and learn


def slots(window: Window) -> np.ndarray:
    """Oldest first."""
    rows = int(window.now["rows"][0])
    return np.arange(max(rows - WINDOW, 0), rows) % WINDOW


def without_glitches(values: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few wild rows would decide a least-squares fit. Like the unusable, they repeat the last good one."""
    values = _held(values, usable)
    low, high = np.sort(values)[:, (WILD_ROWS, -1 - WILD_ROWS), None].swapaxes(0, 1)
    usable = usable & (values >= 2 * low - high) & (values <= 2 * high - low)
    return _held(values, usable), usable


def _held(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    if len(holed := np.flatnonzero(~usable.all(axis=1))):
        rows = np.where(usable[holed], np.arange(values.shape[1]), usable[holed].argmax(axis=1)[:, None])
        values[holed] = np.take_along_axis(values[holed], np.maximum.accumulate(rows, axis=1), axis=1)
    return values


def terms_of(series: np.ndarray) -> np.ndarray:
    """[partner, shape, row], from standardised series. The first LONGEST_LAG rows have none."""
    rows, latest = series.shape[1], series[:, LONGEST_LAG:]
    terms, sums = np.empty((len(series), SHAPES, rows - LONGEST_LAG), np.float32), series.cumsum(1, float)
    for shape, (near, far) in enumerate(pairwise(LAG_EDGES)):
        total = sums[:, LONGEST_LAG - near : rows - near] - sums[:, LONGEST_LAG - far : rows - far]
        terms[:, shape] = total / (far - near)
    terms[:, SQUARE] = latest * latest
    terms[:, FIRST_BEND:] = np.abs(latest[:, None] - np.array(KNOTS, np.float32)[:, None])
    return terms
