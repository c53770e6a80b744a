"""A file or a pipe as a source."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from htmdet.check.order import sort_times
from htmdet.check.timestamps import NO_TIME
from htmdet.config import Config
from htmdet.errors import ConfigError, StateError
from htmdet.models.fleet import Fleet
from htmdet.read.hints import Hints
from htmdet.read.line_protocol import LINE_PROTOCOL, split_key
from htmdet.read.rows import KEY_JOINT, array
from htmdet.read.source import Source as Reader
from htmdet.read.table import is_live
from htmdet.read.times import UNITS
from htmdet.stream.console import say
from htmdet.stream.interface import Chunk, Scored, Source
from htmdet.stream.progress import Progress
from htmdet.stream.runner import Runner, empty_chunk
from htmdet.stream.series import has_series, key_text, series_name
from htmdet.stream.sources.batches import melted, new_model, to_batch
from htmdet.stream.sources.clocks import FAR_AHEAD, Horizon, is_to_come
from htmdet.stream.sources.columns import Columns
from htmdet.stream.sources.last_line import LastLine
from htmdet.stream.sources.late_fields import LateFields
from htmdet.stream.sources.position import Place, Position, Rows

DRY_SECONDS = 0.5  # a pipe that is silent this long has no more backlog
FRESH = 300 * 10**9
MOST_POSITIONS = 200_000  # with --drop-idle, beyond the series that are still held
MOST_REMARKS = 10
SIDE_SERIES = ("", "\0no time", "\0to come")  # rows that must not move their series' own position


class Memory(BaseModel):
    """What the source keeps in the state."""

    columns: Columns | None = None
    position: dict[str, Place] = {}
    held: list[dict[str, Any]] = []
    caught_up: bool = False
    late: str | None = None
    """The detectors of late fields."""


@dataclass
class TableSource(Source):
    """`config` is for a new model. `remark` takes what the reader has to say."""

    name = "table"

    path: Path
    hints: Hints
    config: Config
    max_keys: int | None = None
    drop_idle: int | None = None
    remark: Callable[[str], None] = say

    def __post_init__(self) -> None:
        self.endless = self.timed_by_clock = is_live(self.path)
        self.reader: Reader | None = None
        self.each = self.hints.each
        self._late: LateFields | None = None
        self.skipped = self._strays = 0
        self._previous = self._latest_skipped = NO_TIME
        self._waiting_since = float("inf")

    def chunks(self, runner: Runner) -> Iterator[Chunk]:
        self._runner, self._memory = runner, runner.saved_as(self.name, Memory) or Memory()
        runner.live = self._memory.caught_up
        self._position, self._last_line = (
            Position(self._memory.position, runner.model),
            LastLine(self._memory.held),
        )
        self._resumed_at = max(
            (each.latest for name, each in self._position.places.items() if "\0" not in name), default=NO_TIME
        )
        self._horizon, self._progress = Horizon(self._resumed_at), Progress(runner.stack, not self.endless)
        reader, done = self._open(), 0
        if runner.resumed:
            if not reader.roles.time:
                runner.save_soon()  # to note where --out ends, since a killed run's lines could not be told
            yield empty_chunk(runner.live)
        for rows in reader.in_time_order():
            done, self._waiting_since = done + len(rows), float("inf")
            if len(rows := self._new_rows(reader, rows)):
                yield self._chunk(reader, rows)
            self._progress.show("scoring", done, reader.rows)
            runner.idle()
            self._waiting_since = time.monotonic()
        self._note_caught_up()
        if self.skipped == done and is_to_come(self._resumed_at) and self._far_behind:
            raise StateError(f"every row was skipped: {self._position_advice}")

    def revised(self, scored: Scored) -> Scored:
        reader, columns = self.reader, self._memory.columns
        if not (reader and reader.roles.late and columns) or self.each or scored.chunk.origin is None:
            return scored
        columns.values = reader.roles.value_names  # or the next run, which sees them at once, would add them
        self._late = self._late or LateFields(self._runner)
        return self._late.added_to(scored, _late_columns(reader))

    def scored(self, chunk: Chunk) -> None:
        if chunk.origin is not None and self.reader:
            self.resumable = self.endless or bool(self.reader.roles.time)
            if self._runner.options.state:
                self._position.advance(self._position_rows(chunk.origin))

    def labels(self, key: Any) -> dict[str, str]:
        if key and self.reader and self.reader.format == LINE_PROTOCOL:
            measurement, tags, field = split_key(key)
            return {**tags, "_measurement": measurement, "_field": field}
        columns = self._memory.columns or Columns()
        names = [] if key is None else [*columns.keys, *["column"] * columns.each] or ["key"]
        parts = key_text(key).split(KEY_JOINT)
        if len(names) > 1 and len(parts) == len(names):
            return dict(zip(names, parts, strict=True))
        return {KEY_JOINT.join(names): key_text(key)} if names else {}

    def checkpoint(self) -> Any:
        places = self._position.places
        if self.drop_idle:
            for name in list(islice(places, max(0, len(places) - len(self._runner.model) - MOST_POSITIONS))):
                del places[name]
        return self._memory.model_dump(include={"columns", "caught_up"}) | {
            "position": places,
            "held": self._last_line.held,
            "late": self._late.to_text() if self._late else self._memory.late,
        }

    def _open(self) -> Reader:
        runner, model = self._runner, self._runner.model
        known = self._memory.columns or Columns.of_model(model)
        hints = known.completed(self.hints)
        self.each = hints.each
        reader = Reader(self.path, hints, self.remark, self._while_waiting)
        roles = reader.roles
        found = Columns.of_input(roles, hints)
        if model is None:
            runner.adopt(model := new_model(roles, self.config, self.each), roles.value_names[0])
        else:
            known.check(found, roles, model, runner.options.state)
            self._late = LateFields(runner, self._memory.late) if self._memory.late else None
            gone = (key for key in runner.incidents.open if not has_series(model, key))
            runner.close_incidents(key for key in gone if not (self._late and key in self._late.fleet))
        if not roles.time and runner.rulebook.needs_time:
            raise ConfigError(
                "--alarms-per-day, or a rule given as a time, needs timestamps, and this input has none"
            )
        self._model_keys = {key_text(key): key for key in model} if isinstance(model, Fleet) else {}
        if isinstance(model, Fleet) and self.max_keys:
            model.max_keys = self.max_keys
        self._memory.columns, self.reader = found, reader
        return reader

    def _while_waiting(self) -> None:
        if self.reader is None:
            self._progress.show("reading")
        elif self.endless and time.monotonic() - self._waiting_since > DRY_SECONDS:
            self._runner.live = True
            self._note_caught_up()
        self._runner.idle()

    def _note_caught_up(self) -> None:
        if not self._memory.caught_up:
            self._memory.caught_up = True
            self._runner.save_soon()

    def _new_rows(self, reader: Reader, rows: pa.Table) -> pa.Table:
        """Without those that are seen. `filed` and `side` say where the position keeps each."""
        clock, instants = reader.roles.clock, array(rows, "instant")
        self.zoned = reader.zoned or (clock is not None and clock.form in ("epoch", *UNITS))
        self._position.local = not self.zoned
        strays, untimed = self._horizon.beyond(instants), instants == NO_TIME
        filed = sort_times(np.where(strays, NO_TIME, instants), self._previous)
        filed[filed == NO_TIME] = filed[(filed != NO_TIME).argmax()]
        self._previous = int(filed[-1])
        usable = array(rows, "usable") & ~strays
        if reader.roles.time and (usable & untimed).any() and self._runner.rulebook.needs_time:
            usable &= ~untimed
        rows = rows.drop_columns("usable").append_column("usable", pa.array(usable))
        rows = rows.append_column("filed", pa.array(np.where(strays, instants, filed)))
        rows = rows.append_column("side", pa.array((untimed + 2 * strays).astype(np.int8)))
        if self.each:
            names = {f"value{at}": name for at, name in enumerate(reader.roles.value_names)}
            rows = melted(rows, names | _late_columns(reader))
        if self._runner.resumed:
            rows = self._unseen(rows)
        if self._runner.options.state and reader.roles.time and not reader.reordered:
            rows = self._last_line.settled(rows, reader.cut_row)
        if strays.any():
            self._report_strays(rows.filter(array(rows, "side") == 2))
        return rows

    def _unseen(self, rows: pa.Table) -> pa.Table:
        new = self._position.unseen(self._position_rows(rows))
        if new.all():
            return rows
        first = not self.skipped
        self.skipped += len(np.setdiff1d(array(rows, "row"), array(rows, "row")[new]))
        self._latest_skipped = max(self._latest_skipped, int(array(rows, "filed")[~new].max()))
        if first and self.skipped and self.endless:
            say(f"skipping rows already seen: {self._position_advice}")
        return rows.filter(new)

    @property
    def _far_behind(self) -> bool:
        return self._resumed_at - self._latest_skipped > FAR_AHEAD

    @property
    def _position_advice(self) -> str:
        state, reached = self._runner.options.state, pd.Timestamp(self._resumed_at)
        return f"{state} has reached {reached}; if that is wrong, see `htmdet state rewind --help`"

    def _report_strays(self, rows: pa.Table) -> None:
        for number, wall in dict(zip(array(rows, "row").tolist(), array(rows, "wall"), strict=True)).items():
            self._strays += 1
            if self.endless or self._strays <= MOST_REMARKS:
                say(f"row {number:,} is dated {pd.Timestamp(wall)}, far in the future: it is marked missing")

    def _position_rows(self, rows: pa.Table) -> Rows:
        assert self.reader
        batch = to_batch(rows, self.reader.roles, self._runner.model)
        names = [series_name(key) + side for key in batch.keys or [None] for side in SIDE_SERIES]
        places = array(rows, "side") + (0 if batch.places is None else len(SIDE_SERIES) * batch.places)
        return Rows(names, places, array(rows, "filed"), batch.values.reshape(len(rows), -1))

    def _chunk(self, reader: Reader, rows: pa.Table) -> Chunk:
        runner = self._runner
        batch = to_batch(rows, reader.roles, runner.model)
        batch = batch._replace(keys=[self._model_keys.get(key, key) for key in batch.keys])
        if self.drop_idle and isinstance(runner.model, Fleet):
            runner.forget(runner.model.drop_idle(rows=self.drop_idle))
            if self._late and reader.roles.late:
                runner.close_incidents(
                    self._late.fleet.drop_idle(rows=self.drop_idle * len(reader.roles.late))
                )
        fresh = self.endless and abs(time.time_ns() - int(batch.times.instant[0])) < FRESH
        return Chunk(batch, array(rows, "row"), runner.live or fresh, array(rows, "usable"), rows)


def _late_columns(reader: Reader) -> dict[str, str]:
    return {f"late{at}": column.label for at, column in enumerate(reader.roles.late)}
