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

BLOCKS = 256  # at most, so that a slot fits a byte
BLOCK_SECONDS, BLOCK_ROWS = 4800.0, 8.0  # a block lasts the longer of these: two weeks or more in all
YOUNG_BLOCKS = 32  # a young stream's blocks are shorter, so that it has at least this many
RECENT_FADE, HEALTHY_FADE = 0.9, 0.997  # what each block leaves of those tops
MEDIAN, COMMON, RARE, TOP, HEALTHY, RECENT = range(6)
FILLING, WAITING = range(2)


class Tails(NamedTuple):
    rarity: float  # the share of blocks above RARE
    open: np.ndarray  # [FILLING | WAITING, track]
    ranked: Annotated[np.ndarray, Grows(BLOCKS)]  # [track, rank]: the blocks, greatest first
    slots: Annotated[np.ndarray, Grows(BLOCKS)]  # [track, rank]: each one's place in the ring of `times`
    times: Annotated[np.ndarray, Grows(BLOCKS)]  # when each block joined
    counts: np.ndarray  # [track]: its blocks that had a number
    marks: np.ndarray  # [track, MEDIAN | COMMON | RARE | TOP | HEALTHY | RECENT]; NaN until it has a block
    now: np.ndarray


def make_tails(tracks: int, rarity: float) -> Tails:
    return Tails(
        rarity=rarity,
        open=np.full((2, tracks), -np.inf, np.float32),
        slots=np.zeros((tracks, 0), np.uint8),
        ranked=np.zeros((tracks, 0), np.float32),
        times=np.zeros(0),
        counts=np.zeros(tracks, np.int64),
        marks=np.full((tracks, RECENT + 1), np.nan),
        now=record(rows=0, filled=0, blocks=0, tainted=0),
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
    now.filled, now.tainted = 0, max(now.tainted - 1, 0)
    now.blocks += 1


@inline
def taint_open_blocks(tails: Tails) -> None:
    """They hold an incident, so they do not count for the healthy top."""
    tails.now[0].tainted = WAITING + 1


@inline
def drop_open_blocks(tails: Tails) -> None:
    for track in range(len(tails.counts)):
        tails.open[FILLING, track] = tails.open[WAITING, track] = -math.inf


@stage
def replace_block(tails: Tails, track: int, slot: int, peak: float, occupied: bool) -> None:
    """A block with no number is minus infinity, and ranks last."""
    ranked, marks, used = tails.ranked[track], tails.marks[track], min(tails.now[0].blocks, BLOCKS)
    slots, place = tails.slots[track], 0 if occupied else used
    while place < used - 1 and slots[place] != slot:
        place += 1
    old = ranked[place] if occupied else -math.inf
    target = _rank(ranked, used, peak)
    target -= target > place
    for at in range(place, target):
        ranked[at], slots[at] = ranked[at + 1], slots[at + 1]
    for at in range(place, target, -1):
        ranked[at], slots[at] = ranked[at - 1], slots[at - 1]
    ranked[target], slots[target] = peak, slot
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
        _fade(marks, RECENT, RECENT_FADE, peak)
        _fade(marks, HEALTHY, HEALTHY_FADE, -math.inf if tails.now[0].tainted else peak)
        marks[HEALTHY] = max(marks[HEALTHY], marks[RARE])  # or what alarms daily would always be news
    else:
        marks[MEDIAN] = marks[COMMON] = marks[RARE] = marks[TOP] = marks[HEALTHY] = marks[RECENT] = math.nan


@inline
def _fade(marks: np.ndarray, mark: int, left: float, peak: float) -> None:
    faded = marks[MEDIAN] + left * (marks[mark] - marks[MEDIAN])
    marks[mark] = min(max(faded if faded > peak else peak, marks[MEDIAN]), marks[TOP])


@inline
def share_reaching(tails: Tails, track: int, measure: float) -> float:
    """Of the blocks, counting the present one."""
    return (_rank(tails.ranked[track], tails.counts[track], measure) + 1) / (tails.counts[track] + 1)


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
