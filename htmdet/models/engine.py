"""One record's way through the stages. Every interface of the package ends in `step`."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.stage import ALARM, WARMING_UP, Alarms, judge, make_alarms
from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.bits import clear, copy
from htmdet.compiled.jit import inline, stage
from htmdet.config import Config
from htmdet.htm.encode import Encoder, encode, make_encoder
from htmdet.htm.layer import (
    ACTIVE,
    BURSTING,
    COUNTS,
    Layer,
    enlarge_layer,
    layer_has_room,
    make_layer,
    step_layer,
)
from htmdet.htm.score import Scorer, make_scorer, score_columns
from htmdet.signals.blend import Blend, make_blend, score_parts
from htmdet.signals.explain import UNFAMILIAR, explain
from htmdet.signals.observe import Views, learn_views, look, make_views, note_missing
from htmdet.signals.parts import SIGNALS, measure_layer, measure_views
from htmdet.signals.relearn import Relearning, catch_up, follow, make_relearning
from htmdet.state.fields import Scratch


class Engine(NamedTuple):
    blind: bool
    low: float
    high: float
    views: Views
    relearning: Relearning
    encoder: Encoder
    layer: Layer
    signals: Scratch
    scorer: Scorer
    blend: Blend
    alarms: Alarms
    seen: np.ndarray


def signal_names(config: Config) -> tuple[str, ...]:
    """What a row's score is made from."""
    return SIGNALS if config.blind else COUNTS


def make_engine(config: Config) -> Engine:
    encoder = make_encoder(config)
    low, high = config.value_range or (0.0, 1.0)
    return Engine(
        blind=config.blind,
        low=low,
        high=high,
        views=make_views(config),
        relearning=make_relearning(config),
        signals=np.zeros(len(signal_names(config))),
        encoder=encoder,
        layer=make_layer(config, config.pooler_inputs, len(encoder.context)),
        scorer=make_scorer(config),
        blend=make_blend(config),
        alarms=make_alarms(config.alarm),
        seen=record(latest=NO_TIME, rows_at_latest=0, arriving=NO_TIME, rows_arriving=0),
    )


def enlarge(engine: Engine) -> Engine:
    """The same state, in arrays with room for at least one more step."""
    return engine._replace(layer=enlarge_layer(engine.layer))


@inline
def get_ready(engine: Engine) -> bool:
    """Call before each step. If it returns False, `enlarge` the engine and call it again."""
    if engine.blind and not catch_up(engine.relearning, engine.views.history, engine.encoder, engine.layer):
        return False
    return layer_has_room(engine.layer)


@stage
def step(engine: Engine, value: float, instant: int, wall: int, context: np.ndarray, result: Any) -> None:
    """Fill in `result`, a record of ROW."""
    missing = result["missing"] = math.isnan(value)
    alarms = engine.alarms.now[0]
    result["expected"] = result["low"] = result["high"] = math.nan
    result["score"], result["alarm"], result["warmup"], result["cause"] = 0.0, False, False, 0
    result["onset_rows"], result["onset_seconds"], result["ending"] = 0, 0.0, 0
    result["threshold"] = engine.alarms.threshold
    result["incident"] = was_open = 0 < alarms["rows"] <= alarms["quiet_until"]
    _note_time(engine.seen, instant, missing)
    if missing:
        note_missing(engine.views, wall)
        clear(engine.signals, len(engine.signals))
        return
    views, encoder, layer, signals = engine.views, engine.encoder, engine.layer, engine.signals
    if engine.blind:
        look(views, value, wall)
        measure_views(views, signals)
        learn_views(views)
        follow(engine.relearning, views, encoder, layer, context)
        measure_layer(views, layer.counts[BURSTING] / max(layer.counts[ACTIVE], 1), signals)
        score, part = score_parts(engine.blend, signals)
        reason = explain(views, signals, part)
    else:
        place = (value / 2 - engine.low / 2) / (engine.high / 2 - engine.low / 2)  # halves cannot overflow
        encode(encoder, place, wall, context)
        step_layer(layer, encoder.inputs, encoder.context)
        copy(layer.counts, signals, len(signals))
        score, reason = score_columns(engine.scorer, signals, value), UNFAMILIAR
    verdict = judge(engine.alarms, score, instant)
    result["score"], result["cause"] = score, reason
    result["alarm"], result["warmup"] = verdict == ALARM, verdict == WARMING_UP
    result["incident"] = alarms["rows"] <= alarms["quiet_until"]
    result["ending"] = was_open and not result["incident"]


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
