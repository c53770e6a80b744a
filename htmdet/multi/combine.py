"""One surprise for a row from those of its channels. A surprise of 1 is enough for an alarm.

The channels share one operator's patience, so the more they are, the more a restless one must show.
"""

from typing import NamedTuple

import numpy as np

from htmdet.engine.jit import inline, kernel

POWER = 4
MARGIN_GROWTH = 0.3  # the margin over a channel's usual surprise is the number of channels to this power
BLOCK_ROWS = 128
BLOCKS = 16
COMPANY = 3  # channels that must be surprised at once, and comparably, for none to be alone
EARLY_ROWS = 400  # half-life of the caution with which every channel starts


class Bars(NamedTuple):
    rows: np.ndarray  # [1] how many have passed
    peaks: np.ndarray  # [channel, BLOCKS] a ring of each block's highest surprise
    lone_peaks: np.ndarray  # likewise, of the surprises that it had alone
    height: np.ndarray  # [channel] what its surprise is divided by


def make_bars(channels: int) -> Bars:
    peaks = np.zeros((channels, BLOCKS))
    bars = Bars(np.zeros(1, np.int64), peaks, peaks.copy(), np.ones(channels))
    set_heights(bars)
    return bars


def combine(bars: Bars, own: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Lower `own` [row, channel] by each channel's bar, and return each row's surprise."""
    together, start = np.empty(len(own)), 0
    while start < len(own):
        rows = slice(start, start + BLOCK_ROWS - bars.rows[0] % BLOCK_ROWS)
        combine_block(bars, own[rows], counts[rows], together[rows])
        if bars.rows[0] % BLOCK_ROWS == 0:
            set_heights(bars)
        start = rows.stop
    return together


def set_heights(bars: Bars) -> None:
    margin, block = len(bars.height) ** MARGIN_GROWTH, bars.rows[0] // BLOCK_ROWS % BLOCKS
    # One incident, even across two blocks, is no habit: take the highest peak away from the very highest.
    away = (np.arange(BLOCKS) - bars.lone_peaks.argmax(axis=1)[:, None] + 1) % BLOCKS > 2
    lone_habit = margin * (bars.lone_peaks * away).max(axis=1)
    restless = np.clip(2 * np.sort(bars.peaks)[:, -BLOCKS // 4], 1, margin)
    early = margin**2 * 0.5 ** (bars.rows[0] / EARLY_ROWS)
    bars.height[:] = np.maximum(np.maximum(lone_habit, restless), early)
    bars.peaks[:, block] = bars.lone_peaks[:, block] = 0


@kernel
def combine_block(bars: Bars, own: np.ndarray, counts: np.ndarray, together: np.ndarray) -> None:
    """A mean of powers, which unlike a maximum does not creep up with the number of channels."""
    block, leaders = bars.rows[0] // BLOCK_ROWS % BLOCKS, np.empty(min(COMPANY, own.shape[1]))
    for row in range(len(own)):
        rank_leaders(own[row], leaders)
        total, counted = 0.0, 0
        for channel in range(own.shape[1]):
            if counts[row, channel]:
                surprise = own[row, channel]
                bars.peaks[channel, block] = max(bars.peaks[channel, block], surprise)
                if surprise > 4 * leaders[-1]:
                    bars.lone_peaks[channel, block] = max(bars.lone_peaks[channel, block], surprise)
                own[row, channel] /= bars.height[channel]
                total, counted = total + own[row, channel] ** POWER, counted + 1
        together[row] = (total / max(counted, 1)) ** (1 / POWER)
    bars.rows[0] += len(own)


@inline
def rank_leaders(surprises: np.ndarray, leaders: np.ndarray) -> None:
    leaders[:] = 0
    for surprise in surprises:
        for place in range(len(leaders)):
            leaders[place], surprise = max(leaders[place], surprise), min(leaders[place], surprise)
