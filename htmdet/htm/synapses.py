"""Segments and their synapses, for both the pooler (a segment per column) and the memory.

Which sources a segment reaches is a set of bits, so excitation is a popcount. The bits lie in tiles:
one word of sources for a group of 64 segments. Only tiles with a synapse exist, which keeps a memory
with thousands of cells small. A segment's permanences are packed in one row, in order of source.
"""

from typing import NamedTuple

import numpy as np

from htmdet.compiled.bits import (
    clear,
    deposit,
    extract,
    lowest_bit,
    natural,
    popcount,
    shift_down,
    unpacked,
)
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.lanes import LANES, at_least, new_tally, nudge, store_tally, tally_overlaps
from htmdet.encoders import pack_words
from htmdet.htm.settings import PERMANENCE_STEPS
from htmdet.state.fields import Scratch

NO_TILE = 0  # tile 0 stays empty, so reading needs no test


class Synapses(NamedTuple):
    connected_from: int
    tile_of: np.ndarray  # [group, word of sources]
    present: np.ndarray  # [tile, segment in group]
    connected: np.ndarray  # [tile, segment in group]
    permanences: np.ndarray  # [row, slot]; zero past the last synapse
    reach: Scratch  # [segment, block]: a bit for each word of sources in which it may have a synapse
    excitation: Scratch  # [group, segment in group]
    active_words: Scratch  # the words that have an active source
    slots: Scratch  # a bit per slot, and two spare words


def steps(permanence: float) -> int:
    return round(permanence * PERMANENCE_STEPS)


