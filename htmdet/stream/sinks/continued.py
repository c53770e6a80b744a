"""An output file that goes on from run to run, with every row once.

The state notes how much of the file it has learnt. Lines beyond that were written by a run that was killed.
They stay, since their rows may never come again, and are not written a second time if they do.
"""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pydantic import BaseModel

BLOCK_BYTES = 1 << 20
LONGEST_LINE = 1 << 24


class Written(BaseModel):
    """How much of which file holds rows that the state has learnt."""

    path: str
    bytes: int


def read_headings(path: Path) -> list[str]:
    with open(path, "rb") as file:
        line = file.readline(LONGEST_LINE)
    text = line.decode("utf-8-sig", "replace").replace("\0", "")
    return next(csv.reader(text.splitlines()[:1]), []) if line.endswith(b"\n") else []


def drop_torn_line(file: BinaryIO) -> int:
    """Cut off what follows the last line end, and return the new size."""
    end = file.seek(0, os.SEEK_END)
    while end:
        file.seek(start := max(0, end - BLOCK_BYTES))
        if (at := file.read(end - start).rfind(b"\n")) >= 0:
            end = start + at + 1
            break
        end = start
    file.truncate(end)
    return file.seek(end)


class Leftover:
    """The rows in `file` from its present offset on, known by the first `inputs` of its `width` columns."""

    def __init__(self, file: BinaryIO, inputs: int, width: int) -> None:
        self._inputs, self._width = inputs, width
        found = np.concatenate([np.zeros(0, np.uint64), *self._identities(file)])
        self._rows, self._counts = np.unique(found, return_counts=True)

    def __bool__(self) -> bool:
        return bool(self._counts.any())

    def unwritten(self, lines: memoryview) -> np.ndarray:
        """Which of these lines the file lacks. The others are ticked off."""
        rows = np.concatenate(list(self._identities(io.BytesIO(lines))))
        places = np.minimum(np.searchsorted(self._rows, rows), len(self._rows) - 1)
        earlier_twins = pd.Series(rows).groupby(rows).cumcount().to_numpy()
        written = (self._rows[places] == rows) & (earlier_twins < self._counts[places])
        np.subtract.at(self._counts, places[written], 1)
        return ~written

    def _identities(self, file: Any) -> Iterator[np.ndarray]:
        names = [str(place) for place in range(self._width)]
        inputs = names[: self._inputs]
        with pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=LONGEST_LINE),
            pyarrow.csv.ParseOptions(newlines_in_values=True, invalid_row_handler=lambda row: "skip"),
            pyarrow.csv.ConvertOptions(
                include_columns=inputs, column_types=dict.fromkeys(inputs, pa.binary())
            ),
        ) as blocks:
            for block in blocks:
                # One run may write a timestamp to the second, and another to the millisecond.
                stamps = pc.replace_substring_regex(block[0], r"(?:\.0+|(\.\d*[1-9])0*)($|[-+])", r"\1\2")
                rows = pc.binary_join_element_wise(stamps, *block.columns[1:], b",")
                yield pd.util.hash_array(rows.to_numpy(zero_copy_only=False), categorize=False)
