"""The temporal memory: which of the active columns were predicted, and learning so that they will be.

Sources are numbered as bits: the context first, in whole words, then cell `c` of the column with id `i`
at `first_cell + i * depth + c`.

Segments that are made together lie in one group of 64, and have much the same sources. So the memory keeps
each group's sources as one set, and looks into a group only if enough of those are active.
"""

from typing import NamedTuple

import numpy as np

from htmdet.compiled.arrays import record, resized, with_room, zeros
from htmdet.compiled.bits import (
    clear,
    copy,
    has_bit,
    lowest_bit,
    natural,
    next_bit,
    no_bits,
    set_bit,
    set_bits,
    shift_down,
    word_count,
)
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.lanes import LANES, at_least, new_tally, store_tally, tally_overlaps
from htmdet.encoders import scramble
from htmdet.htm.settings import MemoryConfig
from htmdet.htm.synapses import (
    NO_TILE,
    Synapses,
    adapt,
    add,
    excitation_of,
    excite,
    list_active_words,
    overlap,
    remove_all,
    remove_dead,
    steps,
    strengthen,
    tile_at,
)
from htmdet.state.fields import Scratch

NO_SEGMENT = ANY_CELL = -1
CELL, OLDER, SIZE = range(3)  # of a segment: its cell, its column's next older segment, its synapse count
SOURCES, LAST_SOURCES, PREDICTED, LAST_PREDICTED, FIRING, GROWING, EVERY = range(7)


class MemoryRules(NamedTuple):
    depth: int
    first_cell: int
    max_segments: int
    max_synapses: int
    threshold: int
    match_threshold: int
    new_synapses: int
    distinct_draws: bool
    keep_winner: bool
    initial: int
    increment: int
    decrement: int
    punishment: int


class Memory(NamedTuple):
    rules: MemoryRules
    synapses: Synapses
    segments: np.ndarray  # [segment, CELL | OLDER | SIZE]
    newest_segment: np.ndarray  # [column id]
    best_segment: np.ndarray  # [source]: the one that last predicted this cell
    sets: np.ndarray  # [SOURCES | ... | EVERY, word]: sets of sources
    group_sources: Scratch  # [64 groups and a word of sources, group among those]: at least all of them
    group_overlap: Scratch  # [64 groups, group among those]: how many of its sources are active
    winners: np.ndarray  # the cell that learnt in each of the last step's columns
    candidates: Scratch  # the sources that a segment may grow to
    last_winners: Scratch  # as a set
    cell_load: Scratch  # segments on each cell of one column
    burst: Scratch  # for each active column
    now: np.ndarray


def make_memory(memory: MemoryConfig, columns: int, active: int, context_words: int, seed: int) -> Memory:
    """`active` is the most columns that can be active at once."""
    rules = MemoryRules(
        depth=memory.cells_per_column,
        first_cell=context_words * 64,
        max_segments=memory.max_segments,
        max_synapses=memory.max_synapses,
        threshold=memory.threshold,
        match_threshold=memory.match_threshold,
        new_synapses=memory.new_synapses,
        distinct_draws=memory.distinct_draws,
        keep_winner=memory.keep_winner and memory.cells_per_column > 1,
        initial=steps(memory.initial),
        increment=steps(memory.increment),
        decrement=steps(memory.decrement),
        punishment=steps(memory.punishment),
    )
    words, width = context_words + word_count(columns * rules.depth), word_count(rules.max_synapses) * LANES
    synapses = Synapses(
        connected_from=steps(memory.connected),
        tile_of=zeros((0, words), np.int32),
        present=zeros((1, LANES), np.int64),
        connected=zeros((1, LANES), np.int64),
        permanences=zeros((0, width), np.int16),
        reach=zeros((0, word_count(words)), np.int64),
        excitation=zeros((0, LANES), np.int16),
        active_words=np.zeros(words, dtype=np.int32),
        slots=no_bits(width + 128),
    )
    sets = zeros((EVERY + 1, words), np.int64)
    sets[EVERY] = -1
    return Memory(
        rules=rules,
        synapses=synapses,
        segments=zeros((0, 3), np.int32),
        newest_segment=np.full(columns, NO_SEGMENT, dtype=np.int32),
        best_segment=np.zeros(words * 64, dtype=np.int32),
        sets=sets,
        group_sources=zeros((0, LANES), np.int64),
        group_overlap=zeros((0, LANES), np.int16),
        winners=np.zeros(active, dtype=np.int32),
        candidates=np.zeros(rules.first_cell + active, dtype=np.int32),
        last_winners=np.zeros(words * rules.keep_winner, dtype=np.int64),
        cell_load=np.zeros(rules.depth, dtype=np.int32),
        burst=np.zeros(active, dtype=np.uint8),
        now=record(
            segments=0,
            tiles=1,
            words=context_words,
            winners=0,
            random=int(scramble(seed, "memory", 1)[0]),
        ),
    )


