"""The spatial pooler: input bits in, a fixed number of active columns out."""

import functools
import math
from typing import Annotated, NamedTuple

import numpy as np

from htmdet.compiled.arrays import record, resized, with_room, zeros
from htmdet.compiled.bits import copy, has_bit, lowest_bit, natural, no_bits, popcount, shift_down, word_count
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.lanes import LANES, at_least
from htmdet.encoders import pack_words, scramble
from htmdet.htm.settings import PoolerConfig
from htmdet.htm.synapses import (
    Synapses,
    excite,
    list_active_words,
    move_permanences,
    note_active,
    reach_of,
    steps,
)
from htmdet.state.fields import Scratch, Shared, Shares

NEVER_ACTIVE = -1
MOST_EXCITED = 32_766  # so that one more still fits an int16


class Boosting(NamedTuple):
    strength: float
    rate: float
    duty: np.ndarray  # [column]: the share of recent rows on which it won
    boosted: Scratch


class Pooler(NamedTuple):
    """A stream activates few of the columns. Each gets an id, and its own permanences, on its first win."""

    learns: bool
    increment: int
    decrement: int
    size: int  # synapses in a column
    synapses: Annotated[Synapses, Shares(("tile_of", "present", "reach"))]  # permanences are by id
    boosting: Boosting | None
    initial_permanences: Shared  # [column, slot]
    initial_connected: Shared
    potential: Shared  # [column, word]: the same bits as the synapses' `present`, a column's side by side
    id_of: np.ndarray  # [column]
    active: np.ndarray  # a bit per column
    active_columns: Scratch  # the same as a list, from the last row that was taught
    active_ids: Scratch  # their ids
    active_slots: Scratch  # [active column, word]: which of its synapses had an active input
    last_inputs: Scratch
    settled: Scratch  # whether the same inputs again would give the same columns and slots
    now: np.ndarray


