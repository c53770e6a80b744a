"""The published presets' way from a value to a score: encode, pool, remember, and count what burst."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.compiled.bits import clear, copy
from htmdet.compiled.jit import inline, stage
from htmdet.config import Config
from htmdet.htm.encode import Encoder, encode, make_encoder
from htmdet.htm.layer import COUNTS, Layer, layer_has_room, make_layer, step_layer
from htmdet.htm.score import Scorer, make_scorer, score_columns
from htmdet.signals.causes import UNFAMILIAR
from htmdet.state.fields import Scratch

SIGNAL_NAMES = COUNTS


class Published(NamedTuple):
    low: float
    high: float
    encoder: Encoder
    layer: Layer
    scorer: Scorer
    signals: Scratch


def make_published(config: Config) -> Published:
    encoder = make_encoder(config)
    low, high = config.value_range or (0.0, 1.0)
    layer = make_layer(config, config.pooler_inputs, len(encoder.context))
    return Published(low, high, encoder, layer, make_scorer(config), np.zeros(len(COUNTS)))


@inline
def has_room(model: Published) -> bool:
    return layer_has_room(model.layer)


@stage
def assess(
    model: Published,
    value: float,
    wall: int,
    bits: np.ndarray,
    learn: bool,
    silenced: bool,
    needed: float,
    result: Any,
) -> float:
    """Set the score in `result`. No value is foreseen, so no departure is returned."""
    clear(model.signals, len(model.signals))
    if not math.isnan(value):
        place = (value / 2 - model.low / 2) / (model.high / 2 - model.low / 2)  # halves cannot overflow
        encode(model.encoder, place, wall, bits)
        step_layer(model.layer, model.encoder.inputs, model.encoder.context, learn)
        copy(model.layer.counts, model.signals, len(model.signals))
        result.score, result.cause = score_columns(model.scorer, model.signals, value, learn), UNFAMILIAR
    return math.nan
