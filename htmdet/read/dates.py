"""One written timestamp: its clock, and the frame round the clock, which holds the date and the zone.

A column has few different frames, so dateutil parses each once, and the clocks are read a column at a time.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from htmdet.check.timestamps import check_timestamp

HOUR = 3600 * 10**9
ORDERS = ("dmy", "mdy", "ymd")
CLOCK = re.compile(
    r"^(?P<before>(?:.*?[^0-9])??)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-6][0-9])(?:[.,:](?P<fraction>[0-9]+))?)?(?P<after>(?:[^0-9].*)?)$"
)
NUMERIC_DATE = re.compile(r"(\d{1,4})[-/.] ?\d\d?[-/.] ?\d{1,4}|(\d{4})(?:[-/]\d\d|\d{4})")
WORDED_DATE = re.compile(
    r"(?i)(?=.*\d)(?=.*(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))[^;|\t]{6,40}"
)
HALF_DAY = re.compile(r"(?i)(?<![a-z])[ap]\.? ?m\b")
# Words that dateutil would refuse; and it reads GMT+1 as POSIX does, for an hour behind.
NOISE = re.compile(
    r"\(.*\)|\[?[A-Z][a-z]+/[A-Za-z_/]+|[][@']|Uhr|(?:GMT|UTC)(?=[-+])|(?<=[-+]\d{4}) [A-Z]{3,5}"
)
ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9}
ZONES |= {"AKDT": -8, "HST": -10, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2}
ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}


class Frame(NamedTuple):
    midnight: int
    """The date's wall clock, in nanoseconds."""
    offset: int | None
    afternoon: bool | None


def zone_seconds(name: str | None, offset: int | None) -> int | None:
    return offset if offset is not None else 3600 * ZONES[name] if name in ZONES else None


@lru_cache(1 << 16)
def read_frame(before: str, after: str) -> dict[str, Frame]:
    """The frame under each order of day, month and year that makes it a date."""
    date, after = re.sub(r"(?<=\d)T$", "", NOISE.sub(" ", before)).strip(" ,.:_-"), NOISE.sub(" ", after)
    numeric, frames = NUMERIC_DATE.fullmatch(date), {}
    if not (numeric or WORDED_DATE.fullmatch(f"{date} {after}".strip())) or after.rstrip().endswith(","):
        return {}
    first = (numeric[1] or numeric[2]) if numeric else ""
    doubtful = 0 < len(first) <= 2
    # A year comes first only if it has two digits or four, and no other number has four.
    for order in ORDERS[: 2 if len(first) == 1 or date[-4:].isdigit() else 3] if doubtful else ["ymd"]:
        with suppress(ValueError, OverflowError, TypeError):
            # The default year is out of range, so a date without one is refused.
            parsed = parser.parse(
                f"{date} 01:00:00 {after.strip()}",
                default=datetime(4, 1, 1),
                dayfirst=order == "dmy",
                yearfirst=bool(first) and order == "ymd",
                tzinfos=zone_seconds,
            )
            instant, wall = check_timestamp(parsed)
            # dateutil tries another order when the one asked for fails.
            if (
                not first
                or int(first) % 100 == {"d": parsed.day, "m": parsed.month, "y": parsed.year % 100}[order[0]]
            ):
                afternoon = parsed.hour > 12 if HALF_DAY.search(after) else None
                frames[order] = Frame(
                    wall - parsed.hour * HOUR, wall - instant if parsed.tzinfo else None, afternoon
                )
    return frames if doubtful or not frames else dict.fromkeys(ORDERS, frames["ymd"])


def time_kind(text: str) -> str | None:
    """ "datetime", "date" or "clock"; None if the text is none of them."""
    if len(text) > 100 or text.isdigit():
        return None
    if clock := CLOCK.match(text):
        if read_frame(clock["before"], clock["after"]):
            return "datetime"
        return "clock" if not clock["before"] and read_frame("2000-01-01", clock["after"]) else None
    return "datetime" if re.fullmatch(r"\d{8}T\d{6}Z?", text) else "date" if read_frame(text, "") else None
