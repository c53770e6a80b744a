"""What saving and loading must know of a layer: which arrays grow, and what makes its indices safe."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from htmdet.compiled.arrays import resized
from htmdet.compiled.bits import word_count
from htmdet.compiled.lanes import LANES
from htmdet.htm.layer import Layer
from htmdet.htm.pool import MOST_EXCITED, NEVER_ACTIVE, Pooler
from htmdet.htm.remember import CELL, EVERY, GROWING, NO_SEGMENT, OLDER, PREDICTED, SIZE, Memory
from htmdet.htm.synapses import reach_of
from htmdet.state import Snapshot
from htmdet.state.fields import Fields, loaded, require, to_fields, with_array, within


def rows_in_use(layer: Layer) -> dict[str, int]:
    """For each array that grows."""
    parts = {"pooler": pooler_rows(layer.pooler), "memory": memory_rows(layer.memory)}
    return {f"{part}.{name}": rows for part, arrays in parts.items() for name, rows in arrays.items()}


def pooler_rows(pooler: Pooler) -> dict[str, int]:
    ids = int(pooler.now[0]["ids"])
    return {"synapses.permanences": ids, "synapses.connected": len(pooler.synapses.connected)}


def memory_rows(memory: Memory) -> dict[str, int]:
    segments, tiles = int(memory.now[0]["segments"]), int(memory.now[0]["tiles"])
    return {
        "segments": segments,
        "group_sources": word_count(word_count(segments)) * memory.sets.shape[1],
        "group_overlap": word_count(word_count(segments)),
        "synapses.permanences": segments,
        "synapses.reach": segments,
        "synapses.tile_of": word_count(segments),
        "synapses.excitation": word_count(segments),
        "synapses.present": tiles,
        "synapses.connected": tiles,
    }


def snapshot_of(stage: Any, in_use: dict[str, int], **meta: Any) -> Snapshot:
    arrays, records = to_fields(stage, in_use)
    return Snapshot(meta | {"records": records}, {name: array.copy() for name, array in arrays.items()})


def filled(blank: Any, snapshot: Snapshot, rows_of: Callable[[Any], dict[str, int]], room: int = 0) -> Any:
    """A stage like `blank` with a snapshot's contents. `rows_of` counts a layer's rows in use."""
    stage = loaded(blank, Fields(snapshot.arrays, snapshot.meta["records"]), room, rows_of(blank))
    in_use = rows_of(stage)
    saved = {name: len(snapshot.arrays[name]) for name in in_use if name in snapshot.arrays}
    require(saved.items() <= in_use.items(), "sizes")
    for name in in_use.keys() - saved.keys():
        empty = functools.reduce(getattr, name.split("."), stage)
        stage = with_array(stage, name, resized(empty, in_use[name]))
    return stage


def check_layer(layer: Layer) -> None:
    """Call on a layer that has just been loaded. It also rebuilds what is not saved."""
    check_pooler(layer.pooler)
    check_memory(layer.memory, ids=int(layer.pooler.now[0]["ids"]))


def check_ids(id_of: np.ndarray, count: int) -> None:
    ids = np.sort(id_of[id_of != NEVER_ACTIVE])
    require(len(ids) == count and np.array_equal(ids, np.arange(count)), "column ids")


def check_pooler(pooler: Pooler) -> None:
    synapses = pooler.synapses
    check_ids(pooler.id_of, len(synapses.permanences))
    if len(synapses.permanences) or len(synapses.connected):
        require(synapses.connected.shape == synapses.present.shape, "pooler synapses")
        require(not (synapses.connected & ~synapses.present).any(), "pooler synapses")
    require(0 <= pooler.now[0]["cutoff"] <= MOST_EXCITED, "pooler cutoff")
    require(pooler.boosting is None or within(pooler.boosting.duty, 0, 2), "duty cycles")


def check_memory(memory: Memory, ids: int) -> None:
    rules, synapses, now = memory.rules, memory.synapses, memory.now[0]
    cells, older, sizes = (memory.segments[:, field] for field in (CELL, OLDER, SIZE))
    count, sources = len(cells), rules.first_cell + ids * rules.depth
    require(now["words"] == word_count(sources), "sources")
    require(within(cells, rules.first_cell, sources), "cells")
    require(0 <= now["winners"] <= len(memory.winners), "winners")
    require(within(memory.winners[: now["winners"]], rules.first_cell, sources), "winners")

    # Each column's segments must form one chain, from the newest to the oldest.
    columns = (cells - rules.first_cell) // rules.depth
    order = np.argsort(columns, kind="stable")
    chained = np.where(np.diff(columns[order], prepend=-1) == 0, np.roll(order, 1), NO_SEGMENT)
    newest = np.full_like(memory.newest_segment, NO_SEGMENT)
    np.maximum.at(newest, columns, np.arange(count, dtype=newest.dtype))
    require(
        np.array_equal(older[order], chained) and np.array_equal(memory.newest_segment, newest), "segments"
    )

    tiles = np.sort(synapses.tile_of[synapses.tile_of != 0])
    require(len(synapses.present) and np.array_equal(tiles, np.arange(1, len(synapses.present))), "tiles")
    require(not synapses.tile_of[:, now["words"] :].any() and not synapses.present[0].any(), "tiles")
    held = (
        np.bitwise_count(synapses.present.view(np.uint64))[synapses.tile_of[:, : now["words"]]]
        .sum(axis=1)
        .ravel()
    )
    require(np.array_equal(held[:count], sizes) and not held[count:].any(), "synapse counts")
    require(within(sizes, 0, rules.max_synapses + 1), "synapse counts")
    require(not (synapses.connected & ~synapses.present).any(), "connected synapses")
    unused = np.arange(synapses.permanences.shape[1]) >= sizes[:, None]
    require(not synapses.permanences[unused].any(), "permanences")

    require(
        within(memory.best_segment, 0, max(count, 1)) and (count or not memory.sets[PREDICTED].any()),
        "predictions",
    )
    require(not memory.sets[GROWING].any() and (memory.sets[EVERY] == -1).all(), "sets")
    _rebuild_summaries(memory)


def _rebuild_summaries(memory: Memory) -> None:
    synapses, words = memory.synapses, memory.sets.shape[1]
    synapses.reach[:] = reach_of(synapses.tile_of, synapses.present)[: len(synapses.reach)]
    by_group = np.bitwise_or.reduce(synapses.present, axis=1)[synapses.tile_of]
    by_group = resized(by_group, len(memory.group_overlap) * LANES)
    memory.group_sources[:] = by_group.reshape(-1, LANES, words).transpose(0, 2, 1).reshape(-1, LANES)
