"""One surprise for a row from those of its channels. A surprise of 1 is enough for an alarm."""

import numpy as np

from htmdet.engine.jit import kernel

POWER = 4


@kernel
def combine(own: np.ndarray, counts: np.ndarray, together: np.ndarray) -> None:
    """A mean of powers, which unlike a maximum does not creep up with the number of channels.

    Channels that agree need no more than one would, and one alone among many needs a little more.
    """
    for row in range(len(own)):
        total, counted = 0.0, 0
        for channel in range(own.shape[1]):
            if counts[row, channel]:
                total, counted = total + own[row, channel] ** POWER, counted + 1
        together[row] = (total / max(counted, 1)) ** (1 / POWER)
