"""Which columns hold the time."""

import re
from itertools import takewhile

import numpy as np

from htmdet.errors import InputError
from htmdet.read import names
from htmdet.read.columns import Column
from htmdet.read.hints import Hints, says_none
from htmdet.read.times import COMPACT, UNITS, TimeReader

SERIALS = (29_221, 54_789)  # 1980 to 2050
LIKELY_EPOCHS = (9.4e8, 2.6e9)  # 2000 to 2050
LIKE_A_TIME = re.compile(r".{0,12}\d.{0,20}\b\d\d?(:[0-5]\d|\.[0-5]\d\.[0-5]\d)\b.{0,20}")


def time_form(column: Column, asked: bool = False) -> str | None:
    """How to read a column as timestamps; None if it holds none."""
    named, words = asked or names.is_time_name(column.name), set(names.words(column.name))
    hinted = named or words & (names.TIME_WORDS | names.EVENT_WORDS)
    if column.mostly(COMPACT.match) and (named or column.kind != "number" or column.one_way):
        return "compact"
    if column.kind in ("datetime", "date"):
        return "text"
    if not len(numbers := column.numbers):
        return None
    middle, (low, high) = np.sort(numbers)[len(numbers) // 2], (1e8, 9e9) if named else LIKELY_EPOCHS
    uptime = middle < 1e11 and words & {"ms", "us", "ns", "millis", "elapsed"}
    scale = next((unit / 1e9 for unit in UNITS.values() if low <= middle * (unit / 1e9) < high), None)
    if scale and not uptime and (named or not words & names.COUNT_WORDS):
        # A byte counter is as large as an epoch and rises too, but does not tick in round steps.
        steps = np.abs(column.steps[column.steps != 0]) * scale
        step = float(np.median(steps)) if len(steps) else np.nan
        ticks = column.one_way and min(86_400 % step, step % 86_400) < 1e-6 and (steps == step).mean() > 0.8
        narrow = np.abs(numbers / middle - 1).max() < 0.02
        unnamed = re.fullmatch(r"(column \d+)?", column.name)
        return "epoch" if named or ticks or ((hinted or unnamed) and (column.one_way or narrow)) else None
    in_days = hinted and not words & (names.TIME_UNITS | {"millis", "elapsed"})
    dated = SERIALS[0] < middle < SERIALS[1] and (not column.whole or "date" in names.plain(column.name))
    return "serial" if in_days and dated and (column.one_way or named) else None


def find_clock(
    asked: list[Column], free: list[Column], hints: Hints
) -> tuple[TimeReader | None, Column | None]:
    """What reads the timestamps; failing that, a column of elapsed time or a bare clock."""
    found = asked or time_columns(free, hints)
    if not found or says_none(hints.time):
        return None, found[0] if found and (
            found[0].kind != "number" or names.mentions_time(found[0].name) or found[0].place == 0
        ) else None
    form = hints.time_format or ("text" if len(found) > 1 else time_form(found[0], bool(asked)))
    if not form and found[0].kind == "text":
        raise InputError(
            f"cannot read {found[0].head[0][:60]!r} in column {found[0].label!r} as a time: "
            "pass --time-format, as in '%d %b %Y %H:%M', or --time none"
        )
    return (TimeReader(found, form), None) if form else (None, found[0])


def time_columns(columns: list[Column], hints: Hints) -> list[Column]:
    """The best column of timestamps; failing that, one that is named as if it were."""
    calendar = {names.plain(c.name): c for c in columns if names.plain(c.name) in names.CALENDAR and c.whole}
    if stamped := [column for column in columns if time_form(column)]:
        best = max(stamped, key=time_merit)
        clock = next((column for column in columns if column.kind == "clock"), calendar.get("hour"))
        needs_clock = best.kind == "date" or best.mostly(lambda text: len(text) == 8 or " 00:00:00" in text)
        return [best, clock] if clock and needs_clock else [best]
    if calendar.keys() >= set(names.CALENDAR[:3]):
        return [calendar[part] for part in takewhile(calendar.__contains__, names.CALENDAR)]
    for column in columns:
        named = names.is_time_name(column.name) and column.kind != "empty"
        written = column.kind == "text" and (
            named or hints.time_format or column.mostly(LIKE_A_TIME.fullmatch)
        )
        if written or column.kind == "clock" or (named and (column.one_way or column.place == 0)):
            return [column]
    return columns[:1] if hints.time_format else []


def time_merit(column: Column) -> tuple[bool, bool, bool, bool]:
    named = names.is_time_name(column.name)
    return len(column.sample) > 1 or named, column.kind != "date", named, column.kind != "number"
