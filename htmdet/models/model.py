"""The one interface through which `Detector`, `MultiDetector` and `Fleet` score rows."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from htmdet.check.order import time_order
from htmdet.check.timestamps import Times
from htmdet.config import Config
from htmdet.result import ChannelScores, Scores
from htmdet.state import Saveable


class Batch(NamedTuple):
    """Rows as `htmdet.check` leaves them, in the order in which they are to be scored."""

    values: np.ndarray
    """float64, with NaN for missing: [row], or [row, channel] in the order of the score channels."""
    times: Times
    context: Sequence[np.ndarray] = ()
    """A column for each context channel."""
    keys: Sequence[Any] = ()
    """For a fleet: the distinct keys, each of which has a row."""
    places: np.ndarray | None = None
    """For a fleet: row i belongs to `keys[places[i]]`."""
    bits: np.ndarray | None = None
    """[row, 64-bit word]: input for the HTM layer that the caller has encoded."""

    def take(self, rows: np.ndarray) -> Batch:
        places, bits = (None if column is None else column[rows] for column in (self.places, self.bits))
        context = [column[rows] for column in self.context]
        return Batch(self.values[rows], self.times.take(rows), context, self.keys, places, bits)


class Model(Saveable):
    @property
    @abstractmethod
    def config(self) -> Config: ...

    @abstractmethod
    def score(self, batch: Batch, learn: bool = True) -> Scores:
        """Score the next rows. `run`, the commands and the integrations all come through here."""

    def spawn(self) -> Self:
        """`copy`, for a model that is never itself given rows and has many copies."""
        return self.copy()

    def score_by_time(self, batch: Batch, learn: bool = True) -> Scores:
        """`score`, oldest first. The results are in the order given."""
        order = time_order(batch.times.instant, batch.places)
        if order is None:
            return self.score(batch, learn)
        found, back = self.score(batch.take(order), learn), np.argsort(order)
        channels = found.channels and ChannelScores(*(part[back] for part in found.channels))
        return Scores(
            found.rows[back], {int(order[row]): why for row, why in found.reasons.items()}, channels
        )
