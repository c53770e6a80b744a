"""Whether someone looking at the chart would agree with a case. Draws that fail are thrown away."""

from collections.abc import Callable, Iterable

import numpy as np

from htmdet.errors import InputError

ATTEMPTS = 400
MARGIN = 2.0  # how many times a fault must exceed the worst that healthy rows did
WIDTHS = (1, 3, 9, 27, 81)  # rows that the eye averages over


class UnfairError(Exception):
    """The draw has no clear right answer."""


def require(fair: object) -> None:
    if not fair:
        raise UnfairError


def first_fair[Drawn](draw: Callable[[], Drawn], what: str) -> Drawn:
    for _ in range(ATTEMPTS):
        try:
            return draw()
        except UnfairError:
            continue
    raise InputError(f"none of {ATTEMPTS} draws gave a fair case of {what}")


def largest_mean(residuals: np.ndarray, width: int) -> float:
    """The largest size of a mean over `width` rows in a row; 0 if there are too few."""
    sums = np.cumsum(np.append(0, residuals))
    return float(np.abs(sums[width:] - sums[:-width]).max(initial=0)) / width


def stand_out(residuals: np.ndarray, healthy: np.ndarray, spans: Iterable[slice]) -> bool:
    """Whether each span departs further, at some width, than the `healthy` rows ever do."""
    background = residuals[healthy]
    bars = {width: MARGIN * largest_mean(background, width) for width in WIDTHS}
    return all(
        any(largest_mean(residuals[rows], width) > bar for width, bar in bars.items()) for rows in spans
    )
