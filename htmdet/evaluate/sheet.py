"""A file of scores or labels, whose columns are found by name and read when asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.timestamps import Times
from htmdet.errors import InputError
from htmdet.evaluate.check import Flags, check_flags
from htmdet.read.frame import read_column
from htmdet.read.hints import Hints
from htmdet.read.names import is_label_name, plain, vocabulary
from htmdet.read.roles import Roles, find_time
from htmdet.read.rows import cell_fault, text, time_cells
from htmdet.read.survey import Column, Survey, listed
from htmdet.read.table import open_table

NORMAL_WORDS = vocabulary("normal ok none benign good") | {""}


class Stamps(NamedTuple):
    times: Times
    zoned: bool  # whether they are instants, and not readings of some wall clock

    def to_index(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.times.instant.view("datetime64[ns]"), tz="UTC" if self.zoned else None)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


class Sheet:
    def __init__(self, path: Path, hints: Hints) -> None:
        self.survey = Survey(open_table(path, hints), hints)
        self.columns = self.survey.columns
        self._batches = list(self.survey.table.batches())
        for batch in self._batches:
            for line, fault in batch.faults.items():
                raise InputError(f"line {line}: {fault}")
        self._batches = [batch for batch in self._batches if len(batch.lines)]
        self.rows = sum(len(batch.lines) for batch in self._batches)

    def pick(self, asked: str | None, fits: Callable[[Column], bool], option: str) -> Column | None:
        """The column asked for, or else the only one that fits."""
        found = [self.survey.find(asked)] if asked else list(filter(fits, self.columns))
        if len(found) > 1:
            raise InputError(f"choose one of {listed(found)} with {option}")
        return found[0] if found else None

    def texts(self, column: Column) -> np.ndarray:
        return np.concatenate([text(batch.columns[column.place]) for batch in self._batches])

    def numbers(self, column: Column) -> np.ndarray:
        if column.kind == "empty":
            return np.full(self.rows, np.nan)
        if (cells := read_column(column, self._batches)).dtype != float:
            raise InputError(
                f"column {column.name!r} holds no numbers: it starts with {column.sample[0][:60]!r}"
            )
        return cells

    def flags(self, column: Column) -> Flags:
        if column.kind != "text":
            return check_flags(self.numbers(column), f"column {column.name!r}")
        places, words = pd.factorize(self.texts(column))
        for word in words:
            if plain(word) not in NORMAL_WORDS and not is_label_name(word):
                raise InputError(f"{word[:60]!r} in column {column.name!r} is neither normal nor anomaly")
        return np.array([plain(word) not in NORMAL_WORDS for word in words])[places]

    def row_times(self) -> Stamps | None:
        """Each row's time, from the columns that `htmdet detect` would take it from."""
        asked = self.survey.hints.time
        if [name.lower() for name in asked] == ["none"]:
            return None
        columns = [self.survey.find(name) for name in asked] or find_time(self.columns, True, self.survey)
        return (
            self.times(columns) if asked or len(columns) > 1 or any(c.time_form() for c in columns) else None
        )

    def times(self, columns: list[Column]) -> Stamps:
        name, form = columns[0].name, "text" if len(columns) > 1 else columns[0].time_form(asked=True)
        if not form:
            raise InputError(f"column {name!r} holds no times")
        reader, roles, parts = columns[0].time_reader(form), Roles(columns, form, None, [], [], []), []
        for batch in self._batches:
            times, unreadable = reader.read(cells := time_cells(batch, roles))
            for row in np.flatnonzero(unreadable):
                raise InputError(f"line {batch.lines[row]}: {cell_fault(cells[row].as_py(), name, 'time')}")
            parts.append(times)
        return Stamps(Times(*map(np.concatenate, zip(*parts, strict=True))), reader.zoned or form == "epoch")
