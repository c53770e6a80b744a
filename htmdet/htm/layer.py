"""One HTM layer: pool, remember, and count the columns that came as a surprise."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from htmdet.compiled.bits import clear, copy, has_bit, no_bits, popcount, set_bit
from htmdet.compiled.jit import inline, stage
from htmdet.htm.pool import (
    Pooler,
    choose_columns,
    enlarge_pooler,
    make_pooler,
    pooler_has_room,
    teach_columns,
)
from htmdet.htm.remember import (
    Memory,
    activate,
    enlarge_memory,
    make_memory,
    memory_has_room,
    predict,
)
from htmdet.state.fields import Scratch

if TYPE_CHECKING:
    from htmdet.config import Config

# Columns at one step; all are 0 on a row that is not an effective step.
COUNTS = ("active", "bursting", "new", "bursting_among_new", "newly_bursting")
ACTIVE, BURSTING, NEW, BURSTING_AMONG_NEW, NEWLY_BURSTING = range(len(COUNTS))


class Layer(NamedTuple):
    pooler: Pooler
    memory: Memory
    min_change: float  # columns that must differ for a row to count as a step
    last_active: np.ndarray  # a bit per column, at the last effective step
    bursting: np.ndarray  # likewise
    counts: Scratch


def make_layer(config: Config, inputs: int, context_words: int) -> Layer:
    return Layer(
        pooler=make_pooler(config.pooler, inputs, config.seed),
        memory=make_memory(
            config.memory, config.pooler.columns, config.pooler.active, context_words, config.seed
        ),
        min_change=round(config.memory.effective_step * config.pooler.active, 9),
        last_active=no_bits(config.pooler.columns),
        bursting=no_bits(config.pooler.columns),
        counts=np.zeros(len(COUNTS)),
    )


def enlarge_layer(layer: Layer) -> Layer:
    return layer._replace(
        pooler=enlarge_pooler(layer.pooler), memory=enlarge_memory(layer.memory, len(layer.pooler.active_ids))
    )


@inline
def layer_has_room(layer: Layer) -> bool:
    return pooler_has_room(layer.pooler) and memory_has_room(layer.memory, len(layer.pooler.active_ids))


@stage
def step_layer(layer: Layer, inputs: np.ndarray, context: np.ndarray, learn: bool = True) -> None:
    """Without `learn`, the layer moves on to this row and no synapse changes."""
    pooler = layer.pooler
    clear(layer.counts, len(COUNTS))
    choose_columns(pooler, inputs)
    new = 0
    for word in range(len(pooler.active)):
        new += popcount(pooler.active[word] & ~layer.last_active[word])
    if new >= layer.min_change:
        teach_columns(pooler, inputs, learn)
        predict(layer.memory, context, learn)
        activate(layer.memory, pooler.active_ids, pooler.now[0]["ids"], learn)
        _count_columns(layer, new)


@inline
def _count_columns(layer: Layer, new: int) -> None:
    pooler, counts, burst = layer.pooler, layer.counts, layer.memory.burst
    counts[ACTIVE], counts[NEW] = len(burst), new
    for rank in range(len(burst)):
        if burst[rank]:
            counts[BURSTING] += 1
            counts[BURSTING_AMONG_NEW] += not has_bit(layer.last_active, pooler.active_columns[rank])
            counts[NEWLY_BURSTING] += not has_bit(layer.bursting, pooler.active_columns[rank])
    copy(pooler.active, layer.last_active, len(pooler.active))
    clear(layer.bursting, len(layer.bursting))
    for rank in range(len(burst)):
        if burst[rank]:
            set_bit(layer.bursting, pooler.active_columns[rank])
