"""Values and timestamps together, as `run` takes them."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.timestamps import ISO_START, NO_TIME, Times, check_timestamps, epoch_instants
from htmdet.check.values import check_values
from htmdet.errors import InputError

BUDGET_NEEDS_TIME = "alarms_per_day needs a timestamp on every row"


def check_stream(values: Any, timestamps: Any) -> tuple[np.ndarray, Times, pd.Index | None]:
    index = values.index if isinstance(values, pd.Series) else None
    numbers = check_values(values)
    return (
        numbers,
        check_timestamps(index_timestamps(index) if timestamps is None else timestamps, len(numbers)),
        index,
    )


def check_budget_times(values: np.ndarray, times: Times) -> None:
    """An alarm budget runs on the clock. `values` has a row for each time, of one channel or several."""
    if not np.isnan(values[times.instant == NO_TIME]).all():
        raise InputError(BUDGET_NEEDS_TIME)


def index_timestamps(index: pd.Index | None) -> pd.Index | None:
    """The index if it holds times; None if it holds row numbers or other labels."""
    if index is None or isinstance(index, pd.RangeIndex | pd.MultiIndex):
        return None
    if index.dtype in (np.int64, np.float64):
        epochs = index.is_monotonic_increasing and (epoch_instants(index.to_numpy()) != NO_TIME).all()
        return index if epochs else None
    first = next(iter(index.dropna()[:1]), None)
    if isinstance(first, str):
        return index if ISO_START.match(first) and first[7:8] == "-" else None
    return index if isinstance(first, date | np.datetime64 | pd.Period) else None
