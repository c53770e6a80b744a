"""What a pipe shows only after its first rows have settled the roles."""

import pyarrow as pa

from htmdet.errors import InputError
from htmdet.read.columns import Column, Table, listed
from htmdet.read.keys import find_keys
from htmdet.read.names import plain
from htmdet.read.roles import LABELS, Roles, why_no_reading

EARLY_ROWS = 100


class LateSigns:
    def __init__(self, table: Table, roles: Roles, late: list[Column]) -> None:
        """Columns whose readings begin late are added to `late`."""
        self._table, self._roles, self._late = table, roles, late
        self._first: list[pa.Table] = []
        self._rows, self.early = 0, True
        self._open = not table.hints.values and "value" not in map(plain, roles.value_names)
        doubtful = {column for column, why in roles.left_out.items() if why in ("text", "empty", LABELS)}
        self._settled = {column for column in table.by_label.values() if column not in doubtful}

    def look_at(self, piece: pa.Table) -> None:
        self.early, self._rows = self._rows < EARLY_ROWS, self._rows + len(piece)
        if self._rows > self._table.rows:
            self._look_for_readings(piece)
        if self.early and not (self._table.hints.keys or self._roles.keys):
            self._first.append(piece)
            if self._rows >= EARLY_ROWS and len(self._first) > 1:
                self._look_for_keys(pa.concat_tables(self._first, promote_options="default"))

    def _look_for_readings(self, piece: pa.Table) -> None:
        table = self._table
        table.add_columns(piece)
        for old in (column for column in table.by_label.values() if column not in self._settled):
            (column := Column(table, old.label, old.place)).survey(piece)
            if column.kind == "number" and not why_no_reading(column):
                self._settled.add(old)
                fate = "are scored on their own" if self._open else "are not scored: add them with --value"
                table.remark(f"the numbers of {old.label!r} begin late, and {fate}")
                self._late += [column] * self._open

    def _look_for_keys(self, sample: pa.Table) -> None:
        try:
            if keys := find_keys(sample, self._roles):
                self._table.remark(f"it holds a series for each {listed(keys)}, scored as one: pass --key")
        except InputError as doubt:
            self._table.remark(str(doubt))
