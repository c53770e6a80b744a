"""Making and enlarging the arrays that hold state."""

import functools
import math
from typing import Any

import numpy as np

GROWTH = 1.0625  # a trade between spare memory and the number of times that arrays are copied
CACHE_LINE, SMALL_BYTES = 64, 2048
LARGE_BYTES = 1 << 20  # from here arrays double, for the system gives them pages only as they are written


def record(**fields: Any) -> np.ndarray:
    """Named numbers that a kernel can change, as an array of one record. Each takes its value's type."""
    kinds = tuple((name, "f8" if isinstance(value, float) else "i8") for name, value in fields.items())
    return np.array([tuple(fields.values())], dtype=_record_type(kinds))


@functools.cache
def _record_type(kinds: tuple[tuple[str, str], ...]) -> np.dtype:
    """Shared, because a type takes far more memory than its record."""
    return np.dtype(list(kinds))


def zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two.

    A small array is not worth the second object that this takes.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= SMALL_BYTES:
        return np.zeros(shape, dtype)
    raw = np.zeros(size + CACHE_LINE, dtype=np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def twin(array: np.ndarray) -> np.ndarray:
    return array.copy() if array.nbytes <= SMALL_BYTES else resized(array, len(array))


def resized(array: np.ndarray, rows: int) -> np.ndarray:
    """A copy with `rows` rows, at least as many as before; the new ones are zero."""
    larger = zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def with_room(array: np.ndarray, rows: int, spare: int) -> np.ndarray:
    """The array itself if it has `rows` rows and some to spare, or else a copy with about `spare` more.

    An array that is nearly full grows along with the one that is, which saves a pause of its own.
    """
    spare, growth = min(spare, 2 * rows), GROWTH if array.nbytes < LARGE_BYTES else 2
    return array if len(array) >= rows + spare // 2 else resized(array, max(int(rows * growth), rows + spare))
