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
from htmdet.read.survey import Survey
from htmdet.read.table import open_table
from htmdet.read.times import UNITS


class Source:
    """A file is read to its end on opening, so a fault in it shows before anything is learnt or written.

    `say` takes remarks for the user. `on_wait` is called between batches, and while a pipe is silent.
    """

    def __init__(
        self, path: Path, hints: Hints, say: Callable[[str], None], on_wait: Callable[[], None]
    ) -> None:
        self._say, self._on_wait = say, on_wait
        self._survey = survey = Survey(open_table(path, hints, on_wait), hints)
        self.roles, self.live = assign_roles(survey), survey.table.live
        self.time_unit = "s"
        """The coarsest unit that holds every timestamp so far."""
        self._remarks: set[str] = set()
        complaints = self._start()
        roles, way = self.roles, self._direction
        if not self.live and not roles.keys and (way.shuffled or way.repeats > self._reader.rows / 10):
            roles.keys = find_keys(survey, roles)
            if roles.keys and roles.several_channels:
                raise InputError(
                    f"it holds a series for each {roles.keys[0].name!r}: choose one column with --value"
                )
            if roles.keys:
                complaints = self._start()
        say(str(roles))
        if not self.live:
            self._sum_up(complaints)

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

    def _start(self) -> list[str]:
        complaints: list[str] = []
        self._reader = RowReader(self.roles, self._say if self.live else complaints.append, self.live)
        self._direction = Direction()
        if not self.live:
            self._spool = Spool()
            for rows in self._read():
                self._spool.append(rows)
                self._on_wait()
        return complaints

    def _read(self) -> Iterator[pa.Table]:
        roles = self.roles
        suspects = [] if roles.keys else key_candidates(self._survey, roles)
        suspects = [column for column in suspects if is_key_name(column.name) and column.sample]
        for batch in self._survey.table.batches():
            if not len(batch.lines):
                continue
            rows = self._reader.read(batch)
            for column in suspects:
                names = text(batch.columns[column.place]).filter(rows["usable"].combine_chunks())
                if len({*names.unique()[:3].to_pylist(), column.sample[0]} - {""}) > 1 and not (
                    column.kind == "number" and column.one_way
                ):
                    self._remark(
                        f"{column.name!r} varies: if it names separate series, pass --key {column.name!r}"
                    )
            if roles.time:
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
        self._remarks.add(remark)

    def _sum_up(self, complaints: list[str]) -> None:
        reader, way = self._reader, self._direction
        if not reader.rows:
            raise InputError("it has a header but no rows")
        if reader.bad_rows > reader.rows / 2:
            raise InputError(f"{reader.bad_rows:,} of {reader.rows:,} rows cannot be read; {complaints[0]}")
        for remark in complaints + ([] if self.roles.keys else sorted(self._remarks)):
            self._say(remark)
        if reader.bad_rows > FILE_COMPLAINTS:
            self._say(f"{reader.bad_rows:,} lines in all could not be read, and are marked missing")
        for column, numbers in reader.numbers.items():
            if numbers.assumption:
                self._say(f"in column {column.name!r}, {numbers.assumption}")
        if self.reordered:
            self._say(
                f"rows are {'out of order' if way.shuffled else 'newest first'}: scoring them oldest first"
            )
