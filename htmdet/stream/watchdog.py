"""`no_data` by the clock: a missing row stands in for a series that has stopped sending any."""

import time
from typing import Any

import numpy as np

from htmdet.alarms.settings import seconds_in
from htmdet.check.timestamps import NO_TIME, Times
from htmdet.models.model import Batch
from htmdet.stream.series import channels_of, configs_of, series_of

LOOK_EVERY = 0.25  # seconds
WORK_PER_LOOK = 50  # a large fleet is looked over less often


class Watchdog:
    def __init__(self) -> None:
        self._started = self._look_at = time.monotonic()
        self._heard: dict[Any, tuple[float, int]] = {}  # when a series last had a value, and its UTC offset
        self._stood_in: dict[Any, float] = {}

    def note(self, batch: Batch) -> None:
        rows = np.flatnonzero(~np.isnan(batch.values.reshape(len(batch.values), -1)).all(axis=1))
        places = np.zeros(len(rows), int) if batch.places is None else batch.places[rows]
        now, offsets = time.monotonic(), batch.times.wall[rows] - batch.times.instant[rows]
        for place, offset in dict(zip(places.tolist(), offsets.tolist(), strict=True)).items():
            self._heard[None if batch.places is None else batch.keys[place]] = now, offset

    def forget(self, key: Any) -> None:
        self._heard.pop(key, None)
        self._stood_in.pop(key, None)

    def overdue(self, model: Any) -> Batch | None:
        """A row for each `no_data` that a series stays quiet, stamped as its own clock would have."""
        if (now := time.monotonic()) < self._look_at:
            return None
        due = {}
        for key, detector in series_of(model):
            if not (patience := _patience(detector)) or (latest := detector.seen[0] or NO_TIME) == NO_TIME:
                continue
            heard, offset = self._heard.get(key, (self._started, 0))
            if now - max(heard, self._stood_in.get(key, heard)) > patience:
                instant, self._stood_in[key] = latest + int((now - heard) * 1000 + 1) * 10**6, now
                due[key] = instant, instant + offset
        self._look_at = now + max(LOOK_EVERY, WORK_PER_LOOK * (time.monotonic() - now))
        if not due:
            return None
        count, channels = len(due), len(channels_of(model))
        batch = Batch(
            np.full((count, channels) if channels else count, np.nan),
            Times(*np.array(list(due.values())).T.copy()),
            [np.full(count, np.nan) for _ in getattr(model, "context_channels", ())],
        )
        return batch if None in due else batch._replace(keys=list(due), places=np.arange(count))


def _patience(detector: Any) -> float | None:
    """The shortest `no_data` of its channels, in seconds. One that counts rows needs no clock."""
    spans = {config.alarm.no_data for config in configs_of(detector)}
    return min((seconds_in(span) for span in spans if isinstance(span, str)), default=None)
