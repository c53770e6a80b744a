"""What every file format is read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

# The same column's cells in other batches of a file, for when one batch leaves its format in doubt.
Lookahead = Callable[[], Iterator[pa.Array]]
HEAD_BATCHES = 4


class Batch(NamedTuple):
    columns: list[pa.Array]
    """Text, or numbers or timestamps where the format has them. Null text is a cell that the row lacks."""
    lines: np.ndarray
    """Each row's line number."""
    faults: dict[int, str]
    """What is wrong with each line that could not be split into cells, by line number."""


@dataclass
class Table:
    names: list[str]
    first: Batch
    batches: Callable[[], Iterator[Batch]]
    """Every batch, from the first. A file can be gone through many times, a live pipe once."""
    separator: str = ","
    live: bool = False
    passed_over: Sequence[int] = ()

    @cached_property
    def head(self) -> list[Batch]:
        return [self.first] if self.live else list(islice(self.batches(), HEAD_BATCHES))

    def lookahead(self, column: int, far: bool) -> Lookahead | None:
        if self.live:
            return None
        return lambda: (batch.columns[column] for batch in (self.batches() if far else self.head))


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type)


def flags(mask: pa.Array) -> np.ndarray:
    return np.array(mask.fill_null(False))


def batch_of_rows(
    rows: list[list[str | None]], width: int, lines: list[int], faults: dict[int, str]
) -> Batch:
    columns = [
        pa.array([row[i] if i < len(row) else None for row in rows], pa.string()) for i in range(width)
    ]
    return Batch(columns, np.array(lines, np.int64), faults)
