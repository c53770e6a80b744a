"""What a signal declares. Its place in the judge, its settings and its saved state all follow from this."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field

from htmdet.settings import Positive, Settings

MEASURE, UNIT = range(2)


class View(NamedTuple):
    """One number that a signal gives for each row. The judge learns what is usual for it."""

    name: str
    high: str
    """The reason, when it is far above its usual."""
    low: str | None = None
    """Likewise below; None if a low number is no news."""


class SignalConfig(Settings):
    enabled: bool = Field(default=True, description="Whether the signal is measured at all.")
    decisive: Positive | None = Field(
        default=None, description="Alarm, whatever the judge says, at this many times the usual reach."
    )


class Signal(NamedTuple):
    name: str
    views: tuple[View, ...]
    settings: type[SignalConfig]
    make: Callable[[Any], Any]
    """From the detector's `Config`, the signal's state: a NamedTuple of arrays and numbers."""
    measure: Any
    """A kernel `(state, reading, views)` that sets `views[i, MEASURE]`, or leaves it NaN to say nothing.

    A measure in the stream's own unit also sets `views[i, UNIT]` to the size of an ordinary difference.
    """
