"""Categories as bits: one that has a name, or any number at once that have codes."""

import functools
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tables import check_sizes, scramble

FIELDS = 8
FIELD_BITS = 32
CATEGORY_BITS = FIELDS * FIELD_BITS


@dataclass(frozen=True, kw_only=True)
class CategoryEncoder:
    """`active` random bits for each category, drawn from its name, so categories need not be known ahead.

    A category is known by its text: 404, 404.0 and "404" are one. Two share bits only by chance.
    """

    bits: int = 400
    active: int = 21
    seed: int = 0

    def __post_init__(self) -> None:
        check_sizes(self.bits, self.active)

    def encode(self, value: Any) -> np.ndarray:
        whole = isinstance(value, numbers.Real) and not isinstance(value, int) and float(value).is_integer()
        return _drawn(self, str(int(value) if whole else value)).copy()


@functools.lru_cache(maxsize=4096)
def _drawn(encoder: CategoryEncoder, name: str) -> np.ndarray:
    order = np.argsort(scramble(encoder.seed, f"category {name!a}", encoder.bits), kind="stable")
    return np.sort(order[: encoder.active])


def categories(codes: np.ndarray) -> np.ndarray:
    """A row of bits for each row of `codes` [row, column]: one bit in each of FIELDS fields.

    The columns take turns at the fields, and share them if they are more. Different whole codes below
    FIELD_BITS share no bit of their fields. Codes less than 1 apart share some, which suits a reading.
    """
    columns = codes.shape[1]
    turns = np.arange(-(-columns // FIELDS) * FIELDS)
    steps = np.floor(codes[:, turns % columns] + turns % FIELDS / FIELDS).astype(np.int64)
    odd = 2 * (turns // FIELDS) + 1  # so that columns which share a field seldom cancel
    places = (steps * odd).reshape(len(codes), len(turns) // FIELDS, FIELDS).sum(axis=1) % FIELD_BITS
    return (places[..., None] == np.arange(FIELD_BITS)).reshape(len(codes), CATEGORY_BITS)