@inline
def _room_needed(memory: Memory, columns: int) -> tuple[int, int]:
    """The most segments and tiles that can be in use after a step with that many active columns."""
    now = memory.now[0]
    segments = now["segments"] + columns
    every_tile = 1 + ((segments + 63) >> 6) * now["words"]
    return segments, min(every_tile, now["tiles"] + columns * memory.rules.new_synapses)


@inline
def memory_has_room(memory: Memory, columns: int) -> bool:
    segments, tiles = _room_needed(memory, columns)
    return segments <= len(memory.segments) and tiles <= len(memory.synapses.present)


def enlarge_memory(memory: Memory, columns: int) -> Memory:
    segments, tiles = _room_needed.py_func(memory, columns)
    old = memory.synapses
    synapses = old._replace(
        present=with_room(old.present, tiles, spare=16), connected=with_room(old.connected, tiles, spare=16)
    )
    table = with_room(memory.segments, segments, spare=4 * columns)
    if (rows := word_count(word_count(len(table)))) > len(memory.group_overlap):
        memory = memory._replace(
            group_sources=resized(memory.group_sources, rows * memory.sets.shape[1]),
            group_overlap=resized(memory.group_overlap, rows),
        )
    if table is not memory.segments:
        synapses = synapses._replace(
            permanences=resized(old.permanences, len(table)),
            reach=resized(old.reach, len(table)),
            tile_of=resized(old.tile_of, word_count(len(table))),
            excitation=resized(old.excitation, word_count(len(table))),
        )
    return memory._replace(synapses=synapses, segments=table)


@stage
def predict(memory: Memory, context: np.ndarray, learn: bool) -> None:
    """Predict cells from the last step's cells and the context, and weaken failed predictions."""
    synapses, sets, now = memory.synapses, memory.sets, memory.now[0]
    words, groups = now["words"], (now["segments"] + 63) >> 6
    for word in range(words):
        sets[LAST_SOURCES, word], sets[LAST_PREDICTED, word] = sets[SOURCES, word], sets[PREDICTED, word]
        sets[SOURCES, word], sets[PREDICTED, word] = sets[FIRING, word], 0
    copy(context, sets[SOURCES], len(context))

    listed = list_active_words(synapses, sets[SOURCES], words)
    for row in range((groups + 63) >> 6):
        tally = new_tally()
        for place in range(listed):
            word = natural(synapses.active_words[place])
            tally = tally_overlaps(
                memory.group_sources, natural(row * sets.shape[1] + word), sets[SOURCES, word], tally
            )
        store_tally(memory.group_overlap, row, tally)
        promising = at_least(memory.group_overlap, row, 0, memory.rules.threshold)
        while promising:
            _predict_from(memory, natural(row * LANES + lowest_bit(promising)), listed)
            promising &= promising - 1
    if learn and memory.rules.punishment:
        _punish(memory)


@inline
def _predict_from(memory: Memory, group: int, listed: int) -> None:
    synapses, predicted = memory.synapses, memory.sets[PREDICTED]
    excite(synapses, group, memory.sets[SOURCES], listed)
    predicting = at_least(synapses.excitation, group, 0, memory.rules.threshold)
    while predicting:
        segment = natural(group * LANES + lowest_bit(predicting))
        predicting &= predicting - 1
        cell = natural(memory.segments[segment, CELL])
        rival = natural(memory.best_segment[cell])
        if not has_bit(predicted, cell) or excitation_of(synapses, segment) > excitation_of(synapses, rival):
            memory.best_segment[cell] = segment
        set_bit(predicted, cell)


