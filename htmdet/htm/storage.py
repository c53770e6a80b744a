"""What saving and loading must know of a layer: which arrays grow, and what makes its indices safe."""

import numpy as np

from htmdet.compiled.bits import word_count
from htmdet.htm.layer import Layer
from htmdet.htm.pool import NEVER_ACTIVE, Pooler
from htmdet.htm.remember import CELL, EVERY, GROWING, NO_SEGMENT, OLDER, PREDICTED, SIZE, Memory
from htmdet.state.fields import require, within


def rows_in_use(layer: Layer) -> dict[str, int]:
    """For each array that grows."""
    memory = layer.memory.now[0]
    segments, tiles = int(memory["segments"]), int(memory["tiles"])
    return {
        "pooler.synapses.permanences": int(layer.pooler.now[0]["ids"]),
        "memory.segments": segments,
        "memory.synapses.permanences": segments,
        "memory.synapses.tile_of": word_count(segments),
        "memory.synapses.excitation": word_count(segments),
        "memory.synapses.present": tiles,
        "memory.synapses.connected": tiles,
    }


def check_layer(layer: Layer) -> None:
    _check_pooler(layer.pooler)
    _check_memory(layer.memory, ids=int(layer.pooler.now[0]["ids"]))


def _check_pooler(pooler: Pooler) -> None:
    ids = np.sort(pooler.id_of[pooler.id_of != NEVER_ACTIVE])
    require(np.array_equal(ids, np.arange(len(pooler.synapses.permanences))), "column ids")
    require(not (pooler.synapses.connected & ~pooler.synapses.present).any(), "pooler synapses")
    require(0 <= pooler.now[0]["cutoff"] <= pooler.initial_permanences.shape[1], "pooler cutoff")


def _check_memory(memory: Memory, ids: int) -> None:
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
