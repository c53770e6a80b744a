"""What an encoder is, and joining several into one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Encoder(Protocol):
    """Any object with these two members. It need not inherit from this class."""

    @property
    def bits(self) -> int:
        """How many bits a code has, active or not."""

    def encode(self, value: Any) -> Any:
        """The numbers of the active bits, each from 0 to `bits - 1`, as a list or an array."""


@dataclass(frozen=True, init=False)
class JoinedEncoder:
    """Several encoders side by side. It encodes a tuple, with a value for each.

    >>> from htmdet.encoders import ScalarEncoder, WeekendEncoder
    >>> joined = JoinedEncoder(ScalarEncoder(0, 1, bits=5, active=2), WeekendEncoder(active=2))
    >>> joined.encode((1, "2024-06-01"))
    array([3, 4, 7, 8])
    """

    parts: tuple[Encoder, ...]

    def __init__(self, *parts: Encoder) -> None:
        if not parts or not all(isinstance(part, Encoder) for part in parts):
            raise TypeError("JoinedEncoder takes one or more encoders, each with `bits` and `encode`")
        object.__setattr__(self, "parts", parts)

    @property
    def bits(self) -> int:
        return sum(part.bits for part in self.parts)

    def encode(self, value: Sequence[Any]) -> np.ndarray:
        if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != len(self.parts):
            raise ValueError(f"expected a value for each of {len(self.parts)} joined encoders, not {value!r}")
        codes, start = [], 0
        for part, each in zip(self.parts, value, strict=True):
            codes.append(active_bits(part, each) + start)
            start += part.bits
        return np.concatenate(codes)


def as_indices(active: Any, size: int, what: str) -> np.ndarray:
    """Whole numbers, or a boolean for each of `size` places, as int64 indices. Their range is not checked."""
    array = np.asarray(list(active) if isinstance(active, set | frozenset) else active)
    if array.dtype == bool and array.shape == (size,):
        return np.flatnonzero(array)
    if array.ndim != 1 or (array.dtype.kind not in "iu" and array.size):
        raise ValueError(f"{what} must be a list of whole numbers, or {size} booleans, not {active!r:.60}")
    if len(array) == size > 2 and array.max() <= 1:
        raise ValueError(f"{what} look like {size} zeros and ones: give indices, or booleans")
    return np.require(array, np.int64, ["C", "W"])


def active_bits(encoder: Encoder, value: Any) -> np.ndarray:
    """`encoder.encode(value)`, checked against the protocol."""
    what = f"the bits from {type(encoder).__name__}.encode"
    code = as_indices(encoder.encode(value), encoder.bits, what)
    if len(code) and not (code.min() >= 0 and code.max() < encoder.bits):
        raise ValueError(
            f"{what} must be from 0 to {encoder.bits - 1}, but {value!r} gave {code.min()} to {code.max()}"
        )
    return code


def encode_all(encoder: Encoder, values: Iterable[Any]) -> np.ndarray:
    """A boolean array with a row for each value and a column for each bit."""
    codes = [active_bits(encoder, value) for value in values]
    table = np.zeros((len(codes), encoder.bits), dtype=bool)
    for row, code in zip(table, codes, strict=True):
        row[code] = True
    return table
