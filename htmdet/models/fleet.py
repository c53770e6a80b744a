"""Many streams at once: one detector per key."""

import operator
import reprlib
from collections import deque
from collections.abc import Callable, Iterator, KeysView
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
import pandas as pd

from htmdet.check.keys import Key, check_key, check_keys
from htmdet.check.stream import check_budget_times, check_stream
from htmdet.check.timestamps import NO_TIME, check_timestamp
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError, StateError
from htmdet.models.detector import Detector
from htmdet.models.model import Batch, Model
from htmdet.result import ROW, Result, Scores, to_frame
from htmdet.state import Snapshot

MAX_KEYS = 20_000


class Fleet(Model):
    """One detector per key, made on first sight. Each gives exactly what a `Detector` of its own would.

    `preset` and `settings` are those of `Detector`, and hold for every key. Rows that would take the fleet
    past `max_keys` are refused. `run` uses `threads` threads, by default one per core. Call a
    fleet from one thread at a time.
    """

    kind = "Fleet"

    def __init__(
        self,
        preset: str | Config = "default",
        *,
        max_keys: int = MAX_KEYS,
        threads: int | None = None,
        **settings: Any,
    ) -> None:
        self._blank = Detector(preset, **settings)
        self.max_keys = _positive("max_keys", max_keys)
        self.threads = None if threads is None else _positive("threads", threads)
        self._detectors: dict[Key, Detector] = {}
        self._rows = 0
        self._last_row: dict[Key, int] = {}

    @property
    def config(self) -> Config:
        return self._blank.config

    @property
    def nbytes(self) -> int:
        return sum(detector.nbytes for detector in self._detectors.values())

    def update(self, key: Key, value: Any, timestamp: Any = None) -> Result:
        """Score and learn one row of one stream."""
        key = check_key(key)
        detector = self._detectors.get(key)
        if detector is None:
            self._check_room([key])
            detector = Detector(self.config)
        result = detector.update(value, timestamp)
        self._detectors[key] = detector
        self._last_row[key] = self._rows = self._rows + 1
        return result

    def peek(self, key: Key, value: Any, timestamp: Any = None) -> Result:
        """What `update` would return, without learning and without adding the key."""
        return self._detectors.get(check_key(key), self._blank).peek(value, timestamp)

    def run(self, keys: Any, values: Any, timestamps: Any = None) -> pd.DataFrame:
        """Score and learn rows of any streams, interleaved in any way. The result is in input order.

        `keys` is a column, or a DataFrame whose rows are the keys. If any row is refused, none is learnt.
        """
        numbers, times, index = check_stream(values, timestamps)
        distinct, places = check_keys(keys, len(numbers))
        return to_frame(self.score(Batch(numbers, times, keys=distinct, places=places)), index)

    def score(self, batch: Batch, learn: bool = True) -> Scores:
        keys, places, values, times = batch.keys, np.asarray(batch.places), batch.values, batch.times
        new_keys = [key for key in keys if key not in self._detectors]
        self._check_room(new_keys)
        if self.config.alarm.per_day is not None:
            check_budget_times(values, times)
        order = np.argsort(places, kind="stable")
        counts = np.bincount(places, minlength=len(keys))
        ends = counts.cumsum()
        self._last_row.update(zip(keys, (self._rows + 1 + order[ends - 1]).tolist(), strict=True))
        self._rows += len(values)
        self._detectors.update((key, Detector(self.config)) for key in new_keys)
        scores = Scores(np.zeros(len(values), ROW))

        def run_key(place: int) -> None:
            rows = order[ends[place] - counts[place] : ends[place]]
            found = self._detectors[keys[place]].score(Batch(values[rows], times.take(rows)), learn)
            scores.rows[rows] = found.rows
            scores.reasons.update({int(rows[row]): reason for row, reason in found.reasons.items()})

        _share_out(run_key, np.argsort(-counts).tolist(), self.threads)
        return scores

    def seen(self, key: Key) -> tuple[int | None, int]:
        """`Detector.seen` for one key, known or not."""
        return self._detectors.get(check_key(key), self._blank).seen

    def drop(self, key: Key) -> None:
        """Forget a stream. If its key comes again, it starts afresh."""
        del self._detectors[key], self._last_row[key]

    def drop_idle(self, *, before: Any = None, rows: int | None = None) -> list[Key]:
        """Forget, and return, the keys whose latest timestamp is `before` the one given, or else the keys
        that are not among the fleet's last `rows` rows."""
        instant, _ = check_timestamp(before)
        if (instant == NO_TIME) == (rows is None):
            raise ConfigError("drop_idle takes either before=TIMESTAMP or rows=COUNT")
        if rows is None:
            latest = {key: detector.seen[0] for key, detector in self._detectors.items()}
            idle = [key for key, time in latest.items() if time is not None and time < instant]
        else:
            cutoff = self._rows - _positive("rows", rows)
            idle = [key for key in self._detectors if self._last_row[key] <= cutoff]
        for key in idle:
            self.drop(key)
        return idle

    def keys(self) -> KeysView[Key]:
        return self._detectors.keys()

    def __getitem__(self, key: Key) -> Detector:
        return self._detectors[key]

    def __contains__(self, key: object) -> bool:
        return key in self._detectors

    def __iter__(self) -> Iterator[Key]:
        return iter(self._detectors)

    def __len__(self) -> int:
        return len(self._detectors)

    def __repr__(self) -> str:
        return f"<Fleet of {len(self):,} keys>"

    def snapshot(self) -> Snapshot:
        detectors = [self._blank, *self._detectors.values()]
        meta = {"keys": list(self), "max_keys": self.max_keys, "rows": self._rows}
        last_row = np.array([self._last_row[key] for key in self], np.int64)
        return Snapshot(meta, {"last_row": last_row}, (detector.snapshot() for detector in detectors))

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        detectors = map(Detector.restore, snapshot.parts)
        blank = next(detectors, None)
        keys = [_key_from_json(key) for key in snapshot.meta["keys"]]
        if blank is None or len(set(keys)) != len(keys):
            raise StateError("its keys do not match its detectors")
        fleet = cls(blank.config, max_keys=snapshot.meta["max_keys"])
        fleet._rows = operator.index(snapshot.meta["rows"])
        fleet._last_row = dict(zip(keys, map(int, snapshot.arrays["last_row"]), strict=True))
        fleet._detectors = dict(zip(keys, detectors, strict=True))
        return fleet

    def _check_room(self, new_keys: list[Key]) -> None:
        if new_keys and len(self) + len(new_keys) > self.max_keys:
            raise InputError(
                f"that would make {len(self) + len(new_keys):,} keys (with {reprlib.repr(new_keys[-1])}), "
                f"over the limit of {self.max_keys:,}: raise max_keys, or drop idle keys"
            )


def _share_out(job: Callable[[int], None], items: list[int], threads: int | None) -> None:
    waiting = deque(items)

    def work() -> None:
        while True:
            try:
                item = waiting.popleft()
            except IndexError:
                return
            job(item)

    if len(items) < 2 or threads == 1:
        return work()
    from joblib import cpu_count  # which heeds a container's CPU quota

    threads = min(threads or cpu_count(), len(items))
    with ThreadPoolExecutor(threads) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(threads)]:
                worker.result()
        finally:
            waiting.clear()  # so that Ctrl-C waits only for the keys in hand


def _positive(name: str, number: Any) -> int:
    if not isinstance(number, int | np.integer) or number < 1:
        raise ConfigError(f"{name} must be a whole number from 1 up, not {number!r}")
    return int(number)


def _key_from_json(key: Any) -> Key:
    return tuple(map(_key_from_json, key)) if isinstance(key, list) else check_key(key)
