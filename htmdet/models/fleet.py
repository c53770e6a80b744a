"""Many streams at once: one detector per key."""

import operator
import reprlib
import threading
from collections.abc import Iterable, Iterator, KeysView, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
import pandas as pd

from htmdet.check import column
from htmdet.check.bounds import check_count
from htmdet.check.keys import Key, check_key, check_keys
from htmdet.check.stream import check_stream
from htmdet.check.timestamps import NO_TIME, check_timestamp
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError, InputTypeError, StateError
from htmdet.models.detector import Detector
from htmdet.models.keyed import score_keyed
from htmdet.models.model import Batch, Model
from htmdet.models.multi.detector import MultiDetector
from htmdet.models.wide import wide_batch, wide_frame
from htmdet.result import Scores, to_frame
from htmdet.state import Snapshot

MAX_KEYS = 20_000


class KeyLimitError(InputError):
    """A call would take a fleet past `max_keys`. `problem` says so without advice on what to do."""

    @property
    def problem(self) -> str:
        count, limit, key = self.args
        return f"that would make {count:,} keys (with {reprlib.repr(key)}), over the limit of {limit:,}"

    def __str__(self) -> str:
        return f"{self.problem}: raise max_keys, or drop idle keys"


class Fleet(Model):
    """One detector per key, made on first sight. Each gives exactly what a detector of its own would.

    `preset` and `settings` are those of `Detector`, and hold for every key. With `score_channels`, each key
    has a `MultiDetector`. Rows that would take the fleet past `max_keys` are refused; by default that is
    20,000, divided by the number of score channels. `run` uses `threads` threads, by default one per core.
    """

    kind = "Fleet"

    def __init__(
        self,
        preset: str | Config = "default",
        *,
        score_channels: Iterable[Any] | None = None,
        context_channels: Iterable[Any] | None = None,
        max_keys: int | None = None,
        threads: int | None = None,
        **settings: Any,
    ) -> None:
        self._blank: Any  # has seen no rows; each new key gets a copy, and so the fleet's rules and silences
        if score_channels is not None:
            self._blank = MultiDetector(score_channels, context_channels, preset, **settings)
        elif context_channels:
            raise ConfigError("context_channels needs score_channels")
        else:
            self._blank = Detector(preset, **settings)
        if max_keys is None:
            max_keys = max(MAX_KEYS // max(len(self.score_channels), 1), 1)
        self.max_keys = check_count(max_keys, "max_keys", least=1)
        self.threads = None if threads is None else check_count(threads, "threads", least=1)
        self._lock = threading.RLock()
        self._detectors: dict[Key, Any] = {}
        self._rows = 0
        self._last_row: dict[Key, int] = {}

    @property
    def config(self) -> Config:
        """What a new key starts with."""
        return self._blank.config

    @property
    def score_channels(self) -> tuple[Any, ...]:
        """Empty if each key has one value."""
        return _channels(self._blank)[0]

    @property
    def context_channels(self) -> tuple[Any, ...]:
        return _channels(self._blank)[1]

    @property
    def silences(self) -> Any:
        """Those that hold for all keys. `fleet[key].silences` has a key's own as well."""
        return self._blank.silences

    @property
    def nbytes(self) -> int:
        with self._lock:
            return sum(detector.nbytes for detector in self._detectors.values())

    def update(self, key: Key, value: Any, timestamp: Any = None, learn: bool = True) -> Any:
        """Score the next row of one stream. With channels, `value` maps their names to values."""
        key = check_key(key)
        with self._lock:
            detector = self._detectors.get(key)
            if detector is None:
                self._check_room([key])
                detector = self._blank.spawn()
            result = detector.update(value, timestamp, learn)
            self._detectors[key] = detector
            self._last_row[key] = self._rows = self._rows + 1
            return result

    def peek(self, key: Key, value: Any, timestamp: Any = None) -> Any:
        """What `update` would return, without learning and without adding the key."""
        detector = self._own_or_blank(key)
        if self.score_channels:
            return detector.copy().update(value, timestamp)
        return detector.peek(value, timestamp)

    def run(self, keys: Any, values: Any = None, timestamps: Any = None, learn: bool = True) -> pd.DataFrame:
        """Score rows of any streams, oldest first. The result is in input order. A refusal changes nothing.

        `keys` is a column, a table whose rows are the keys, or the name of a column of `values`. With
        channels, `values` is a table. `run(table)` takes each column of a wide table for a stream; then
        `found["alarm"]`, like each other field, has the table's shape.
        """
        if values is None:
            is_table = isinstance(keys, dict) or len(getattr(keys, "shape", ())) == 2
            if self.score_channels or not is_table:
                raise InputTypeError(
                    "run takes keys and values, or a wide table with a series in each column"
                )
            batch, index = wide_batch(keys, timestamps)
            return wide_frame(self.score_by_time(batch, learn), batch.keys, index)
        if isinstance(keys, str) and column.is_frame(values):
            keys, values = _split_off(keys, values)
        if self.score_channels:
            batch, index = self._blank.to_batch(values, timestamps)
        else:
            numbers, times, index = check_stream(values, timestamps)
            batch = Batch(numbers, times)
        distinct, places = check_keys(keys, len(batch.values))
        scores = self.score_by_time(batch._replace(keys=distinct, places=places), learn)
        return self._blank.to_frame(scores, index) if self.score_channels else to_frame(scores, index)

    def score(self, batch: Batch, learn: bool = True) -> Scores:
        if not len(batch.values):
            return self._blank.score(batch, learn)
        keys, places = batch.keys, np.asarray(batch.places)
        with self._lock:
            new_keys = [key for key in keys if key not in self._detectors]
            self._check_room(new_keys)
            self._check_times(batch)
            for key in new_keys:
                self.add(key)
            last_rows = np.zeros(len(keys), np.int64)
            np.maximum.at(last_rows, places, self._rows + 1 + np.arange(len(places)))
            self._last_row.update(zip(keys, last_rows.tolist(), strict=True))
            self._rows += len(places)
            return score_keyed([self._detectors[key] for key in keys], batch, learn, self.threads)

    def forecast(self, timestamps: Any, *, key: Key | None = None) -> pd.DataFrame:
        """`Detector.forecast` for one key or, indexed by key and then by time, for all."""
        if key is not None:
            return self._own_or_blank(key).forecast(timestamps)
        with self._lock:
            frames = [detector.forecast(timestamps) for detector in self._detectors.values()]
            keys = pd.Index(list(self._detectors), tupleize_cols=False)
        if not frames:
            return self._blank.forecast(timestamps).iloc[:0]
        # Not `from_product`, which takes keys that are tuples of several lengths for a ragged table.
        places, times = frames[0].index.factorize()
        levels: Any = [keys, times]
        codes: Any = [np.arange(len(keys)).repeat(len(places)), np.tile(places, len(keys))]
        index = pd.MultiIndex(levels, codes, names=["key", frames[0].index.name])
        return pd.concat(frames).set_axis(index)

    def configure(self, *, key: Key | None = None, **rules: Any) -> None:
        """Change the rules of one key or of all, present and future. What was learnt stays."""
        self._tell(key, operator.methodcaller("configure", **rules))

    def mark(self, start: Any, end: Any, verdict: str, *, key: Key | None = None, **where: Any) -> None:
        """Say that a stretch was "normal" or an "incident", for one key or for all."""
        if key is not None and check_key(key) not in self:
            raise InputError(f"there is no key {reprlib.repr(key)} to mark")
        self._tell(key, operator.methodcaller("mark", start, end, verdict, **where))

    def silence(self, start: Any, end: Any, *, key: Key | None = None, **where: Any) -> None:
        """Raise no alarm and learn nothing in a stretch, for one key or for all, present and future."""
        self._tell(key, operator.methodcaller("silence", start, end, **where))

    def unsilence(self, start: Any, end: Any, *, key: Key | None = None, **where: Any) -> None:
        self._tell(key, operator.methodcaller("unsilence", start, end, **where))

    def seen(self, key: Key) -> tuple[int | None, int]:
        """`Detector.seen` for one key, known or not."""
        return self._own_or_blank(key).seen

    def add(self, key: Key) -> Any:
        """The key's detector, which is made if the key is new."""
        key = check_key(key)
        with self._lock:
            if key not in self._detectors:
                self._check_room([key])
                self._detectors[key], self._last_row[key] = self._blank.spawn(), self._rows
            return self._detectors[key]

    def drop(self, key: Key) -> None:
        """Forget a stream, and any rules of its own. If its key comes again, it starts afresh."""
        with self._lock:
            del self._detectors[key], self._last_row[key]

    def drop_idle(self, *, before: Any = None, rows: int | None = None) -> list[Key]:
        """Forget, and return, the keys whose latest timestamp is `before` the one given, or else the keys
        that are not among the fleet's last `rows` rows."""
        instant, _ = check_timestamp(before)
        if (instant == NO_TIME) == (rows is None):
            raise ConfigError("drop_idle takes either before=TIMESTAMP or rows=COUNT")
        with self._lock:
            if rows is None:
                latest = {key: detector.seen[0] for key, detector in self._detectors.items()}
                idle = [key for key, time in latest.items() if time is not None and time < instant]
            else:
                cutoff = self._rows - check_count(rows, "rows", least=1)
                idle = [key for key in self._detectors if self._last_row[key] <= cutoff]
            for key in idle:
                self.drop(key)
        return idle

    def keys(self) -> KeysView[Key]:
        return self._detectors.keys()

    def __getitem__(self, key: Key) -> Any:
        return self._detectors[key]

    def __contains__(self, key: object) -> bool:
        return key in self._detectors

    def __iter__(self) -> Iterator[Key]:
        with self._lock:
            return iter(list(self._detectors))

    def __len__(self) -> int:
        return len(self._detectors)

    def __repr__(self) -> str:
        return f"<Fleet of {len(self):,} keys>"

    def snapshot(self) -> Snapshot:
        with self._lock:
            detectors = [self._blank, *self._detectors.values()]
            meta = {"keys": list(self), "max_keys": self.max_keys, "rows": self._rows, "of": self._blank.kind}
            last_row = np.array([self._last_row[key] for key in self], np.int64)
        return Snapshot(meta, {"last_row": last_row}, map(_whole_snapshot, detectors))

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        member: Any = MultiDetector if snapshot.meta.get("of") == MultiDetector.kind else Detector
        blank, *detectors = map(member.restore, snapshot.parts)
        keys = [_key_from_json(key) for key in snapshot.meta["keys"]]
        if not len(set(keys)) == len(keys) == len(detectors):
            raise StateError("its keys do not match its detectors")
        if any(_channels(detector) != _channels(blank) for detector in detectors):
            raise StateError("its keys differ in their channels")
        fleet = cls(blank.config, max_keys=snapshot.meta["max_keys"])
        fleet._blank, fleet._detectors = blank, dict(zip(keys, detectors, strict=True))
        fleet._rows = operator.index(snapshot.meta["rows"])
        fleet._last_row = dict(zip(keys, map(int, snapshot.arrays["last_row"]), strict=True))
        if not 0 <= fleet._rows < 2**62:
            raise StateError("its count of rows is impossible")
        return fleet

    def _held(self) -> AbstractContextManager[object]:
        return self._lock

    def _own_or_blank(self, key: Key) -> Any:
        return self._detectors.get(check_key(key), self._blank)

    def _tell(self, key: Key | None, call: operator.methodcaller) -> None:
        with self._lock:
            if key is None:
                for detector in (self._blank, *self._detectors.values()):
                    call(detector)
            elif (key := check_key(key)) in self._detectors:
                call(self._detectors[key])
            else:
                self._check_room([key])
                call(detector := self._blank.spawn())  # first, so that a refusal leaves no key behind
                self._detectors[key], self._last_row[key] = detector, self._rows

    def _check_room(self, new_keys: Sequence[Key]) -> None:
        if new_keys and len(self) + len(new_keys) > self.max_keys:
            raise KeyLimitError(len(self) + len(new_keys), self.max_keys, new_keys[-1])

    def _check_times(self, batch: Batch) -> None:
        """Some rules need timestamps. This runs before any key is scored, so that a refusal changes none."""
        untimed = np.flatnonzero(batch.times.instant == NO_TIME)
        has_value = ~np.isnan(batch.values.reshape(len(batch.values), -1)[untimed]).all(axis=1)
        for place in np.flatnonzero(np.bincount(np.asarray(batch.places)[untimed[has_value]])).tolist():
            detector = self._own_or_blank(batch.keys[place])
            if why := (detector if self.score_channels else detector.config.alarm).needs_time:
                raise InputError(why)


def _channels(detector: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    if isinstance(detector, MultiDetector):
        return detector.score_channels, detector.context_channels
    return (), ()


def _whole_snapshot(detector: Any) -> Snapshot:
    """With its parts, since another thread may reach this detector as `fleet[key]`."""
    with detector._held():
        snapshot = detector.snapshot()
        return snapshot._replace(parts=list(snapshot.parts))


def _split_off(name: str, table: Any) -> tuple[pd.Series, pd.DataFrame]:
    frame = column.to_frame(table)
    if name not in frame:
        raise InputError(f"there is no column {name!r} among {reprlib.repr(list(frame))}")
    return frame[name], frame.drop(columns=name)


def _key_from_json(key: Any) -> Key:
    return tuple(map(_key_from_json, key)) if isinstance(key, list) else check_key(key)
