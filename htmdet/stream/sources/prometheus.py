"""A PromQL query as a source: its history, then each new step. Times are in milliseconds since 1970."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, model_validator

from htmdet.check.timestamps import Times
from htmdet.check.values import check_values
from htmdet.errors import ConfigError, InputError, StateError
from htmdet.integrations.http import Endpoint
from htmdet.integrations.prometheus.client import (
    Client,
    ExecutionError,
    PartialError,
    PrometheusError,
    Series,
    UnavailableError,
)
from htmdet.integrations.prometheus.gauges import is_own_output
from htmdet.integrations.prometheus.pages import Page, read_pages
from htmdet.models.fleet import Fleet
from htmdet.models.model import Batch
from htmdet.presets import make_config
from htmdet.stream.console import say
from htmdet.stream.interface import Chunk, Source
from htmdet.stream.runner import Runner, empty_chunk

RETRY_SECONDS = 15
NEWS_SPAN = 3_600_000
"""After a restart or an outage, steps older than this are history."""
GONE_STEPS = 40
"""A series that has been absent this long, and has no `no_data` rule, ends its incident."""


@dataclass(frozen=True)
class Query:
    """Each means what the command's option of that name does."""

    text: str
    step: int
    history: int
    delay: int
    forget: int
    max_series: int
    once: bool = False
    accept_partial: bool = False

    def __post_init__(self) -> None:
        if self.step < 1:
            raise ConfigError("the step must be longer than zero")


class Sighting(NamedTuple):
    labels: dict[str, str]
    time: int
    """Of the series' latest sample."""


class Position(BaseModel):
    query: str
    step: int
    learnt_until: int | None = None
    caught_up: bool = False
    """Whether any run has reached the present."""
    series: dict[str, Sighting] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, saved: Any) -> Any:
        if "statuses" not in saved:
            return saved
        series = {key: status[:2] for key, status in saved["statuses"].items()}
        return {**saved, "caught_up": True, "series": series}