def reach_of(tile_of: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For every segment of every group."""
    reached = (present != 0)[tile_of].transpose(0, 2, 1).reshape(len(tile_of) * LANES, tile_of.shape[1])
    return np.ascontiguousarray(pack_words(reached)).view(np.int64)


def sources_of(synapses: Synapses, segment: int) -> np.ndarray:
    """In the order of the segment's permanences."""
    return unpacked(synapses.present[synapses.tile_of[segment // LANES], segment % LANES])


@inline
def tile_at(synapses: Synapses, segment: int, word: int) -> int:
    return natural(synapses.tile_of[shift_down(segment, 6), word])


@inline
def excitation_of(synapses: Synapses, segment: int) -> int:
    return synapses.excitation[shift_down(segment, 6), segment & 63]


@inline
def list_active_words(synapses: Synapses, active: np.ndarray, words: int) -> int:
    listed = 0
    for word in range(words):
        synapses.active_words[listed] = word
        listed += active[word] != 0
    return listed


@inline
def excite(synapses: Synapses, group: int, active: np.ndarray, listed: int) -> None:
    """Count, for each segment of a group, its connected synapses to active sources in the listed words."""
    tally = new_tally()
    for place in range(listed):
        word = natural(synapses.active_words[place])
        tile = natural(synapses.tile_of[group, word])
        if tile != NO_TILE:
            tally = tally_overlaps(synapses.connected, tile, active[word], tally)
    store_tally(synapses.excitation, group, tally)


@stage
def overlap(synapses: Synapses, masks: np.ndarray, segment: int, sources: np.ndarray) -> int:
    """How many of one segment's `present` or `connected` synapses come from `sources`."""
    count = 0
    for block in range(synapses.reach.shape[1]):
        words = synapses.reach[segment, block]
        while words:
            word = natural(block * 64 + lowest_bit(words))
            words &= words - 1
            count += popcount(masks[tile_at(synapses, segment, word), segment & 63] & sources[word])
    return count


@inline
def adapt(synapses: Synapses, segment: int, active: np.ndarray, on: int, off: int) -> int:
    """Add `on` to permanences from active sources and `off` (at most 0) to the rest. Returns the size."""
    slots, count, partial = synapses.slots, 0, 0
    for block in range(synapses.reach.shape[1]):
        words = synapses.reach[segment, block]
        while words:
            word = natural(block * 64 + lowest_bit(words))
            words &= words - 1
            present = synapses.present[tile_at(synapses, segment, word), segment & 63]
            count, partial = note_active(slots, count, partial, present, active[word])
    slots[shift_down(count, 6)] = partial
    move_permanences(synapses, segment, segment, slots, count, on, off)
    return count


@inline
def note_active(slots: np.ndarray, count: int, partial: int, present: int, active: int) -> tuple[int, int]:
    """To `count` bits in `slots`, whose last word is `partial`, add one for each synapse in `present`."""
    bits, place = extract(active, present), count & 63
    partial |= bits << place
    if place + popcount(present) >= 64:
        slots[shift_down(count, 6)] = partial
        partial = shift_down(shift_down(bits, 1), 63 - place)
    return count + popcount(present), partial


@inline
def move_permanences(
    synapses: Synapses, segment: int, row: int, chosen: np.ndarray, count: int, on: int, off: int
) -> bool:
    """By `on` for the slots in `chosen` and by `off` for the others. True if any connection changed."""
    slots = synapses.slots
    changed = 0
    for chunk in range((count + 63) >> 6):
        before = at_least(synapses.permanences, row, chunk * LANES, synapses.connected_from)
        nudge(synapses.permanences, row, chunk * LANES, chosen[chunk], on, off, PERMANENCE_STEPS)
        slots[chunk] = at_least(synapses.permanences, row, chunk * LANES, synapses.connected_from)
        changed |= before ^ slots[chunk]
    if changed:
        _spread_slots(synapses, synapses.connected, segment)
    return changed != 0


@inline
def strengthen(synapses: Synapses, segment: int, count: int, on: int) -> None:
    """`adapt`, for a segment whose `count` synapses are all connected and active."""
    for start in range(0, count, LANES):
        held = shift_down(-1, max(LANES + start - count, 0))
        nudge(synapses.permanences, segment, start, held, on, 0, PERMANENCE_STEPS)


@stage
def _spread_slots(synapses: Synapses, masks: np.ndarray, segment: int) -> None:
    """Set a segment's `present` or `connected` bits from `slots`, which has a bit for each synapse."""
    slots, slot = synapses.slots, 0
    for block in range(synapses.reach.shape[1]):
        words = synapses.reach[segment, block]
        while words:
            tile = tile_at(synapses, segment, natural(block * 64 + lowest_bit(words)))
            words &= words - 1
            present, chunk, place = synapses.present[tile, segment & 63], shift_down(slot, 6), slot & 63
            bits = shift_down(slots[chunk], place) | (slots[chunk + 1] << 1 << (63 - place))
            masks[tile, segment & 63] = deposit(bits, present)
            slot += popcount(present)


@inline
def remove_dead(synapses: Synapses, segment: int, count: int) -> None:
    """Remove those of a segment's `count` synapses whose permanence is 0."""
    slots, permanences, alive = synapses.slots, synapses.permanences, 0
    for chunk in range((count + 63) >> 6):
        slots[chunk] = at_least(permanences, segment, chunk * LANES, 1)
        alive += popcount(slots[chunk])
    if alive == count:
        return
    _spread_slots(synapses, synapses.present, segment)
    kept = 0
    for slot in range(count):
        permanence = permanences[segment, slot]
        permanences[segment, slot] = 0
        permanences[segment, kept] = permanence
        kept += permanence != 0


@stage
def add(synapses: Synapses, segment: int, count: int, sources: np.ndarray, permanence: int) -> None:
    """Give a segment with `count` synapses one more from each of `sources`, and empty that set.

    Their words must have tiles, and be in the segment's reach.
    """
    permanences, earlier = synapses.permanences, 0
    for block in range(synapses.reach.shape[1]):
        words = synapses.reach[segment, block]
        while words:
            word = natural(block * 64 + lowest_bit(words))
            words &= words - 1
            tile = tile_at(synapses, segment, word)
            present, new = synapses.present[tile, segment & 63], sources[word]
            synapses.present[tile, segment & 63], sources[word] = present | new, 0
            if permanence >= synapses.connected_from:
                synapses.connected[tile, segment & 63] |= new
            while new:
                bit = new & -new
                place = earlier + popcount(present & (bit - 1))
                for slot in range(count, place, -1):
                    permanences[segment, natural(slot)] = permanences[segment, natural(slot - 1)]
                permanences[segment, place] = permanence
                present, new, count = present | bit, new ^ bit, count + 1
            earlier += popcount(present)


@stage
def remove_all(synapses: Synapses, segment: int) -> None:
    clear(synapses.slots, len(synapses.slots))
    _spread_slots(synapses, synapses.connected, segment)
    _spread_slots(synapses, synapses.present, segment)
    clear(synapses.reach[segment], synapses.reach.shape[1])
    clear(synapses.permanences[segment], synapses.permanences.shape[1])
