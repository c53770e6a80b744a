"""Reading a pooler's and a memory's state in the field's terms: columns, cells, segments and permanences.

Everything returned is a copy. Cell `c` of column `k` has the number `k * cells_per_column + c`.
"""

import operator
from typing import Any, NamedTuple

import numpy as np

from htmdet.compiled.bits import unpacked
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import kernel
from htmdet.errors import InputError
from htmdet.htm.encode import Encoder, next_context
from htmdet.htm.layer import Layer
from htmdet.htm.pool import NEVER_ACTIVE, Pooler
from htmdet.htm.remember import CELL, FIRING, PREDICTED, Memory, predict
from htmdet.htm.settings import PERMANENCE_STEPS
from htmdet.htm.synapses import sources_of
from htmdet.state.fields import copied


class Segment(NamedTuple):
    """One distal segment. Each mapping is from a synapse's source to its permanence."""

    cells: dict[int, float]
    context: dict[int, float]


class PoolerView:
    """What a spatial pooler shows of itself."""

    _pooler: Pooler

    @property
    def active_columns(self) -> np.ndarray:
        """The columns that won on the latest step, in order."""
        return unpacked(self._pooler.active)

    @property
    def boost_factors(self) -> np.ndarray:
        """What each column's overlap with the input is multiplied by: all 1 with no boosting."""
        pooler = self._pooler
        if pooler.boosting is None:
            return np.ones(len(pooler.id_of))
        return np.exp(
            pooler.boosting.strength * (len(pooler.active_ids) / len(pooler.id_of) - pooler.boosting.duty)
        )

    def permanences(self, column: int) -> dict[int, float]:
        """A column's potential synapses, from input bit to permanence."""
        pooler = self._pooler
        row = pooler.id_of[_check_number(column, len(pooler.id_of), "column")]
        steps = (
            pooler.initial_permanences[column] if row == NEVER_ACTIVE else pooler.synapses.permanences[row]
        )
        return _by_source(sources_of(pooler.synapses, column), steps)


class MemoryView:
    """What a temporal memory shows of itself. Columns and cells are in order."""

    _memory: Memory
    _id_of: np.ndarray
    _next_context: np.ndarray

    @property
    def active_cells(self) -> np.ndarray:
        """On the latest step: each active column's predicted cells, or all its cells if it burst."""
        return np.sort(self._cells(unpacked(self._memory.sets[FIRING])))

    @property
    def winner_cells(self) -> np.ndarray:
        """The one cell in each active column that learnt, and that the next step's segments grow to."""
        return self._cells(self._memory.winners[: self._memory.now[0]["winners"]])

    @property
    def active_columns(self) -> np.ndarray:
        return self.winner_cells // self._memory.rules.depth

    @property
    def bursting_cells(self) -> np.ndarray:
        """The active cells that had not been predicted."""
        sets = self._memory.sets
        return np.sort(self._cells(unpacked(sets[FIRING] & ~sets[PREDICTED])))

    @property
    def bursting_columns(self) -> np.ndarray:
        return np.unique(self.bursting_cells // self._memory.rules.depth)

    @property
    def predicted_cells(self) -> np.ndarray:
        """The cells that are predicted for the next step."""
        return self._predict(self._next_context)

    @property
    def predicted_columns(self) -> np.ndarray:
        return np.unique(self.predicted_cells // self._memory.rules.depth)

    @property
    def segment_count(self) -> int:
        return int(self._memory.now[0]["segments"])

    def segments(self, cell: int) -> list[Segment]:
        """A cell's segments, with their synapses."""
        memory, rules = self._memory, self._memory.rules
        column, place = divmod(_check_number(cell, len(self._id_of) * rules.depth, "cell"), rules.depth)
        if self._id_of[column] == NEVER_ACTIVE:
            return []
        owner = rules.first_cell + self._id_of[column] * rules.depth + place
        found = []
        for segment in np.flatnonzero(memory.segments[: self.segment_count, CELL] == owner).tolist():
            sources, steps = sources_of(memory.synapses, segment), memory.synapses.permanences[segment]
            context = int(np.searchsorted(sources, rules.first_cell))
            cells = _by_source(self._cells(sources[context:]), steps[context:])
            found.append(Segment(cells, _by_source(sources[:context], steps)))
        return found

    def _cells(self, sources: np.ndarray) -> np.ndarray:
        rules, known = self._memory.rules, np.flatnonzero(self._id_of != NEVER_ACTIVE)
        ids, places = np.divmod(sources - rules.first_cell, rules.depth)
        return known[np.argsort(self._id_of[known])][ids] * rules.depth + places

    def _predict(self, context: np.ndarray) -> np.ndarray:
        memory = self._memory
        trial = _with_copies(memory, "sets", "best_segment", "group_overlap")
        trial = trial._replace(synapses=_with_copies(memory.synapses, "excitation", "active_words"))
        _look_ahead(Handle(trial), context)
        return np.sort(self._cells(unpacked(trial.sets[PREDICTED])))


class LayerView(MemoryView, PoolerView):
    """One HTM layer of a detector, as it was when the view was made."""

    def __init__(self, layer: Layer, encoder: Encoder, inputs: np.ndarray) -> None:
        layer = copied(layer)
        self._pooler, self._memory, self._id_of = layer.pooler, layer.memory, layer.pooler.id_of
        self._next_context = next_context(encoder)
        self.input_bits = unpacked(inputs)
        """The pooler's active input bits on the latest row."""
        self.context_bits = unpacked(encoder.context)
        """The memory's active context bits on the latest row."""


@kernel
def _look_ahead(memory: Any, context: np.ndarray) -> None:
    predict(memory, context, False)


def _with_copies(stage: Any, *arrays: str) -> Any:
    return stage._replace(**{name: getattr(stage, name).copy() for name in arrays})


def _by_source(sources: np.ndarray, steps: np.ndarray) -> dict[int, float]:
    return dict(
        sorted(zip(sources.tolist(), (steps[: len(sources)] / PERMANENCE_STEPS).tolist(), strict=True))
    )


def _check_number(number: int, count: int, what: str) -> int:
    if not 0 <= operator.index(number) < count:
        raise InputError(f"there is no {what} {number}: they run from 0 to {count - 1}")
    return number
