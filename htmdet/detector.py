"""The detector for one stream. It checks input, keeps the engine supplied with room, and explains results."""

import functools
import threading
from typing import Any, Self

import numpy as np
import pandas as pd

from htmdet.check.stream import BUDGET_NEEDS_TIME, check_budget_times, check_stream
from htmdet.check.timestamps import NO_TIME, Times, check_timestamp, check_timestamps
from htmdet.check.values import check_value
from htmdet.config import Config
from htmdet.engine import storage
from htmdet.engine.alarm import ALARM, MISSING, WARMING_UP
from htmdet.engine.bits import word_count
from htmdet.engine.calls import NO_ROOM, pack, step_many, step_one
from htmdet.engine.step import Engine, enlarge, make_engine, signal_names
from htmdet.errors import ConfigError, InputError
from htmdet.presets import make_config
from htmdet.result import REASONS, Result, Scores, to_frame
from htmdet.state import Saveable, Snapshot

_ROWS_PER_CALL = 65_536  # Python sees Ctrl-C only between calls


class Detector(Saveable):
    """Watches one stream.

    `preset` is a name or a `Config`. The keywords change it: `seed`, `sensitivity`, `alarms_per_day`,
    `value_range` (for the published presets), or any group of settings, as in `memory={"threshold": 20}`.

    >>> detector = Detector()
    >>> quiet = detector.run([20.0] * 500)
    >>> bool(quiet["alarm"].any()), detector.update(35.0).alarm
    (False, True)
    """

    kind = "Detector"

    def __init__(self, preset: str | Config = "default", **overrides: Any) -> None:
        self._config = config = make_config(preset, **overrides)
        if config.needs_range and config.value_range is None:
            raise ConfigError(
                f"the {config.preset} preset needs value_range=(low, high); the default preset needs none"
            )
        self._needs_time = config.alarm.per_day is not None
        self._lock = threading.Lock()  # the kernels release the GIL, and two at once would corrupt memory
        self._twin: Detector | None = None  # for `peek`
        self._twin_lead: tuple[Any, ...] | None = None  # the row that it is ahead by; () if level
        self._step: Any = None  # compiled on first use
        self._adopt(make_engine(config))

    @property
    def config(self) -> Config:
        return self._config

    def update(self, value: Any, timestamp: Any = None) -> Result:
        """Score the next row, and learn from it."""
        number = check_value(value)
        instant, wall = check_timestamp(timestamp)
        if self._needs_time and instant == NO_TIME and number == number:
            raise InputError(BUDGET_NEEDS_TIME)
        with self._lock:
            if self._step is None:
                self._step = step_one(self._handle._numba_type_)
            score, verdict, reason = self._step(self._handle, number, instant, wall)
            while verdict == NO_ROOM:
                self._adopt(enlarge(self._engine))
                score, verdict, reason = self._step(self._handle, number, instant, wall)
            if self._twin_lead is not None:
                self._twin_lead = () if self._twin_lead == (number, instant, wall) else None
        alarm = verdict == ALARM
        return Result(score, alarm, REASONS[reason * alarm], verdict == WARMING_UP, verdict == MISSING)

    def run(self, values: Any, timestamps: Any = None) -> pd.DataFrame:
        """`update` for each row in turn, but faster. A Series lends its index, as timestamps too."""
        numbers, times, index = check_stream(values, timestamps)
        return to_frame(self.run_checked(numbers, times), index)

    def run_checked(self, values: np.ndarray, times: Times, context: np.ndarray | None = None) -> Scores:
        """`run` on the arrays that `htmdet.check` makes. `context` is a row of 64-bit words for each."""
        return self._run(values, times, context, signals=0)[0]

    def signals(self, values: Any, timestamps: Any = None) -> pd.DataFrame:
        """Like `run`, but returns what each row's score was made from."""
        numbers, times, index = check_stream(values, timestamps)
        names = list(signal_names(self._config))
        return pd.DataFrame(self._run(numbers, times, None, len(names))[1], columns=names, index=index)

    def peek(self, value: Any, timestamp: Any = None) -> Result:
        """What `update` would return, with nothing learnt."""
        with self._lock:
            self._twin = twin = self._twin or Detector(self._config)
            if self._twin_lead != ():
                twin._adopt(storage.duplicate(self._engine))
            self._twin_lead = None
            result = twin.update(value, timestamp)
            # If that row is learnt next, as river does, the twin is level again with no copying.
            self._twin_lead = (check_value(value), *check_timestamp(timestamp))
            return result

    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The active columns and the bursting ones, at the latest effective step."""
        layer = self._engine.layer
        active, bursting = (
            np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
            for words in (layer.last_active, layer.bursting)
        )
        return active, bursting

    @property
    def seen(self) -> tuple[int | None, int]:
        """The latest instant learnt, in nanoseconds since 1970, and how many rows came at it."""
        latest, rows, *_ = self._engine.seen.item(0)
        return (None if latest == NO_TIME else latest), rows

    @property
    def nbytes(self) -> int:
        """Bytes of state, without the tables that detectors share."""
        return sum(array.nbytes for _, array in storage.own_arrays(self._engine))

    def snapshot(self) -> Snapshot:
        return Snapshot({"config": self._config.model_dump_json()}, storage.to_arrays(self._engine))

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        detector = cls(_parse_config(snapshot.meta["config"]))
        detector._adopt(storage.from_arrays(detector._engine, snapshot.arrays))
        return detector

    def __repr__(self) -> str:
        return f"<Detector {self._config.preset!r} after {self._engine.alarms.now['rows'][0]} rows>"

    def _adopt(self, engine: Engine) -> None:
        self._engine = engine
        self._handle = pack(engine)

    def _run(
        self, values: np.ndarray, times: Times, context: np.ndarray | None, signals: int
    ) -> tuple[Scores, np.ndarray]:
        count, words = len(values), word_count(self._config.context.bits)
        times = check_timestamps(times, count)
        if context is None:
            context = np.zeros((count, words), dtype=np.int64)
        elif context.shape != (count, words):
            raise InputError(f"context must have the shape {(count, words)}, not {context.shape}")
        if self._needs_time:
            check_budget_times(values, times)

        rows = (np.require(values, np.float64, ["C", "W"]), *times, np.require(context, np.int64, ["C", "W"]))
        results = (
            np.empty(count),
            np.empty(count, np.int8),
            np.empty(count, np.int8),
            np.empty((count, signals)),
        )
        with self._lock:
            self._twin_lead = None
            row = 0
            while row < count:
                stop = min(row + _ROWS_PER_CALL, count)
                row = step_many(self._handle, row, stop, rows, results)
                if row < stop:
                    self._adopt(enlarge(self._engine))
        return Scores.from_verdicts(*results[:3]), results[3]


_parse_config = functools.lru_cache(maxsize=64)(Config.model_validate_json)
