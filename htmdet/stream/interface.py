"""What the runner asks of a source and of a sink."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from htmdet.alarms.incidents import Event
from htmdet.models.model import Batch
from htmdet.result import Scores

if TYPE_CHECKING:
    from htmdet.stream.runner import Runner


@dataclass(frozen=True)
class Chunk:
    """A source's next rows. There may be none, if only its position has moved."""

    batch: Batch
    numbers: np.ndarray
    """What the source calls each row; incidents carry these as `Moment.row`."""
    live: bool
    """False while history is being caught up."""
    usable: np.ndarray | None = None
    """If given, only these rows reach the model. The others come out as missing."""
    origin: Any = None
    """Whatever the source, or a sink made for it, wants to know of the rows: a table, a position."""


@dataclass(frozen=True)
class Scored:
    chunk: Chunk
    scores: Scores
    """One for each row of the chunk."""
    events: Sequence[Event]


class Part:
    """What sources and sinks share. Every call comes on the runner's thread."""

    name: ClassVar[str] = ""
    """Under this name the state keeps what `checkpoint` returns, and `runner.saved(name)` gives it back."""

    def checkpoint(self) -> Any:
        """Called before each save. Make all that was written durable; return JSON data to keep, or None."""


class Source(Part, ABC):
    endless = False
    """A signal is how an endless source is meant to end."""
    timed_by_clock = False
    """Whether the runner should stand in a missing row, for `no_data`, when a series sends nothing."""
    zoned = False
    """Whether its timestamps name an instant, and not only a local time."""
    resumable = True
    """False if the rows scored so far could not be skipped next time. Only a whole run is then saved."""

    @abstractmethod
    def chunks(self, runner: Runner) -> Iterator[Chunk]:
        """Call `runner.adopt` before the first chunk, if there is no model yet, and `runner.idle` or
        `runner.sleep` while waiting. An InputError ends the run, keeping what came before it."""

    def labels(self, key: Any) -> dict[str, str]:
        """What names the series, such as {"host": "web-1"}."""
        return {}

    def revised(self, scored: Scored) -> Scored:
        """What the sinks are to get, if the source has more to say of the rows than the model had."""
        return scored

    def scored(self, chunk: Chunk) -> None:
        """The chunk has been learnt: move the position that `checkpoint` reports past it."""


class Sink(Part):
    def start(self, runner: Runner) -> None:
        """`runner.model` is None until a first run has seen its columns. Open files in `runner.stack`."""

    def write(self, scored: Scored) -> None:
        """Take the next rows and events. A series that is forgotten gives an event with no rows."""

    def idle(self, live: bool) -> None:
        """Called after each chunk, and several times a second while the source waits."""

    @property
    def holds_rows_back(self) -> bool:
        """While true the state is not saved, since it must never be ahead of an output."""
        return False

    def finish(self, interrupted: bool) -> None:
        """No more rows will come. The last checkpoint follows."""
