"""Where Python calls the compiled step.

numba unpacks each array argument on every call, so the engine is packed once, into a handle.
"""

import functools
from typing import Any

import numba
import numpy as np
from numba import types
from numba.experimental import structref

from htmdet.engine.bits import copy
from htmdet.engine.blend import Blend, score_parts
from htmdet.engine.jit import kernel
from htmdet.engine.score import Scorer, score_columns
from htmdet.engine.step import Engine, get_ready, step

NO_ROOM = -1


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """Shares the engine's arrays, so it lasts until one of them is replaced."""


structref.define_proxy(Handle, _HandleType, ["engine"])


@kernel
def pack(engine: Engine) -> Any:
    return Handle(engine)


@kernel
def _step_one(handle: Any, value: float, instant: int, wall: int) -> tuple[float, int, int]:
    engine = handle.engine
    if not get_ready(engine):
        return 0.0, NO_ROOM, 0
    return step(engine, value, instant, wall, engine.encoder.context[:0])


@functools.cache
def step_one(handle_type: Any) -> Any:
    """The compiled function itself, which saves numba's dispatch on each row."""
    return _step_one.compile((handle_type, numba.float64, numba.int64, numba.int64))


@kernel
def step_many(
    handle: Any, start: int, stop: int, rows: tuple[np.ndarray, ...], results: tuple[np.ndarray, ...]
) -> int:
    """Returns the row that it reached, which is short of `stop` if the engine needs more room."""
    engine = handle.engine
    values, instants, walls, context = rows
    scores, verdicts, reasons, signals = results
    for row in range(start, stop):
        if not get_ready(engine):
            return row
        scores[row], verdicts[row], reasons[row] = step(
            engine, values[row], instants[row], walls[row], context[row]
        )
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
