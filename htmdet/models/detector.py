"""The detector for one stream. It checks input, keeps the engine supplied with room, and explains results."""

import functools
import threading
from typing import Any, Self

import numpy as np
import pandas as pd

from htmdet.alarms.reasons import explain
from htmdet.check.stream import BUDGET_NEEDS_TIME, check_budget_times, check_stream
from htmdet.check.timestamps import NO_TIME, Times, check_timestamp, check_timestamps
from htmdet.check.values import check_value
from htmdet.compiled.bits import word_count
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError
from htmdet.models import storage
from htmdet.models.calls import pack, step_many, step_one
from htmdet.models.engine import Engine, enlarge, make_engine, signal_names
from htmdet.models.migrations import MIGRATIONS
from htmdet.models.model import Batch, Model
from htmdet.presets import make_config
from htmdet.result import ROW, Result, Scores, to_frame, to_result
from htmdet.state import Snapshot, upgraded
from htmdet.state.fields import Fields, own_arrays

_ROWS_PER_CALL = 65_536  # Python sees Ctrl-C only between calls


class Detector(Model):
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
        self._result = np.zeros(1, ROW)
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
            while not self._step(self._handle, number, instant, wall):
                self._adopt(enlarge(self._engine))
            if self._twin_lead is not None:
                self._twin_lead = () if self._twin_lead == (number, instant, wall) else None
            result = to_result(self._result.item(0), "")
            return result._replace(reason=_reason(self._result[0], number, wall)) if result.alarm else result

    def run(self, values: Any, timestamps: Any = None) -> pd.DataFrame:
        """`update` for each row in turn, but faster. A Series lends its index, as timestamps too."""
        numbers, times, index = check_stream(values, timestamps)
        return to_frame(self.score(Batch(numbers, times)), index)

    def score(self, batch: Batch, learn: bool = True) -> Scores:
        return self._run(batch.values, batch.times, batch.bits, signals=0)[0]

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
        return sum(array.nbytes for _, array in own_arrays(self._engine))

    def snapshot(self) -> Snapshot:
        with self._lock:  # copied, because another thread may score while they are written
            arrays, records = storage.save_engine(self._engine)
            arrays = {name: array.copy() for name, array in arrays.items()}
            return Snapshot({"config": self._config.model_dump_json(), "records": records}, arrays)

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        snapshot = upgraded(snapshot, MIGRATIONS)
        detector = cls(_parse_config(snapshot.meta["config"]))
        detector._adopt(
            storage.load_engine(detector._engine, Fields(snapshot.arrays, snapshot.meta["records"]))
        )
        return detector

    def __repr__(self) -> str:
        return f"<Detector {self._config.preset!r} after {self._engine.alarms.now['rows'][0]} rows>"

    def _adopt(self, engine: Engine) -> None:
        self._engine = engine
        self._handle = pack(engine, self._result)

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
        results, table = np.zeros(count, ROW), np.empty((count, signals))
        with self._lock:
            self._twin_lead = None
            row = 0
            while row < count:
                stop = min(row + _ROWS_PER_CALL, count)
                row = step_many(self._handle, row, stop, rows, results, table)
                if row < stop:
                    self._adopt(enlarge(self._engine))
        alarms = np.flatnonzero(results["alarm"]).tolist()
        return Scores(
            results, {row: _reason(results[row], values[row], times.wall[row]) for row in alarms}
        ), table


def _reason(row: np.void, value: float, wall: int) -> str:
    return explain(row["cause"], value, row["expected"], row["low"], row["high"], wall)


_parse_config = functools.lru_cache(maxsize=64)(Config.model_validate_json)
