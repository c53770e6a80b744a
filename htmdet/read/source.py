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
from htmdet.read.columns import Column, listed
from htmdet.read.hints import Hints
from htmdet.read.keys import find_keys
from htmdet.read.line_protocol import LINE_PROTOCOL
from htmdet.read.names import plain
from htmdet.read.roles import assign_roles, not_a_reading
from htmdet.read.rows import RowReader, array, key_places
from htmdet.read.spool import Spool
from htmdet.read.table import open_table
from htmdet.read.times import UNITS

KEYED_ROWS = 250_000  # so that each of many keys gets a run of rows at a time
FILE_COMPLAINTS = 10
SAMPLE_PIECES = 4  # from the start, and as many again from the rest
PIPE_SAMPLE_ROWS = 100


class Source:
    """A file is read to its end on opening, so a fault in it shows before anything is learnt or written.

    `say` takes remarks for the user. `on_wait` is called between batches, and while a pipe is silent.
    """

    def __init__(
        self, path: Path, hints: Hints, say: Callable[[str], None], on_wait: Callable[[], None]
    ) -> None:
        try:
            self._open(path, hints, say, on_wait)
        except MemoryError:
            raise InputError("there is not enough memory to read it") from None

    def _open(
        self, path: Path, hints: Hints, say: Callable[[str], None], on_wait: Callable[[], None]
    ) -> None:
        self._table = table = open_table(path, hints, on_wait, lambda table: assign_roles(table, hints))
        self._say, self._hints, self.live, self.format = say, hints, table.live, table.content.format
        self.roles = assign_roles(table, hints)
        if not (hints.keys or self.roles.keys) and (keys := find_keys(self._sample(), self.roles)):
            self.roles = assign_roles(table, replace(hints, keys=[column.label for column in keys]))
        if self.format == LINE_PROTOCOL:
            self.roles.left_out.clear()
        self.time_unit = "s"  # the coarsest that holds every timestamp so far
        self.cut_row: int | None = None
        """The number of the last row, if its line may be half written."""
        self._said: set[str] = set()
        complaints: list[str] = []
        self._reader = reader = RowReader(
            self.roles, say if self.live else complaints.append, None if self.live else FILE_COMPLAINTS
        )
        self._direction, self._places = Direction(), dict[str | None, int]()
        if self.live:
            return say(str(self.roles))
        self._spool = Spool(KEYED_ROWS if self.roles.keys else 0)
        for rows in self._read():
            self._spool.append(rows)
            on_wait()
        table.kept = Spool()  # which frees the text
        if reader.lost_rows > reader.rows / 2 and reader.lost_rows > (self.cut_row is not None):
            raise InputError(f"{reader.lost_rows:,} of {reader.rows:,} rows cannot be read; {complaints[0]}")
        for remark in [str(self.roles), *self._remarks()[: 2 * FILE_COMPLAINTS], *complaints]:
            say(remark)
        if reader.bad_rows > FILE_COMPLAINTS:
            say(f"{reader.bad_rows:,} lines in all could not be read, and are marked missing")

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
            return self._read()
        if not self._direction.shuffled:
            return self._spool.backwards() if self._direction.newest_first else iter(self._spool)
        timed, latest = Spool(), NO_TIME
        for rows in self._spool:
            timed.append(rows.append_column("order", [order := sort_times(array(rows, "instant"), latest)]))
            latest = order[-1]
        return (rows.drop_columns("order") for rows in timed.sorted_by("order", self._direction.newest_first))

    def in_input_order(self, scored: Spool) -> Iterator[pa.Table]:
        return scored.sorted_by("row") if self._direction.shuffled else scored.backwards()

    def _sample(self) -> pa.Table:
        kept = self._table.kept
        chosen = {
            *range(len(kept))[:SAMPLE_PIECES],
            *np.linspace(0, len(kept) - 1, SAMPLE_PIECES + 2, dtype=int),
        }
        return pa.concat_tables([kept[piece] for piece in sorted(chosen)], promote_options="default")

    def _read(self) -> Iterator[pa.Table]:
        early: list[pa.Table] = []
        for piece in self._table.pieces():
            if self.live and self._reader.rows:
                self._look_for_late_columns(piece)
            rows = self._reader.read(piece)
            whole = piece[LINE].to_numpy() != getattr(self._table.lines, "cut_line", None)
            if not whole[-1]:
                self.cut_row = self._reader.rows
            if self.roles.clock:
                self._note_times(rows if whole[-1] else rows.filter(whole))
            if self.live and self._reader.rows - len(piece) < PIPE_SAMPLE_ROWS:
                early.append(piece)
                if self._reader.rows >= PIPE_SAMPLE_ROWS and len(early) > 1:
                    self._look_for_late_keys(pa.concat_tables(early, promote_options="default"))
            for remark in self._remarks() if self.live else ():
                self._say(remark)
            yield rows.append_column("raw", piece["raw"]) if self.format == LINE_PROTOCOL else rows

    def _look_for_late_columns(self, piece: pa.Table) -> None:
        """A field of a pipe may be new, or may have held only words so far."""
        table, late = self._table, self._reader.late
        if (
            self._hints.values
            or self.format == LINE_PROTOCOL
            or "value" in map(plain, self.roles.value_names)
        ):
            return
        table.add_columns(piece)
        for label, old in table.by_label.items():
            wordy = self.roles.left_out.get(old) == "text" and len(old.sample) == 1
            if (wordy or old.place >= len(table.columns)) and old not in late:
                (column := Column(table, label, old.place)).survey(piece)
                if column.kind == "number" and not not_a_reading(column):
                    table.by_label[label] = column
                    late.append(column)
                    table.content.remarks.append(
                        f"the numbers of {label!r} begin late, and are scored on their own"
                    )

    def _look_for_late_keys(self, sample: pa.Table) -> None:
        try:
            if not (self._hints.keys or self.roles.keys) and (keys := find_keys(sample, self.roles)):
                raise InputError(
                    f"it holds a series for each {listed(keys)}, scored as one: start again with --key"
                )
        except InputError as doubt:
            self._table.content.remarks.append(str(doubt))

    def _note_times(self, rows: pa.Table) -> None:
        wall = array(rows, "wall")
        wall = wall[wall != NO_TIME]
        self.time_unit = next(
            unit for unit, size in UNITS.items() if size <= UNITS[self.time_unit] and not (wall % size).any()
        )
        if not self.live or self._reader.rows - len(rows) < PIPE_SAMPLE_ROWS:
            keys, places = key_places(rows)
            known = np.array([self._places.setdefault(key, len(self._places)) for key in keys])
            self._direction.add(array(rows, "instant"), known[places] if self.roles.keys else None)

    def _remarks(self) -> list[str]:
        """Those that have not been made yet."""
        roles, way, remarks = self.roles, self._direction, self._table.content.remarks
        if self.live and way.back > way.forward + 5:
            remarks.append(
                "time runs backwards, and a pipe is scored as it comes: give the file's name instead"
            )
        if self.reordered:
            remarks.insert(
                0, f"rows are {'out of order' if way.shuffled else 'newest first'}: scoring them oldest first"
            )
        elif not self.live and way.clock_reset:
            remarks.insert(
                0, "the clock jumps by years, as after a reset: those rows are scored where they stand"
            )
        if way.repeats > max(10, way.steps / 10):
            remarks.insert(0, "many timestamps repeat: if a column names separate series, pass it as --key")
        for reader in filter(
            None, [roles.clock, *(column.reader for column in roles.values + roles.context)]
        ):
            remarks += [
                f"in column {reader.name!r}, {assumption}" for assumption in sorted(reader.assumptions)
            ]
        new = [remark for remark in dict.fromkeys(remarks) if remark not in self._said]
        self._said.update(new)
        remarks.clear()
        return new
