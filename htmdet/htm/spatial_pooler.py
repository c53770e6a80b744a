"""The spatial pooler on its own."""

import functools
import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from htmdet.compiled.bits import copy, no_bits
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import entry, kernel, stage
from htmdet.htm.pool import (
    Pooler,
    choose_columns,
    enlarge_pooler,
    make_pooler,
    pooler_has_room,
    teach_columns,
)
from htmdet.htm.rows import (
    NO_INDICES,
    NO_ROOM,
    OUT_OF_RANGE,
    ROWS_PER_CALL,
    check_range,
    check_row,
    check_rows,
    to_set,
)
from htmdet.htm.settings import MAX_INPUTS, PoolerConfig, Seed
from htmdet.htm.storage import check_pooler, filled, pooler_rows, snapshot_of
from htmdet.htm.views import PoolerView
from htmdet.settings import changed, insist
from htmdet.state import Saveable, Snapshot


class SpatialPoolerConfig(PoolerConfig):
    inputs: Annotated[int, Field(ge=1, le=MAX_INPUTS)] = 400
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        insist(self.synapses(self.inputs) > 0, "potential leaves a column with no synapse")
        return self


class _State(NamedTuple):
    pooler: Pooler
    size: int
    inputs: np.ndarray
    columns: np.ndarray


class SpatialPooler(PoolerView, Saveable):
    """Turns any set of active input bits into `active` of its `columns`; similar inputs get similar columns.

    The other keywords are the `pooler` settings of a detector, such as `potential` and `boost`.

    >>> pooler = SpatialPooler(inputs=400, columns=1024, active=20)
    >>> len(pooler.step(range(100, 140)))
    20
    """

    kind = "SpatialPooler"

    def __init__(
        self, inputs: int, columns: int = 2048, active: int | None = None, *, seed: int = 0, **settings: Any
    ) -> None:
        active = max(round(columns * 40 / 2048), 1) if active is None else active
        settings |= {"inputs": inputs, "columns": columns, "active": active, "seed": seed}
        self._config = config = changed(SpatialPoolerConfig(), settings)
        self._lock = threading.Lock()  # the kernels release the GIL, and two at once would corrupt memory
        self._adopt(make_pooler(config, config.inputs, config.seed))

    @property
    def config(self) -> SpatialPoolerConfig:
        return self._config

    def step(self, active_bits: Any, learn: bool = True) -> np.ndarray:
        """The active columns, in order, for the indices of the active input bits."""
        bits = check_row(active_bits, self._state.size, "input bits")
        with self._lock:
            while self._step(self._handle, bits, learn) < 0:
                check_range(bits, self._state.size, "input bits")
                self._adopt(enlarge_pooler(self._pooler))
            return self._state.columns.copy()

    def run(self, rows: Iterable[Any], learn: bool = True) -> np.ndarray:
        """`step` for each row in turn. Returns an array with a row of active columns for each."""
        bits, edges = check_rows(rows, self._state.size, "input bits")
        columns, row = np.empty((len(edges) - 1, self._config.active), np.int64), 0
        with self._lock:
            while (row := _pool_many(self._handle, row, bits, edges, bool(learn), columns)) < len(columns):
                self._adopt(enlarge_pooler(self._pooler))
        return columns

    def reset(self) -> None:
        """Leave no column active. A pooler carries nothing else from step to step but what it has learnt."""
        with self._lock:
            self._pooler.active[:] = self._pooler.settled[:] = 0

    def snapshot(self) -> Snapshot:
        with self._lock:
            return snapshot_of(self._pooler, pooler_rows(self._pooler), config=self._config.model_dump())

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        restored = cls(**snapshot.meta["config"])
        restored._adopt(filled(restored._pooler, snapshot, pooler_rows))
        check_pooler(restored._pooler)
        return restored

    def __repr__(self) -> str:
        config = self._config
        return f"<SpatialPooler: {config.inputs} inputs, {config.active} of {config.columns} columns>"

    @functools.cached_property
    def _step(self) -> Callable[..., int]:
        return entry(_pool_one, self._handle, NO_INDICES, True)

    def _adopt(self, pooler: Pooler) -> None:
        config, self._pooler = self._config, pooler
        self._state = _State(pooler, config.inputs, no_bits(config.inputs), np.zeros(config.active, np.int64))
        self._handle = Handle(self._state)


@stage
def _pool(state: _State, bits: np.ndarray, learn: bool) -> int:
    if not to_set(bits, state.inputs, state.size):
        return OUT_OF_RANGE
    if not pooler_has_room(state.pooler):
        return NO_ROOM
    choose_columns(state.pooler, state.inputs)
    teach_columns(state.pooler, state.inputs, learn)
    copy(state.pooler.active_columns, state.columns, len(state.columns))
    return 0


@kernel
def _pool_one(state: Any, bits: np.ndarray, learn: bool) -> int:
    return _pool(state, bits, learn)


@kernel
def _pool_many(
    state: Any, start: int, bits: np.ndarray, edges: np.ndarray, learn: bool, columns: np.ndarray
) -> int:
    """Returns the row that it reached."""
    stop = min(start + ROWS_PER_CALL, len(columns))
    for row in range(start, stop):
        if _pool(state, bits[edges[row] : edges[row + 1]], learn) < 0:
            return row
        copy(state.columns, columns[row], len(state.columns))
    return stop
