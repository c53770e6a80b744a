"""One surprise for a row from those of its channels. A surprise of 1 is enough for an alarm.

The channels share one operator's patience, so the more they are, the more a restless one must show.
"""

from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, kernel

POWER = 4
# A channel that spikes all day can still be caught staying wrong, so that has a bar of its own.
VIEWS = BRIEF, LASTING = (0, 1)
LASTING_ROWS = 8
LASTING_WEIGHT = 0.8
BLOCK_ROWS = 128
BLOCKS = 16
COMPANY = 3  # channels that must be surprised at once, and comparably, for none to be alone
LARGEST_HABIT = 20  # so that a huge fault alarms every time
EARLY_ROWS = 400  # half-life of the caution with which every channel starts


class Bars(NamedTuple):
    rows: np.ndarray  # [1] how many have passed
    latest: np.ndarray  # [channel, LASTING_ROWS] a ring of surprises
    peaks: np.ndarray  # [view, channel, BLOCKS] a ring of each block's highest surprise
    lone_peaks: np.ndarray  # likewise, of the surprises that it had alone
    height: np.ndarray  # [view, channel] what its surprise is divided by


def make_bars(channels: int) -> Bars:
    latest, peaks = np.zeros((channels, LASTING_ROWS)), np.zeros((len(VIEWS), channels, BLOCKS))
    bars = Bars(np.zeros(1, np.int64), latest, peaks, peaks.copy(), np.ones((len(VIEWS), channels)))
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
    """Every height is 1 for a single channel. The powers were chosen on wide server metrics."""
    channels, block = len(bars.latest), bars.rows[0] // BLOCK_ROWS % BLOCKS
    # One incident, even across two blocks, is no habit: take the highest peak away from the very highest.
    away = (np.arange(BLOCKS) - bars.lone_peaks.argmax(axis=2, keepdims=True) + 1) % BLOCKS > 2
    habit = (bars.lone_peaks * away).max(axis=2)
    lone = channels**0.45 * np.minimum(habit, LARGEST_HABIT)
    restless = np.clip(2 * np.sort(bars.peaks)[..., -BLOCKS // 4], 1, channels**0.3)
    early = channels**0.6 * 0.5 ** (bars.rows[0] / EARLY_ROWS)
    bars.height[:] = np.maximum(np.maximum(lone, restless), early)
    bars.peaks[..., block] = bars.lone_peaks[..., block] = 0


@kernel
def combine_block(bars: Bars, own: np.ndarray, counts: np.ndarray, together: np.ndarray) -> None:
    """A mean of powers, which unlike a maximum does not creep up with the number of channels."""
    channels = own.shape[1]
    views, leaders = np.empty((len(VIEWS), channels)), np.empty(min(COMPANY, channels))
    for row in range(len(own)):
        for channel in range(channels):
            views[BRIEF, channel] = own[row, channel] * counts[row, channel]
            bars.latest[channel, bars.rows[0] % LASTING_ROWS] = views[BRIEF, channel]
            views[LASTING, channel] = LASTING_WEIGHT * bars.latest[channel].min()
        for view in VIEWS:
            note_peaks(bars, view, views[view], leaders)
        total, counted = 0.0, 0
        for channel in range(channels):
            brief = views[BRIEF, channel] / bars.height[BRIEF, channel]
            own[row, channel] = max(brief, views[LASTING, channel] / bars.height[LASTING, channel])
            total, counted = total + own[row, channel] ** POWER, counted + counts[row, channel]
        together[row] = (total / max(counted, 1)) ** (1 / POWER)
        bars.rows[0] += 1


@inline
def note_peaks(bars: Bars, view: int, surprises: np.ndarray, leaders: np.ndarray) -> None:
    leaders[:] = 0
    for surprise in surprises:
        for place in range(len(leaders)):
            leaders[place], surprise = max(leaders[place], surprise), min(leaders[place], surprise)
    block = bars.rows[0] // BLOCK_ROWS % BLOCKS
    for channel, surprise in enumerate(surprises):
        bars.peaks[view, channel, block] = max(bars.peaks[view, channel, block], surprise)
        if surprise > 4 * leaders[-1]:
            bars.lone_peaks[view, channel, block] = max(bars.lone_peaks[view, channel, block], surprise)
