"""Name the channel most to blame.

A broken relation strains both of its ends. The culprit is the one that a second set of partners also finds
wrong, or that has left its own habits: it has been surprising lately, or has changed its pace.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, kernel

FADE = 0.9  # of a channel's own surprise, a row
PACES = ((1, 1), (1, 4), (4, 8))  # change over so many rows, smoothed over so many
LAST_ROWS = 4
HABIT_ROWS = 1000


class Habits(NamedTuple):
    """[channel]"""

    surprise: np.ndarray  # its own, fading
    rows: np.ndarray
    last: np.ndarray  # [channel, LAST_ROWS] values, newest first
    step: np.ndarray  # its usual change from row to row
    pace: np.ndarray  # [channel, pace] smoothed change
    mean: np.ndarray  # [channel, pace] of the logarithm of that, in usual steps
    variance: np.ndarray


def make_habits(channels: int) -> Habits:
    paces = np.zeros((3, channels, len(PACES)))
    return Habits(
        np.zeros(channels), np.zeros(channels), np.zeros((channels, LAST_ROWS)), np.zeros(channels), *paces
    )


@kernel
def blame(
    habits: Habits,
    values: np.ndarray,
    own: np.ndarray,
    strain: np.ndarray,
    second: np.ndarray,
    counts: np.ndarray,
    blamed: np.ndarray,
) -> None:
    """For each row, among the channels that `counts`; -1 if none of them is surprised at all."""
    for row in range(len(values)):
        most, blamed[row] = 0.0, -1
        for channel in range(values.shape[1]):
            habits.surprise[channel] *= FADE
            if math.isnan(values[row, channel]):
                continue
            oddness = change_of_pace(habits, channel, values[row, channel] / 4)  # so changes cannot overflow
            if counts[row, channel] and own[row, channel] + strain[row, channel] > 0:
                habits.surprise[channel] = max(habits.surprise[channel], own[row, channel])
                weight = 0.3 + own[row, channel] + habits.surprise[channel]
                if strain[row, channel] > 0.5:
                    weight *= (
                        2
                        * strain[row, channel]
                        * math.sqrt(1 + oddness / 4)
                        * max(1, 2 * second[row, channel])
                    )
                if weight > most:
                    most, blamed[row] = weight, channel


@inline
def change_of_pace(habits: Habits, channel: int, value: float) -> float:
    """The sum of the squared standard scores of its paces."""
    last = habits.last[channel]
    if habits.rows[channel] == 0:
        last[:] = value
    habits.rows[channel] = min(habits.rows[channel] + 1, HABIT_ROWS)
    rate, oddness = 1 / habits.rows[channel], 0.0
    habits.step[channel] += rate * (abs(value - last[0]) - habits.step[channel])
    for pace, (lag, smoothing) in enumerate(PACES):
        habits.pace[channel, pace] += (abs(value - last[lag - 1]) - habits.pace[channel, pace]) / smoothing
        steps = min(habits.pace[channel, pace] / habits.step[channel], 1e6) if habits.step[channel] else 0.0
        # One row's change is often near 0, so only a large one is odd.
        offset = (steps if smoothing == 1 else math.log(steps + 0.02)) - habits.mean[channel, pace]
        oddness += offset**2 / (habits.variance[channel, pace] + 1e-3)
        habits.mean[channel, pace] += rate * offset
        habits.variance[channel, pace] += rate * (offset**2 - habits.variance[channel, pace])
    for back in range(LAST_ROWS - 1, 0, -1):
        last[back] = last[back - 1]
    last[0] = value
    return oddness
