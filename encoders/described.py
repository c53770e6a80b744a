"""The built-in encoders as plain data, so that they are saved with a detector and loading runs no code."""

import dataclasses
from typing import Any

import numpy as np

from .category import CategoryEncoder
from .number import RandomDistributedEncoder, SampledLinearEncoder, ScalarEncoder
from .protocol import Encoder, JoinedEncoder
from .times import DayOfWeekEncoder, TimeOfDayEncoder, WeekendEncoder

_BUILT_IN: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        CategoryEncoder,
        DayOfWeekEncoder,
        RandomDistributedEncoder,
        SampledLinearEncoder,
        ScalarEncoder,
        TimeOfDayEncoder,
        WeekendEncoder,
    )
}


def describe(encoder: Any) -> Any:
    """None if it is, or holds, an encoder that is not built in."""
    if type(encoder) is JoinedEncoder:
        parts = [describe(part) for part in encoder.parts]
        return None if None in parts else parts
    if type(encoder) not in _BUILT_IN.values():
        return None
    settings = {name: np.asarray(value).tolist() for name, value in dataclasses.asdict(encoder).items()}
    return {"kind": type(encoder).__name__, "settings": settings}


def from_description(description: Any) -> Encoder:
    if isinstance(description, list):
        return JoinedEncoder(*map(from_description, description))
    return _BUILT_IN[description["kind"]](**description["settings"])
