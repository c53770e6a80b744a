"""A file or a pipe as rows in the order that a detector should see them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from htmdet.check.order import Direction, sort_times
from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError
from htmdet.read.cells import LINE
from htmdet.read.hints import Hints
from htmdet.read.keys import find_keys
from htmdet.read.late import note_late_keys, note_late_readings
from htmdet.read.roles import assign_roles
from htmdet.read.rows import RowReader, array, key_places
from htmdet.read.spool import Spool
from htmdet.read.table import open_table
from htmdet.read.times import UNITS

KEYED_ROWS = 250_000  # so that each of many keys gets a run of rows at a time
EARLY_ROWS = 100  # of a pipe, which are searched for keys and for disorder
MOST_REMARKS, FILE_COMPLAINTS = 20, 10


class Source:
    """A file is read to its end on opening, so a fault in it shows before anything is learnt or written.

    `say` takes remarks for the user. `on_wait` is called between batches, and while a pipe is silent.
    """

    def __init__(
        self, path: Path, hints: Hints, say: Callable[[str], None], on_wait: Callable[[], None]
    ) -> None:
        self.time_unit = "s"  # the coarsest that holds every timestamp so far
        self.rows: int | None = None  # unknown for a pipe
        self.cut_row: int | None = None  # the last row, if its line may be half written
        self._say, self._direction, self._places = say, Direction(), dict[str | None, int]()
        self._table = table = open_table(path, hints, on_wait, lambda table: assign_roles(table, hints))
        self.live, self.format, self.roles = table.live, table.content.format, assign_roles(table, hints)
        if not (hints.keys or self.roles.keys) and (keys := find_keys(table.sample(), self.roles)):
            self.roles = assign_roles(table, replace(hints, keys=[column.label for column in keys]))
        if self.live:
            say(str(self.roles))
        else:
            self._read_to_the_end(on_wait)

    @property
    def zoned(self) -> bool:
        return bool(self.roles.clock and self.roles.clock.zoned)

    @property
    def reordered(self) -> bool:
        return not self.live and (self._direction.newest_first or self._direction.shuffled)

    def in_time_order(self) -> Iterator[pa.Table]:
        if self.live:
            return self._read_as_it_comes()
        if not self._direction.shuffled:
            return self._spool.backwards() if self._direction.newest_first else iter(self._spool)
        timed, latest = Spool(), NO_TIME
        for rows in self._spool:
            timed.append(rows.append_column("order", [order := sort_times(array(rows, "instant"), latest)]))
            latest = order[-1]
        return (rows.drop_columns("order") for rows in timed.sorted_by("order", self._direction.newest_first))

    def in_input_order(self, scored: Spool) -> Iterator[pa.Table]:
        return scored.sorted_by("row") if self._direction.shuffled else scored.backwards()

    def _read_to_the_end(self, on_wait: Callable[[], None]) -> None:
        complaints: list[str] = []
        reader, way = RowReader(self.roles, complaints.append, FILE_COMPLAINTS), self._direction
        self._spool = Spool(KEYED_ROWS if self.roles.keys else 0)
        for piece in self._table.pieces():
            self._spool.append(rows := self._read(piece, reader))
            self._note_order(rows)
            on_wait()
        self.rows, self._table.kept = reader.rows, []  # which frees the text
        if reader.lost_rows > max(reader.rows / 2, self.cut_row is not None):
            raise InputError(f"{reader.lost_rows:,} of {reader.rows:,} rows cannot be read; {complaints[0]}")
        for remark in [str(self.roles), *self._table.take_remarks()[:MOST_REMARKS], *complaints]:
            self._say(remark)
        if reader.bad_rows > FILE_COMPLAINTS:
            self._say(f"{reader.bad_rows:,} lines in all could not be read, and are marked missing")
        if self.reordered:
            self._say(
                f"rows are {'out of order' if way.shuffled else 'newest first'}: scoring them oldest first"
            )
        if way.clock_reset and not way.shuffled:
            self._say("the clock jumps by years, as after a reset: the rows stay where they stand")
        if way.repeats > max(10, way.steps / 10):
            self._say("many timestamps repeat: if a column names separate series, pass it as --key")

    def _read_as_it_comes(self) -> Iterator[pa.Table]:
        table, roles, reader, early = self._table, self.roles, RowReader(self.roles, self._say), []
        for piece in table.pieces():
            if seen := reader.rows:
                note_late_readings(piece, table, roles)
            rows = self._read(piece, reader)
            if seen < EARLY_ROWS:
                early.append(piece)
                self._note_order(rows)
                if self._direction.back > self._direction.forward + 5:
                    table.remark(
                        "time runs backwards, and a pipe is scored as it comes: give the file's name"
                    )
                if seen and reader.rows >= EARLY_ROWS and not (table.hints.keys or roles.keys):
                    note_late_keys(early, table, roles)
            for remark in table.take_remarks():
                self._say(remark)
            yield rows

    def _read(self, piece: pa.Table, reader: RowReader) -> pa.Table:
        rows = reader.read(piece)
        if piece[LINE][-1].as_py() == self._table.cut_line:
            self.cut_row = reader.rows
        wall = (wall := array(rows, "wall"))[wall != NO_TIME]
        finer = (unit for unit, size in UNITS.items() if size <= UNITS[self.time_unit])
        self.time_unit = next(unit for unit in finer if not (wall % UNITS[unit]).any())
        return rows

    def _note_order(self, rows: pa.Table) -> None:
        keys, places = key_places(rows := rows[:-1] if self.cut_row else rows)
        known = np.array([self._places.setdefault(key, len(self._places)) for key in keys], int)
        self._direction.add(array(rows, "instant"), known[places] if self.roles.keys else None)