@stage
def _punish(memory: Memory) -> None:
    """Weaken the segment behind each prediction that neither came true nor still stands."""
    sets = memory.sets
    for word in range(memory.now[0]["words"]):
        failed = sets[LAST_PREDICTED, word] & ~sets[FIRING, word] & ~sets[PREDICTED, word]
        while failed:
            segment = natural(memory.best_segment[word * 64 + lowest_bit(failed)])
            failed &= failed - 1
            adapt(memory.synapses, segment, sets[LAST_SOURCES], -memory.rules.punishment, 0)


@stage
def end_sequence(memory: Memory, learn: bool) -> None:
    """Leave no cell active or predicted. What is still predicted has failed."""
    sets, words = memory.sets, memory.now[0]["words"]
    for word in range(words):
        sets[LAST_SOURCES, word], sets[LAST_PREDICTED, word] = sets[SOURCES, word], sets[PREDICTED, word]
        sets[SOURCES, word] = sets[PREDICTED, word] = 0
    if learn:
        _punish(memory)
    clear(sets[FIRING], words)
    memory.now[0]["winners"] = 0


@stage
def activate(memory: Memory, column_ids: np.ndarray, ids_in_use: int, learn: bool) -> None:
    """Fire each active column's predicted cells, or all its cells, and teach one segment in it."""
    rules, synapses, now, firing = memory.rules, memory.synapses, memory.now[0], memory.sets[FIRING]
    candidates = _list_candidates(memory)
    # With no sources there is nothing to learn. Published scores rest on the first step's empty segments.
    learn = learn and (candidates > 0 or now["segments"] == 0)
    clear(firing, now["words"])
    for rank in range(len(column_ids)):
        column_id = natural(column_ids[rank])
        first = rules.first_cell + column_id * rules.depth
        stop = first + rules.depth
        kept = next_bit(memory.last_winners, first, stop) if rules.keep_winner else stop

        segment, excitation = _fire_predicted(memory, first, stop, kept)
        memory.burst[rank] = segment == NO_SEGMENT
        if segment == NO_SEGMENT:
            set_bits(firing, first, stop)
            segment, excitation = _best_match(memory, column_id, kept if kept < stop else ANY_CELL)
        if segment == NO_SEGMENT:
            lightest = _least_used_cell(memory, column_id)
            winner, excitation = kept if kept < stop else lightest, 0
        else:
            winner = memory.segments[natural(segment), CELL]
        memory.winners[rank] = winner
        if not learn:
            continue

        segment = natural(_new_segment(memory, column_id, winner) if segment == NO_SEGMENT else segment)
        size = natural(memory.segments[segment, SIZE])
        if excitation == size and not memory.burst[rank]:  # the usual case in a sequence that is well known
            strengthen(synapses, segment, size, rules.increment)
        else:
            remove_dead(synapses, segment, size)
            size = adapt(synapses, segment, memory.sets[SOURCES], rules.increment, -rules.decrement)
        if candidates and excitation < rules.new_synapses:
            size = _grow(memory, segment, size, rules.new_synapses - excitation, candidates)
        memory.segments[segment, SIZE] = size
    now["winners"] = len(column_ids)
    now["words"] = (rules.first_cell + ids_in_use * rules.depth + 63) >> 6


@inline
def _fire_predicted(memory: Memory, first: int, stop: int, kept: int) -> tuple[int, int]:
    """Of the segments behind a column's predicted cells: the `kept` cell's, or else the most excited."""
    best, most = NO_SEGMENT, 0
    cell = next_bit(memory.sets[PREDICTED], first, stop)
    while cell < stop:
        set_bit(memory.sets[FIRING], cell)
        segment = memory.best_segment[natural(cell)]
        excitation = excitation_of(memory.synapses, segment)
        if cell == kept or (
            excitation > most and not (kept < cell and has_bit(memory.sets[PREDICTED], kept))
        ):
            best, most = segment, excitation
        cell = next_bit(memory.sets[PREDICTED], cell + 1, stop)
    return best, most


@inline
def _list_candidates(memory: Memory) -> int:
    count = 0
    for word in range(memory.rules.first_cell >> 6):
        context = memory.sets[SOURCES, word]
        while context:
            memory.candidates[count] = word * 64 + lowest_bit(context)
            context &= context - 1
            count += 1
    clear(memory.last_winners, len(memory.last_winners))
    for rank in range(memory.now[0]["winners"]):
        memory.candidates[count + rank] = memory.winners[rank]
        if memory.rules.keep_winner:
            set_bit(memory.last_winners, memory.winners[rank])
    return count + memory.now[0]["winners"]


