"""Timestamps that cannot be taken at their word: the hour that repeats in autumn, and dates to come."""

import functools
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME

SECOND = 10**9
QUARTER_HOUR = 900  # seconds; every zone changes its clocks on one
FAR_AHEAD = 300 * DAY  # under a year, so that a mistyped year counts


def is_to_come(instant: int) -> bool:
    """A day's grace covers every zone's local time."""
    return instant > time.time_ns() + DAY


class Horizon:
    """Tells rows whose time is both still to come and far beyond the rest of the stream."""

    def __init__(self, latest: int) -> None:
        self._latest = latest

    def beyond(self, instants: np.ndarray) -> np.ndarray:
        timed = instants[instants != NO_TIME]
        if len(timed) and self._latest == NO_TIME:
            self._latest = int(np.sort(timed[:3])[(len(timed[:3]) - 1) // 2])
        while True:  # a made-up series may walk into the future step by step
            limit = min(max(time.time_ns() + DAY, self._latest + FAR_AHEAD), 2**63 - 1)
            if (reached := int(timed.max(where=timed <= limit, initial=self._latest))) == self._latest:
                return instants > limit
            self._latest = reached


def repeated_since(wall: int) -> int | None:
    """If the clocks of some zone show this time twice, the start of the stretch that they repeat."""
    days = (wall // DAY + shift for shift in (-1, 0, 1))
    return min((start for day in days for start, end in _put_back(day) if start <= wall <= end), default=None)


@functools.lru_cache(maxsize=1024)
def _put_back(day: int) -> frozenset[tuple[int, int]]:
    """The local times that are repeated by the changes of one UTC day."""
    repeated, midnight = set(), day * DAY // SECOND
    for zone in _zones():
        before, after = _offset(zone, midnight), _offset(zone, midnight + DAY // SECOND)
        if after < before:
            quarters = range(midnight, midnight + DAY // SECOND + 1, QUARTER_HOUR)
            change = next(second for second in quarters if _offset(zone, second) != before)
            repeated.add(((change + after) * SECOND, (change + before) * SECOND))
    return frozenset(repeated)


@functools.cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones() if "/" in name]


def _offset(zone: ZoneInfo, second: int) -> int:
    moment = datetime.fromtimestamp(max(second, 0), UTC).astimezone(zone)
    return int(offset.total_seconds()) if (offset := moment.utcoffset()) else 0
