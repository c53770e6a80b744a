"""The latest results of a Prometheus query, served for scraping. Times are in milliseconds since 1970."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel

from htmdet.integrations.prometheus.gauges import REASON_LABEL, Sample, exported_labels, serving
from htmdet.stream.console import say
from htmdet.stream.interface import Scored, Sink
from htmdet.stream.runner import Runner
from htmdet.stream.sources.prometheus import PrometheusSource

FIELDS = ("score", "warmup", "expected", "low", "high")


class Latest(BaseModel):
    step: int | None = None
    results: dict[str, dict[str, float]] = {}
    """For each series that has a value at `step`, those of FIELDS that are known."""
    alarms: dict[str, tuple[int, str]] = {}
    """The time and reason of each series' latest alarm, while it still shows."""


class Exporter(Sink):
    """Scrapes see only what was set aside when the source was last up to date. So they never wait for
    learning or catch it midway, and history pages nobody."""

    name = "exporter"

    def __init__(self, source: PrometheusSource, address: str, hold: int) -> None:
        self._source, self._address = source, address
        self._hold = max(hold, source.query.step)
        self._published: list[Sample] = []
        self._up, self._stale = False, True

    def start(self, runner: Runner) -> None:
        self._runner, self._latest = runner, runner.saved_as(self.name, Latest) or Latest()
        say(f"serving {runner.stack.enter_context(serving(self._address, self._scrape))}")

    def write(self, scored: Scored) -> None:
        self._stale, latest, batch = True, self._latest, scored.chunk.batch
        for kind, at, incident in scored.events:
            if kind != "closed":
                latest.alarms[incident.key] = at.instant // 1_000_000, incident.peak.reason
        if batch.places is None:
            return
        newest = batch.times.instant[-1]
        rows = np.flatnonzero((batch.times.instant == newest) & ~scored.scores.missing)
        latest.step = int(newest) // 1_000_000
        latest.results = {
            batch.keys[place]: {name: x for name, x in zip(FIELDS, row, strict=True) if math.isfinite(x)}
            for place, row in zip(
                batch.places[rows], scored.scores.rows[list(FIELDS)][rows].tolist(), strict=True
            )
        }

    def idle(self, live: bool) -> None:
        until = self._source.position.learnt_until
        if self._source.up and self._stale and until is not None:
            self._forget_alarms(until - self._hold)
            self._published, self._stale = list(self._samples(until)), False
        self._up = self._source.up

    def checkpoint(self) -> Any:
        return self._latest.model_dump()

    def _scrape(self) -> list[Sample]:
        return [Sample("htmdet_up", {}, self._up), *self._published]

    def _forget_alarms(self, until: int) -> None:
        alarms, still_open = self._latest.alarms, self._runner.incidents.open
        for key in [key for key, (time, _) in alarms.items() if time <= until and key not in still_open]:
            del alarms[key]

    def _samples(self, until: int) -> Iterator[Sample]:
        latest, series = self._latest, self._source.position.series
        yield Sample("htmdet_last_step_timestamp_seconds", {}, until / 1000)
        yield Sample("htmdet_series", {}, len(series))
        results = latest.results if latest.step == until else {}
        for key, sighting in series.items():
            incident, alarm = self._runner.incidents.open.get(key), latest.alarms.get(key)
            reason = alarm[1] if alarm else incident.peak.reason if incident else None
            if reason is None and sighting.time < until:
                continue
            labels = exported_labels(sighting.labels)
            yield Sample("htmdet_alarm", labels, reason is not None)
            if reason is not None:
                yield Sample("htmdet_incident", {**labels, REASON_LABEL: reason}, incident is not None)
            for name, value in results.get(key, {}).items():
                yield Sample(f"htmdet_{name}", labels, value)
