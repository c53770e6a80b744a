"""Encoders for a number within a known range. A number beyond it gets the code of the nearest end."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .random_distributed import random_distributed
from .sampled_linear import sampled_linear
from .scalar import scalar
from .tables import TableEncoder, check_sizes

MAX_BUCKETS = 16_384


def bucket_of(place: float, padding: float, buckets: int) -> int:
    """`place` is 0 at the bottom of the range and 1 at the top. Detectors compile this function."""
    padded = (place + padding) / (1 + 2 * padding)
    return int(min(padded, 1.0) * (buckets - 1)) if padded > 0 else 0


@dataclass(frozen=True)
class NumberEncoder(TableEncoder):
    low: float
    high: float
    _: KW_ONLY
    bits: int = 400
    active: int = 21
    padding: float = 0.0
    """Share of the range that is added on each side."""

    def __post_init__(self) -> None:
        check_sizes(self.bits, self.active)
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError(f"the range must be finite with low < high, not {self.low} to {self.high}")
        if not 0 <= self.padding <= 1:
            raise ValueError(f"padding must be from 0 to 1, not {self.padding}")

    def bucket(self, value: float) -> int:
        return bucket_of(self._place(value), self.padding, len(self._codes))

    def _place(self, value: float) -> float:
        if math.isnan(value):
            raise ValueError("NaN has no code: leave missing values out")
        return (float(value) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)  # halves cannot overflow


@dataclass(frozen=True, kw_only=True)
class ScalarEncoder(NumberEncoder):
    """A run of `active` bits that slides along as the number grows. If `periodic`, `high` is `low` again.

    >>> ScalarEncoder(0, 360, bits=8, active=3, periodic=True).encode(315)
    array([0, 1, 7])
    """

    periodic: bool = False

    def table(self) -> np.ndarray:
        return scalar(self.bits, self.active, self.periodic)

    def bucket(self, value: float) -> int:
        return (
            math.floor(self._place(value) * self.bits) % self.bits if self.periodic else super().bucket(value)
        )


@dataclass(frozen=True, kw_only=True)
class SampledLinearEncoder(NumberEncoder):
    """At most `active` bits, dense near the number and sparse out to `radius`, a share of the range."""

    active: int = 41
    padding: float = 0.25
    radius: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.active < 2 or not 0 < self.radius <= 1:
            raise ValueError("active must be at least 2, and radius above 0 and at most 1")

    def table(self) -> np.ndarray:
        return sampled_linear(self.bits, self.active, self.radius * self.bits / (1 + 2 * self.padding))


@dataclass(frozen=True, kw_only=True)
class RandomDistributedEncoder(NumberEncoder):
    """`active` scattered bits. Neighbouring buckets differ in one, and far ones share bits only by chance."""

    buckets: int = 130
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= self.buckets <= MAX_BUCKETS:
            raise ValueError(f"buckets must be from 2 to {MAX_BUCKETS}, not {self.buckets}")

    def table(self) -> np.ndarray:
        return random_distributed(self.bits, self.active, self.buckets, self.seed)
