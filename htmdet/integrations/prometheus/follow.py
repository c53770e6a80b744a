"""Keep a watch up to date with a server, through outages, saving it as it goes."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from htmdet.integrations.prometheus.client import Client, PrometheusError, Series, UnavailableError
from htmdet.integrations.prometheus.exporter import Exporter, is_own_output
from htmdet.integrations.prometheus.pages import read_pages
from htmdet.integrations.prometheus.watch import Watch
from htmdet.write.incidents import describe

SAVE_SECONDS = 300
RETRY_SECONDS = 15


@dataclass
class Follower:
    """`history`, `delay` and `forget` are in milliseconds, and mean what the command's options do."""

    client: Client
    watch: Watch
    history: int
    delay: int
    forget: int
    state: Path | None
    report: Callable[[str], None]
    warn: Callable[[str], None]
    undisturbed: Callable[[], AbstractContextManager[object]]
    """Puts off an interrupt until the end of its block."""

    def __post_init__(self) -> None:
        self.samples = 0
        self._query_worked = False
        self._unsaved = False
        self._saved_at = time.monotonic()

    def catch_up(self) -> float:
        """Learn every step up to the present, and return the seconds until the next is due."""
        watch, step, began = self.watch, self.watch.step, time.monotonic()
        present = self.client.now() - self.delay
        end = present // step * step
        start = end - self.history // step * step if watch.learnt_until is None else watch.learnt_until + step
        series_now = len(watch.fleet)
        if not self._query_worked:
            # One step first, so that a wrong or oversized query is refused before any history is read.
            series_now = self._check_query(self.client.query_range(watch.query, end, end, step))
        for page, until in read_pages(self.client, watch.query, start, end, step, series_now, self.warn):
            with self.undisturbed():
                self._learn([series for series in page if not is_own_output(series.labels)], until)
            if time.monotonic() - self._saved_at > SAVE_SECONDS:
                self.save()
        return (end + step - present) / 1000 - (time.monotonic() - began)

    def follow(self, exporter: Exporter, tell: Callable[[str], None]) -> None:
        """Until interrupted. Results are published only once they are current, so history pages nobody."""
        failure = None
        while True:
            try:
                wait = self.catch_up()
            except PrometheusError as error:
                if not (self._query_worked or isinstance(error, UnavailableError)):
                    raise
                if str(error) != failure:
                    tell(f"{error}; will keep trying")
                failure, exporter.up, wait = str(error), False, min(RETRY_SECONDS, self.watch.step / 1000)
            else:
                exporter.publish(self.watch)
                if not exporter.up:
                    self.save()
                    tell(f"up to date: {self.summary()}")
                failure, exporter.up = None, True
            time.sleep(max(wait, 0))

    def summary(self) -> str:
        return f"learnt {self.samples:,} samples, {len(self.watch.fleet):,} series"

    def save(self) -> None:
        if self.state and self._unsaved:
            self.watch.save(self.state)
        self._unsaved, self._saved_at = False, time.monotonic()

    def _check_query(self, current: list[Series]) -> int:
        self.watch.check_room(len(current))
        if not current:
            self.warn("the query returns no series at present")
        if any(series.labels.get("__name__", "").endswith("_total") for series in current):
            self.warn("the query returns counters, which only ever grow: you probably want their rate()")
        self._query_worked = True
        return len(current)

    def _learn(self, page: list[Series], until: int) -> None:
        # A page cut short by an error is never saved. The next start reads it again from the server.
        self._unsaved = False
        news = self.watch.learn(page, until)
        self.watch.forget(until - self.forget)
        self._unsaved = True
        self.samples += sum(len(series.times) for series in page)
        for incident, ongoing in news:
            self.report(describe(incident, ongoing))
