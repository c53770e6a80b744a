"""The plain scalar encoder: a run of bits that slides along as the value grows."""

import numpy as np


def scalar(bits: int, active: int, periodic: bool = False) -> np.ndarray:
    """A row for each place where the run can start.

    >>> scalar(4, 2).astype(int).tolist()
    [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]]
    """
    starts = np.arange(bits if periodic else bits - active + 1)
    return (np.arange(bits) - starts[:, None]) % bits < active
