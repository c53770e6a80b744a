"""A table of any kind as named columns, and the times of its rows."""

import reprlib
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.column import check_column, is_frame, to_frame
from htmdet.check.timestamps import ISO_START, NO_TIME, Times, check_timestamps, epoch_instants
from htmdet.errors import InputError, InputTypeError


class Table(NamedTuple):
    columns: dict[Any, pd.Series]
    times: Times
    labels: pd.Index | None
    """The index of a pandas frame, for the result."""


def check_table(table: Any, timestamps: Any = None, names: Iterable[Any] | None = None) -> Table:
    """The columns called `names`, or else all but the time column.

    `table` is a pandas, polars or Arrow table, a mapping of columns, or rows. `timestamps` is a column or
    the name of one. Without it, times come from the index, or else from the only column that holds dates.
    """
    index = table.index if isinstance(table, pd.DataFrame) else None
    table, names = _named_columns(table), None if names is None else list(names)
    if timestamps is None and (timestamps := index_timestamps(index)) is None:
        timestamps = _time_column(table, names or ())
    time_name = timestamps if isinstance(timestamps, str | int) else None
    if time_name is not None:
        in_index = index is not None and time_name not in table and time_name in index.names
        timestamps = table.index.get_level_values(time_name) if in_index else _column(table, time_name)
    if names is None:
        names = [name for name in table if time_name is None or name != time_name]
    columns = {name: _column(table, name) for name in names}
    if not columns:
        raise InputError("the table has no column of values")
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"the columns differ in length, from {min(lengths)} to {max(lengths)} rows")
    return Table(columns, check_timestamps(timestamps, lengths.pop()), index)


def _named_columns(table: Any) -> Any:
    if is_frame(table):
        return to_frame(table)
    if isinstance(table, Mapping):
        return table
    if not isinstance(table, np.ndarray | list):
        raise InputTypeError(
            f"a table must be a DataFrame or a mapping of columns, not {type(table).__name__}"
        )
    try:
        return pd.DataFrame(table)
    except (ValueError, TypeError) as error:
        raise InputError(f"the table cannot be read as rows and columns: {error}") from None


def _column(table: Any, name: Any) -> pd.Series:
    if name not in table:
        raise InputError(f"there is no column {name!r} among {reprlib.repr(list(table))}")
    if isinstance(column := table[name], pd.DataFrame) and column.shape[1] > 1:
        raise InputError(f"{column.shape[1]} columns are called {name!r}")
    return check_column(column, f"column {name!r}")


def _time_column(table: Any, taken: Iterable[Any]) -> Any:
    """Numbers are never taken for times unasked: a byte counter looks just like an epoch."""
    if not isinstance(table, pd.DataFrame):
        return None
    others = [place for place, kind in enumerate(table.dtypes) if kind.kind not in "biuf"]
    dated = [table.columns[place] for place in others if _holds_dates(table.iloc[:, place])]
    dated = [name for name in dated if name not in taken]
    return dated[0] if len(dated) == 1 else None


def _holds_dates(items: pd.Series | pd.Index) -> bool:
    first = next(iter(items.dropna().array[:1]), None)
    if isinstance(first, str):
        return bool(ISO_START.match(first)) and first[7:8] == "-"
    return isinstance(first, date | np.datetime64 | pd.Period)


def index_timestamps(index: pd.Index | None) -> pd.Index | None:
    """The index if it holds times; None if it holds row numbers or other labels."""
    if index is None or isinstance(index, pd.RangeIndex | pd.MultiIndex):
        return None
    if index.dtype in (np.int64, np.float64):
        epochs = index.is_monotonic_increasing and (epoch_instants(index.to_numpy()) != NO_TIME).all()
        return index if epochs else None
    return index if _holds_dates(index) else None
