"""Why a row scored as it did, in plain words."""

import numpy as np

from htmdet.compiled.jit import stage
from htmdet.signals.bands import HIGH, LOW
from htmdet.signals.cycle import is_daily
from htmdet.signals.observe import COMMON_RANGE, OFF_CYCLE, VALUE, Views
from htmdet.signals.parts import CYCLE, DAILY

_ABOVE_AND_BELOW = (  # in the order of the parts
    ("unfamiliar sequence of values", "unfamiliar sequence of values"),
    ("high level never seen before", "low level never seen before"),
    ("drifting higher than usual", "drifting lower than usual"),
    ("sudden jump", "sudden drop"),
    ("sharp spike", "sharp dip"),
    ("too high for this point of its cycle", "too low for this point of its cycle"),
    ("staying higher than usual for this time", "staying lower than usual for this time"),
    ("far more erratic than usual", "unusually still, as if stuck"),
)
_OF_PARTS = [words for pair in _ABOVE_AND_BELOW for words in pair]
REASONS = ("", *dict.fromkeys(_OF_PARTS), "expected peak is missing", "expected daily peak is missing")
UNFAMILIAR, PEAK_MISSING, DAILY_PEAK_MISSING = 1, len(REASONS) - 2, len(REASONS) - 1
_REASON_OF = tuple(REASONS.index(words) for words in _OF_PARTS)


@stage
def explain(views: Views, signals: np.ndarray, part: int) -> int:
    """The index in REASONS for the part that led the score."""
    below = signals[part] < 0
    if below and part in (CYCLE, DAILY) and signals[CYCLE] < 0:
        value, edges = views.current[VALUE], views.bands.edges[COMMON_RANGE]
        expected = value - views.current[OFF_CYCLE]
        # The low end of the range, where the stream should have risen out of it.
        if (
            abs(value - edges[LOW]) < min(expected - value, (edges[HIGH] - edges[LOW]) / 4)
            or value == edges[LOW]
        ):
            return DAILY_PEAK_MISSING if is_daily(views.cycle, views.history) else PEAK_MISSING
    return _REASON_OF[2 * part + below]
