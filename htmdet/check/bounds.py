"""Counts and numbers that must lie within bounds."""

from numbers import Integral, Real
from typing import Any

from htmdet.errors import ConfigError


def check_count(count: Any, name: str, least: int) -> int:
    if not isinstance(count, Integral) or int(count) < least:
        raise ConfigError(f"{name} must be a whole number, at least {least}, not {count!r}")
    return int(count)


def check_between(number: Any, name: str, low: float, high: float) -> float:
    if not isinstance(number, Real) or not low <= float(number) <= high:
        raise ConfigError(f"{name} must be a number from {low:g} to {high:g}, not {number!r}")
    return float(number)
