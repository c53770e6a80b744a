"""Excuse a surprise that a switch of mode has brought before. Once may be a fault; twice is a habit."""

from typing import Any, NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.models.multi.context import CATEGORIES
from htmdet.models.multi.settings import SwitchConfig
from htmdet.state.fields import Scratch, Shared

STAGE_ENDS = (8, 32, 128)  # rows since the switch
OVER = len(STAGE_ENDS)
HIGHEST, HIGHEST_AT, HABIT = range(3)


class Switches(NamedTuple):
    settings: Shared
    mode: np.ndarray  # [context channel] the current category, or -1
    age: np.ndarray  # [context channel] rows since it began
    peak: np.ndarray  # [context channel, channel] the most evidence in the current stage
    earlier: np.ndarray  # [context channel, category, stage, channel, HIGHEST | HIGHEST_AT | HABIT]
    habit: Scratch  # [channel]: what its evidence is divided by on this row


def make_switches(channels: int, context: int, config: SwitchConfig) -> Switches:
    return Switches(
        settings=constants(config),
        mode=np.full(context, -1),
        age=np.zeros(context, np.int64),
        peak=np.zeros((context, channels)),
        earlier=np.zeros((context, CATEGORIES, OVER, channels, 3)),
        habit=np.zeros(channels),
    )


@stage
def excuse(
    switches: Switches,
    modes: np.ndarray,
    evidence: np.ndarray,
    reported: np.ndarray,
    position: int,
    learn: bool,
) -> None:
    """Set `habit` from the row's `evidence` [channel]. `reported` is the age of each channel's incident."""
    habit = switches.habit
    for channel in range(len(habit)):
        habit[channel] = 0
    for column in range(len(modes)):
        stage = _advance(switches, column, modes[column], position)
        if stage < OVER:
            earlier, peak = switches.earlier[column, modes[column], stage], switches.peak[column]
            for channel in range(len(habit)):
                habit[channel] = max(habit[channel], earlier[channel, HABIT])
                if learn and reported[channel] <= switches.age[column] + STAGE_ENDS[0]:  # else it came first
                    peak[channel] = max(peak[channel], evidence[channel])
    for channel in range(len(habit)):
        # A habit well short of an alarm is only the channel's noise.
        habit[channel] = max(1.0, switches.settings[0].margin * habit[channel] * min(habit[channel], 1.0))


@inline
def _advance(switches: Switches, column: int, mode: int, position: int) -> int:
    """Move on a row, learn from the stage that has just ended, if any, and return the present one."""
    last_mode, last_age, last_stage = switches.mode[column], switches.age[column], _stage(switches, column)
    switches.mode[column], switches.age[column] = mode, last_age + 1 if mode == last_mode else 0
    stage, settings = _stage(switches, column), switches.settings[0]
    if last_stage < OVER and (mode != last_mode or stage != last_stage):
        fade, peak = 0.5 ** (1 / settings.half_life), switches.peak[column]
        for channel in range(len(peak)):
            _learn(
                switches.earlier[column, last_mode, last_stage, channel],
                peak[channel],
                fade,
                position,
                settings,
            )
            peak[channel] = 0
    return stage


@inline
def _learn(earlier: np.ndarray, peak: float, fade: float, position: int, settings: Any) -> None:
    repeated = min(earlier[HIGHEST], peak) if position - earlier[HIGHEST_AT] >= settings.apart else 0.0
    earlier[HABIT] = max(earlier[HABIT] * fade, repeated)
    earlier[HIGHEST] *= fade
    if peak > earlier[HIGHEST]:
        earlier[HIGHEST], earlier[HIGHEST_AT] = peak, position


@inline
def _stage(switches: Switches, column: int) -> int:
    age = switches.age[column]
    stage = (age >= STAGE_ENDS[0]) + (age >= STAGE_ENDS[1]) + (age >= STAGE_ENDS[2])
    return stage if switches.mode[column] >= 0 else OVER
