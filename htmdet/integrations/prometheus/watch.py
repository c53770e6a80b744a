"""What is known about one query: a fleet of its series, how far it has been read, and the latest results."""

import operator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from htmdet.alarms.stage import make_alarms
from htmdet.check.timestamps import check_timestamps
from htmdet.check.timezone import check_timezone
from htmdet.check.values import check_values
from htmdet.errors import ConfigError, InputError, StateError
from htmdet.integrations.prometheus.client import Series
from htmdet.models.fleet import Fleet
from htmdet.models.model import Batch
from htmdet.state import Saveable, Snapshot
from htmdet.write.incidents import Incident, IncidentTracker


class Status(NamedTuple):
    """The latest result of one series. Times are in milliseconds, as everywhere in this package."""

    labels: dict[str, str]
    time: int
    score: float | None
    warmup: bool
    last_alarm: int | None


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
        self.incidents = IncidentTracker(make_alarms(fleet.config.alarm).threshold)

    def check_room(self, series: int) -> None:
        if series > self.fleet.max_keys:
            raise InputError(
                f"the query has returned {series:,} series, over the limit of {self.fleet.max_keys:,}: "
                "aggregate it, raise --max-series or shorten --forget"
            )

    def learn(self, page: list[Series], until: int) -> list[tuple[Incident, bool]]:
        """Take every sample after `learnt_until` up to `until`. Returns the incidents that began or ended,
        in order of time, each with whether it is still going on."""
        opened, closed = self._learn(page) if page else ([], [])
        self.learnt_until = until
        gone_since = until - self.incidents.quiet_rows * self.step
        gone = [key for key in self.incidents.open if self.statuses[str(key)].time < gone_since]
        closed += filter(None, map(self.incidents.close, gone))
        news = [(incident, False) for incident in closed]
        news += [(incident, True) for incident in opened if self.incidents.open.get(incident.key) is incident]
        return sorted(news, key=lambda item: item[0].start.instant)

    def forget(self, before: int) -> None:
        for key in [key for key, status in self.statuses.items() if status.time < before]:
            if key not in self.incidents.open:
                self.fleet.drop(key)
                del self.statuses[key]

    def _learn(self, page: list[Series]) -> tuple[list[Incident], list[Incident]]:
        keys = [series.key for series in page]
        if len(set(keys)) < len(keys):
            raise InputError("the server returned two series with the same labels")
        self.check_room(len(self.fleet.keys() | keys))
        counts = np.array([len(series.times) for series in page])
        values = check_values(np.concatenate([series.values for series in page]))
        stamps = pd.to_datetime(np.concatenate([series.times for series in page]), unit="ms", utc=True)
        times = check_timestamps(stamps.tz_convert(self.timezone), len(values))
        scores = self.fleet.score(
            Batch(values, times, keys=keys, places=np.repeat(np.arange(len(page)), counts))
        )
        reasons = scores.reason
        opened, closed = [], []
        for key, series, end in zip(keys, page, counts.cumsum().tolist(), strict=True):
            rows = slice(end - len(series.times), end)
            alarm_times, earlier = series.times[scores.alarm[rows]], self.statuses.get(key)
            self.statuses[key] = Status(
                series.labels,
                int(series.times[-1]),
                None if scores.missing[end - 1] else float(scores.score[end - 1]),
                bool(scores.warmup[end - 1]),
                int(alarm_times[-1]) if len(alarm_times) else earlier.last_alarm if earlier else None,
            )
            began, ended = self.incidents.add(
                key, scores.score[rows], scores.alarm[rows], reasons[rows], values[rows], times.take(rows)
            )
            opened += began
            closed += ended
        return opened, closed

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
