"""One record's way through the stages. Every interface of the package ends in `step`."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.check.timestamps import NO_TIME
from htmdet.config import Config
from htmdet.engine.alarm import MISSING, Alarms, judge, make_alarms
from htmdet.engine.arrays import record
from htmdet.engine.encode import Encoder, encode, make_encoder
from htmdet.engine.jit import inline, stage
from htmdet.engine.layer import Layer, enlarge_layer, layer_has_room, make_layer, step_layer
from htmdet.engine.score import Scorer, make_scorer, score_columns


class Engine(NamedTuple):
    blind: bool
    low: float
    high: float
    encoder: Encoder
    layer: Layer
    scorer: Scorer
    alarms: Alarms
    seen: np.ndarray


def make_engine(config: Config) -> Engine:
    encoder = make_encoder(config)
    low, high = config.value_range or (0.0, 1.0)
    return Engine(
        blind=config.blind,
        low=low,
        high=high,
        encoder=encoder,
        layer=make_layer(config, config.pooler_inputs, len(encoder.context)),
        scorer=make_scorer(config),
        alarms=make_alarms(config.alarm),
        seen=record(latest=NO_TIME, rows_at_latest=0, arriving=NO_TIME, rows_arriving=0),
    )


def enlarge(engine: Engine) -> Engine:
    """The same state, in arrays with room for at least one more step."""
    return engine._replace(layer=enlarge_layer(engine.layer))


@inline
def has_room(engine: Engine) -> bool:
    return layer_has_room(engine.layer)


@stage
def step(
    engine: Engine, value: float, instant: int, wall: int, context: np.ndarray
) -> tuple[float, int, int]:
    """Returns the score, the verdict of the alarm stage and the reason."""
    missing = math.isnan(value)
    _note_time(engine.seen, instant, missing)
    if missing:
        return 0.0, MISSING, 0
    low, high = engine.low, engine.high
    if engine.blind:
        low, high = min(engine.scorer.now[0]["least"], value), max(engine.scorer.now[0]["greatest"], value)
    place = (value / 2 - low / 2) / (high / 2 - low / 2)  # halves cannot overflow
    encode(engine.encoder, place, wall, context)
    step_layer(engine.layer, engine.encoder.inputs, engine.encoder.context)
    score = score_columns(engine.scorer, engine.layer.counts, value)
    return score, judge(engine.alarms, score, instant), 1


@inline
def _note_time(seen: np.ndarray, instant: int, missing: bool) -> None:
    """A last row with no value is not yet seen: a later export may fill it in."""
    now = seen[0]
    if instant != NO_TIME and instant >= now["latest"]:
        now["rows_arriving"] = now["rows_arriving"] + 1 if instant == now["arriving"] else 1
        now["arriving"] = instant
        if not missing:
            at_latest = now["rows_at_latest"] + 1 if instant == now["latest"] else 1
            now["latest"], now["rows_at_latest"] = instant, max(at_latest, now["rows_arriving"])
