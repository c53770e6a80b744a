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
    if score is None and not groups[1]:
        return groups
    if score is not None and not groups[0]:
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


def check_row(row: Any, names: Sequence[Name]) -> Mapping[Any, Any]:
    """A row may leave channels out, as missing, but not all of them."""
    entries = row if type(row) is dict else row.to_dict() if isinstance(row, pd.Series) else row
    if type(entries) is not dict and not isinstance(entries, Mapping):
        raise InputTypeError(f"a row must map channel names to values, not be {type(row).__name__}")
    if entries and names and entries.keys().isdisjoint(names):
        raise InputError(f"the row has none of the channels {reprlib.repr(list(names))}")
    return entries


def take_channels(table: Mapping[Any, Any], names: Sequence[Name], check: Callable[[Any], Any]) -> list[Any]:
    taken: list[Any] = []
    try:
        taken.extend(map(check, map(table.get, names)))
    except InputError as error:
        raise type(error)(f"channel {names[len(taken)]!r}: {error}") from None
    return taken


def split_columns(columns: Mapping[Any, Any], context: Sequence[Name]) -> tuple[list[Name], list[Name]]:
    """Score and context channels, where the user named none to score. Words are context."""
    words = [name for name in columns if name not in context and _holds_words(pd.Series(columns[name]))]
    scored = [name for name in columns if name not in context and name not in words]
    if not scored:
        raise InputError("there is no column of numbers to score")
    return scored, [*context, *words]


def _holds_words(column: pd.Series) -> bool:
    """A column with any number in it is meant to be scored, and its other entries are refused later."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return isinstance(column.dtype, pd.CategoricalDtype)
    symbols = check_symbols(column.dropna())
    return len(symbols) > 0 and all(isinstance(symbol, str) or symbol != symbol for symbol in symbols)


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
