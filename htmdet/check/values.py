"""Values: any real number. NaN, None, pd.NA and the infinities all become NaN, which means missing."""

import math
import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.column import check_column
from htmdet.errors import InputTypeError

NUMBERS = (float, int, np.floating, np.integer, np.bool_, Decimal, Real)  # Real is slow to test, so last
PLAIN_NUMBERS = {"floating", "integer", "mixed-integer-float", "boolean", "empty"}


def check_value(value: Any) -> float:
    if type(value) is not float:
        value = to_float(value)
    return value if value - value == 0.0 else math.nan


def to_float(value: Any) -> float:
    if isinstance(value, NUMBERS) and not isinstance(value, np.timedelta64):
        try:
            return float(value)
        except OverflowError, ValueError:  # an integer past 1e308, a signalling NaN
            return math.nan
    if value is None or value is pd.NA or value is pd.NaT or value is np.ma.masked:
        return math.nan
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return to_float(value[()])
    raise InputTypeError(
        f"a value must be a number or None, not {type(value).__name__} {reprlib.repr(value)}"
    )


def check_values(values: Any) -> np.ndarray:
    """Always a new, writable, contiguous array, so that the kernels are compiled for one array type."""
    column = check_column(values, "values")
    if column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column, skipna=False) in PLAIN_NUMBERS:
        try:
            numbers = column.to_numpy(np.float64, na_value=np.nan)
            return np.where(np.isfinite(numbers), numbers, np.nan)
        except OverflowError:
            pass
    numbers = np.empty(len(column))
    for row, value in enumerate(column):
        try:
            numbers[row] = check_value(value)
        except InputTypeError as error:
            raise InputTypeError(f"{error} (at position {row})") from None
    return numbers
