"""Putting instants on the clock of a time zone."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from htmdet.check.timestamps import NO_TIME, offset_ns

_MINUTE = 60 * 10**9


class LocalTime:
    def __init__(self, zone: str) -> None:
        self.zone = ZoneInfo(zone)
        self._latest = (NO_TIME, 0)  # a minute, and the zone's offset in it

    def wall(self, instant: int) -> int:
        if instant == NO_TIME:
            return NO_TIME
        minute, offset = self._latest
        if instant // _MINUTE != minute:
            local = datetime.fromtimestamp(instant // 10**9, UTC).astimezone(self.zone)
            offset = offset_ns(local.utcoffset())  # type: ignore[arg-type]
            self._latest = instant // _MINUTE, offset
        return instant + offset

    def walls(self, instants: np.ndarray) -> np.ndarray:
        local = pd.DatetimeIndex(instants.view("M8[ns]"), tz="UTC").tz_convert(self.zone)
        return np.array(local.tz_localize(None)).view(np.int64)

    def instant(self, wall: int) -> int:
        """Of an hour that comes twice, the first."""
        return wall - offset_ns(self.zone.utcoffset(pd.Timestamp(wall).floor("s").to_pydatetime()))  # type: ignore[arg-type]
