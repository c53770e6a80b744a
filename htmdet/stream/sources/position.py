"""How far each series has been scored, so that overlapping exports give every row once.

A series' position is a floor, below which every row counts as seen, and a list of the rows scored from the
floor on. The floor is the latest timestamp, except that it waits behind anything doubtful: a leap in time
that few rows bear out, an hour that may yet repeat, rows with no value that may yet be filled in.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.stream.series import series_name, series_of
from htmdet.stream.sources.clocks import is_to_come, repeated_since

LEAP = 10  # usual steps
BORNE_OUT = 64  # timestamps after a leap that make it real
MOST_WAITING = 1000  # timestamps with no value that are kept open for one
CLOCK_RESET = 3650 * DAY
CELLS_PER_SETTLING, BATCHES_PER_SETTLING = 250_000, 1000
NO_VALUE, ANY_VALUE = 0, 1  # digests with a meaning of their own

Instant = Annotated[int, Field(ge=NO_TIME, lt=2**63)]


class Rows(NamedTuple):
    """Row i belongs to the series `names[places[i]]`. `values` is [row, channel]."""

    names: Sequence[str]
    places: np.ndarray
    instants: np.ndarray
    values: np.ndarray

    def by_series(self) -> Iterator[tuple[str, np.ndarray]]:
        order = np.argsort(self.places, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(self.places[order])) + 1) if len(order) else ():
            yield self.names[self.places[own[0]]], own


class Place(NamedTuple):
    """The position of one series."""

    floor: Instant = NO_TIME
    step: Annotated[int, Field(ge=0, lt=2**64)] = 0
    """The usual time between rows, or 0."""
    shared: Instant = NO_TIME
    """The latest timestamp that two rows have shared."""
    recent: tuple[tuple[Instant, Instant], ...] = ()
    """The timestamp and a digest of the values of each row from the floor on."""

    @property
    def latest(self) -> int:
        return max([self.floor, *(instant for instant, _ in self.recent)])

    def advanced(self, instants: np.ndarray, values: np.ndarray, local: bool) -> Place:
        earlier = np.array(self.recent, np.int64).reshape(-1, 2)
        kept = instants >= self.floor
        instants, values = np.append(earlier[:, 0], instants[kept]), values[kept]
        valued = instants[np.append(earlier[:, 1] != NO_VALUE, ~np.isnan(values).all(axis=1))]
        shared = int(valued[1:].max(where=valued[1:] == valued[:-1], initial=self.shared))

        floor, step = self.floor, self.step
        times = _last_distinct(valued if floor == NO_TIME else np.append(floor, valued), BORNE_OUT + 1)
        gaps = np.diff(times.view(np.uint64)).tolist()
        if gaps and len(known := sorted(gaps + [step] * bool(step))) > 1:
            step = known[(len(known) - 1) // 2]
            floor = int(times[next((at for at, gap in enumerate(gaps) if gap > LEAP * step), -1)])
        if len(waiting := _last_distinct(instants[instants > floor], MOST_WAITING)) == MOST_WAITING:
            floor = int(waiting[0])
        if local and floor != NO_TIME and (start := repeated_since(floor)) is not None:
            floor = max(self.floor, start)

        old, new = np.split(instants >= floor, [len(earlier)])
        added = zip(instants[len(earlier) :][new].tolist(), digests(values[new]), strict=True)
        return Place(floor, step, shared, (*map(tuple, earlier[old].tolist()), *added))

    def rewound(self, instant: int | None) -> Place:
        """Rows after `instant` are new again; without one, those after the last that is not still to come."""
        if instant is None:
            return Place() if is_to_come(self.floor) else self.rewound(time.time_ns())
        recent = tuple(each for each in self.recent if each[0] <= instant)
        return self._replace(floor=min(self.floor, instant + 1), recent=recent)


class Position:
    """`local` says that timestamps carry no zone, so that the same one may come twice."""

    def __init__(self, saved: dict[str, Place], model: Any) -> None:
        self.local = False
        self._places = dict(saved)
        for key, detector in series_of(model) if model is not None else ():
            latest, rows = detector.seen  # for a model from Python, or from format 1
            if latest is not None:
                place = Place(latest, 0, latest if rows > 1 else NO_TIME, ((latest, ANY_VALUE),) * rows)
                self._places.setdefault(series_name(key), place)
        # Rows are judged by the position at the start: within a run, a clock that is put back skips nothing.
        self._at_start = dict(self._places)
        self._overlaps: dict[str, Overlap] = {}
        self._unsettled: list[Rows] = []
        self._cells = 0

    @property
    def places(self) -> dict[str, Place]:
        self._settle()
        return self._places

    def unseen(self, rows: Rows) -> np.ndarray:
        new = np.ones(len(rows.places), bool)
        for name, own in rows.by_series() if self._at_start else ():
            if name in self._at_start:
                if name not in self._overlaps:
                    self._overlaps[name] = Overlap(self._at_start[name], self.local)
                new[own] = self._overlaps[name].unseen(rows.instants[own], rows.values[own])
        return new | (rows.instants == NO_TIME)

    def advance(self, rows: Rows) -> None:
        self._unsettled.append(rows)
        self._cells += rows.values.size
        if self._cells > CELLS_PER_SETTLING or len(self._unsettled) > BATCHES_PER_SETTLING:
            self._settle()

    def _settle(self) -> None:
        pieces = defaultdict(list)
        for rows in self._unsettled:
            for name, own in rows.by_series():
                if len(own := own[rows.instants[own] != NO_TIME]):
                    pieces[name].append((rows.instants[own], rows.values[own]))
        for name, parts in pieces.items():
            instants, values = map(np.concatenate, zip(*parts, strict=True))
            # Put back last, so that the series which have been idle longest come first.
            self._places[name] = self._places.pop(name, Place()).advanced(instants, values, self.local)
        self._unsettled, self._cells = [], 0


class Overlap:
    """Ticks off one series' recent rows as they come again."""

    def __init__(self, place: Place, local: bool) -> None:
        self._floor, self._latest, self._local = place.floor, place.latest, local
        self._shares = place.shared != NO_TIME and place.floor - place.shared <= BORNE_OUT * place.step
        self._left: dict[int, Counter[int]] = defaultdict(Counter)
        for instant, digest in place.recent:
            self._left[instant][digest] += 1
        self._passed = False  # whether a new row has come

    def unseen(self, instants: np.ndarray, values: np.ndarray) -> np.ndarray:
        new = instants > self._latest
        doubtful = np.flatnonzero(~new & (instants >= self._floor))
        passed_at = -1 if self._passed else int(new.argmax()) if new.any() else len(new)
        for row, digest in zip(doubtful.tolist(), digests(values[doubtful]), strict=True):
            if self._is_new(int(instants[row]), digest, passed_at < row):
                new[row], passed_at = True, min(passed_at, row)
        self._passed = passed_at < len(new)
        if self._floor - CLOCK_RESET > NO_TIME:
            new[passed_at + 1 :] |= instants[passed_at + 1 :] < self._floor - CLOCK_RESET
        return new

    def _is_new(self, instant: int, digest: int, passed: bool) -> bool:
        left = +self._left.get(instant, Counter()) if not self._shares else self._left[instant]
        twice = self._local and repeated_since(instant) is not None
        match = next((each for each in (digest, ANY_VALUE) if left[each] > 0), None)
        if twice and passed and not self._shares:
            return True
        if match is None and not (twice or self._shares):
            # The same row with a revised value is seen, but one that fills in a missing value is new.
            match = next((each for each in left if each != NO_VALUE), None)
        if match is not None:
            self._left[instant][match] -= 1
        return match is None


def digests(values: np.ndarray) -> list[int]:
    if not len(values):
        return []
    missing = np.isnan(values)
    cells = pd.util.hash_array(np.where(missing, np.inf, values).ravel()).reshape(values.shape)
    mixed = cells @ np.arange(1, 2 * values.shape[1], 2, dtype=np.uint64)
    return np.where(missing.all(axis=1), NO_VALUE, mixed >> 33 | 2).tolist()


def _last_distinct(instants: np.ndarray, count: int) -> np.ndarray:
    ordered = np.sort(instants)
    return ordered[np.append(ordered[1:] != ordered[:-1], True)[: len(ordered)]][-count:]
