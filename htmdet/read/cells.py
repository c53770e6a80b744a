"""What every format is read into: pieces of a table.

A piece is an Arrow table with a column for each field, and LINE and FAULT beside them. A column holds text,
unless its format knows numbers and times. Null text is a cell that its line lacks. RAW holds lines that an
output may pass on.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.read.limits import check_width

LINE, FAULT, RAW = "\0line", "\0fault", "\0raw"


@dataclass
class Content:
    """The pieces are read as they are asked for, and may add remarks."""

    format: str
    pieces: Iterator[pa.Table]
    live: bool = False
    """Whether the pieces come from a pipe that must not be waited on."""
    separator: str = ","
    series: list[str] = field(default_factory=list)
    """The columns that the format itself says tell series apart."""
    remarks: list[str] = field(default_factory=list)


def make_piece(cells: Mapping[str, Any], lines: Any, faults: Mapping[int, str] | None = None) -> pa.Table:
    """`faults` says, by row, why a line could not be split into cells."""
    check_width(len(cells))
    causes = [faults.get(row) for row in range(len(lines))] if faults else pa.nulls(len(lines), pa.string())
    return pa.table({**cells, LINE: pa.array(lines, pa.int64()), FAULT: causes})


def unique_names(names: Sequence[str]) -> list[str]:
    """Each name, with the column's number if that alone does not tell it from the others."""
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {number})".lstrip()
        for number, name in enumerate(names, 1)
    ]


def joined(pieces: Sequence[pa.Table]) -> pa.Table:
    """One piece. A field of JSON may hold numbers in one and text in the next, so all become text."""
    texts = (piece.cast(pa.schema(dict.fromkeys(piece.column_names, pa.string()))) for piece in pieces)
    return pa.concat_tables(texts, promote_options="default")


def flags(mask: pa.Array) -> np.ndarray:
    return np.array(mask.fill_null(False))


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))


def as_text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def spread(items: Any, count: int = 30) -> Any:
    """About `count` items, from all through."""
    return items[:: max(1, len(items) // count)]
