"""Keys, which name the streams of a fleet: strings, numbers, or tuples of those."""

import reprlib
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.column import check_column, is_frame, to_frame
from htmdet.errors import InputError, InputTypeError

Key = str | int | float | tuple["Key", ...]


def check_key(key: Any) -> Key:
    """The key in plain Python types, which survive saving."""
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, tuple):
        return tuple(map(check_key, key))
    if isinstance(key, np.integer | np.floating | np.bool_):
        key = key.item()
    if isinstance(key, int | float) and key == key:
        return key
    if key is None or key is pd.NA or key is pd.NaT or isinstance(key, float):
        raise InputError("a key is missing: every row must name its stream")
    raise InputTypeError(
        f"a key must be a string, a number or a tuple of those, not {type(key).__name__} {reprlib.repr(key)}"
    )


def check_keys(keys: Any, rows: int) -> tuple[list[Key], np.ndarray]:
    """The distinct keys in order of first sight, and each row's place among them."""
    if is_frame(keys):
        items = list(to_frame(keys).itertuples(index=False, name=None))
    else:
        items = (keys if isinstance(keys, pd.MultiIndex) else check_column(keys, "keys")).tolist()
    if len(items) != rows:
        raise InputError(f"there are {rows} values but {len(items)} keys")
    try:
        places = {key: place for place, key in enumerate(map(check_key, dict.fromkeys(items)))}
    except InputError, TypeError:
        for row, key in enumerate(items):
            try:
                check_key(key)
            except InputError as error:
                raise type(error)(f"{error} (at position {row})") from None
        raise
    # numpy sorts narrow integers by radix, in linear time.
    return list(places), np.fromiter(map(places.__getitem__, items), np.min_scalar_type(len(places)), rows)
