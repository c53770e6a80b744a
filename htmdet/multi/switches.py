"""Excuse a surprise that a switch of mode has brought before."""

from typing import NamedTuple

import numpy as np

from htmdet.engine.jit import inline, kernel
from htmdet.multi.context import CATEGORIES

STAGE_ENDS = (8, 32, 128)  # rows since the switch
OVER = len(STAGE_ENDS)
VISITS = 4
MARGIN = 2.0  # how many times the usual surprise it takes to alarm


class Switches(NamedTuple):
    mode: np.ndarray  # [context channel] the current code, or -1
    age: np.ndarray  # [context channel] rows since it began
    peak: np.ndarray  # [context channel, signal] the most surprise in the current stage
    peaks: np.ndarray  # [context channel, code, stage, signal, VISITS] the same on earlier visits


def make_switches(channels: int, signals: int) -> Switches:
    return Switches(
        mode=np.full(channels, -1),
        age=np.zeros(channels, np.int64),
        peak=np.zeros((channels, signals)),
        peaks=np.zeros((channels, CATEGORIES, OVER, signals, VISITS), np.float32),
    )


@kernel
def excuse(switches: Switches, modes: np.ndarray, surprise: np.ndarray) -> None:
    """Lower `surprise` [row, signal], in which 1 is enough for an alarm, where it is no more than usual."""
    usual = np.empty(surprise.shape[1])
    for row in range(len(surprise)):
        usual[:] = 0
        for channel in range(modes.shape[1]):
            stage = advance(switches, channel, int(modes[row, channel]) if modes[row, channel] >= 0 else -1)
            if stage < OVER:
                for signal in range(len(usual)):
                    earlier = switches.peaks[channel, switches.mode[channel], stage, signal]
                    usual[signal] = max(usual[signal], second_highest(earlier))
                    switches.peak[channel, signal] = max(
                        switches.peak[channel, signal], surprise[row, signal]
                    )
        for signal in range(len(usual)):
            surprise[row, signal] /= max(1.0, MARGIN * usual[signal])


@inline
def advance(switches: Switches, channel: int, mode: int) -> int:
    """Move on a row, file the stage that has just ended, if any, and return the present one."""
    last_mode, last_stage = switches.mode[channel], stage_of(switches, channel)
    switches.age[channel] = switches.age[channel] + 1 if mode == last_mode else 0
    switches.mode[channel] = mode
    stage = stage_of(switches, channel)
    if last_stage < OVER and (mode != last_mode or stage != last_stage):
        for signal in range(switches.peak.shape[1]):
            earlier = switches.peaks[channel, last_mode, last_stage, signal]
            for visit in range(VISITS - 1, 0, -1):
                earlier[visit] = earlier[visit - 1]
            earlier[0], switches.peak[channel, signal] = switches.peak[channel, signal], 0
    return stage


@inline
def stage_of(switches: Switches, channel: int) -> int:
    stage = 0
    for end in STAGE_ENDS:
        stage += switches.age[channel] >= end
    return stage if switches.mode[channel] >= 0 else OVER


@inline
def second_highest(peaks: np.ndarray) -> float:
    """Once may be a fault that happened to come at a switch; twice is a habit."""
    highest = second = 0.0
    for peak in peaks:
        highest, second = max(highest, peak), max(second, min(highest, peak))
    return second
