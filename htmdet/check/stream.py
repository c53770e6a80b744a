"""Values and timestamps together, as `run` takes them."""

import reprlib
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.column import is_frame
from htmdet.check.table import check_table, index_timestamps
from htmdet.check.timestamps import Times, check_timestamps
from htmdet.check.values import check_values
from htmdet.errors import InputError


def check_stream(values: Any, timestamps: Any) -> tuple[np.ndarray, Times, pd.Index | None]:
    """`values` is a column, or a table with one column of values, whose time column may be named."""
    if is_frame(values):
        columns, times, index = check_table(values, timestamps)
        return check_values(_value_column(columns)), times, index
    index = values.index if isinstance(values, pd.Series) else None
    numbers = check_values(values)
    if index is not None and isinstance(timestamps, str) and timestamps in index.names:
        timestamps = index.get_level_values(timestamps)
    return (
        numbers,
        check_timestamps(index_timestamps(index) if timestamps is None else timestamps, len(numbers)),
        index,
    )


def _value_column(columns: dict[Any, pd.Series]) -> pd.Series:
    """The only column, or the only one of numbers, or `value`. Text that varies may name several series."""
    numeric = [name for name, column in columns.items() if column.dtype.kind in "biuf"]
    chosen = ["value"] if "value" in numeric else numeric or list(columns)
    others = (column for name, column in columns.items() if name not in numeric + chosen)
    if len(chosen) != 1 or any(column.astype(str).nunique() > 1 for column in others):
        raise InputError(
            f"values must be a single column, but the table has {reprlib.repr(list(columns))}: "
            "pass one of them, or use MultiDetector for channels and Fleet for separate series"
        )
    return columns[chosen[0]]