class PrometheusSource(Source):
    name = "prometheus"
    zoned = True

    def __init__(self, endpoint: Endpoint, query: Query, runner: Runner) -> None:
        self.query, self.endless, self._runner = query, not query.once, runner
        self.up = False
        """Whether the latest attempt to read reached the present."""
        self._warn = lru_cache(say)
        self._client = Client(
            endpoint, self._warn, self._wait, runner.interrupts.allowed, query.accept_partial
        )
        self._samples, self._series_now, self._query_worked = 0, 0, False
        self.position = self._resume() if runner.resumed else Position(query=query.text, step=query.step)
        if not runner.resumed:
            runner.adopt(Fleet(make_config(**runner.rulebook.given)))
        self._fleet: Fleet = runner.model
        self._fleet.max_keys = query.max_series

    @property
    def summary(self) -> str:
        return f"learnt {self._samples:,} samples, {len(self._fleet):,} series"

    def labels(self, key: Any) -> dict[str, str]:
        return self.position.series[key].labels

    def checkpoint(self) -> Any:
        return self.position.model_dump()

    def chunks(self, runner: Runner) -> Iterator[Chunk]:
        said = ""
        while True:
            try:
                due = yield from self._catch_up()
            except PrometheusError as error:
                if self.query.once or self._is_fatal(error):
                    raise
                self.up = False
                due = time.monotonic() + max(
                    error.retry_after or 0, min(RETRY_SECONDS, self.query.step / 1000)
                )
                if type(error).__name__ != said:
                    say(f"{error}; will keep trying")
                said = type(error).__name__
            else:
                self.up = runner.live = self.position.caught_up = True
                if self.query.once:
                    return runner.idle()
                if said != "up":
                    runner.save_soon()
                    say(f"up to date: {self.summary}")
                said = "up"
            runner.sleep(due - time.monotonic())

    def scored(self, chunk: Chunk) -> None:
        page: Page = chunk.origin
        self.position.learnt_until = until = page.steps[-1]
        if page.series is None:
            return
        self._samples += sum(len(series.times) for series in page.series)
        seen, runner = self.position.series, self._runner
        gone = [key for key in runner.incidents.open if seen[key].time < until - GONE_STEPS * self.query.step]
        runner.close_incidents([key for key in gone if not self._minds_absence(key)])
        forgotten = [key for key, sighting in seen.items() if sighting.time < until - self.query.forget]
        runner.forget(forgotten)
        for key in forgotten:
            del seen[key]

    def _resume(self) -> Position:
        runner, path = self._runner, self._runner.options.state
        saved = runner.saved_as(self.name, Position)
        if saved is None or not isinstance(runner.model, Fleet):
            raise StateError(f"{path} was not saved by `htmdet prometheus`: give another --state")
        if not runner.incidents.open.keys() <= saved.series.keys():
            raise StateError(f"cannot load {path}: its incidents do not match its series")
        for name, differs in {
            f"the query {saved.query!r}": saved.query != self.query.text,
            f"--step {saved.step / 1000:g}s": saved.step != self.query.step,
        }.items():
            if differs:
                raise StateError(f"{path} was learnt with {name}: give the same, or another --state")
        return saved

    def _catch_up(self) -> Generator[Chunk, None, float]:
        """Every step up to the present. Returns when the next is due, by `time.monotonic`."""
        query, step, until = self.query, self.query.step, self.position.learnt_until
        present, began = self._client.now() - query.delay, time.monotonic()
        end = present // step * step
        steps = range(end - query.history // step * step if until is None else until + step, end + 1, step)
        if not self._query_worked:
            self._check_query(end)
        news = steps[-max(NEWS_SPAN // step, 2) :] if self.position.caught_up else range(0)
        pages = read_pages(self._client, query.text, steps, news.start, lambda: self._series_now, self._warn)
        for page in pages:
            yield self._chunk(page, live=page.steps[0] in news)
        return began + (end + step - present) / 1000

    def _check_query(self, end: int) -> None:
        """One step first, so that a wrong or oversized query is refused before any history is read."""
        try:
            current = self._client.query_range(self.query.text, end, end, self.query.step)
        except PartialError:
            return
        self._check_room(len(current))
        if not current:
            self._warn("the query returns no series at present")
        if any(series.labels.get("__name__", "").endswith("_total") for series in current):
            self._warn("the query returns counters, which only ever grow: you probably want their rate()")
        self._series_now, self._query_worked = len(current), True

    def _is_fatal(self, error: PrometheusError) -> bool:
        """A first request that is refused is the user's to mend. Later ones count as an outage."""
        worked_before = isinstance(error, ExecutionError) and self.position.learnt_until is not None
        return not (self._query_worked or worked_before or isinstance(error, UnavailableError))

    def _chunk(self, page: Page, live: bool) -> Chunk:
        if page.series is None:
            return empty_chunk(live, page)
        page = page._replace(series=[series for series in page.series if not is_own_output(series.labels)])
        found = {series.key: series for series in page.series or ()}
        if len(found) < len(page.series or ()):
            raise InputError("the server returned two series with the same labels")
        self._check_room(len(self._fleet.keys() | found.keys()))
        self._runner.rulebook.admit(found)
        seen, rows = self.position.series, dict(found)
        for key in filter(self._minds_absence, seen | found):
            first = page.steps[0] if key in seen else int(found[key].times[0])
            rows[key] = _with_gaps(found.get(key), range(first, page.steps[-1] + 1, page.steps.step))
        seen.update((key, Sighting(series.labels, int(series.times[-1]))) for key, series in found.items())
        self._series_now = len(rows)
        if not rows:
            return empty_chunk(live, page)
        return Chunk(batch := _interleaved(rows), np.zeros(len(batch.values), np.int64), live, origin=page)

    def _minds_absence(self, key: str) -> bool:
        model = self._fleet[key] if key in self._fleet else self._fleet
        return model.config.alarm.no_data is not None

    def _check_room(self, series: int) -> None:
        if series > self.query.max_series:
            raise InputError(
                f"the query has returned {series:,} series, over the limit of {self.query.max_series:,}: "
                "aggregate it, raise --max-series or shorten --forget"
            )

    def _wait(self, seconds: float) -> None:
        self.up = False
        self._runner.sleep(seconds)


def _with_gaps(series: Series | None, steps: range) -> Series:
    """With a missing row for each step at which the series is absent."""
    times = np.arange(steps.start, steps.stop, steps.step)
    values = np.full(len(times), np.nan)
    if series:
        values[(series.times - steps.start) // steps.step] = series.values
    return Series({}, times, values)


def _interleaved(rows: dict[str, Series]) -> Batch:
    """In order of time, which events then are too."""
    times = np.concatenate([series.times for series in rows.values()])
    values = check_values(np.concatenate([series.values for series in rows.values()]))
    places = np.repeat(np.arange(len(rows)), [len(series.times) for series in rows.values()])
    order = np.argsort(times, kind="stable")
    instants = times[order] * 1_000_000
    return Batch(values[order], Times(instants, instants.copy()), keys=list(rows), places=places[order])
