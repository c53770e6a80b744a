"""Many copies of one stage, each in a single buffer.

A young detector is over a hundred tiny arrays, whose Python objects outweigh their numbers. Kernels need
only a handle, so a cast has none of those objects until Python asks for them.
"""

from typing import Any, NamedTuple

import numpy as np

from htmdet.compiled.handle import Handle
from htmdet.state.fields import own_arrays, with_own_arrays

_WORD = 8


class Mould:
    def __init__(self, stage: Any) -> None:
        self._stage, self._places, size = stage, {}, 0
        for path, array in own_arrays(stage):
            self._places[path] = array.shape, array.dtype, size
            size += -(-array.nbytes // _WORD) * _WORD
        self._contents = np.zeros(size, np.uint8)
        for path, array in own_arrays(stage):
            self.array(self._contents, path)[...] = array
        # The words in which two casts' handles differ are addresses in their buffers.
        self._handle = Handle(self.stage(self._contents))
        self._words = np.frombuffer(self._handle.block, np.int64)
        self._moves = self._words != np.frombuffer(Handle(self.stage(self._contents.copy())).block, np.int64)
        self._words = self._words - self._moves * self._contents.ctypes.data

    def cast(self) -> tuple[Cast, Handle]:
        buffer = self._contents.copy()
        block = (self._words + self._moves * buffer.ctypes.data).tobytes()
        return (cast := Cast(self, buffer)), self._handle.moved(block, cast)

    def array(self, buffer: np.ndarray, path: str) -> np.ndarray:
        shape, dtype, start = self._places[path]
        return np.ndarray(shape, dtype, buffer, start)

    def stage(self, buffer: np.ndarray) -> Any:
        return with_own_arrays(self._stage, lambda path, _mark, _array: self.array(buffer, path))


class Cast(NamedTuple):
    mould: Mould
    buffer: np.ndarray

    def array(self, path: str) -> np.ndarray:
        return self.mould.array(self.buffer, path)

    def stage(self) -> Any:
        """Its arrays are views, so writing to them changes the cast."""
        return self.mould.stage(self.buffer)
