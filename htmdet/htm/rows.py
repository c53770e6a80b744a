"""Rows of active indices, from the caller's lists to a kernel's sets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from htmdet.compiled.bits import clear, set_bit
from htmdet.compiled.jit import stage
from htmdet.encoders import as_indices
from htmdet.errors import InputError

ROWS_PER_CALL = 16_384  # Python sees Ctrl-C only between calls
NO_ROOM, OUT_OF_RANGE = -1, -2  # why a step did nothing
NO_INDICES = np.zeros(0, np.int64)
_INDEX = np.dtype(np.int64)


def check_row(active: Any, size: int, what: str) -> np.ndarray:
    """Their range is left to `to_set`, which takes a fiftieth of the time that numpy would."""
    if (
        type(active) is np.ndarray
        and active.dtype is _INDEX
        and active.ndim == 1
        and len(active) != size
        and active.flags.carray
    ):
        return active
    try:
        return as_indices(active, size, what)
    except ValueError as error:
        raise InputError(str(error)) from None


def check_rows(rows: Iterable[Any], size: int, what: str) -> tuple[np.ndarray, np.ndarray]:
    """All rows' indices in one array, and the edges between rows."""
    checked = [check_row(row, size, f"each row's {what}") for row in rows]
    indices = np.concatenate([NO_INDICES, *checked])
    check_range(indices, size, what)
    return indices, np.cumsum([0, *map(len, checked)], dtype=np.int64)


def check_range(indices: np.ndarray, size: int, what: str) -> None:
    if len(wrong := indices[(indices < 0) | (indices >= size)]):
        raise InputError(f"{what} must be from 0 to {size - 1}, not {wrong[0]}")


@stage
def to_set(indices: np.ndarray, words: np.ndarray, size: int) -> bool:
    """Returns False if an index is out of range."""
    clear(words, len(words))
    for index in indices:
        if not 0 <= index < size:
            return False
        set_bit(words, index)
    return True
