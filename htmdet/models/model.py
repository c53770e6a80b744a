"""The one interface through which `Detector`, `MultiDetector` and `Fleet` score rows."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from htmdet.check.timestamps import Times
from htmdet.config import Config
from htmdet.result import Scores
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


class Model(Saveable):
    @property
    @abstractmethod
    def config(self) -> Config: ...

    @abstractmethod
    def score(self, batch: Batch, learn: bool = True) -> Scores:
        """Score the next rows. `run`, the commands and the integrations all come through here."""
