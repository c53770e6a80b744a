"""Cells into rows of checked numbers and times.

Rows travel as Arrow tables, with the columns `row` (from 1), `usable`, `instant`, `wall`, `value0`... and,
where the input has them, `key`, `axis`, `context0`..., `late0`... and `raw`. A row that is not usable is
never scored.
"""

import reprlib
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.timestamps import NO_TIME, Times
from htmdet.errors import InputError
from htmdet.read.cells import FAULT, LINE, RAW, as_text, flags
from htmdet.read.numbers import usual_unit
from htmdet.read.roles import Roles

KEY_JOINT = "/"


class RowReader:
    def __init__(
        self, roles: Roles, complain: Callable[[str], None], most_complaints: int | None = None
    ) -> None:
        self.roles, self._complain, self._most_complaints = roles, complain, most_complaints
        self.rows = self.bad_rows = self.lost_rows = 0
        # Context with any word among its numbers, such as "off", is a category.
        self._categories = {column for column in roles.context if usual_unit(column.sample)[1] < 1}
        self._slashed_keys: dict[str, str] = {}

    def read(self, piece: pa.Table) -> pa.Table:
        count, roles = len(piece), self.roles
        usable = flags(piece[FAULT].is_null())
        faults = [(flags(pc.not_equal(piece[FAULT], "")), piece[FAULT], "", "")]
        instant = wall = np.full(count, NO_TIME)
        if roles.clock:
            (instant, wall), unreadable = roles.clock.read(cells := roles.clock.cells(piece))
            faults.append((unreadable, cells, roles.clock.name, "time"))
            usable &= ~unreadable
        rows = {"row": np.arange(self.rows + 1, self.rows + count + 1), "instant": instant, "wall": wall}
        if roles.keys:
            rows["key"] = self._keys(piece)
        if roles.axis:
            rows["axis"] = as_text(roles.axis.cells(piece))
        for role, columns in (("value", roles.values), ("context", roles.context), ("late", roles.late)):
            for number, column in enumerate(columns):
                cells = column.cells(piece)
                if column in self._categories:
                    rows[f"{role}{number}"] = pc.if_else(pc.equal(cells := as_text(cells), ""), None, cells)
                else:
                    rows[f"{role}{number}"], unreadable = column.reader.read(cells)
                    faults.append((unreadable, cells, column.label, "number"))
        bad = np.flatnonzero(np.logical_or.reduce([fault[0] for fault in faults]))
        for row in bad[: self._most_complaints and max(0, self._most_complaints - self.bad_rows)]:
            cause = next(
                cell_fault(cells[row].as_py(), name, kind) for mask, cells, name, kind in faults if mask[row]
            )
            self._complain(f"line {piece[LINE][row]}: {cause}")
        blank = np.isnan([rows[f"value{number}"][bad] for number in range(len(roles.values))]).all(axis=0)
        self.rows, self.bad_rows = self.rows + count, self.bad_rows + len(bad)
        self.lost_rows += int((blank | ~usable[bad]).sum())
        if RAW in piece.column_names:
            rows["raw"] = piece[RAW]
        return pa.table({**rows, "usable": usable})

    def _keys(self, piece: pa.Table) -> pa.Array:
        parts = (as_text(column.cells(piece)) for column in self.roles.keys)
        distinct = pc.binary_join_element_wise(*parts, "\x1f").dictionary_encode()
        # Names that look the same are: an accent may be a character of its own, and a space a no-break one.
        exact = [
            unicodedata.normalize("NFC", key).replace("\xa0", " ") for key in distinct.dictionary.to_pylist()
        ]
        keys = [key.replace("\x1f", KEY_JOINT) for key in exact]
        for key, parted in zip(keys, exact, strict=True):
            if KEY_JOINT in parted and key != parted and self._slashed_keys.setdefault(key, parted) != parted:
                raise InputError(
                    f"two series would both be called {key!r}: give the --key columns in another order"
                )
        return pa.array(keys, pa.string()).take(distinct.indices)


def cell_fault(cell: object, name: str, kind: str) -> str:
    if cell is None:
        return f"it has no {name!r}"
    return f"{reprlib.repr(str(cell))} in column {name!r} is not a {kind}" if kind else str(cell)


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
