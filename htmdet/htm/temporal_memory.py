"""The temporal memory on its own."""

import functools
import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from htmdet.compiled.arrays import record
from htmdet.compiled.bits import copy, lowest_bit, no_bits, word_count
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import entry, kernel, stage
from htmdet.encoders import pack_words
from htmdet.errors import InputError
from htmdet.htm.pool import NEVER_ACTIVE
from htmdet.htm.remember import (
    Memory,
    activate,
    end_sequence,
    enlarge_memory,
    make_memory,
    memory_has_room,
    predict,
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
from htmdet.htm.settings import MAX_CELLS, MAX_INPUTS, MemoryConfig, Seed
from htmdet.htm.storage import check_ids, check_memory, filled, memory_rows, snapshot_of
from htmdet.htm.views import MemoryView
from htmdet.settings import changed, insist
from htmdet.state import Saveable, Snapshot
from htmdet.state.fields import Scratch

# Where a memory on its own differs from the first-order model, which needs over 20 active columns and
# seldom unlearns. These learn a sequence in one pass, and tell apart sequences that share a part in a few.
SEQUENCE_SETTINGS = {
    "max_segments": 128,
    "threshold": 13,
    "match_threshold": 10,
    "new_synapses": 20,
    "distinct_draws": True,
    "initial": 0.21,
    "increment": 0.1,
    "decrement": 0.01,
    "punishment": 0.03,
}


class TemporalMemoryConfig(MemoryConfig):
    columns: Annotated[int, Field(ge=1, le=MAX_CELLS)] = 2048
    context_bits: Annotated[int, Field(ge=0, le=MAX_INPUTS)] = 0
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        cells = self.columns * self.cells_per_column
        insist(cells <= MAX_CELLS, f"{cells} cells are more than the limit of {MAX_CELLS}")
        insist(not self.effective_step, "effective_step is for a detector; in a loop, skip the row yourself")
        return self


class MemoryStep(NamedTuple):
    anomaly: float
    """The share of the active columns that burst; 0 if none was active."""
    bursting_columns: np.ndarray


class MemoryRun(NamedTuple):
    """The fields of `MemoryStep`, for each row."""

    anomaly: np.ndarray
    bursting_columns: list[np.ndarray]


class _State(NamedTuple):
    memory: Memory
    context_bits: int
    id_of: np.ndarray  # [column]: columns get ids as they first become active, which keeps sets short
    active: Scratch  # a bit per column
    context: Scratch
    columns: Scratch  # the active ones
    ids: Scratch
    bursting: Scratch
    now: np.ndarray


class TemporalMemory(MemoryView, Saveable):
    """Learns sequences of active columns, and predicts the next ones.

    The other keywords are the `memory` settings of a detector, such as `threshold`.

    >>> memory = TemporalMemory(columns=1024, cells_per_column=16)
    >>> first, second = range(0, 20), range(20, 40)
    >>> for _ in range(2):
    ...     print(memory.step(first).anomaly, memory.step(second).anomaly)
    ...     memory.reset()
    1.0 1.0
    1.0 0.0
    """

    kind = "TemporalMemory"

    def __init__(
        self,
        columns: int = 2048,
        cells_per_column: int = 32,
        *,
        context_bits: int = 0,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        given = {
            "columns": columns,
            "cells_per_column": cells_per_column,
            "context_bits": context_bits,
            "seed": seed,
        }
        self._config = config = changed(TemporalMemoryConfig(), _defaults_around(settings) | given)
        self._lock = threading.Lock()  # the kernels release the GIL, and two at once would corrupt memory
        self._next_context = no_bits(config.context_bits)
        words = word_count(config.context_bits)
        self._adopt(
            _State(
                memory=make_memory(config, config.columns, config.columns, words, config.seed),
                context_bits=config.context_bits,
                id_of=np.full(config.columns, NEVER_ACTIVE, dtype=np.int32),
                active=no_bits(config.columns),
                context=no_bits(config.context_bits),
                columns=np.zeros(config.columns, np.int32),
                ids=np.zeros(config.columns, np.int32),
                bursting=np.zeros(config.columns, np.int64),
                now=record(ids=0, learnt=0),
            )
        )

    @property
    def config(self) -> TemporalMemoryConfig:
        return self._config

    def step(self, columns: Any, learn: bool = True, context: Any = None) -> MemoryStep:
        """Activate the columns with these indices.

        `context` holds the active context bits. Like the last step's cells, they help to predict these.
        """
        active = check_row(columns, len(self._id_of), "columns")
        given = NO_INDICES if context is None else self._check_context(context)
        with self._lock:
            count, burst = self._step(self._handle, active, given, learn)
            if count < 0:
                check_range(active, len(self._id_of), "columns")
                check_range(given, self._state.context_bits, "context bits")
                self._enlarge(active)
                count, burst = self._step(self._handle, active, given, learn)
            return MemoryStep(burst / (count or 1), self._state.bursting[:burst].copy())

    def run(self, rows: Iterable[Any], learn: bool = True, context: Iterable[Any] | None = None) -> MemoryRun:
        """`step` for each row in turn. `context` has a row for each."""
        active, edges = check_rows(rows, len(self._id_of), "columns")
        given, given_edges = NO_INDICES, edges * 0
        if context is not None:
            given, given_edges = check_rows(
                map(self._check_context, context), self._state.context_bits, "context bits"
            )
        if len(given_edges) != len(edges):
            raise InputError(
                f"context has {len(given_edges) - 1} rows, but the columns have {len(edges) - 1}"
            )
        counts, bursting, row = np.zeros((len(edges) - 1, 2), np.int64), np.empty_like(active), 0
        batch = (active, edges, given, given_edges)
        with self._lock:
            while (row := _remember_many(self._handle, row, batch, bool(learn), counts, bursting)) < len(
                counts
            ):
                self._enlarge(active[edges[row] : edges[row + 1]])
        spans = zip(edges[:-1].tolist(), counts[:, 1].tolist(), strict=True)
        return MemoryRun(
            counts[:, 1] / np.maximum(counts[:, 0], 1),
            [bursting[start : start + burst] for start, burst in spans],
        )

    def predict(self, context: Any) -> np.ndarray:
        """The cells that would be predicted for the next step, given these context bits."""
        bits, flags = self._check_context(context), np.zeros(self._state.context_bits, dtype=bool)
        check_range(bits, len(flags), "context bits")
        flags[bits] = True
        return self._predict(pack_words(flags).view(np.int64))

    def reset(self) -> None:
        """Start a new sequence: the next step is neither predicted from this one nor learnt as its sequel."""
        with self._lock:
            _reset(self._handle)

    def snapshot(self) -> Snapshot:
        with self._lock:
            return snapshot_of(self._state, _rows_in_use(self._state), config=self._config.model_dump())

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        restored = cls(**snapshot.meta["config"])
        restored._adopt(state := filled(restored._state, snapshot, _rows_in_use))
        check_ids(state.id_of, int(state.now[0]["ids"]))
        check_memory(state.memory, int(state.now[0]["ids"]))
        return restored

    def __repr__(self) -> str:
        config = self._config
        return f"<TemporalMemory: {config.columns} columns of {config.cells_per_column} cells>"

    def _adopt(self, state: _State) -> None:
        self._state, self._memory, self._id_of, self._handle = state, state.memory, state.id_of, Handle(state)

    def _check_context(self, context: Any) -> np.ndarray:
        bits = check_row(context, self._state.context_bits, "context bits")
        if len(bits) and not self._state.context_bits:
            raise InputError(
                "this memory takes no context: make it with context_bits=, the number of such bits"
            )
        return bits

    def _enlarge(self, columns: np.ndarray) -> None:
        self._adopt(
            self._state._replace(memory=enlarge_memory(self._memory, min(len(columns), len(self._id_of))))
        )

    @functools.cached_property
    def _step(self) -> Callable[..., tuple[int, int]]:
        return entry(_remember_one, self._handle, NO_INDICES, NO_INDICES, True)


def _defaults_around(settings: dict[str, Any]) -> dict[str, Any]:
    """A caller who sets only the threshold gets the two counts that must suit it, in the same proportion."""
    threshold, scaled = settings.get("threshold"), {}
    if isinstance(threshold, int | np.integer):
        ratio = threshold / SEQUENCE_SETTINGS["threshold"]
        scaled = {
            name: max(round(SEQUENCE_SETTINGS[name] * ratio), 1)
            for name in ("match_threshold", "new_synapses")
        }
    return SEQUENCE_SETTINGS | scaled | settings


def _rows_in_use(state: _State) -> dict[str, int]:
    return {f"memory.{name}": rows for name, rows in memory_rows(state.memory).items()}


@stage
def _remember(state: _State, columns: np.ndarray, context: np.ndarray, learn: bool) -> tuple[int, int]:
    """Returns how many columns are active, and how many of them burst."""
    memory, now = state.memory, state.now[0]
    if not (
        to_set(columns, state.active, len(state.id_of)) and to_set(context, state.context, state.context_bits)
    ):
        return OUT_OF_RANGE, 0
    count, burst = _list_columns(state), 0
    if not memory_has_room(memory, count):
        return NO_ROOM, 0
    predict(memory, state.context, learn and now["learnt"] != 0)  # which punishes the last step's failures
    activate(memory, state.ids[:count], now["ids"], learn)
    now["learnt"] = learn
    for rank in range(count):
        state.bursting[burst] = state.columns[rank]
        burst += memory.burst[rank]
    return count, burst


@kernel
def _remember_one(state: Any, columns: np.ndarray, context: np.ndarray, learn: bool) -> tuple[int, int]:
    return _remember(state, columns, context, learn)


@kernel
def _remember_many(
    state: Any,
    start: int,
    batch: tuple[np.ndarray, ...],
    learn: bool,
    counts: np.ndarray,
    bursting: np.ndarray,
) -> int:
    """Returns the row that it reached. Each row's bursting columns start where its columns do."""
    columns, edges, context, context_edges = batch
    stop = min(start + ROWS_PER_CALL, len(counts))
    for row in range(start, stop):
        given = context[context_edges[row] : context_edges[row + 1]]
        count, burst = _remember(state, columns[edges[row] : edges[row + 1]], given, learn)
        if count < 0:
            return row
        counts[row, 0], counts[row, 1] = count, burst
        copy(state.bursting, bursting[edges[row] :], burst)
    return stop


@stage
def _list_columns(state: _State) -> int:
    now, count = state.now[0], 0
    for group in range(len(state.active)):
        active = state.active[group]
        while active:
            column = group * 64 + lowest_bit(active)
            active &= active - 1
            if state.id_of[column] == NEVER_ACTIVE:
                state.id_of[column] = now["ids"]
                now["ids"] += 1
            state.columns[count], state.ids[count] = column, state.id_of[column]
            count += 1
    return count


@kernel
def _reset(state: Any) -> None:
    end_sequence(state.memory, state.now[0]["learnt"] != 0)
