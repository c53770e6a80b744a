"""Segments and their synapses, for both the pooler (a segment per column) and the memory.

Which sources a segment reaches is a set of bits, so excitation is a popcount. The bits lie in tiles:
one word of sources for a group of 64 segments. Only tiles with a synapse exist, which keeps a memory
with thousands of cells small. A segment's permanences are packed in one row, in order of source.
"""

from typing import NamedTuple

import numpy as np

from htmdet.compiled.bits import clear, deposit, extract, low_bits, lowest_bit, popcount, shift_down
from htmdet.compiled.jit import inline
from htmdet.compiled.lanes import LANES, at_least, new_tally, nudge, store_tally, tally_overlaps
from htmdet.htm.settings import PERMANENCE_STEPS
from htmdet.state.fields import Scratch

NO_TILE = 0  # tile 0 stays empty, so reading needs no test


class Synapses(NamedTuple):
    connected_from: int
    tile_of: np.ndarray  # [group, word of sources]
    present: np.ndarray  # [tile, segment in group]
    connected: np.ndarray  # [tile, segment in group]
    permanences: np.ndarray  # [row, slot]; zero past the last synapse
    excitation: Scratch  # [group, segment in group]
    slots: Scratch  # a bit per slot, and a spare word


def steps(permanence: float) -> int:
    return round(permanence * PERMANENCE_STEPS)


@inline
def excite(synapses: Synapses, groups: int, active: np.ndarray, words: int) -> None:
    """Count, for every segment, its connected synapses to active sources."""
    for group in range(groups):
        tally = new_tally()
        for word in range(words):
            if active[word] != 0:
                tile = synapses.tile_of[group, word]
                if tile != NO_TILE:
                    tally = tally_overlaps(synapses.connected, tile, active[word], tally)
        store_tally(synapses.excitation, group, tally)


@inline
def overlap(synapses: Synapses, masks: np.ndarray, segment: int, sources: np.ndarray, words: int) -> int:
    """How many of one segment's `present` or `connected` synapses come from `sources`."""
    count = 0
    for word in range(words):
        count += popcount(masks[synapses.tile_of[segment >> 6, word], segment & 63] & sources[word])
    return count


@inline
def adapt(
    synapses: Synapses, segment: int, row: int, active: np.ndarray, words: int, on: int, off: int
) -> int:
    """Add `on` to permanences from active sources and `off` (at most 0) to the rest. Returns the size."""
    slots, count, partial = synapses.slots, 0, 0
    for word in range(words):
        present = synapses.present[synapses.tile_of[segment >> 6, word], segment & 63]
        if not present:
            continue
        bits, place = extract(active[word], present), count & 63
        partial |= bits << place
        slots[count >> 6] = partial
        count += popcount(present)
        if place + popcount(present) >= 64:
            partial = shift_down(shift_down(bits, 1), 63 - place)
    slots[count >> 6] = partial

    changed = 0
    for chunk in range((count + 63) >> 6):
        before = at_least(synapses.permanences, row, chunk * LANES, synapses.connected_from)
        nudge(synapses.permanences, row, chunk * LANES, slots[chunk], on, off, PERMANENCE_STEPS)
        slots[chunk] = at_least(synapses.permanences, row, chunk * LANES, synapses.connected_from)
        changed |= before ^ slots[chunk]
    if changed:
        _spread_slots(synapses, synapses.connected, segment, words)
    return count


@inline
def _spread_slots(synapses: Synapses, masks: np.ndarray, segment: int, words: int) -> None:
    """Set a segment's `present` or `connected` bits from `slots`, which has a bit for each synapse."""
    slot = 0
    for word in range(words):
        tile = synapses.tile_of[segment >> 6, word]
        present = synapses.present[tile, segment & 63]
        if present:
            masks[tile, segment & 63] = deposit(_word_from(synapses.slots, slot), present)
            slot += popcount(present)


@inline
def _word_from(slots: np.ndarray, slot: int) -> int:
    return shift_down(slots[slot >> 6], slot & 63) | (slots[(slot >> 6) + 1] << 1 << (63 - (slot & 63)))


@inline
def remove_dead(synapses: Synapses, segment: int, count: int, words: int) -> None:
    """Remove those of a segment's `count` synapses whose permanence is 0."""
    slots, permanences, any_dead = synapses.slots, synapses.permanences, 0
    for chunk in range((count + 63) >> 6):
        slots[chunk] = at_least(permanences, segment, chunk * LANES, 1)
        any_dead |= ~slots[chunk] & low_bits(count - chunk * LANES)
    if not any_dead:
        return
    _spread_slots(synapses, synapses.present, segment, words)
    kept = 0
    for slot in range(count):
        permanence = permanences[segment, slot]
        permanences[segment, slot] = 0
        permanences[segment, kept] = permanence
        kept += permanence != 0


@inline
def add(
    synapses: Synapses, segment: int, count: int, sources: np.ndarray, words: int, permanence: int
) -> None:
    """Give a segment with `count` synapses one more from each of `sources`, whose tiles must exist."""
    permanences, earlier = synapses.permanences, 0
    for word in range(words):
        tile = synapses.tile_of[segment >> 6, word]
        present, new = synapses.present[tile, segment & 63], sources[word]
        if new:
            synapses.present[tile, segment & 63] = present | new
            if permanence >= synapses.connected_from:
                synapses.connected[tile, segment & 63] |= new
        while new:
            bit = 1 << lowest_bit(new)
            place = earlier + popcount(present & (bit - 1))
            for slot in range(count, place, -1):
                permanences[segment, slot] = permanences[segment, slot - 1]
            permanences[segment, place] = permanence
            present, new, count = present | bit, new ^ bit, count + 1
        earlier += popcount(present)


@inline
def remove_all(synapses: Synapses, segment: int, words: int) -> None:
    for word in range(words):
        tile = synapses.tile_of[segment >> 6, word]
        synapses.present[tile, segment & 63] = synapses.connected[tile, segment & 63] = 0
    clear(synapses.permanences[segment], synapses.permanences.shape[1])
