"""One column of anything, as a pandas Series."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from htmdet.errors import InputError, InputTypeError


def is_frame(items: Any) -> bool:
    """True of a pandas, polars or Arrow table."""
    return isinstance(items, pd.DataFrame) or (hasattr(items, "to_pandas") and hasattr(items, "schema"))


def to_frame(table: Any) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else table.to_pandas()


def check_column(items: Any, what: str) -> pd.Series:
    if isinstance(items, pd.Series):
        return items
    if is_frame(items) and items.shape[1] == 1:
        return to_frame(items).iloc[:, 0]
    if isinstance(items, str | bytes | Mapping | Set) or not isinstance(items, Iterable):
        raise InputTypeError(f"{what} must be a list, an array or a Series, not {type(items).__name__}")
    if len(shape := getattr(items, "shape", [0])) != 1:
        raise InputError(f"{what} must be a single column, not of shape {shape}")
    if isinstance(items, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(items)
    if hasattr(items, "to_pandas"):  # Arrow and Polars, whose time zones numpy would drop
        return check_column(items.to_pandas(), what)
    if isinstance(items, np.ndarray) and items.dtype.kind in "biufM":
        return pd.Series(items, copy=False)
    # Left to infer, pandas would round nanosecond epochs beside a None.
    return pd.Series(list(items), dtype=object)
