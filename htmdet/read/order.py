"""Which way time runs in a file, within each key."""

import numpy as np
import pyarrow as pa

from htmdet.check.timestamps import NO_TIME
from htmdet.read.rows import array, key_places

CLOCK_CHANGE = 3600 * 10**9
MOST_STRAGGLERS = 0.25


class Direction:
    def __init__(self) -> None:
        self.forward = self.back = self.repeats = 0
        self._longest = {"forward": 0.0, "back": 0.0}
        self._last: pa.Table | None = None

    def add(self, rows: pa.Table) -> None:
        rows = rows.select([name for name in ("instant", "key") if name in rows.column_names])
        rows = rows.filter(array(rows, "instant") != NO_TIME)
        if not len(rows):
            return
        rows = rows if self._last is None else pa.concat_tables([self._last, rows])
        places = key_places(rows)[1]
        order = np.argsort(places, kind="stable")
        same_key = np.diff(places[order]) == 0
        instants = array(rows, "instant")[order]
        steps = np.diff(instants >> 1)[same_key]  # halves cannot overflow
        self._last = rows.take(order[np.append(~same_key, True)])
        self.forward += int((steps > 0).sum())
        self.back += int((steps < 0).sum())
        self.repeats += int((steps == 0).sum())
        for way, longest in (("forward", steps.max(initial=0)), ("back", -steps.min(initial=0))):
            self._longest[way] = max(self._longest[way], 2.0 * longest)

    @property
    def steps(self) -> int:
        return self.forward + self.back + self.repeats

    @property
    def newest_first(self) -> bool:
        return self.back > self.forward

    @property
    def shuffled(self) -> bool:
        """A clock that is put back, or a few late rows, are part of the stream; more is disorder."""
        against = min(self.forward, self.back)
        longest = self._longest["forward" if self.newest_first else "back"]
        return longest > CLOCK_CHANGE or against > max(1, MOST_STRAGGLERS * (self.forward + self.back))
