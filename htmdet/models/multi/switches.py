"""Excuse a surprise that a switch of mode has brought before. Once may be a fault; twice is a habit."""

from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, kernel
from htmdet.models.multi.context import CATEGORIES

STAGE_ENDS = (8, 32, 128)  # rows since the switch
OVER = len(STAGE_ENDS)
MARGIN = 3.0  # how many times the habitual surprise it takes to alarm
HALF_LIFE = 256  # rows spent in a stage, so that the brief ones are remembered over many switches
APART = 200  # rows between two surprises that are not one incident
HIGHEST, HIGHEST_AT, HABIT = range(3)


class Switches(NamedTuple):
    rows: np.ndarray  # [1] how many have passed
    mode: np.ndarray  # [context channel] the current code, or -1
    age: np.ndarray  # [context channel] rows since it began
    peak: np.ndarray  # [context channel, signal] the most surprise in the current stage
    earlier: np.ndarray  # [context channel, code, stage, signal, (HIGHEST, HIGHEST_AT, HABIT)]


def make_switches(channels: int, signals: int) -> Switches:
    return Switches(
        rows=np.zeros(1, np.int64),
        mode=np.full(channels, -1),
        age=np.zeros(channels, np.int64),
        peak=np.zeros((channels, signals)),
        earlier=np.zeros((channels, CATEGORIES, OVER, signals, 3)),
    )


@kernel
def excuse(switches: Switches, modes: np.ndarray, surprise: np.ndarray) -> None:
    """Lower `surprise` [row, signal], in which 1 is enough for an alarm, where it is no more than usual."""
    habit = np.empty(surprise.shape[1])
    for row in range(len(surprise)):
        habit[:] = 0
        for channel in range(modes.shape[1]):
            stage = advance(switches, channel, int(modes[row, channel]) if modes[row, channel] >= 0 else -1)
            if stage < OVER:
                earlier, peak = (
                    switches.earlier[channel, switches.mode[channel], stage],
                    switches.peak[channel],
                )
                for signal in range(len(habit)):
                    habit[signal] = max(habit[signal], earlier[signal, HABIT])
                    peak[signal] = max(peak[signal], surprise[row, signal])
        for signal in range(len(habit)):
            # A habit well short of an alarm is only the channel's noise.
            surprise[row, signal] /= max(1.0, MARGIN * habit[signal] * min(habit[signal], 1.0))
        switches.rows[0] += 1


@inline
def advance(switches: Switches, channel: int, mode: int) -> int:
    """Move on a row, learn from the stage that has just ended, if any, and return the present one."""
    last_mode, last_age, last_stage = (
        switches.mode[channel],
        switches.age[channel],
        stage_of(switches, channel),
    )
    switches.mode[channel], switches.age[channel] = mode, last_age + 1 if mode == last_mode else 0
    stage = stage_of(switches, channel)
    if last_stage < OVER and (mode != last_mode or stage != last_stage):
        fade = 0.5 ** ((last_age + 1 - (STAGE_ENDS[last_stage - 1] if last_stage else 0)) / HALF_LIFE)
        for signal, peak in enumerate(switches.peak[channel]):
            learn(switches.earlier[channel, last_mode, last_stage, signal], peak, fade, switches.rows[0])
        switches.peak[channel] = 0
    return stage


@inline
def learn(earlier: np.ndarray, peak: float, fade: float, now: int) -> None:
    repeated = min(earlier[HIGHEST], peak) if now - earlier[HIGHEST_AT] >= APART else 0.0
    earlier[HABIT] = max(earlier[HABIT] * fade, repeated)
    earlier[HIGHEST] *= fade
    if peak > earlier[HIGHEST]:
        earlier[HIGHEST], earlier[HIGHEST_AT] = peak, now


@inline
def stage_of(switches: Switches, channel: int) -> int:
    stage = 0
    for end in STAGE_ENDS:
        stage += switches.age[channel] >= end
    return stage if switches.mode[channel] >= 0 else OVER
