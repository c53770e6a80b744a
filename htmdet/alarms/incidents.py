"""Incidents: what the rows flagged `incident` add up to. Python, the commands and the report share them."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ConfigDict, TypeAdapter

from htmdet.alarms.reasons import explain
from htmdet.check.timestamps import NO_TIME, check_timestamp
from htmdet.models.model import Batch
from htmdet.result import ENDINGS, Scores


class Moment(NamedTuple):
    row: int
    instant: int
    """Nanoseconds since 1970, or NO_TIME."""
    wall: int
    """The same on the series' own clock."""

    def __str__(self) -> str:
        return f"row {self.row:,}" if self.wall == NO_TIME else str(pd.Timestamp(self.wall))


@dataclass(frozen=True)
class Peak:
    """An incident's worst row. Every field describes that one row.

    A score can lag behind its cause, so this is the row furthest from what was expected, of those that are
    outside the band and over the threshold. If there is none, it is the row with the highest score.
    """

    at: Moment
    score: float
    value: float
    expected: float
    low: float
    high: float
    reason: str
    channel: str | int | None = None
    threshold: float = 0.5


@dataclass(frozen=True)
class Incident:
    id: str
    """The same whenever the same rows are scored, so that a receiver can tell a repeat."""
    key: Any
    """The series, in a fleet; otherwise None."""
    onset: Moment
    """When the series began to go wrong."""
    alarm: Moment
    """The row that opened the incident."""
    peak: Peak
    end: Moment
    """Its last row so far."""
    channels: tuple[str | int, ...] = ()
    """All that went wrong at any time during it."""
    alarms: int = 0
    rows: int = 0
    """How many rows of its series it holds, from `alarm` to `end`."""
    ending: str = ""
    """One of ENDINGS, or "gone" if its series was dropped. Empty while it is open."""


class Event(NamedTuple):
    kind: Literal["opened", "escalated", "closed"]
    at: Moment
    """The row that caused it. For "closed" that is the first row after the incident."""
    incident: Incident
    """As it stood at that row."""


_SAVED = TypeAdapter(list[Incident], config=ConfigDict(ser_json_inf_nan="constants"))


