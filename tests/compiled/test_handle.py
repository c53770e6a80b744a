import copy
from typing import NamedTuple

import numba
import numpy as np
import pytest

from htmdet.compiled.arrays import record
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import stage


class Inner(NamedTuple):
    on: bool
    table: np.ndarray


class Outer(NamedTuple):
    scale: float
    parts: tuple[Inner, ...]
    mixed: tuple[int, float]
    now: np.ndarray


@stage
def total(inner, extra=100):
    return inner.table[1, 2] + inner.table[-1][0] + inner.table.size + extra if inner.on else 0


@numba.njit
def step(outer):
    for part in outer.parts:
        outer.now[0]["sum"] += outer.scale * total(part) + outer.mixed[0] + outer.mixed[1]
        part.table[1, 2] += 1


def make():
    parts = tuple(Inner(on, np.arange(12, dtype=np.int16).reshape(3, 4)) for on in (False, True))
    return Outer(0.5, parts, (-3, 0.25), record(rows=0, sum=0.0))


def test_a_kernel_reads_and_changes_a_stage_through_its_handle():
    outer = make()
    handle = Handle(outer)
    step(handle), step(handle)
    assert outer.now[0]["sum"] == 0.5 * (126 + 127) - 4 * 2.75
    assert [part.table[1, 2] for part in outer.parts] == [8, 8]


def test_a_copy_of_a_handle_has_its_own_arrays():
    handle = Handle(make())
    twin = copy.deepcopy(handle)
    step(twin)
    assert (handle.stage.parts[0].table[1, 2], twin.stage.parts[0].table[1, 2]) == (6, 7)


def test_an_array_with_gaps_is_refused():
    with pytest.raises(TypeError, match="contiguous"):
        Handle(Inner(True, np.zeros((4, 4))[:, ::2]))
