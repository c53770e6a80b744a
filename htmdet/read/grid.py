"""Rows of cells, from a text or a sheet, as a table: without its titles, comments, rules and totals."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.cells import Content, flags, make_piece, matches, unique_names
from htmdet.read.header import HEAD_ROWS, TYPED, Header, find_header, is_comment, kind_of

# These match a row's cells, joined by tabs.
TOTAL = r"\s*(grand |sub-?)?(totals?|sum|summe|gesamt|average|avg|mean|min(imum)?|max(imum)?):? *\t"
RULE = r"[-+=:\s]*(---|===)[-+=:\s]*$|\(\d+ rows?\)$|\d+ rows? in set"  # as SQL shells print


class Grid(NamedTuple):
    lines: np.ndarray
    cells: pa.Array
    """A list for each line; null where its quotes do not match."""

    @classmethod
    def of(cls, rows: Mapping[int, Sequence[str] | None]) -> Self:
        return cls(np.fromiter(rows, np.int64), pa.array(rows.values(), pa.list_(pa.string())))

    def filter(self, keep: np.ndarray) -> Self:
        return self if keep.all() else type(self)(self.lines[keep], self.cells.filter(keep))


def grid_content(
    format: str, head: Grid, grids: Iterable[Grid], live: bool = False, separator: str = ","
) -> Content:
    """The header is looked for in `head`. `grids` has all the rows, those too."""
    rows = dict(
        zip(head.lines.tolist(), (row or ['"'] for row in head.cells[:HEAD_ROWS].to_pylist()), strict=False)
    )
    if len(broken := head.lines[flags(head.cells.is_null())]) > max(len(head.lines) / 2, 5):
        raise InputError(
            f"the quotes of most lines do not match, as on line {broken[0]}: inside quotes, write one as two"
        )
    header = find_header({line: [cell.strip() for cell in row] for line, row in rows.items()}, separator)
    above = {line: row for line, row in rows.items() if line < header.first_row and header.line}
    headings = {line: text for line, row in above.items() if re.search(r"[^\W\d]", text := "\t".join(row))}
    remarks = [f"line {line} is taken for part of the header" for line in headings if line > header.line]
    names = unique_names(header.names)
    grouped = next((row for row in above.values() if row[0] == "#group"), ())  # InfluxDB's annotation
    series = [name for name, flag in zip(names, grouped, strict=False) if flag == "true"]

    def pieces() -> Iterator[pa.Table]:
        for grid in grids:
            yield to_piece(grid.filter(are_rows(grid, header, [*headings.values()], remarks)), names)

    return Content(
        format,
        pieces(),
        live,
        separator,
        [name for name in series if name not in ("_start", "_stop")],
        remarks,
    )


def are_rows(grid: Grid, header: Header, headings: list[str], remarks: list[str]) -> np.ndarray:
    texts = pc.binary_join(grid.cells, "\t")
    keep = (grid.lines >= header.first_row) & ~flags(pc.is_in(texts, pa.array(headings, pa.string())))
    if kind_of(header.names[0]) == "time":  # sar repeats its header, with the time of day
        keep &= ~flags(pc.ends_with(texts, "\t".join(header.names[1:])))
    for row in np.flatnonzero(keep & matches(texts, rf"(?i)^(\s*$|#|```|{RULE}|{TOTAL})")):
        keep[row] = is_reading(grid.cells[row].as_py(), header.kinds)
        if not keep[row] and re.match(TOTAL, texts[row].as_py(), re.IGNORECASE):
            remarks.append(f"line {grid.lines[row]} is taken for a total, and left out")
    return keep


def is_reading(cells: list[str], kinds: list[str]) -> bool:
    """Of a row that looks like a comment or a total. A series may be called "max" or "#web"."""
    if cells[0].startswith("#") and not is_comment(cells[0]):
        return True
    if len(kinds) == len(cells) == 1:
        return kind_of(cells[0]) == "missing"
    pairs = [(usual, kind_of(cell)) for usual, cell in zip(kinds, cells, strict=False) if usual in TYPED]
    stamps = [pair for pair in pairs if pair[0] == "time"] or pairs[:1]
    return kinds[0] == "text" and any(usual == kind for usual, kind in stamps)


def to_piece(grid: Grid, names: list[str]) -> pa.Table:
    cells, width = grid.cells, len(names)
    starts, counts = np.asarray(cells.offsets)[:-1], np.diff(cells.offsets)
    faults = dict.fromkeys(np.flatnonzero(flags(cells.is_null())).tolist(), "its quotes do not match")
    if (counts > width).any():  # empty cells at the end are harmless
        for row in np.flatnonzero(matches(pc.binary_join(pc.list_slice(cells, width), ""), r"\S")).tolist():
            faults[row], counts[row] = f"it has {counts[row]} cells, not {width}", 0
    columns = (cells.values.take(pa.array(starts + at, mask=counts <= at)) for at in range(width))
    return make_piece(dict(zip(names, columns, strict=True)), grid.lines, faults)
