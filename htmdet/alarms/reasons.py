"""Why a row is unusual, in plain words and with figures."""

import math
from datetime import timedelta

from htmdet.check.timestamps import EPOCH, NO_TIME
from htmdet.signals import causes
from htmdet.signals.causes import CAUSES

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def explain(
    cause: int,
    value: float,
    expected: float,
    low: float,
    high: float,
    wall: int,
    partners: tuple[str | int, ...] = (),
) -> str:
    """`cause` indexes CAUSES, and `wall` is the row's time on the detector's clock, or NO_TIME.

    >>> explain(causes.LOW_FOR_TIME, 120.04, 930.0, 850.2, 1009.7, 1704290400 * 10**9)
    '120, where 850 to 1,010 is usual on a Wednesday at 14:00'
    >>> explain(causes.HIGH, 1000000.75, 1000000.2, 1000000.1, 1000000.3, NO_TIME)
    '1,000,000.75, where 1,000,000.1 to 1,000,000.3 is usual'
    """
    if partners:
        lead = f"out of step with related channels ({', '.join(map(str, partners))})"
        return (
            f"{lead}: {explain(causes.HIGH * (not low <= value <= high), value, expected, low, high, wall)}"
        )
    if cause == causes.NO_DATA or math.isnan(value + expected):
        return CAUSES[cause]
    figure, least, most = _figures(value, low, high)
    usual = least if least == most else f"{least} to {most}"
    if cause in (causes.FASTER, causes.SLOWER):
        return f"{CAUSES[cause]}: {figure}, where {usual} was due"
    if cause not in (causes.HIGH, causes.LOW, causes.HIGH_FOR_TIME, causes.LOW_FOR_TIME):
        return f"{CAUSES[cause]}{': ' * bool(cause)}now {figure}, with {usual} usual for a single row"
    when = ""
    if cause in (causes.HIGH_FOR_TIME, causes.LOW_FOR_TIME) and wall != NO_TIME:
        time = EPOCH + timedelta(microseconds=int(wall) // 1000)
        when = f" on a {_DAYS[time.weekday()]}" + f" at {time:%H:%M}" * (time.hour + time.minute > 0)
    lead = "now " * figure.startswith("-")  # a spreadsheet would take a leading minus for a formula
    return f"{lead}{figure}, where {usual} is usual{when}"


def _figures(value: float, low: float, high: float) -> list[str]:
    """With the digits that tell them apart, and no more."""
    gaps = [gap for gap in (high - low, abs(value - low), abs(value - high)) if 0 < gap < math.inf]
    size = max(abs(low), abs(high)) or abs(value) or 1.0
    width = high - low if high - low > 1e-9 * size else max(gaps, default=size)
    finest = min(width / 10, size / 100, *(gap for gap in gaps if gap > 1e-9 * size))
    places = max(-math.floor(math.log10(max(finest, 1e-300))), 0)
    texts = []
    for number in (value, low, high):
        if places > 12 or abs(number) >= 1e15:
            texts.append(f"{number:.6g}")
        else:
            text = f"{round(number, places) + 0.0:,.{places}f}"
            texts.append(text.rstrip("0").rstrip(".") if places else text)
    return texts
