"""Source → model → sinks."""

import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from htmdet.alarms.incidents import IncidentTracker
from htmdet.check.timestamps import Times
from htmdet.errors import InputError, StateError
from htmdet.models.model import Batch
from htmdet.result import Scores, blank_rows
from htmdet.state.lock import owning
from htmdet.stream.checkpoint import Notes, load_checkpoint, save_checkpoint
from htmdet.stream.console import say
from htmdet.stream.files import naming
from htmdet.stream.interface import Chunk, Scored, Sink, Source
from htmdet.stream.interrupts import Interrupts, Stopped
from htmdet.stream.options import RunOptions
from htmdet.stream.rules import InForce, Rulebook
from htmdet.stream.series import channels_of, timezone_of
from htmdet.stream.subsets import among_blanks, only_rows
from htmdet.stream.watchdog import Watchdog

WORK_PER_SAVE = 10  # a large fleet must not spend more than a tenth of its time saving
IDLE_SECONDS = 0.1


class Runner:
    """Entering it locks and loads the state. `source_name` is the command that the source belongs to.

    with Runner("prometheus", options) as runner:
        runner.run(PrometheusSource(...), [Terminal(), ...])
    """

    def __init__(self, source_name: str, options: RunOptions) -> None:
        self.source_name, self.options = source_name, options
        self.stack, self.interrupts = ExitStack(), Interrupts()
        self.model: Any = None
        self.resumed = False
        self.live = False
        """Whether the source has caught up. Each chunk sets it, and a source may too."""
        self.incidents = IncidentTracker(timezone_of=lambda key: timezone_of(self.model, key))
        self._notes = Notes(source=source_name)
        self._unsaved, self._save_at, self._rested_at = False, 0.0, 0.0
        self._ending: Stopped | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.interrupts)
            saved = None
            if path := self.options.state:
                stack.enter_context(owning(path))
                saved = load_checkpoint(path) if path.exists() else None
            if saved:
                if saved.notes.source not in (None, self.source_name):
                    raise StateError(
                        f"{path} belongs to `htmdet {saved.notes.source}`: "
                        f"give `htmdet {self.source_name}` a state of its own"
                    )
                self._notes, self.resumed = saved.notes, True
                self._notes.source = self.source_name
                self.incidents.load_json(saved.notes.incidents)
            self.rulebook = Rulebook(
                self.options.rules, self.options.rules_file, self.saved_as(Rulebook.name, InForce)
            )
            if saved:
                self.adopt(saved.model)
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self.stack.__exit__(*error)

    def saved(self, name: str) -> Any:
        """What the part of that name kept in the state, or None."""
        return self._notes.parts.get(name)

    def saved_as[Form: BaseModel](self, name: str, form: type[Form]) -> Form | None:
        """The same, checked against a pydantic model."""
        return self._notes.read(name, form)

    def adopt(self, model: Any, value_name: str | None = None) -> None:
        """Take the model of a first run, and apply the user's rules to it."""
        self.model, self.incidents.channels = model, channels_of(model)
        if changes := self.rulebook.adopt(model, value_name):
            self._unsaved = self.resumed
            if self.resumed:
                say(f"{self.options.state} keeps what it has learnt, and now has {', '.join(changes)}")

    def run(self, source: Source, sinks: Sequence[Sink], keep_partial: bool = True) -> int:
        """Returns the exit code: 0, or that of a signal which cut a finite source short.

        Without `keep_partial`, a run that is cut short raises, so that outputs are not put in place.
        """
        self.source, self._sinks, self._watchdog = source, sinks, Watchdog()
        if self.resumed and not source.endless:  # most such runs end, and save, before one is due
            self._save_at = time.monotonic() + self.options.save_every
        ending: Stopped | InputError | None = None
        for sink in sinks:
            sink.start(self)
        try:
            for chunk in source.chunks(self):
                self._take(chunk)
                source.scored(chunk)
                self.idle()
        except (Stopped, InputError) as cause:
            if not keep_partial:
                raise
            ending = cause
        if self.model is not None:
            self.rulebook.report_unused()
        for sink in sinks:
            sink.finish(isinstance(ending, Stopped))
        if source.resumable or not ending:
            self.save()
        if isinstance(ending, InputError):
            raise ending
        return ending.exit_code if ending and not source.endless else 0

    def idle(self) -> None:
        """Do what is due between chunks. Raises Stopped if the run is to end."""
        self.interrupts.check()
        if self.model is not None:
            self._unsaved |= self.rulebook.reread()
            if self.source.timed_by_clock and (batch := self._watchdog.overdue(self.model)):
                self._take(Chunk(batch, np.zeros(len(batch.values), np.int64), live=True))
        for sink in self._sinks:
            sink.idle(self.live)
        if self._ending:
            raise self._ending
        may_save = self.source.resumable and not any(sink.holds_rows_back for sink in self._sinks)
        if may_save and time.monotonic() >= max(self._save_at, self._rested_at):
            self.save()

    def sleep(self, seconds: float) -> None:
        """Wait, doing what falls due meanwhile."""
        until = time.monotonic() + seconds
        self.idle()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, IDLE_SECONDS))
            self.idle()

    def stop(self) -> None:
        """End the run, with success, at the next pause."""
        self._ending = Stopped(exit_code=0)

    def save_soon(self) -> None:
        """Save at the next pause, though no row may have come. Any thread may ask."""
        self._unsaved, self._save_at = True, 0.0

    def forget(self, keys: Iterable[Any]) -> None:
        """Drop these series of a fleet, if it still has them, and close their incidents."""
        self.close_incidents(keys := list(keys))
        for key in keys:
            self._watchdog.forget(key)
            self._unsaved = True
            if key in self.model:
                self.model.drop(key)

    def close_incidents(self, keys: Iterable[Any]) -> None:
        """For series that have gone, so that no row will close them."""
        if events := [event for key in list(keys) for event in self.incidents.close(key, "gone")]:
            self._unsaved = True
            self._deliver(Scored(empty_chunk(self.live), Scores(blank_rows(0)), events))

    def save(self) -> None:
        if not (self.options.state and self._unsaved and self.model is not None):
            return
        started, self._unsaved = time.monotonic(), False
        for part in (*self._sinks, self.source, self.rulebook):
            if (kept := part.checkpoint()) is not None:
                self._notes.parts[part.name] = kept
        self._notes.incidents = self.incidents.to_json()
        with naming(self.options.state):
            save_checkpoint(self.options.state, self.model, self._notes)
        self._save_at = 0.0 if self._unsaved else started + self.options.save_every
        self._rested_at = started + WORK_PER_SAVE * (time.monotonic() - started)

    def _take(self, chunk: Chunk) -> None:
        self.live = chunk.live
        usable = np.ones(len(chunk.numbers), bool) if chunk.usable is None else chunk.usable
        batch = chunk.batch if usable.all() else only_rows(chunk.batch, usable)
        scores = Scores(blank_rows(0))
        if len(batch.values):
            self.rulebook.admit(batch.keys)
            scores = self.model.score(batch)
            if self.source.timed_by_clock:
                self._watchdog.note(batch)
        self._unsaved = True
        if not usable.all():
            scores = among_blanks(scores, usable, len(self.incidents.channels))
        events = self.incidents.add(chunk.batch, scores, chunk.numbers)
        self._deliver(self.source.revised(Scored(chunk, scores, events)))

    def _deliver(self, scored: Scored) -> None:
        for sink in self._sinks:
            sink.write(scored)


def empty_chunk(live: bool, origin: Any = None) -> Chunk:
    nothing = np.zeros(0, np.int64)
    return Chunk(Batch(np.zeros(0), Times(nothing, nothing)), nothing, live, origin=origin)
