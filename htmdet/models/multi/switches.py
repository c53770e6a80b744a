"""Excuse a surprise that a switch of mode has brought before. Once may be a fault; twice is a habit."""

from typing import Any, NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.models.multi.context import CATEGORIES
from htmdet.models.multi.settings import SwitchConfig
from htmdet.state.fields import Shared

STAGE_ENDS = (8, 32, 128)  # rows since the switch
OVER = len(STAGE_ENDS)
HIGHEST, HIGHEST_AT, HABIT = range(3)


class Switches(NamedTuple):
    settings: Shared
    mode: np.ndarray  # [context channel] the current category, or -1
    age: np.ndarray  # [context channel] rows since it began
    peak: np.ndarray  # [context channel, channel] the most evidence in the current stage
    earlier: np.ndarray  # [context channel, category, stage, channel, HIGHEST | HIGHEST_AT | HABIT]


def make_switches(channels: int, context: int, config: SwitchConfig) -> Switches:
    return Switches(
        settings=constants(config),
        mode=np.full(context, -1),
        age=np.zeros(context, np.int64),
        peak=np.zeros((context, channels)),
        earlier=np.zeros((context, CATEGORIES, OVER, channels, 3)),
    )


@stage
def follow_switches(switches: Switches, modes: np.ndarray, position: int) -> None:
    for column in range(len(modes)):
        _advance(switches, column, modes[column], position)


@stage
def excuse(switches: Switches, channel: int, evidence: float, incident_rows: int, learn: bool) -> float:
    """What to divide the channel's evidence by. An incident that came before a switch teaches nothing."""
    habit = 0.0
    for column in range(len(switches.mode)):
        stage = _stage(switches, column)
        if stage < OVER:
            habit = max(habit, switches.earlier[column, switches.mode[column], stage, channel, HABIT])
            if learn and incident_rows <= switches.age[column] + STAGE_ENDS[0]:
                switches.peak[column, channel] = max(switches.peak[column, channel], evidence)
    # A habit well short of an alarm is only the channel's noise.
    return max(1.0, switches.settings[0].margin * habit * min(habit, 1.0))


@inline
def _advance(switches: Switches, column: int, mode: int, position: int) -> None:
    """Move on a row, and learn from the stage that has just ended, if any."""
    last_mode, last_age, last_stage = switches.mode[column], switches.age[column], _stage(switches, column)
    switches.mode[column], switches.age[column] = mode, last_age + 1 if mode == last_mode else 0
    if last_stage < OVER and (mode != last_mode or _stage(switches, column) != last_stage):
        earlier, peak = switches.earlier[column, last_mode, last_stage], switches.peak[column]
        for channel in range(len(peak)):
            _learn(earlier[channel], peak[channel], position, switches.settings[0])
            peak[channel] = 0


@inline
def _learn(earlier: np.ndarray, peak: float, position: int, settings: Any) -> None:
    fade = 0.5 ** (1 / settings.half_life)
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
