"""One surprise for the row, and the channel most to blame. A surprise of 1 is enough for an alarm."""

from typing import NamedTuple

import numpy as np

from htmdet.engine.jit import kernel

POWER = 4
FADE = 0.9  # a row, for a channel's own surprise as a ground for blame


class Suspicion(NamedTuple):
    """[channel]"""

    lately: np.ndarray  # its own surprise, fading


class Verdicts(NamedTuple):
    """[row]"""

    surprise: np.ndarray
    channel: np.ndarray  # -1 where none is surprised at all
    out_of_step: np.ndarray  # whether a broken relation is the stronger ground


@kernel
def combine(
    suspicion: Suspicion, own: np.ndarray, strain: np.ndarray, counts: np.ndarray, verdicts: Verdicts
) -> None:
    """`own` is each channel's surprise at its own past, `strain` at the other columns: [row, channel].

    A mean of powers, unlike a maximum, does not creep up with the number of channels. Channels that
    agree need no more than one would, and one alone among many needs a little more.
    """
    for row in range(len(own)):
        total, counted, most_strain, most_blame, blamed = 0.0, 0, 0.0, 0.0, -1
        for channel in range(own.shape[1]):
            suspicion.lately[channel] *= FADE
            if counts[row, channel]:
                total, counted = total + own[row, channel] ** POWER, counted + 1
                most_strain = max(most_strain, strain[row, channel])
                suspicion.lately[channel] = max(suspicion.lately[channel], own[row, channel])
                blame = (0.3 + own[row, channel] + suspicion.lately[channel]) * max(strain[row, channel], 0.5)
                if blame > most_blame and own[row, channel] + strain[row, channel] > 0:
                    most_blame, blamed = blame, channel
        together = (total / max(counted, 1)) ** (1 / POWER)
        verdicts.surprise[row], verdicts.channel[row] = max(together, most_strain), blamed
        verdicts.out_of_step[row] = most_strain > together