class IncidentTracker:
    """Follows the incidents of any number of series. How rows are cut into batches changes nothing.

    `channels` are the model's score channels, if it has any, and `timezone_of` gives a key's `timezone`.
    """

    def __init__(
        self, channels: Sequence[str | int] = (), timezone_of: Callable[[Any], str | None] = lambda key: None
    ) -> None:
        self.channels, self.timezone_of = tuple(channels), timezone_of
        self.open: dict[Any, Incident] = {}

    def add(self, batch: Batch, scores: Scores, numbers: np.ndarray | None = None) -> list[Event]:
        """Take the next rows, in the order in which they were scored. `numbers` become `Moment.row`."""
        flagged = scores.incident
        if not (self.open or flagged.any()):
            return []
        numbers = np.arange(len(scores)) if numbers is None else numbers
        events: list[tuple[int, Event]] = []
        for key, own in self._involved(batch, flagged):
            events += self._follow(_Series(self, key, own, batch, scores, numbers))
        return [event for _, event in sorted(events, key=lambda each: each[0])]

    def close(self, key: Any, ending: str) -> list[Event]:
        """End a series' incident, if it has one, though no row says so."""
        incident = self.open.pop(key, None)
        return [Event("closed", incident.end, replace(incident, ending=ending))] if incident else []

    def to_json(self) -> str:
        """The open incidents."""
        return _SAVED.dump_json(list(self.open.values())).decode()

    def load_json(self, text: str) -> None:
        saved = [replace(each, key=_hashable(each.key)) for each in _SAVED.validate_json(text)]
        self.open = {each.key: each for each in saved}

    def _involved(self, batch: Batch, flagged: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        """Each series that is in an incident at some point, and the positions of its rows."""
        if batch.places is None:
            yield None, np.arange(len(flagged))
            return
        involved = np.array([key in self.open for key in batch.keys], bool)
        involved[batch.places[flagged]] = True
        rows = np.flatnonzero(involved[batch.places])
        rows = rows[np.argsort(batch.places[rows], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(batch.places[rows])) + 1) if len(rows) else ():
            yield batch.keys[batch.places[own[0]]], own

    def _follow(self, series: _Series) -> Iterator[tuple[int, Event]]:
        incident = self.open.pop(series.key, None)
        for rows in series.stretches():
            first = int(rows[0])
            row = series.scores.rows[first]
            if incident and (row["ending"] or not row["incident"]):
                ended = replace(incident, ending=ENDINGS[row["ending"]] or "recovered")
                yield first, Event("closed", series.moment(first), ended)
                incident = None
            if not row["incident"]:
                continue
            if incident is None:
                incident = series.opened_at(first)
                yield first, Event("opened", incident.alarm, incident)
                rows = rows[1:]
            elif row["alarm"]:
                incident = replace(series.extended(incident, rows[:1]), alarms=incident.alarms + 1)
                yield first, Event("escalated", incident.end, incident)
                rows = rows[1:]
            if len(rows):
                incident = series.extended(incident, rows)
        if incident:
            self.open[series.key] = incident


@dataclass
class _Series:
    """One series' share of a batch. `own` and every `row` are positions in the batch."""

    tracker: IncidentTracker
    key: Any
    own: np.ndarray
    batch: Batch
    scores: Scores
    numbers: np.ndarray

    def stretches(self) -> Iterator[np.ndarray]:
        """The rows, cut wherever an incident opens, escalates or closes."""
        scores, own = self.scores, self.own
        # A row that no detector saw says nothing either way.
        own = own[scores.incident[own] | ~scores.missing[own] | (scores.ending[own] != 0)]
        cuts = scores.alarm[own] | (scores.ending[own] != 0) | np.diff(scores.incident[own], prepend=False)
        cuts[:1] = True
        return (own[start:stop] for start, stop in pairwise([*np.flatnonzero(cuts).tolist(), len(own)]))

    def opened_at(self, row: int) -> Incident:
        peak = self._peak(row)
        when = peak.at.row if peak.at.instant == NO_TIME else peak.at.instant
        name = hashlib.blake2b(repr((self.key, when, peak.channel, peak.value)).encode(), digest_size=8)
        alarms = int(self.scores.alarm[row])
        incident = Incident(name.hexdigest(), self.key, self._onset(row), peak.at, peak, peak.at, (), alarms)
        return self.extended(incident, np.array([row]))

    def extended(self, incident: Incident, rows: np.ndarray) -> Incident:
        results, peak, relative = Scores(self.scores.rows[rows]), incident.peak, bool(self.scores.channels)
        distances = np.append(
            _departure(peak, peak.value, relative), _departure(results, self._values(rows), relative)
        )
        scores = np.where(distances == distances.max(), np.append(peak.score, results.score), -1)
        if worst := int(scores.argmax()):
            peak = self._peak(int(rows[worst - 1]))
        channels = incident.channels
        if self.scores.channels:
            wrong = zip(self.tracker.channels, self.scores.channels.wrong[rows].any(axis=0), strict=True)
            channels = tuple(name for name, now in wrong if now or name in channels)
        end = self.moment(int(rows[-1]))
        return replace(incident, peak=peak, end=end, channels=channels, rows=incident.rows + len(rows))

    def moment(self, row: int) -> Moment:
        times = self.batch.times
        return self._on_clock(int(self.numbers[row]), int(times.instant[row]), int(times.wall[row]))

    def _on_clock(self, number: int, instant: int, wall: int) -> Moment:
        if instant != NO_TIME and (zone := self.tracker.timezone_of(self.key)):
            _, wall = check_timestamp(pd.Timestamp(instant, tz="UTC").tz_convert(zone))
        return Moment(number, instant, wall)

    def _onset(self, row: int) -> Moment:
        alarm, result = self.moment(row), self.scores.rows[row]
        place = int(np.searchsorted(self.own, row)) - int(result["onset_rows"])
        # Before this batch only the count of rows is known, not their numbers.
        number = int(self.numbers[self.own[max(place, 0)]]) + min(place, 0)
        if alarm.instant == NO_TIME:
            return alarm._replace(row=number)
        earlier = round(result["onset_seconds"] * 1e9)
        return self._on_clock(number, alarm.instant - earlier, alarm.wall - earlier)

    def _values(self, rows: Any) -> Any:
        if not self.scores.channels:
            return self.batch.values[rows]
        blamed = self.scores.channels.blamed[rows]
        return np.where(blamed < 0, np.nan, self.batch.values[rows, blamed])

    def _peak(self, row: int) -> Peak:
        result, at, value = self.scores.rows[row], self.moment(row), float(self._values(row))
        expected, low, high = (float(result[name]) for name in ("expected", "low", "high"))
        parts = self.scores.channels
        blamed, partners = (parts.blamed[row], parts.partners[row]) if parts else (-1, ())
        reason = self.scores.reasons.get(row) or explain(
            result["cause"], value, expected, low, high, at.wall, partners
        )
        channel = self.tracker.channels[blamed] if blamed >= 0 else None
        score, threshold = float(result["score"]), float(result["threshold"])
        return Peak(at, score, value, expected, low, high, reason, channel, threshold)


def _departure(row: Any, value: Any, relative: bool) -> Any:
    """How far from what was expected, for rows that are plainly wrong; else 0. Channels differ in scale,
    so theirs is `relative` to the band."""
    wrong = (row.score >= row.threshold) & ((value < row.low) | (value > row.high))
    with np.errstate(all="ignore"):
        distance = np.abs(value / 2 - row.expected / 2)  # halves cannot overflow
        return np.where(wrong, np.nan_to_num(distance / (row.high - row.low) if relative else distance), 0)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def all_incidents(events: Sequence[Event], tracker: IncidentTracker) -> list[Incident]:
    """Those that `events` closed and those still open, in the order of their alarms."""
    found = [*(event.incident for event in events if event.kind == "closed"), *tracker.open.values()]
    return sorted(found, key=lambda each: (each.alarm.instant, each.alarm.row))
