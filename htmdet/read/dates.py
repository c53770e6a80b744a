"""One written timestamp: its clock, and the frame round the clock, which holds the date and the zone.

A column has few different frames, so each is parsed once, and the clocks are read a whole column at a time.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from htmdet.check.timestamps import check_timestamp

ORDERS = ("dmy", "mdy", "ymd")
CLOCK = re.compile(
    r"^(?P<before>(?:.*?[^0-9])??)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-6][0-9])(?:[.,:](?P<fraction>[0-9]+))?)?(?P<after>(?:[^0-9].*)?)$"
)
# Finnish and Danish clocks, as in 31.1.2024 14.05.00
DOTTED_CLOCK = re.compile(r"^([^:]*[0-9][./-][0-9]+\.?[ T]+[0-9]{1,2})\.([0-9]{2})(?:\.([0-9]{2}))?$")
HALF_DAY = re.compile(r"(?i)(?<![a-z])(?:([ap])\.? ?m\b\.?)|(上午|午前|오전)|(下午|午後|오후)")
ZONE = re.compile(
    r"(?:\s*(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?)?(?:\s*(?:(Z|UTC|GMT)|[A-Z]{1,3}[ST]Z?|MEZ)\b)?"
    r"(?:\s*(?:\(.*\)|\[?[A-Z][a-z]+/[A-Za-z_/]+))?"
)
NUMERIC_DATE = re.compile(r"(\d{1,4})(?:([-/.])|年|년) ?(\d\d?)(?:[-/.]|月|월) ?(\d{1,4})(?:\.|日|일)?")
COMPACT_DATE = re.compile(r"(\d{4})()(\d\d)(\d\d)")
YEAR_MONTH = re.compile(r"(\d{4})[-/](\d\d)")
MONTH_NAME = re.compile(r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


class Frame(NamedTuple):
    midnights: dict[str, int]
    """The date's wall clock in nanoseconds, under each order of day, month and year that makes it a date."""
    offset: int | None = None
    afternoon: bool | None = None
    dotted: bool = False


@lru_cache(1 << 16)
def read_frame(before: str, after: str) -> Frame:
    halves = HALF_DAY.search(f"{before} {after}")
    afternoon = bool(halves[3] or halves[1] in ("p", "P")) if halves else None
    before, after = HALF_DAY.sub("", before), HALF_DAY.sub("", after).replace("Uhr", "")
    offset = None
    if zone := ZONE.match(after):
        after = after[zone.end() :]
        if zone[1]:
            offset = int(zone[1] + "60") * (int(zone[2]) * 60 + int(zone[3] or 0)) * 10**9
        elif zone[4]:
            offset = 0
    if after.rstrip().endswith(","):
        return Frame({})
    date = re.sub(r"(?<=\d)T$|\bat\b", "", f"{before} {after}".strip(" []'")).strip(" ,@:_-\u202f")
    return Frame(read_date(date), offset, afternoon, "." in date)


def read_date(text: str) -> dict[str, int]:
    if month := YEAR_MONTH.fullmatch(text):
        text = f"{month[1]}-{month[2]}-01"
    midnights = {}
    if match := NUMERIC_DATE.fullmatch(text) or COMPACT_DATE.fullmatch(text):
        for order in ORDERS:
            parts = dict(zip("ymd" if len(match[1]) == 4 else order, match.group(1, 3, 4), strict=True))
            if len(parts["y"]) in (2, 4):
                year = parser.parserinfo().convertyear(int(parts["y"]))
                with suppress(ValueError):
                    midnights[order] = check_timestamp(datetime(year, int(parts["m"]), int(parts["d"])))[0]
    elif MONTH_NAME.search(text) and len(text) < 40 and not re.search(r"[;|\t]", text):
        with suppress(ValueError, OverflowError):
            # The default year is out of range, so a date without one is refused.
            parsed = parser.parse(text, default=datetime(4, 1, 1), ignoretz=True)
            midnights = dict.fromkeys(ORDERS, check_timestamp(parsed)[0])
    return midnights


def time_kind(text: str) -> str | None:
    """ "datetime", "date" or "clock"; None if the text is none of them."""
    if len(text) > 100 or text.isdigit():
        return None
    if clock := CLOCK.match(DOTTED_CLOCK.sub(r"\1:\2", text)):
        if read_frame(clock["before"], clock["after"]).midnights:
            return "datetime"
        return "clock" if read_frame("2000-01-01 " + clock["before"], clock["after"]).midnights else None
    if re.fullmatch(r"\d{8}T\d{6}Z?", text):
        return "datetime"
    return "date" if read_frame(text, "").midnights else None