@inline
def _best_match(memory: Memory, column_id: int, cell: int) -> tuple[int, int]:
    """The oldest of a column's or cell's segments with most synapses to active sources, if it has enough."""
    synapses, best, most = memory.synapses, NO_SEGMENT, memory.rules.match_threshold
    segment = memory.newest_segment[column_id]
    while segment != NO_SEGMENT:
        may_match = memory.group_overlap[shift_down(segment, 12), (segment >> 6) & 63] >= most
        if may_match and (cell == ANY_CELL or cell == memory.segments[segment, CELL]):
            matches = overlap(synapses, synapses.present, segment, memory.sets[SOURCES])
            if matches >= most:
                best, most = segment, matches
        segment = memory.segments[segment, OLDER]
    return best, most


@inline
def _least_used_cell(memory: Memory, column_id: int) -> int:
    """The column's first cell with fewest segments. It leaves each cell's count in `cell_load`."""
    load, first = memory.cell_load, memory.rules.first_cell + column_id * memory.rules.depth
    clear(load, len(load))
    segment = memory.newest_segment[column_id]
    while segment != NO_SEGMENT:
        load[memory.segments[segment, CELL] - first] += 1
        segment = memory.segments[segment, OLDER]
    lightest = 0
    for cell in range(1, len(load)):
        if load[cell] < load[lightest]:
            lightest = cell
    return first + lightest


@stage
def _new_segment(memory: Memory, column_id: int, cell: int) -> int:
    """An empty segment on the cell. On a full cell it replaces the least connected."""
    rules, synapses, segments, now = memory.rules, memory.synapses, memory.segments, memory.now[0]
    if memory.cell_load[cell - rules.first_cell - column_id * rules.depth] < rules.max_segments:
        segment = now["segments"]
        now["segments"] += 1
        segments[segment, CELL], segments[segment, OLDER] = cell, memory.newest_segment[column_id]
        memory.newest_segment[column_id] = segment
        return segment

    weakest, fewest = NO_SEGMENT, rules.max_synapses
    segment = memory.newest_segment[column_id]
    while segment != NO_SEGMENT:
        if segments[segment, CELL] == cell:
            connected = overlap(synapses, synapses.connected, segment, memory.sets[EVERY])
            if connected <= fewest:
                weakest, fewest = segment, connected
        segment = segments[segment, OLDER]
    remove_all(synapses, weakest)
    segments[weakest, SIZE] = 0
    return weakest


@stage
def _grow(memory: Memory, segment: int, size: int, draws: int, candidates: int) -> int:
    """Grow synapses to those randomly drawn candidates that the segment lacks. Returns its new size."""
    synapses, now, growing, new_size = memory.synapses, memory.now[0], memory.sets[GROWING], size
    sources = memory.candidates
    while draws and candidates:
        place = _random_below(memory.now, candidates)
        word, bit = shift_down(sources[place], 6), 1 << (sources[place] & 63)
        tile = tile_at(synapses, segment, word)
        lacks = not (synapses.present[tile, segment & 63] | growing[word]) & bit
        if memory.rules.distinct_draws:
            candidates -= 1
            sources[place], sources[candidates] = sources[candidates], sources[place]
        draws -= lacks or not memory.rules.distinct_draws
        if lacks and new_size < memory.rules.max_synapses:
            growing[word] |= bit
            memory.group_sources[shift_down(segment, 12) * len(growing) + word, (segment >> 6) & 63] |= bit
            set_bit(synapses.reach[segment], word)
            new_size += 1
            if tile == NO_TILE:
                synapses.tile_of[segment >> 6, word] = now["tiles"]
                now["tiles"] += 1
    if new_size > size:
        add(synapses, segment, size, growing, memory.rules.initial)
    return new_size


@inline
def _random_below(now: np.ndarray, limit: int) -> int:
    """The high half of a linear congruential generator, with Knuth's MMIX constants."""
    state = np.uint64(now[0]["random"]) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    now[0]["random"] = np.int64(state)
    return shift_down(shift_down(now[0]["random"], 32) * limit, 32)
