"""Running a layer on a stream whose range is not known.

When the range outgrows the encoder, or shrinks to a part of it, the layer forgets everything and learns
the recent history again in the new range. It catches up over several rows, so no one row takes long.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.bits import clear, copy, word_count
from htmdet.compiled.jit import stage
from htmdet.config import Config
from htmdet.htm.encode import Encoder, encode
from htmdet.htm.layer import COUNTS, Layer, forget_layer, layer_has_room, step_layer
from htmdet.signals.bands import HIGH, LOW
from htmdet.signals.history import HISTORY, History
from htmdet.signals.observe import LEVEL, RANGE, Views

IN_STEP = -1  # as `due`
START_AGAIN = -1  # as `next_row`


class Relearning(NamedTuple):
    rows: int
    growth: float
    pace: int
    contexts: np.ndarray  # ring, beside the history's
    now: np.ndarray


def make_relearning(config: Config) -> Relearning:
    settings = config.relearn
    return Relearning(
        rows=settings.rows,
        growth=settings.growth,
        pace=settings.pace,
        contexts=np.zeros(
            (settings.rows * config.blind + 1, word_count(config.context.bits)), dtype=np.int64
        ),
        now=record(low=0.0, high=0.0, next_row=0, due=0),
    )


@stage
def follow(relearning: Relearning, views: Views, encoder: Encoder, layer: Layer, context: np.ndarray) -> None:
    """Step the layer on the history's latest row, if it has caught up; otherwise its counts are 0."""
    now, row = relearning.now[0], views.history.now[0]["rows"] - 1
    if relearning.contexts.shape[1]:
        slot = relearning.contexts[row % len(relearning.contexts)]
        clear(slot, len(slot))
        copy(context, slot, len(context))
    if now["due"] == IN_STEP:
        now["next_row"] = row
        _learn_next(relearning, views.history, encoder, layer)
        low, high = views.bands.edges[RANGE, LOW], views.bands.edges[RANGE, HIGH]
        old = now["high"] - now["low"]
        both = max(high, now["high"]) - min(low, now["low"])
        if not math.isnan(low) and (both > old * (1 + relearning.growth) or high - low < old / 2):
            if not now["low"] <= views.carried[LEVEL] <= now["high"]:  # the stream has moved, not just spiked
                views.now[0]["moved_at"] = views.now[0]["rows"]
            now["low"], now["high"], now["due"], now["next_row"] = low, high, 0, START_AGAIN
    else:
        now["due"] = relearning.pace
        clear(layer.counts, len(COUNTS))


@stage
def catch_up(relearning: Relearning, history: History, encoder: Encoder, layer: Layer) -> bool:
    """Do the relearning that is due before the next row. Returns False if it stopped for want of room."""
    now, rows = relearning.now[0], history.now[0]["rows"]
    if now["due"] == IN_STEP:
        return True
    if now["next_row"] == START_AGAIN:
        forget_layer(layer)
    now["next_row"] = max(now["next_row"], rows - relearning.rows, 0)
    while now["due"] > 0 and now["next_row"] < rows:
        if not layer_has_room(layer):
            return False
        _learn_next(relearning, history, encoder, layer)
        now["due"] -= 1
    if now["next_row"] >= rows:
        now["due"] = IN_STEP
    return True


@stage
def _learn_next(relearning: Relearning, history: History, encoder: Encoder, layer: Layer) -> None:
    now = relearning.now[0]
    row, span = now["next_row"], max(now["high"] - now["low"], 1e-300)
    place = 0.5 + (history.values[row % HISTORY] - (now["low"] + now["high"]) / 2) / span
    encode(encoder, place, history.clock[row % HISTORY], relearning.contexts[row % len(relearning.contexts)])
    step_layer(layer, encoder.inputs, encoder.context)
    now["next_row"] += 1
