"""What the encoders share: packing bits into words, and randomness that is the same everywhere."""

import hashlib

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
