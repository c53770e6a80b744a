"""Channel names, and a caller's table or row as one array for each channel."""

import math
import reprlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.column import check_column
from htmdet.check.values import check_value, check_values
from htmdet.errors import ConfigError, InputError, InputTypeError

Name = str | int


def check_names(score: Any, context: Any) -> tuple[tuple[Name, ...], tuple[Name, ...]]:
    """Sorted, so that nothing can depend on the order in which they were given."""
    groups = sorted_names(score, "score_channels"), sorted_names(context, "context_channels")
    if not groups[0]:
        raise ConfigError("score_channels must name at least one column")
    [(name, times)] = Counter(groups[0] + groups[1]).most_common(1)
    if times > 1:
        raise ConfigError(f"the channel {name!r} is named twice: each is either scored or context")
    return groups


def sorted_names(names: Any, what: str) -> tuple[Name, ...]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    plain = [name.item() if isinstance(name, np.generic) else name for name in listed if names is not None]
    if not all(isinstance(name, str | int) for name in plain):
        raise ConfigError(f"{what} must be a list of column names, not {reprlib.repr(names)}")
    return tuple(sorted(plain, key=repr))


def check_table(table: Any) -> pd.DataFrame | Mapping[Name, Any]:
    if hasattr(table, "to_pandas"):  # Arrow and Polars
        return table.to_pandas()
    if isinstance(table, pd.DataFrame | Mapping):
        return table
    if isinstance(table, np.ndarray | list):
        try:
            return pd.DataFrame(table)
        except (ValueError, TypeError) as error:
            raise InputError(f"the table cannot be read as rows and columns: {error}") from None
    raise InputTypeError(f"a table must be a DataFrame or a mapping of columns, not {type(table).__name__}")


def check_row(row: Any, names: Sequence[Name]) -> Mapping[Name, Any]:
    """A row may leave channels out, as missing, but not all of them."""
    entries = row.to_dict() if isinstance(row, pd.Series) else row
    if not isinstance(entries, Mapping):
        raise InputTypeError(f"a row must map channel names to values, not be {type(row).__name__}")
    if entries and not any(name in entries for name in names):
        raise InputError(f"the row has none of the channels {reprlib.repr(list(names))}")
    return {name: entries.get(name) for name in names}


def take_channels(table: Any, names: Sequence[Name], check: Callable[[Any], Any]) -> list[Any]:
    taken = []
    for name in names:
        if name not in table:
            raise InputError(f"there is no column {name!r} among {reprlib.repr(list(table))}")
        if isinstance(entry := table[name], pd.DataFrame):
            raise InputError(f"{entry.shape[1]} columns are called {name!r}")
        try:
            taken.append(check(entry))
        except InputError as error:
            raise type(error)(f"channel {name!r}: {error}") from None
    return taken


def check_symbol(entry: Any) -> float | str:
    """A context entry as a float, NaN if missing, or as text. 1, 1.0, True and "1" are the same."""
    if isinstance(entry, str):
        try:
            return check_value(float(entry))
        except ValueError:
            return str.__str__(entry) or math.nan
    if not isinstance(entry, Hashable):
        raise InputTypeError(f"context must be a number or a category, not {type(entry).__name__}")
    if isinstance(entry, Real | Decimal | np.bool_) and not isinstance(entry, np.timedelta64):
        return check_value(entry)
    return math.nan if pd.isna(entry) else str(entry)


def check_symbols(entries: Any) -> np.ndarray:
    column = check_column(entries, "context")
    if column.dtype.kind in "biuf":
        return check_values(column)
    try:
        places, distinct = pd.factorize(column)
    except TypeError:
        raise InputTypeError("context must be numbers or categories, not lists or the like") from None
    return np.array([*map(check_symbol, distinct), math.nan], object)[places]
