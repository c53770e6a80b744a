"""Cells into rows of checked numbers and times.

Rows travel as Arrow tables, with the columns `row` (from 1), `usable`, `instant`, `wall`, `value0`... and,
where the input has them, `key`, `axis` and `context0`... A row that is not usable is never scored.
"""

import reprlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.timestamps import NO_TIME, Times
from htmdet.read.batch import Batch
from htmdet.read.numbers import usual_unit
from htmdet.read.roles import Roles

KEY_JOINT = "/"
FILE_COMPLAINTS = 10


class RowReader:
    def __init__(self, roles: Roles, complain: Callable[[str], None], live: bool) -> None:
        self.roles, self.complain, self.live = roles, complain, live
        self.rows = self.bad_rows = 0
        self.times = roles.time[0].time_reader(roles.time_form) if roles.time else None
        # Context with any word among its numbers, such as "off", is a category.
        measured = [column for column in roles.context if usual_unit(column.sample)[1] == 1]
        self.numbers = {column: column.number_reader() for column in roles.values + measured}

    def read(self, batch: Batch) -> pa.Table:
        count, roles = len(batch.lines), self.roles
        usable = ~np.isin(batch.lines, list(batch.faults))
        faults: list[tuple[np.ndarray, pa.Array, str, str]] = []
        instant = wall = np.full(count, NO_TIME)
        if self.times:
            cells = time_cells(batch, roles)
            (instant, wall), unreadable = self.times.read(cells)
            faults.append((unreadable, cells, roles.time[0].name, "time"))
            usable &= ~unreadable
        rows = {"row": np.arange(self.rows + 1, self.rows + count + 1), "instant": instant, "wall": wall}
        if roles.keys:
            rows["key"] = pc.binary_join_element_wise(
                *(text(batch.columns[c.place]) for c in roles.keys), KEY_JOINT
            )
        if roles.axis:
            rows["axis"] = text(batch.columns[roles.axis.place])
        for role, columns in (("value", roles.values), ("context", roles.context)):
            for number, column in enumerate(columns):
                cells = batch.columns[column.place]
                if column in self.numbers:
                    rows[f"{role}{number}"], unreadable = self.numbers[column].read(cells)
                    faults.append((unreadable, cells, column.name, "number"))
                else:
                    cells = text(cells)
                    rows[f"{role}{number}"] = pc.if_else(pc.equal(cells, ""), None, cells)
        self._report(batch, usable, faults)
        self.rows += count
        return pa.table({**rows, "usable": usable})

    def _report(
        self, batch: Batch, usable: np.ndarray, faults: list[tuple[np.ndarray, pa.Array, str, str]]
    ) -> None:
        bad = np.flatnonzero(np.logical_or.reduce([~usable, *(fault[0] for fault in faults)]))
        for row in bad if self.live else bad[: max(0, FILE_COMPLAINTS - self.bad_rows)]:
            line = int(batch.lines[row])
            causes = (
                cell_fault(cells[row].as_py(), name, kind) for mask, cells, name, kind in faults if mask[row]
            )
            self.complain(f"line {line}: {batch.faults.get(line) or next(causes)}")
        self.bad_rows += len(bad)


def cell_fault(cell: object, name: str, kind: str) -> str:
    if cell is None:
        return f"it has no {name!r}"
    hint = " (for text that is not UTF-8, pass --encoding)" if "\ufffd" in str(cell) else ""
    return f"{reprlib.repr(cell)} in column {name!r} is not a {kind}{hint}"


def text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def time_cells(batch: Batch, roles: Roles) -> pa.Array:
    """The timestamps as one column, however many they are spread over."""
    if len(roles.time) == 1:
        return batch.columns[roles.time[0].place]
    parts = [text(batch.columns[column.place]) for column in roles.time]
    if len(parts) == 2:
        date, clock = parts
        if roles.time[1].kind == "number":
            clock = pc.replace_substring_regex(clock, r"^(\d\d?)$", r"\1:00")
        if roles.time[0].kind == "number":
            date = pc.replace_substring_regex(date, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        return pc.binary_join_element_wise(
            pc.replace_substring_regex(date, r" 00:00:00[.0]*$", ""), clock, " "
        )
    parts = [pc.utf8_lpad(part, 2, "0") for part in parts] + ["00"] * (6 - len(parts))
    join = pc.binary_join_element_wise
    return join(join(*parts[:3], "-"), join(*parts[3:], ":"), " ")


def array(rows: pa.Table, name: str) -> np.ndarray:
    return rows[name].to_numpy()


def times_of(rows: pa.Table) -> Times:
    return Times(array(rows, "instant"), array(rows, "wall"))


def key_places(rows: pa.Table) -> tuple[list[str | None], np.ndarray]:
    """The different keys, and each row's place among them. Rows without keys all have the key None."""
    if "key" not in rows.column_names:
        return [None], np.zeros(len(rows), np.int32)
    keys = rows["key"].combine_chunks().dictionary_encode()
    return keys.dictionary.to_pylist(), np.asarray(keys.indices)


def rows_by_key(rows: pa.Table) -> dict[str | None, np.ndarray]:
    keys, places = key_places(rows)
    ends = np.bincount(places, minlength=len(keys)).cumsum()
    return dict(zip(keys, np.split(np.argsort(places, kind="stable"), ends[:-1]), strict=False))
