"""Where Python calls the compiled step.

numba unpacks each array argument on every call, so the engine is packed once, into a handle.
"""

import functools
from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from htmdet.compiled.bits import copy
from htmdet.compiled.jit import kernel
from htmdet.htm.score import Scorer, score_columns
from htmdet.models.engine import Engine, get_ready, step
from htmdet.signals.blend import Blend, score_parts


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """Shares the engine's arrays, so it lasts until one of them is replaced."""


structref.define_proxy(Handle, _HandleType, ["engine", "result"])


@kernel
def pack(engine: Engine, result: np.ndarray) -> Any:
    return Handle(engine, result)


@kernel
def _step_one(handle: Any, value: float, instant: int, wall: int) -> bool:
    """Returns False, having done nothing, if the engine needs more room."""
    engine = handle.engine
    if not get_ready(engine):
        return False
    step(engine, value, instant, wall, engine.encoder.context[:0], handle.result[0])
    return True


@functools.cache
def step_one(handle_type: Any) -> Any:
    """The compiled function itself, which saves numba's dispatch on each row."""
    return _step_one.compile((handle_type, numba.float64, numba.int64, numba.int64))


@kernel
def step_many(
    handle: Any, start: int, stop: int, rows: tuple[np.ndarray, ...], results: np.ndarray, signals: np.ndarray
) -> int:
    """Returns the row that it reached, which is short of `stop` if the engine needs more room."""
    engine = handle.engine
    values, instants, walls, context = rows
    for row in range(start, stop):
        if not get_ready(engine):
            return row
        step(engine, values[row], instants[row], walls[row], context[row], results[row])
        copy(engine.signals, signals[row], signals.shape[1])
    return stop


@kernel
def score_all(
    scorer: Scorer, blend: Blend, blind: bool, signals: np.ndarray, values: np.ndarray, scores: np.ndarray
) -> None:
    """The score stage alone, on signals from elsewhere."""
    for row in range(len(values)):
        if np.isnan(values[row]):
            scores[row] = 0.0
        else:
            scores[row] = (
                score_parts(blend, signals[row])[0]
                if blind
                else score_columns(scorer, signals[row], values[row])
            )