def make_pooler(config: PoolerConfig, inputs: int, seed: int) -> Pooler:
    tile_of, present, reach, connected, initial, potential = _wiring(config, inputs, seed)
    duty = np.full(config.columns, config.active / config.columns)
    synapses = Synapses(
        connected_from=steps(config.connected),
        tile_of=tile_of,
        present=present,
        connected=connected[:0],  # until it is first enlarged, which comes before any step
        permanences=zeros((0, initial.shape[1]), np.int16),
        reach=reach,
        excitation=zeros((len(tile_of), LANES), np.int16),
        active_words=np.zeros(word_count(inputs), dtype=np.int32),
        slots=no_bits(initial.shape[1] + 128),
    )
    return Pooler(
        learns=config.learns,
        increment=steps(config.increment),
        decrement=steps(config.decrement),
        size=config.synapses(inputs),
        synapses=synapses,
        boosting=Boosting(config.boost, 1 / config.boost_period, duty, duty * 0) if config.boost else None,
        initial_permanences=initial,
        initial_connected=connected,
        potential=potential,
        id_of=np.full(config.columns, NEVER_ACTIVE, dtype=np.int32),
        active=no_bits(config.columns),
        active_columns=np.zeros(config.active, dtype=np.int32),
        active_ids=np.zeros(config.active, dtype=np.int32),
        active_slots=zeros((config.active, initial.shape[1] // LANES + 1), np.int64),
        last_inputs=no_bits(inputs),
        settled=np.zeros(1, bool),
        now=record(ids=0, cutoff=0),
    )


def initial_synapses(config: PoolerConfig, inputs: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each column's potential inputs, in order, and their permanences."""
    field, count = config.field(inputs), config.synapses(inputs)
    centres = (np.arange(config.columns) + 0.5) * inputs / config.columns
    starts = np.clip(np.round(centres - field / 2).astype(int), 0, inputs - field)
    # The index in the low bits makes the keys distinct, so every sort gives the same order.
    keys = scramble(seed, "potential synapses", config.columns, field).astype(np.int64) << 32 | np.arange(
        field
    )
    potential = starts[:, None] + np.sort(np.partition(keys, count - 1)[:, :count] & 0xFFFFFFFF)
    low, high = steps(config.initial_low), steps(config.initial_high)
    return potential, low + scramble(seed, "permanences", config.columns, count) % (high - low + 1)


@functools.lru_cache(maxsize=16)
def _wiring(config: PoolerConfig, inputs: int, seed: int) -> tuple[np.ndarray, ...]:
    """The tables that every pooler of this kind starts from, and shares."""
    potential, permanences = initial_synapses(config, inputs, seed)
    groups, words = word_count(config.columns), word_count(inputs)

    def tiles(flags: np.ndarray | bool) -> np.ndarray:
        bits = np.zeros((groups * LANES, inputs), dtype=bool)
        np.put_along_axis(bits[: config.columns], potential, flags, axis=1)
        table = zeros((1 + groups * words, LANES), np.int64)
        table[1:] = (
            pack_words(bits)
            .view(np.int64)
            .reshape(groups, LANES, words)
            .transpose(2, 0, 1)
            .reshape(-1, LANES)
        )
        return table

    initial = zeros((config.columns, word_count(potential.shape[1]) * LANES), np.int16)
    initial[:, : potential.shape[1]] = permanences
    tile_of = np.arange(1, 1 + groups * words, dtype=np.int32).reshape(words, groups).T.copy()
    present = tiles(True)
    return (
        tile_of,
        present,
        reach_of(tile_of, present),
        tiles(permanences >= steps(config.connected)),
        initial,
        present[tile_of].transpose(0, 2, 1).reshape(-1, words).copy(),
    )


@inline
def _rows_needed(pooler: Pooler) -> int:
    return min(pooler.now[0]["ids"] + len(pooler.active_ids), len(pooler.id_of))


def enlarge_pooler(pooler: Pooler) -> Pooler:
    old, initial = pooler.synapses, pooler.initial_connected
    synapses = old._replace(
        permanences=with_room(
            old.permanences, _rows_needed.py_func(pooler), spare=3 * len(pooler.active_ids)
        ),
        connected=old.connected if len(old.connected) else resized(initial, len(initial)),
    )
    return pooler._replace(synapses=synapses)


@inline
def pooler_has_room(pooler: Pooler) -> bool:
    return _rows_needed(pooler) <= len(pooler.synapses.permanences)


@stage
def choose_columns(pooler: Pooler, inputs: np.ndarray) -> None:
    """Mark the most excited columns in `active`. Of those that tie, the lowest win."""
    excitation, groups, wanted = pooler.synapses.excitation, len(pooler.active), len(pooler.active_ids)
    for word in range(len(inputs)):
        pooler.settled[0] &= inputs[word] == pooler.last_inputs[word]
        pooler.last_inputs[word] = inputs[word]
    if pooler.settled[0]:
        return
    listed = list_active_words(pooler.synapses, inputs, len(inputs))
    for group in range(groups):
        excite(pooler.synapses, group, inputs, listed)

    # With no boosting, the last row's cutoff is nearly always right or one off.
    cutoff = _boost(pooler.boosting, excitation, wanted, pooler.now[0]["cutoff"])
    while _count_at_least(excitation, cutoff) < wanted:
        cutoff -= 1
    while True:
        above = _count_at_least(excitation, cutoff + 1)
        if above < wanted:
            break
        cutoff += 1
    pooler.now[0]["cutoff"] = cutoff

    places = wanted - above
    for group in range(groups):
        winners = at_least(excitation, group, 0, cutoff + 1)
        tied = at_least(excitation, group, 0, cutoff) & ~winners if places else 0
        while tied and places:
            winners |= tied & -tied
            tied &= tied - 1
            places -= 1
        pooler.active[group] = winners


@inline
def _boost(boosting: Boosting | None, excitation: np.ndarray, wanted: int, cutoff: int) -> int:
    """Scale each excitation by exp(-strength * duty), and return the cutoff that then applies."""
    if boosting is None:
        return cutoff
    boosted, most = boosting.boosted, 1e-300
    for column in range(len(boosted)):
        boosted[column] = excitation[column >> 6, column & 63] * math.exp(
            -boosting.strength * boosting.duty[column]
        )
        most = max(most, boosted[column])
    for column in range(len(boosted)):
        excitation[column >> 6, column & 63] = math.ceil(boosted[column] / most * MOST_EXCITED)
    found = 0
    for bit in range(14, -1, -1):
        if _count_at_least(excitation, found | 1 << bit) >= wanted:
            found |= 1 << bit
    return found


@inline
def _note_duty(boosting: Boosting | None, active: np.ndarray) -> None:
    if boosting is not None:
        for column in range(len(boosting.duty)):
            boosting.duty[column] += boosting.rate * (has_bit(active, column) - boosting.duty[column])


@inline
def _count_at_least(excitation: np.ndarray, floor: int) -> int:
    count = 0
    for group in range(len(excitation)):
        count += popcount(at_least(excitation, group, 0, floor))
    return count


@stage
def teach_columns(pooler: Pooler, inputs: np.ndarray, learn: bool) -> None:
    """List the active columns' ids, and move their permanences towards the input."""
    if not pooler.settled[0]:
        _list_columns(pooler, inputs)
    changed = False
    if learn and pooler.learns:
        on, off = pooler.increment, -pooler.decrement
        for rank in range(len(pooler.active_ids)):
            column, row = natural(pooler.active_columns[rank]), natural(pooler.active_ids[rank])
            chosen = pooler.active_slots[rank]
            changed |= move_permanences(pooler.synapses, column, row, chosen, pooler.size, on, off)
    if learn:
        _note_duty(pooler.boosting, pooler.active)
    pooler.settled[0] = pooler.boosting is None and not changed


@inline
def _list_columns(pooler: Pooler, inputs: np.ndarray) -> None:
    synapses, now, rank = pooler.synapses, pooler.now[0], 0
    for group in range(len(pooler.active)):
        winners = pooler.active[group]
        while winners:
            column = natural(group * LANES + lowest_bit(winners))
            winners &= winners - 1
            if pooler.id_of[column] == NEVER_ACTIVE:
                initial = pooler.initial_permanences[column]
                copy(initial, synapses.permanences[now["ids"]], len(initial))
                pooler.id_of[column] = now["ids"]
                now["ids"] += 1
            pooler.active_columns[rank], pooler.active_ids[rank] = column, pooler.id_of[column]
            slots, count, partial = pooler.active_slots[rank], 0, 0
            for word in range(len(inputs) if pooler.learns else 0):
                count, partial = note_active(
                    slots, count, partial, pooler.potential[column, word], inputs[word]
                )
            slots[shift_down(count, 6)] = partial
            rank += 1
