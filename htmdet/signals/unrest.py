"""How unusual the last few dozen rows have been. It ranks the rows that give no cause for alarm."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Settings, Span
from htmdet.signals.judge import INPUTS
from htmdet.state.fields import Shared

_SHAPES = tuple(
    at
    for at, name in enumerate(INPUTS)
    if name.startswith("precedent.") and name.endswith((".size", ".rarity"))
)


class UnrestConfig(Settings):
    rows: Span = Field(default=20, description="Rows over which it is averaged.")
    floor: Positive = Field(
        default=8, description="How far below an alarm the judge's log-odds begin to count."
    )
    shapes: Positive = Field(
        default=3, description="Weight of the distances to precedents beside those log-odds."
    )
    half: Positive = Field(default=8, description="The sum at which it is halfway to its top.")
    youth: Positive = Field(default=1000, description="Rows at which a young stream's sum counts by half.")


class Unrest(NamedTuple):
    settings: Shared
    now: np.ndarray


def make_unrest(config: UnrestConfig) -> Unrest:
    return Unrest(constants(config), record(mean=0.0))


@stage
def measure_unrest(unrest: Unrest, inputs: np.ndarray, log_odds: Any, rows_learnt: int) -> float:
    """From 0 to 1."""
    now, settings = unrest.now[0], unrest.settings[0]
    total = min(max(log_odds + settings.floor, 0.0), 1.5 * settings.floor)
    for at in _SHAPES:
        total += settings.shapes * inputs[at]
    now.mean += (total + 1e-100 - now.mean) / settings.rows
    ratio = (now.mean / settings.half * rows_learnt / (rows_learnt + settings.youth)) ** 3
    return ratio / (1 + ratio)
