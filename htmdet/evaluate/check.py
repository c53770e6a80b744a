"""Flags as callers pass them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from htmdet.check.values import check_values
from htmdet.errors import InputError

Flags = NDArray[np.bool_]


def check_flags(flags: Any, what: str) -> Flags:
    """True and 1 are flagged; False, 0 and missing entries are not."""
    if isinstance(flags, np.ndarray) and flags.dtype == bool and flags.ndim == 1:
        return flags
    numbers = check_values(flags)
    if (odd := (numbers != 0) & (numbers != 1) & ~np.isnan(numbers)).any():
        row = odd.argmax()
        raise InputError(f"{what} must be true or false, 1 or 0, not {numbers[row]:g} (at position {row})")
    return numbers == 1
