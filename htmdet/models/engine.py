"""One row's way through a model and the alarm stage. Every interface of the package ends in `step`."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.stage import Alarms, decide, is_silenced, make_alarms
from htmdet.baseline.baseline import is_ready
from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.bits import copy
from htmdet.compiled.jit import inline, kernel, stage
from htmdet.config import Config
from htmdet.htm.layer import Layer, enlarge_layer
from htmdet.models import default, published
from htmdet.models.default import Default
from htmdet.result import ROW
from htmdet.state.fields import Scratch, with_array


class Engine(NamedTuple):
    model: Any  # a Default or a Published
    alarms: Alarms
    seen: np.ndarray
    result: Scratch  # of a single row
    no_bits: Scratch


def make_engine(config: Config) -> Engine:
    return Engine(
        model=default.make_default(config) if config.blind else published.make_published(config),
        alarms=make_alarms(config.alarm),
        seen=record(latest=NO_TIME, rows_at_latest=0, arriving=NO_TIME, rows_arriving=0, utc_offset=0),
        result=np.zeros(1, ROW),
        no_bits=np.zeros(0, np.int64),
    )


def signal_names(config: Config) -> tuple[str, ...]:
    """What a row's score is made from."""
    return (default if config.blind else published).SIGNAL_NAMES


def layer_path(engine: Engine) -> str:
    return "model.states.sequence.layer" if isinstance(engine.model, Default) else "model.layer"


def layer_of(engine: Engine) -> Layer:
    return functools.reduce(getattr, layer_path(engine).split("."), engine)  # type: ignore[return-value]


def make_room(engine: Engine, config: Config) -> Engine:
    """The same state, ready for at least one more step."""
    if isinstance(engine.model, Default):
        engine = engine._replace(model=default.make_room(engine.model, config))
        if not is_ready.py_func(engine.model.baseline):
            return engine
    return with_array(engine, layer_path(engine), enlarge_layer(layer_of(engine)))


@inline
def _note_time(seen: Any, instant: int, wall: int, missing: bool) -> None:
    """A last row with no value is not yet seen: a later export may fill it in."""
    if instant != NO_TIME and instant >= seen.latest:
        seen.rows_arriving = seen.rows_arriving + 1 if instant == seen.arriving else 1
        seen.arriving, seen.utc_offset = instant, wall - instant
        if not missing:
            at_latest = seen.rows_at_latest + 1 if instant == seen.latest else 1
            seen.latest, seen.rows_at_latest = instant, max(at_latest, seen.rows_arriving)


class Calls(NamedTuple):
    """Kernels on an engine's `Handle`. Both stop, before a row, when the engine needs `make_room`."""

    step_one: Any
    step_many: Any


def _calls(has_room: Any, assess: Any) -> Calls:
    """Made for each kind of model, so that only the one in use is compiled."""

    @stage
    def step(
        engine: Engine, value: float, instant: int, wall: int, bits: np.ndarray, learn: bool, result: Any
    ) -> None:
        result.missing, result.score, result.cause, result.ending = math.isnan(value), 0.0, 0, 0
        result.expected = result.low = result.high = math.nan
        _note_time(engine.seen[0], instant, wall, result.missing)
        silenced, needed = is_silenced(engine.alarms, instant), engine.alarms.opening
        departure = assess(engine.model, value, wall, bits, learn and not silenced, silenced, needed, result)
        decide(engine.alarms, result, value, departure, instant)

    @kernel
    def step_one(engine: Engine, value: float, instant: int, wall: int, learn: bool) -> bool:
        if not has_room(engine.model):
            return False
        step(engine, value, instant, wall, engine.no_bits, learn, engine.result[0])
        return True

    @kernel
    def step_many(
        engine: Engine,
        start: int,
        stop: int,
        rows: tuple[np.ndarray, ...],
        learn: bool,
        results: np.ndarray,
        signals: np.ndarray,
    ) -> int:
        """Returns the row that it reached."""
        values, instants, walls, bits = rows
        for row in range(start, stop):
            if not has_room(engine.model):
                return row
            step(engine, values[row], instants[row], walls[row], bits[row], learn, results[row])
            copy(engine.model.signals, signals[row], signals.shape[1])
        return stop

    return Calls(step_one, step_many)


CALLS = {True: _calls(default.has_room, default.assess), False: _calls(published.has_room, published.assess)}
"""By whether the configuration is blind."""
