"""A stretch of rows on its way through the stages. Each stage fills in its own tables."""

from typing import NamedTuple

import numpy as np

from htmdet.result import ROW


class Chunk(NamedTuple):
    values: np.ndarray  # [row, column]: the score channels, then the context
    instants: np.ndarray  # [row]
    codes: np.ndarray  # [row, context channel], for the HTM layers
    modes: np.ndarray  # [row, context channel]: the category, or -1
    predicted: np.ndarray  # [row, relation]; NaN where it says nothing
    slack: np.ndarray  # [row, relation]: how far off an extrapolation may be
    leftovers: np.ndarray  # [channel, row]: what the context leaves unexplained
    of_leftovers: np.ndarray  # [channel, row] results
    cells: np.ndarray  # [channel, row] results: first of the channel's own detector, and then the verdict
    related: np.ndarray  # [channel, row]: the relation that the verdict goes by, or -1
    blamed: np.ndarray  # [row]
    results: np.ndarray  # [row], for the system


def make_chunk(rows: int, channels: int, context: int) -> Chunk:
    explained = channels if context else 0
    return Chunk(
        values=np.zeros((rows, channels + context)),
        instants=np.zeros(rows, np.int64),
        codes=np.zeros((rows, context)),
        modes=np.zeros((rows, context), np.int64),
        predicted=np.zeros((rows, channels + explained)),
        slack=np.zeros((rows, channels + explained)),
        leftovers=np.zeros((explained, rows)),
        of_leftovers=np.zeros((explained, rows), ROW),
        cells=np.zeros((channels, rows), ROW),
        related=np.zeros((channels, rows), np.int64),
        blamed=np.zeros(rows, np.int64),
        results=np.zeros(rows, ROW),
    )
