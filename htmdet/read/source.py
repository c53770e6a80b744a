"""A file or a pipe as rows in the order that a detector should see them."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError
from htmdet.read.hints import Hints
from htmdet.read.keys import find_keys, key_candidates
from htmdet.read.names import is_key_name
from htmdet.read.order import Direction
from htmdet.read.roles import assign_roles
from htmdet.read.rows import FILE_COMPLAINTS, RowReader, array, text
from htmdet.read.spool import Spool
from htmdet.read.survey import Column, Survey
from htmdet.read.table import open_table
from htmdet.read.times import UNITS

KEYED_ROWS = 250_000  # so that each of many keys gets a run of rows at a time


class Source:
    """A file is read to its end on opening, so a fault in it shows before anything is learnt or written.

    `say` takes remarks for the user. `on_wait` is called between batches, and while a pipe is silent.
    """

    def __init__(
        self, path: Path, hints: Hints, say: Callable[[str], None], on_wait: Callable[[], None]
    ) -> None:
        self._say, self._on_wait = say, on_wait
        table = open_table(path, hints, on_wait, lambda table: assign_roles(Survey(table, hints)))
        self._survey = Survey(table, hints)
        self.roles, self.live = assign_roles(self._survey), table.live
        self._start()
        if not self.live and not self.roles.keys and self.roles.time:
            self._look_for_keys()
        say(str(self.roles))
        for line in table.passed_over:
            say(f"line {line} is taken for part of the header")
        if not self.live:
            self._sum_up()

    @property
    def rows(self) -> int | None:
        return None if self.live else self._reader.rows

    @property
    def zoned(self) -> bool:
        return bool(self._reader.times and self._reader.times.zoned)

    @property
    def reordered(self) -> bool:
        return not self.live and (self._direction.newest_first or self._direction.shuffled)

    def in_time_order(self) -> Iterator[pa.Table]:
        if self.live:
            return self._read()
        if self._direction.shuffled:
            return self._spool.sorted_by("instant", backwards=self._direction.newest_first)
        return self._spool.backwards() if self._direction.newest_first else iter(self._spool)

    def in_input_order(self, scored: Spool) -> Iterator[pa.Table]:
        return scored.sorted_by("row") if self._direction.shuffled else scored.backwards()

    def _start(self) -> None:
        self.time_unit = "s"  # the coarsest that holds every timestamp so far
        self._complaints: list[str] = []
        self._remarks: dict[str, None] = {}
        self._varying: dict[Column, None] = {}
        self._reader = RowReader(self.roles, self._say if self.live else self._complaints.append, self.live)
        self._direction = Direction()
        if not self.live:
            self._spool = Spool(KEYED_ROWS if self.roles.keys else 0)
            for rows in self._read():
                self._spool.append(rows)
                self._on_wait()

    def _look_for_keys(self) -> None:
        """Several series in one file show as timestamps that repeat, or that keep starting again."""
        roles, shuffled = self.roles, self._direction.shuffled
        repeating = self._direction.repeats > self._reader.rows / 10
        keys = find_keys(self._survey, roles) if shuffled or repeating else []
        if keys and roles.several_channels:
            raise InputError(f"it holds a series for each {keys[0].name!r}: choose one column with --value")
        if keys:
            roles.keys = keys
            self._start()
        elif shuffled and self._varying and not roles.several_channels:
            roles.keys = list(self._varying)[:1]
            self._start()
            if self._direction.shuffled or self._direction.steps < 0.9 * self._reader.rows:
                roles.keys = []
                self._start()
        elif repeating and not self._varying and self._direction.repeats > 10:
            self._remark("many timestamps repeat: if a column names separate series, pass it as --key")

    def _read(self) -> Iterator[pa.Table]:
        suspects = [] if self.roles.keys else key_candidates(self._survey, self.roles)
        suspects = [each for each in suspects if is_key_name(each.name) and not each.all_different]
        for batch in self._survey.table.batches():
            if not len(batch.lines):
                continue
            rows = self._reader.read(batch)
            for column in (each for each in suspects if each not in self._varying):
                if {*text(batch.columns[column.place]).unique()[:3].to_pylist()} - {column.sample[0], ""}:
                    self._varying[column] = None
                    self._remark(f"{column.name!r} varies: if it names separate series, pass it as --key")
            for reader in filter(None, [self._reader.times, *self._reader.numbers.values()]):
                for assumption in sorted(reader.assumptions):
                    self._remark(f"in column {reader.name!r}, {assumption}")
            if self.roles.time:
                self._note_times(rows)
            yield rows

    def _note_times(self, rows: pa.Table) -> None:
        wall = array(rows, "wall")
        wall = wall[wall != NO_TIME]
        self.time_unit = next(
            unit for unit, size in UNITS.items() if size <= UNITS[self.time_unit] and not (wall % size).any()
        )
        if not self.live or self._reader.rows - len(rows) < 100:
            self._direction.add(rows)
            if self.live and self._direction.back > self._direction.forward + 5:
                self._remark(
                    "time runs backwards, and a pipe is scored as it comes: give the file's name instead"
                )

    def _remark(self, remark: str) -> None:
        if self.live and remark not in self._remarks:
            self._say(remark)
        self._remarks[remark] = None

    def _sum_up(self) -> None:
        reader, way, complaints = self._reader, self._direction, self._complaints
        if not reader.rows:
            raise InputError("it has a header but no rows")
        if reader.bad_rows > reader.rows / 2:
            raise InputError(f"{reader.bad_rows:,} of {reader.rows:,} rows cannot be read; {complaints[0]}")
        for remark in [*list(self._remarks)[:FILE_COMPLAINTS], *complaints]:
            self._say(remark)
        if reader.bad_rows > FILE_COMPLAINTS:
            self._say(f"{reader.bad_rows:,} lines in all could not be read, and are marked missing")
        if self.reordered:
            self._say(
                f"rows are {'out of order' if way.shuffled else 'newest first'}: scoring them oldest first"
            )
