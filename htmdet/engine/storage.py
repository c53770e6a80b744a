"""An engine's state as named arrays, and back. Kernels check no bounds, so it is checked here."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from htmdet.engine.arrays import resized
from htmdet.engine.bits import word_count
from htmdet.engine.pool import NEVER_ACTIVE
from htmdet.engine.remember import CELL, EVERY, GROWING, NO_SEGMENT, OLDER, PREDICTED, SIZE, Memory
from htmdet.engine.step import Engine
from htmdet.errors import StateError

_SHARED = {
    "encoder.value_table",
    "encoder.proximal_time_table",
    "encoder.distal_time_table",
    "layer.pooler.initial_permanences",
    "layer.pooler.initial_connected",
    "layer.pooler.synapses.tile_of",
    "layer.pooler.synapses.present",
}
# Not saved: these follow from the configuration, or are written on every step before they are read.
_UNSAVED = (
    "tracks",
    "track_of",
    "rarities",
    "signals",
    "counts",
    "residuals",
    "misfits",
    "current",
    "evidence",
    "excitation",
    "slots",
    "candidates",
    "cell_load",
    "active_ids",
    "active_columns",
    "burst",
    "inputs",
)


def own_arrays(stage: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays that this engine shares with no other."""
    for field, part in zip(stage._fields, stage, strict=True):
        if hasattr(part, "_fields"):
            yield from own_arrays(part, f"{prefix}{field}.")
        elif isinstance(part, np.ndarray) and prefix + field not in _SHARED:
            yield prefix + field, part


def _rows_in_use(engine: Engine) -> dict[str, int]:
    """For each array that grows."""
    memory = engine.layer.memory.now[0]
    segments, tiles = int(memory["segments"]), int(memory["tiles"])
    return {
        "layer.pooler.synapses.permanences": int(engine.layer.pooler.now[0]["ids"]),
        "layer.memory.segments": segments,
        "layer.memory.synapses.permanences": segments,
        "layer.memory.synapses.tile_of": word_count(segments),
        "layer.memory.synapses.excitation": word_count(segments),
        "layer.memory.synapses.present": tiles,
        "layer.memory.synapses.connected": tiles,
    }


def to_arrays(engine: Engine) -> dict[str, np.ndarray]:
    in_use = _rows_in_use(engine)
    return {
        name: array.view(np.int64) if array.dtype.names else array[: in_use.get(name)]
        for name, array in own_arrays(engine)
        if not name.endswith(_UNSAVED)
    }


def from_arrays(fresh: Engine, saved: Mapping[str, np.ndarray]) -> Engine:
    """Fill a fresh engine, made from the same configuration, with saved state."""
    expected, growing = to_arrays(fresh), _rows_in_use(fresh)
    require(saved.keys() == expected.keys(), "list of arrays")
    for name, array in expected.items():
        fixed = slice(1 if name in growing else 0, None)
        require(saved[name].dtype == array.dtype and saved[name].ndim == array.ndim, name)
        require(saved[name].shape[fixed] == array.shape[fixed], name)
        if name not in growing:
            array[...] = saved[name]

    engine, in_use = fresh, _rows_in_use(fresh)
    require(all(len(saved[name]) == rows for name, rows in in_use.items() if name in saved), "sizes")
    empty = dict(own_arrays(fresh))
    for name, rows in in_use.items():
        engine = _with(engine, name.split("."), resized(saved.get(name, empty[name]), rows))
    _check_pooler(engine)
    _check_memory(engine.layer.memory, ids=int(engine.layer.pooler.now[0]["ids"]))
    _check_counters(engine)
    return engine


def duplicate(engine: Engine) -> Engine:
    for name, array in own_arrays(engine):
        engine = _with(engine, name.split("."), resized(array, len(array)))
    return engine


def _with(stage: Any, path: list[str], array: np.ndarray) -> Any:
    field, *rest = path
    return stage._replace(**{field: _with(getattr(stage, field), rest, array) if rest else array})


def require(condition: Any, what: str) -> None:
    if not condition:
        raise StateError(f"its contents do not fit together ({what})")


def within(array: np.ndarray, low: int, high: int) -> bool:
    return not array.size or bool(low <= array.min() and array.max() < high)


def _check_counters(engine: Engine) -> None:
    views = engine.views
    counted = (engine.scorer.likelihood, views, views.history, engine.alarms)
    counters = [
        *(stage.now["rows"] for stage in counted),
        views.bands.rows,
        engine.blend.usual.rows,
        views.history.days_ago,
    ]
    require(within(np.concatenate(counters), 0, 2**62), "row counts")
    require(0 <= views.cycle.now[0]["period"] <= len(views.cycle.differences), "period")


def _check_pooler(engine: Engine) -> None:
    pooler = engine.layer.pooler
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
    require(now["winners"] == (len(memory.winners) if count else 0), "winners")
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
