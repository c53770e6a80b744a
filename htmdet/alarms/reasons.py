"""Why a row is unusual, in plain words."""

from htmdet.result import CAUSES


def explain(cause: int, value: float, expected: float, low: float, high: float, wall: int) -> str:
    """`cause` indexes CAUSES, and `wall` is the row's time on the detector's clock, or NO_TIME."""
    return CAUSES[cause]
