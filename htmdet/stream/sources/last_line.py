"""A last line with no line end may be half written, as 561.0 cut to 5. It waits in the state."""

from typing import Any

import numpy as np
import pyarrow as pa

from htmdet.read.rows import array
from htmdet.stream.console import say


class LastLine:
    """A held row gives way to the same row written whole. If the input goes on without it, it was whole."""

    def __init__(self, held: list[dict[str, Any]]) -> None:
        self.held = held

    def settled(self, rows: pa.Table, cut_row: int | None) -> pa.Table:
        """Of the new `rows`, those to score now, after any held rows that they bear out."""
        if self.held and len(rows):
            rows = self._with_released(rows)
        if cut_row is None or not (cut := array(rows, "row") == cut_row).any():
            return rows
        say("the last line has no line end and may be half written: it waits for the next run")
        held = rows.filter(cut & array(rows, "usable") & (array(rows, "side") == 0)).to_pylist()
        self.held += [row | {"row": 0} for row in held if _has_value(row)]
        return rows.filter(~cut)

    def _with_released(self, rows: pa.Table) -> pa.Table:
        instants, usable = array(rows, "instant"), array(rows, "usable")
        keys = array(rows, "key") if "key" in rows.column_names else np.full(len(rows), None)
        waiting, released = [], []
        for row in self.held:
            later = instants[usable & (keys == row.get("key")) & (instants >= row["instant"])]
            if not len(later):
                waiting.append(row)
            elif row["instant"] not in later:
                released.append(row)
        self.held = waiting
        return pa.concat_tables([pa.Table.from_pylist(released, rows.schema), rows]).combine_chunks()


def _has_value(row: dict[str, Any]) -> bool:
    return any(name.startswith("value") and cell == cell for name, cell in row.items())
