"""The short ways that kernels are translated by must mean what Python and numpy mean."""

import itertools
import math

import numba
import numpy as np
import pytest

from htmdet.compiled.jit import stage


def called(function):
    inner = stage(function)
    return numba.njit(lambda a, b, c: inner(a, b, c))


@pytest.mark.parametrize("dtype", [np.bool_, np.int16, np.float32])
def test_elements_are_read_and_written_from_either_end(dtype):
    def move(table, row, column):
        table[row, column] = table[-1, column - 1]
        return table[row][column]

    compiled = called(move)
    for row, column in itertools.product(range(-3, 3), range(-4, 5)):
        ours, numpys = ((np.arange(15).reshape(3, 5) % 7).astype(dtype) for _ in range(2))
        assert compiled(ours, row, column) == move(numpys, row, column)
        assert (ours == numpys).all()


def test_extremes_and_arithmetic_treat_nan_and_mixed_types_as_python_does():
    def work(a, b, count):
        return min(a, b), max(a, b, count), max(count, 2), a * count - b, count / 2, a < b, a != b

    compiled = called(work)
    for a, b in itertools.product([-1.5, 7.0, math.nan, math.inf], repeat=2):
        np.testing.assert_equal(compiled(a, b, 3), work(a, b, 3))
