"""Whole columns of a file of scores or labels, read as `htmdet detect` reads them. A bad line is an error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from htmdet.check.timestamps import Times
from htmdet.errors import InputError
from htmdet.evaluate.check import Flags, check_flags
from htmdet.read.clock import find_clock
from htmdet.read.columns import Column, Table, listed
from htmdet.read.hints import says_none
from htmdet.read.names import is_label_name, plain, vocabulary
from htmdet.read.roles import Roles
from htmdet.read.rows import RowReader, array, times_of
from htmdet.read.times import TimeReader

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
    except MemoryError:
        raise InputError(f"{path}: out of memory") from None


def pick(table: Table, asked: str | None, fits: Callable[[Column], bool], option: str) -> Column | None:
    """The column asked for, or else the only one that fits."""
    found = [table.find(asked)] if asked else list(filter(fits, table.columns))
    if len(found) > 1:
        raise InputError(f"choose one of {listed(found)} with {option}")
    return found[0] if found else None


def _rows(
    table: Table, clock: TimeReader | None = None, values: Sequence[Column] = (), keys: Sequence[Column] = ()
) -> pa.Table:
    def refuse(fault: str) -> NoReturn:
        raise InputError(fault)

    reader = RowReader(Roles(clock, None, [*values], [], [*keys], {}), refuse)
    return pa.concat_tables(map(reader.read, table.pieces()))


def texts(column: Column) -> np.ndarray:
    return array(_rows(column.table, keys=[column]), "key")


def numbers(column: Column) -> np.ndarray:
    column.check_numbers()
    return array(_rows(column.table, values=[column]), "value0").copy()


def flags(column: Column) -> Flags:
    if column.kind != "text":
        return check_flags(numbers(column), f"column {column.name!r}")
    places, words = pd.factorize(texts(column))
    for word in words:
        if plain(word) not in NORMAL_WORDS and not is_label_name(word):
            raise InputError(f"{word[:60]!r} in column {column.name!r} is neither normal nor anomaly")
    return np.array([plain(word) not in NORMAL_WORDS for word in words])[places]


def row_times(table: Table) -> Stamps | None:
    """Each row's time, from the columns that `htmdet detect` would take it from."""
    if says_none(asked := table.hints.time):
        return None
    if asked:
        return times([table.find(name) for name in asked])
    clock, _ = find_clock([], [column for column in table.columns if column.kind != "text"], table.hints)
    return times(clock.columns) if clock else None


def times(columns: list[Column]) -> Stamps:
    table = columns[0].table
    clock, _ = find_clock(columns, [], table.hints) if columns[0].kind != "text" else (None, None)
    if not clock:
        raise InputError(f"column {columns[0].name!r} holds no times")
    return Stamps(times_of(_rows(table, clock)), clock.zoned or clock.form == "epoch")
