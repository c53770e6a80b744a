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
from htmdet.read.late import LateSigns
from htmdet.read.roles import assign_roles
from htmdet.read.rows import FILE_COMPLAINTS, RowReader, array, key_places
from htmdet.read.spool import Spool
from htmdet.read.table import open_table
from htmdet.read.times import UNITS

KEYED_ROWS = 250_000  # so that each of many keys gets a run of rows at a time
FILE_REMARKS = 20


class Source:
    """A file is read to its end on opening, so a fault in it shows before anything is learnt or written.

    `say` takes remarks for the user. `on_wait` is called between batches, and while a pipe is silent.
    """

    def __init__(
        self, path: Path, hints: Hints, say: Callable[[str], None], on_wait: Callable[[], None]
    ) -> None:
        self.time_unit = "s"  # the coarsest that holds every timestamp so far
        self.cut_row: int | None = None  # the last row, if its line may be half written
        self._say, self._said = say, set[str]()
        self._direction, self._places = Direction(), dict[str | None, int]()
        try:
            self._table = table = open_table(path, hints, on_wait, lambda table: assign_roles(table, hints))
            self.live, self.format, self.roles = table.live, table.content.format, assign_roles(table, hints)
            if not (hints.keys or self.roles.keys) and (keys := find_keys(table.sample(), self.roles)):
                self.roles = assign_roles(table, replace(hints, keys=[column.label for column in keys]))
            if self.live:
                self._reader = RowReader(self.roles, say)
                say(str(self.roles))
            else:
                self._read_to_the_end(on_wait)
        except MemoryError:
            raise InputError("there is not enough memory to read it") from None

    @property
    def rows(self) -> int | None:
        return None if self.live else self._reader.rows

    @property
    def zoned(self) -> bool:
        return bool(self.roles.clock and self.roles.clock.zoned)

    @property
    def reordered(self) -> bool:
        return not self.live and (self._direction.newest_first or self._direction.shuffled)

    @property
    def late_names(self) -> list[str]:
        """The columns of a pipe whose numbers began after its first rows: `late0`, `late1`..."""
        return [column.label for column in self._reader.late]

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
        self._reader = reader = RowReader(self.roles, complaints.append, FILE_COMPLAINTS)
        self._spool, way = Spool(KEYED_ROWS if self.roles.keys else 0), self._direction
        for piece in self._table.pieces():
            self._spool.append(self._read(piece))
            on_wait()
        self._table.kept = []  # which frees the text
        if reader.lost_rows > max(reader.rows / 2, self.cut_row is not None):
            raise InputError(f"{reader.lost_rows:,} of {reader.rows:,} rows cannot be read; {complaints[0]}")
        for remark in [str(self.roles), *self._new_remarks()[:FILE_REMARKS], *complaints]:
            self._say(remark)
        if reader.bad_rows > FILE_COMPLAINTS:
            self._say(f"{reader.bad_rows:,} lines in all could not be read, and are marked missing")
        if self.reordered:
            disorder = "out of order" if way.shuffled else "newest first"
            self._say(f"rows are {disorder}: scoring them oldest first")
        if way.clock_reset and not way.shuffled:
            self._say("the clock jumps by years, as after a reset: the rows stay where they stand")
        if way.repeats > max(10, way.steps / 10):
            self._say("many timestamps repeat: if a column names separate series, pass it as --key")

    def _read_as_it_comes(self) -> Iterator[pa.Table]:
        signs = LateSigns(self._table, self.roles, self._reader.late)
        for piece in self._table.pieces():
            signs.look_at(piece)
            rows = self._read(piece, note_order=signs.early)
            if self._direction.back > self._direction.forward + 5:
                self._table.remark(
                    "time runs backwards, and a pipe is scored as it comes: give the file's name"
                )
            for remark in self._new_remarks():
                self._say(remark)
            yield rows

    def _read(self, piece: pa.Table, note_order: bool = True) -> pa.Table:
        rows = sound = self._reader.read(piece)
        if piece[LINE][-1].as_py() == self._table.cut_line:
            self.cut_row, sound = self._reader.rows, rows[:-1]
        if self.roles.clock:
            wall = (wall := array(rows, "wall"))[wall != NO_TIME]
            finer = (unit for unit, size in UNITS.items() if size <= UNITS[self.time_unit])
            self.time_unit = next(unit for unit in finer if not (wall % UNITS[unit]).any())
        if self.roles.clock and note_order:
            keys, places = key_places(sound)
            known = np.array([self._places.setdefault(key, len(self._places)) for key in keys], int)
            self._direction.add(array(sound, "instant"), known[places] if self.roles.keys else None)
        return rows

    def _new_remarks(self) -> list[str]:
        remarks = self._table.content.remarks
        new = [remark for remark in dict.fromkeys(remarks) if remark not in self._said]
        self._said.update(new)
        remarks.clear()
        return new
