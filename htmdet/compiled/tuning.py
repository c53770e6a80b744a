"""Settings as kernels read them."""

import functools
from typing import Any

import numpy as np

from htmdet.compiled.arrays import record


@functools.lru_cache(maxsize=256)
def constants(settings: Any) -> np.ndarray:
    """The numbers of a group of settings, as one record that all its users share. None becomes infinity."""
    numbers = {name: np.inf if value is None else value for name, value in settings}
    return record(**{name: float(value) for name, value in numbers.items() if isinstance(value, int | float)})
