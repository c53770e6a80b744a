"""How far each of several measures usually goes.

Rows are taken in blocks, and only each block's greatest is kept. An incident then counts for its length
and not its size. Blocks last a set time, so finer steps make no stream look stranger. A block joins one
block late, so that a slow fault cannot teach itself in.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from htmdet.baseline.clock import rows_in
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.state.fields import Grows

BLOCKS = 256
BLOCK_SECONDS, BLOCK_ROWS = 4800.0, 8.0  # a block lasts the longer of these: two weeks or more in all
YOUNG_BLOCKS = 32  # a young stream's blocks are shorter, so that it has at least this many
RECENT_FADE = 0.9
MEDIAN, COMMON, RARE, TOP, RECENT = range(5)
FILLING, WAITING = range(2)


class Tails(NamedTuple):
    rarity: float  # the share of blocks above RARE
    open: np.ndarray  # [FILLING | WAITING, track]
    blocks: Annotated[np.ndarray, Grows(BLOCKS)]  # [track, ring of blocks]
    ranked: Annotated[np.ndarray, Grows(BLOCKS)]  # the same numbers, greatest first
    times: Annotated[np.ndarray, Grows(BLOCKS)]  # when each block joined
    counts: np.ndarray  # [track]: its blocks that had a number
    marks: np.ndarray  # [track, MEDIAN | COMMON | RARE | TOP | RECENT]; NaN until it has a block
    now: np.ndarray


def make_tails(tracks: int, rarity: float) -> Tails:
    return Tails(
        rarity=rarity,
        open=np.full((2, tracks), -np.inf, np.float32),
        blocks=np.zeros((tracks, 0), np.float32),
        ranked=np.zeros((tracks, 0), np.float32),
        times=np.zeros(0),
        counts=np.zeros(tracks, np.int64),
        marks=np.full((tracks, RECENT + 1), np.nan),
        now=record(rows=0, filled=0, blocks=0),
    )


@stage
def teach_tails(tails: Tails, measures: np.ndarray, clock: Any) -> None:
    """NaN is no measure."""
    now, filling = tails.now[0], tails.open[FILLING]
    for track in range(len(filling)):
        filling[track] = measures[track] if measures[track] > filling[track] else filling[track]
    now.rows += 1
    now.filled += 1
    if now.filled >= min(now.rows / YOUNG_BLOCKS, rows_in(clock, BLOCK_SECONDS, BLOCK_ROWS)):
        _close_block(tails, clock)


@stage
def _close_block(tails: Tails, clock: Any) -> None:
    now, filling = tails.now[0], tails.open[FILLING]
    slot = now.blocks % BLOCKS
    for track in range(len(filling)):
        replace_block(tails, track, slot, tails.open[WAITING, track], now.blocks >= BLOCKS)
        tails.open[WAITING, track], filling[track] = filling[track], -math.inf
    tails.times[slot] = clock.time
    now.filled = 0
    now.blocks += 1


@inline
def drop_open_blocks(tails: Tails) -> None:
    for track in range(len(tails.counts)):
        tails.open[FILLING, track] = tails.open[WAITING, track] = -math.inf


@stage
def replace_block(tails: Tails, track: int, slot: int, peak: float, occupied: bool) -> None:
    """A block with no number is minus infinity, and ranks last."""
    ranked, marks, used = tails.ranked[track], tails.marks[track], min(tails.now[0].blocks, BLOCKS)
    place, old = used, -math.inf
    if occupied:
        old = tails.blocks[track, slot]
        place = min(_rank(ranked, used, old), used - 1)
    target = _rank(ranked, used, peak)
    target -= target > place
    for at in range(place, target):
        ranked[at] = ranked[at + 1]
    for at in range(place, target, -1):
        ranked[at] = ranked[at - 1]
    ranked[target] = tails.blocks[track, slot] = peak
    count = tails.counts[track] = min(
        max(tails.counts[track] + (peak > -math.inf) - (old > -math.inf), 0), used + 1 - occupied
    )
    if count:
        marks[MEDIAN], marks[RARE], marks[TOP] = (
            ranked[count // 2],
            ranked[int(tails.rarity * (count - 1) + 0.5)],
            ranked[0],
        )
        marks[COMMON] = ranked[count // 5]
        faded = marks[MEDIAN] + RECENT_FADE * (marks[RECENT] - marks[MEDIAN])
        marks[RECENT] = min(max(faded if faded > peak else peak, marks[MEDIAN]), marks[TOP])
    else:
        marks[MEDIAN] = marks[COMMON] = marks[RARE] = marks[TOP] = marks[RECENT] = math.nan


@inline
def _rank(ranked: np.ndarray, count: int, peak: float) -> int:
    """How many are greater."""
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        if ranked[middle] > peak:
            low = middle + 1
        else:
            high = middle
    return low
