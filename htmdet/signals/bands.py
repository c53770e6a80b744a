"""What is usual for a view: the band that its highs and lows have rarely left.

Rows are taken in blocks, and only each block's least and greatest are kept. An incident then counts
for its length and not its size, so one wild value does not widen a band and a second outage is still rare.
A block joins the band one block late, so that a slow anomaly cannot teach itself in.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, stage
from htmdet.state.fields import Scratch

BLOCK = 16
LOW, HIGH = range(2)
VIEW, START, LENGTH = range(3)


class Band(NamedTuple):
    view: int
    rows: int  # how far back it remembers
    rarity: float  # the share of blocks that pass each edge


class Bands(NamedTuple):
    """Bands on one view with one length share a track. Highs are negated, so that both sides sort alike."""

    tracks: Scratch  # [track, VIEW | START | LENGTH]: its stretch of `blocks` and `ranked`
    track_of: Scratch  # [band]
    rarities: Scratch  # [band]
    rows: np.ndarray  # [track]
    filling: np.ndarray  # [track, LOW | HIGH]
    waiting: np.ndarray  # likewise
    blocks: np.ndarray  # [LOW | HIGH, place]: a ring for each track
    ranked: np.ndarray  # the same numbers, most extreme first
    edges: np.ndarray  # [band, LOW | HIGH]: NaN until two blocks have passed


def make_bands(bands: Sequence[Band]) -> Bands:
    kinds = list(dict.fromkeys((band.view, band.rows // BLOCK) for band in bands))
    tracks, places = [], 0
    for view, length in kinds:
        tracks.append((view, places, length))
        places += length
    return Bands(
        tracks=np.array(tracks, dtype=np.int64).reshape(-1, 3),
        track_of=np.array([kinds.index((band.view, band.rows // BLOCK)) for band in bands], dtype=np.int64),
        rarities=np.array([band.rarity for band in bands], dtype=np.float64),
        rows=np.zeros(len(kinds), dtype=np.int64),
        filling=np.full((len(kinds), 2), np.inf),
        waiting=np.full((len(kinds), 2), np.inf),
        blocks=np.zeros((2, places)),
        ranked=np.zeros((2, places)),
        edges=np.full((len(bands), 2), np.nan),
    )


@inline
def width(bands: Bands, band: int) -> float:
    return bands.edges[band, HIGH] - bands.edges[band, LOW]


@inline
def excess(bands: Bands, band: int, views: np.ndarray) -> float:
    """How far the band's view is above it or, if negative, below it. 0 inside, or while either is unknown."""
    view = views[bands.tracks[bands.track_of[band], VIEW]]
    if view > bands.edges[band, HIGH]:
        return view - bands.edges[band, HIGH]
    return view - bands.edges[band, LOW] if view < bands.edges[band, LOW] else 0.0


@stage
def teach_bands(bands: Bands, views: np.ndarray) -> None:
    """Take one row. A view that is NaN has nothing to say."""
    filling = bands.filling
    for track in range(len(bands.tracks)):
        view = views[bands.tracks[track, VIEW]]
        if not math.isnan(view):
            filling[track, LOW], filling[track, HIGH] = (
                min(filling[track, LOW], view),
                min(filling[track, HIGH], -view),
            )
            bands.rows[track] += 1
            if bands.rows[track] % BLOCK == 0:
                _close_block(bands, track)


@inline
def _close_block(bands: Bands, track: int) -> None:
    start, length = bands.tracks[track, START], bands.tracks[track, LENGTH]
    earlier = bands.rows[track] // BLOCK - 2  # blocks that joined before the one now waiting
    for side in range(2):
        new = bands.waiting[track, side]
        bands.waiting[track, side], bands.filling[track, side] = bands.filling[track, side], math.inf
        if earlier < 0:
            continue
        ranked = bands.ranked[side, start : start + min(earlier + 1, length)]
        oldest = start + earlier % length
        _replace(ranked, _rank(ranked, bands.blocks[side, oldest]) if earlier >= length else earlier, new)
        bands.blocks[side, oldest] = new
        for band in range(len(bands.track_of)):
            if bands.track_of[band] == track:
                last = len(ranked) - 1
                edge = ranked[min(math.ceil(bands.rarities[band] * last), last // 2)]  # the edges never cross
                bands.edges[band, side] = edge if side == LOW else -edge


@inline
def _rank(ranked: np.ndarray, number: float) -> int:
    smaller = 0
    for place in range(len(ranked) - 1):
        smaller += ranked[place] < number
    return smaller


@inline
def _replace(ranked: np.ndarray, place: int, new: float) -> None:
    while place + 1 < len(ranked) and ranked[place + 1] < new:
        ranked[place] = ranked[place + 1]
        place += 1
    while place > 0 and ranked[place - 1] > new:
        ranked[place] = ranked[place - 1]
        place -= 1
    ranked[place] = new
