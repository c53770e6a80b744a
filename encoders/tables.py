"""What the encoders share: look-up tables, packing bits into words, and randomness that never changes."""

import functools
import hashlib
import operator
from typing import Any

import numpy as np


def pack_words(bits: np.ndarray) -> np.ndarray:
    """Pack the last axis of a boolean array into 64-bit words, bit 0 lowest."""
    padded = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // 64) * 64), dtype=bool)
    padded[..., : bits.shape[-1]] = bits
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def scramble(seed: int, purpose: str, *shape: int) -> np.ndarray:
    """Random 32-bit numbers. Saved detectors rely on them, and numpy's generators may change."""
    stream = hashlib.shake_128(f"{purpose} {seed}".encode()).digest(4 * int(np.prod(shape)))
    return np.frombuffer(stream, dtype="<u4").reshape(shape)


class TableEncoder:
    """An encoder with a fixed code for each of a few buckets."""

    def table(self) -> np.ndarray:
        """A boolean for each bucket and bit."""
        raise NotImplementedError

    def bucket(self, value: Any) -> int:
        raise NotImplementedError

    def encode(self, value: Any) -> np.ndarray:
        return self._codes[self.bucket(value)].copy()

    @functools.cached_property
    def _codes(self) -> list[np.ndarray]:
        return [np.flatnonzero(row) for row in self.table()]


def check_sizes(bits: int, active: int) -> None:
    if not 0 < operator.index(active) < operator.index(bits):
        raise ValueError(f"active must be at least 1 and below bits, but they are {active} and {bits}")
