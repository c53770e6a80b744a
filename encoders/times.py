"""Encoders for a timestamp: a `datetime`, a numpy or pandas one, or ISO 8601 text, read on its own clock."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, Literal

import numpy as np

from .sampled_linear import sampled_linear
from .scalar import scalar
from .tables import TableEncoder, check_sizes


def _moment(value: Any) -> datetime:
    moment = value
    if isinstance(value, str):
        moment = datetime.fromisoformat(value)
    elif isinstance(value, np.datetime64):
        moment = value.astype("M8[us]").item()
    if not isinstance(moment, date) or moment != moment:
        raise ValueError(f"expected a timestamp, not {value!r}")
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


@dataclass(frozen=True, kw_only=True)
class TimeOfDayEncoder(TableEncoder):
    """A code for each of `slots` parts of the day. Near times share bits, across midnight too."""

    bits: int = 54
    active: int = 21
    radius: float = 9.5
    """In hours: how far the sampled linear code reaches."""
    slots: int = 24
    code: Literal["sampled-linear", "scalar"] = "sampled-linear"

    def __post_init__(self) -> None:
        check_sizes(self.bits, self.active)
        if self.code not in ("sampled-linear", "scalar"):
            raise ValueError(f"code must be 'sampled-linear' or 'scalar', not {self.code!r}")
        if self.active < 2 or not 0 < self.radius <= 12 or not 1 <= self.slots <= 1440:
            raise ValueError("active must be at least 2, radius from 0 to 12 hours, and slots from 1 to 1440")

    def table(self) -> np.ndarray:
        slots = np.arange(self.slots)
        if self.code == "scalar":
            return scalar(self.bits, self.active, periodic=True)[slots * self.bits // self.slots]
        table = sampled_linear(self.bits, self.active, self.radius * self.bits / 24, periodic=True)
        return table[slots * (self.bits - 1) // self.slots]

    def bucket(self, value: Any) -> int:
        at = _moment(value)
        microseconds = (at.hour * 3600 + at.minute * 60 + at.second) * 10**6 + at.microsecond
        return microseconds * self.slots // (86_400 * 10**6)


@dataclass(frozen=True, kw_only=True)
class DayOfWeekEncoder(TableEncoder):
    """`active` bits for each day, from Monday. No two days share any."""

    active: int = 9

    def __post_init__(self) -> None:
        check_sizes(self.bits, self.active)

    @property
    def bits(self) -> int:
        return 7 * self.active

    def table(self) -> np.ndarray:
        return np.eye(7, dtype=bool).repeat(self.active, axis=1)

    def bucket(self, value: Any) -> int:
        return _moment(value).weekday()


@dataclass(frozen=True, kw_only=True)
class WeekendEncoder(DayOfWeekEncoder):
    """`active` bits for working days, and as many others for `days`, where Monday is 0."""

    days: tuple[int, ...] = (5, 6)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "days", tuple(self.days))
        if not set(self.days) <= set(range(7)):
            raise ValueError(f"days must be from 0 (Monday) to 6, not {self.days}")

    @property
    def bits(self) -> int:
        return 2 * self.active

    def table(self) -> np.ndarray:
        weekend = np.isin(np.arange(7), self.days)
        return np.column_stack([~weekend, weekend]).repeat(self.active, axis=1)
