"""What is known about one query: a fleet of its series, how far it has been read, and the latest results."""

import operator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from htmdet.check.timestamps import check_timestamps
from htmdet.check.timezone import check_timezone
from htmdet.check.values import check_values
from htmdet.errors import ConfigError, InputError, StateError
from htmdet.fleet import Fleet
from htmdet.integrations.prometheus.client import Series
from htmdet.result import to_frame
from htmdet.state import Saveable, Snapshot


class Status(NamedTuple):
    """The latest result of one series. Times are in milliseconds, as everywhere in this package."""

    labels: dict[str, str]
    time: int
    score: float | None
    warmup: bool
    last_alarm: int | None


class Alarm(NamedTuple):
    time: pd.Timestamp
    series: str
    value: float
    score: float
    reason: str


class Watch(Saveable):
    kind = Fleet.kind  # with more in its meta, so Fleet.load opens it too

    def __init__(self, fleet: Fleet, query: str, step: int, timezone: str = "UTC") -> None:
        if step < 1:
            raise ConfigError("the step must be longer than zero")
        self.fleet = fleet
        self.query = query
        self.step = step
        self.timezone = check_timezone(timezone)
        self.learnt_until: int | None = None
        self.statuses: dict[str, Status] = {}

    def check_room(self, series: int) -> None:
        if series > self.fleet.max_keys:
            raise InputError(
                f"the query has returned {series:,} series, over the limit of {self.fleet.max_keys:,}: "
                "aggregate it, raise --max-series or shorten --forget"
            )

    def learn(self, page: list[Series], until: int) -> list[Alarm]:
        """Take every sample after `learnt_until` up to `until`, and return the alarms in order of time."""
        alarms = self._learn(page) if page else []
        self.learnt_until = until
        return alarms

    def forget(self, before: int) -> None:
        for key in [key for key, status in self.statuses.items() if status.time < before]:
            self.fleet.drop(key)
            del self.statuses[key]

    def _learn(self, page: list[Series]) -> list[Alarm]:
        keys = [series.key for series in page]
        if len(set(keys)) < len(keys):
            raise InputError("the server returned two series with the same labels")
        self.check_room(len(self.fleet.keys() | keys))
        counts = np.array([len(series.times) for series in page])
        places = np.repeat(np.arange(len(page)), counts)
        values = check_values(np.concatenate([series.values for series in page]))
        times = np.concatenate([series.times for series in page])
        stamps = pd.to_datetime(times, unit="ms", utc=True).tz_convert(self.timezone)
        scores = self.fleet.run_checked([*keys], places, values, check_timestamps(stamps, len(values)))
        fired = np.flatnonzero(scores.alarm)
        last_alarms = dict(zip(places[fired].tolist(), times[fired].tolist(), strict=True))
        for place, last in enumerate(counts.cumsum() - 1):
            earlier = self.statuses.get(keys[place])
            self.statuses[keys[place]] = Status(
                page[place].labels,
                int(times[last]),
                None if scores.missing[last] else float(scores.score[last]),
                bool(scores.warmup[last]),
                last_alarms.get(place, earlier.last_alarm if earlier else None),
            )
        reasons = to_frame(scores, None)["reason"].iloc[fired]
        return sorted(
            Alarm(stamps[row], keys[places[row]], values[row], scores.score[row], reason)
            for row, reason in zip(fired.tolist(), reasons, strict=True)
        )

    def snapshot(self) -> Snapshot:
        fleet = self.fleet.snapshot()
        own = {
            name: getattr(self, name) for name in ("query", "step", "timezone", "learnt_until", "statuses")
        }
        return fleet._replace(meta={**fleet.meta, "prometheus": own})

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        if "prometheus" not in snapshot.meta:
            raise StateError("it holds a fleet that `htmdet prometheus` did not save")
        own = snapshot.meta["prometheus"]
        watch = cls(Fleet.restore(snapshot), own["query"], own["step"], own["timezone"])
        watch.learnt_until = None if own["learnt_until"] is None else operator.index(own["learnt_until"])
        watch.statuses = TypeAdapter(dict[str, Status]).validate_python(own["statuses"])
        if watch.statuses.keys() != watch.fleet.keys():
            raise StateError("its series do not match its detectors")
        return watch
