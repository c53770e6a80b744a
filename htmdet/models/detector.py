"""The detector for one stream. It checks input, keeps the engine supplied with room, and explains results."""

import functools
import threading
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from htmdet.alarms.reasons import explain
from htmdet.alarms.settings import RULES
from htmdet.alarms.stage import NO_SILENCES, Alarms, end_incident, reconfigured
from htmdet.check.order import time_order
from htmdet.check.stream import check_stream
from htmdet.check.timestamps import NO_TIME, Times, check_timestamp, check_timestamps
from htmdet.check.values import check_value
from htmdet.compiled.bits import unpacked
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import entry
from htmdet.config import Config
from htmdet.encoders import Encoder, describe, from_description
from htmdet.errors import ConfigError, InputError
from htmdet.htm.encode import given_words
from htmdet.htm.given import check_encoder, encode_stream, settings_for
from htmdet.htm.views import LayerView
from htmdet.models import default, storage
from htmdet.models.engine import CALLS, Engine, layer_of, make_engine, make_room, signal_names
from htmdet.models.local_time import LocalTime
from htmdet.models.marks import mark_rows
from htmdet.models.migrations import from_version_1
from htmdet.models.model import Batch, Model
from htmdet.models.spans import Span, check_span, with_silence
from htmdet.presets import make_config
from htmdet.result import MARKED_NORMAL, ROW, Result, Scores, to_frame, to_result
from htmdet.state import Snapshot, upgraded
from htmdet.state.fields import copied, own_arrays
from htmdet.state.mould import Cast, Mould

_ROWS_PER_CALL = 65_536  # Python sees Ctrl-C only between calls
_local_time = functools.cache(LocalTime)
_dump_config = functools.lru_cache(maxsize=64)(Config.model_dump_json)


class Detector(Model):
    """Watches one stream.

    `preset` is a name or a `Config`. The keywords change it: `seed`, `sensitivity`, `alarms_per_day`,
    `direction`, `min_change`, `min_duration`, `no_data`, `timezone`, `value_range` (for the published
    presets), or any group of settings, as in `memory={"threshold": 20}`.

    With an `encoder`, values are whatever it takes, such as categories, and the preset is `first-order`
    unless another published one is named.

    >>> detector = Detector()
    >>> quiet = detector.run([20.0] * 500)
    >>> bool(quiet["alarm"].any()), detector.update(35.0).reason
    (False, '35, where 20 is usual')
    """

    kind = "Detector"
    _handle: Any  # made before the next row, as is the step
    _step: Any
    _mould: Mould | None  # for `spawn`
    _encoder: Encoder | None
    _twin: Detector | None  # for `peek`
    _twin_lead: tuple[Any, ...] | None  # the row that the twin is ahead by; () if level

    def __init__(
        self, preset: str | Config | None = None, *, encoder: Encoder | None = None, **overrides: Any
    ) -> None:
        if encoder is None:
            config = make_config("default" if preset is None else preset, **overrides)
        else:
            config = make_config(preset or "first-order", **overrides | settings_for(encoder))
        if config.needs_range and config.value_range is None and config.value.encoder != "given":
            raise ConfigError(
                f"the {config.preset} preset needs value_range=(low, high); the default preset needs none"
            )
        self._start(config, make_engine(config))
        self._encoder = encoder

    @property
    def config(self) -> Config:
        return self._config

    @property
    def encoder(self) -> Encoder | None:
        """The one that it was given. One of your own is not saved, so set it again after loading."""
        return self._encoder

    @encoder.setter
    def encoder(self, encoder: Encoder) -> None:
        self._encoder = check_encoder(encoder, self._config)

    @property
    def layer(self) -> LayerView:
        """A copy of its HTM layer's columns, cells, segments and input bits, as of the latest row."""
        with self._lock:
            model = self._engine.model
            if self._config.blind:
                sequence = model.states.sequence
                return LayerView(sequence.layer, sequence.encoder, sequence.window)
            return LayerView(model.layer, model.encoder, model.encoder.inputs)

    def update(self, value: Any, timestamp: Any = None, learn: bool = True) -> Result:
        """Score the next row. Without `learn`, the stream moves on and nothing is learnt."""
        if self._encodes:
            scores = self.score(self._check([value], None if timestamp is None else [timestamp])[0], learn)
            return to_result(scores.rows.item(0), scores.reasons.get(0, ""))
        number = check_value(value)
        instant, wall = check_timestamp(timestamp)
        if self._needs_time and instant == NO_TIME and number == number:
            raise InputError(self._needs_time)
        if self._local:
            wall = self._local.wall(instant)
        with self._lock:
            if self._step is None:
                self._handle = self._handle or Handle(self._engine)
                self._step = entry(CALLS[self._config.blind].step_one, self._handle, 0.0, 0, 0, True)
            while not self._step(self._handle, number, instant, wall, learn):
                self._make_room()
            if self._twin_lead is not None:
                self._twin_lead = () if learn and self._twin_lead == (number, instant, wall) else None
            result = to_result(self._result.item(0), "")
            return result._replace(reason=_reason(self._result[0], number, wall)) if result.alarm else result

    def run(self, values: Any, timestamps: Any = None, learn: bool = True) -> pd.DataFrame:
        """`update` for each row in turn, but faster. A Series lends its index, as timestamps too."""
        batch, index = self._check(values, timestamps)
        return to_frame(self.score_by_time(batch, learn), index)

    def score(self, batch: Batch, learn: bool = True) -> Scores:
        return score_each([self], batch, [len(batch.values)], learn)

    def signals(self, values: Any, timestamps: Any = None) -> pd.DataFrame:
        """Like `run`, but returns what each row's score was made from."""
        batch, index = self._check(values, timestamps)
        numbers, order = batch.values, time_order(batch.times.instant)
        names = list(signal_names(self._config))
        table = np.empty((len(numbers), len(names)), np.float32)
        score_each([self], batch if order is None else batch.take(order), [len(numbers)], signals=table)
        return pd.DataFrame(
            table if order is None else table[np.argsort(order)], columns=names, index=index, copy=False
        )

    def peek(self, value: Any, timestamp: Any = None) -> Result:
        """What `update` would return, with the detector left as it is."""
        if self._encodes:
            return self.copy().update(value, timestamp)
        with self._lock:
            if self._twin is None or self._twin_lead != ():
                self._twin = self.copy()
            self._twin_lead = None
            result = self._twin.update(value, timestamp)
            # If that row is learnt next, as river does, the twin is level again with no copying.
            instant, wall = check_timestamp(timestamp)
            self._twin_lead = (
                check_value(value),
                instant,
                self._local.wall(instant) if self._local else wall,
            )
            return result

    def forecast(self, timestamps: Any) -> pd.DataFrame:
        """`expected`, `low` and `high` at later times, or for so many rows ahead. NaN where unknown."""
        with self._lock:
            if isinstance(timestamps, int | np.integer):
                index: Any = pd.RangeIndex(1, int(timestamps) + 1, name="rows_ahead")
                rows = index.to_numpy(float)
            else:
                index = timestamps if isinstance(timestamps, pd.Index) else pd.Index(list(timestamps))
                times = self.on_own_clock(check_timestamps(index, len(index)))
                if (times.wall == NO_TIME).any():
                    raise InputError("forecast needs a time for every row, or a number of rows")
                rows = -self._rows_before(times.wall) if self._config.blind else np.zeros(len(index))
            known = self._config.blind and np.isfinite(rows).all()
            found = default.forecast(self._engine.model, rows) if known else np.full((len(rows), 3), np.nan)
        return pd.DataFrame(found, index=index, columns=["expected", "low", "high"])

    def configure(self, **rules: Any) -> None:
        """Change any rule, the sensitivity or the time zone, and keep what was learnt."""
        if unknown := sorted(rules.keys() - set(RULES)):
            raise ConfigError(f"{unknown[0]} cannot be changed on a detector; these can: {', '.join(RULES)}")
        with self._lock:
            self._set_config(make_config(self._config, **rules))
            self._set_alarms(reconfigured(self._engine.alarms, self._config.alarm))

    def mark(self, start: Any, end: Any, verdict: str) -> None:
        """Say what a past stretch was. `start` and `end` are times, or row numbers from 0.

        "normal" closes its incident, and keeps its like quiet. "incident" takes it out of the baseline.
        """
        if verdict not in ("normal", "incident"):
            raise ConfigError(f"a stretch is marked 'normal' or 'incident', not {verdict!r}")
        if verdict == "incident" and not self._config.blind:
            raise ConfigError(f"the {self._config.preset} preset has no baseline to take an incident out of")
        with self._lock:
            span, (model, alarms, *_) = self._span(start, end), self._engine
            now, by_rows = alarms.now[0], span.rows[0] != NO_TIME
            if not now["rows"]:
                return
            if not by_rows and self.seen[0] is None:
                raise InputError("this stream has no timestamps: give row numbers")
            if self._config.blind:
                ago = (
                    now["position"] - 1.0 - np.array(span.rows)
                    if by_rows
                    else self._rows_before(np.array(span.walls))
                )
                if ago[0] >= 0:
                    mark_rows(Handle(model), Handle(alarms), ago[0], ago[1], verdict == "normal")
            first, last = span.rows if by_rows else span.instants
            onset, latest = (
                (now["onset_row"] - 1, now["position"] - 1) if by_rows else (now["onset"], self.seen[0] or 0)
            )
            if verdict == "normal" and first <= latest and last >= onset:
                end_incident(alarms, MARKED_NORMAL)
            self._twin_lead = None

    def silence(self, start: Any, end: Any) -> None:
        """From `start` to `end`, raise no alarm and learn nothing."""
        with self._lock:
            alarms = self._engine.alarms
            silences = with_silence(alarms.silences, self._span(start, end), self._engine.seen["latest"][0])
            self._set_alarms(alarms._replace(silences=silences))

    def unsilence(self, start: Any, end: Any) -> None:
        """Withdraw the silence with just this start and end."""
        with self._lock:
            alarms = self._engine.alarms
            others = (alarms.silences != self._span(start, end).instants).any(axis=1)
            self._set_alarms(alarms._replace(silences=alarms.silences[others]))

    @property
    def silences(self) -> list[tuple[int, int]]:
        """The first and last instant of each, in nanoseconds since 1970."""
        return [(first, last) for first, last in self._engine.alarms.silences.tolist()]

    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The active columns and the bursting ones, at the latest effective step."""
        layer = layer_of(self._engine)
        return unpacked(layer.last_active), unpacked(layer.bursting)

    @property
    def seen(self) -> tuple[int | None, int]:
        """The latest instant learnt, in nanoseconds since 1970, and how many rows came at it."""
        latest, rows, *_ = self._seen.item(0)
        return (None if latest == NO_TIME else latest), rows

    @property
    def nbytes(self) -> int:
        """Bytes of state, without the tables that detectors share."""
        return sum(array.nbytes for _, array in own_arrays(self._engine))

    def on_own_clock(self, times: Times) -> Times:
        """The times as this detector reads them, which differs only if it has a `timezone`."""
        return Times(times.instant, self._local.walls(times.instant)) if self._local else times

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        with self._lock:
            twin._start(self._config, copied(self._engine))
        twin._encoder = self._encoder
        return twin

    def spawn(self) -> Self:
        twin = object.__new__(type(self))
        with self._lock:
            self._mould = self._mould or Mould(self._engine)
            cast, handle = self._mould.cast()
            twin._start(self._config, cast)
        twin._encoder, twin._handle = self._encoder, handle
        return twin

    def snapshot(self) -> Snapshot:
        with self._lock:  # copied, because another thread may score while they are written
            meta = {"config": _dump_config(self._config), "silences": self.silences}
            if self._encodes:
                meta["encoder"] = describe(self._encoder)
            return storage.save_engine(self._engine, **meta)

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        meta, arrays, *_ = upgraded(snapshot, {1: functools.partial(from_version_1, cls)})
        blank, detector = _blank(meta["config"]), object.__new__(cls)
        engine = storage.load_engine(blank._engine, Snapshot(meta, arrays))
        silences = np.array(meta["silences"], np.int64).reshape(-1, 2) if meta["silences"] else NO_SILENCES
        detector._start(blank.config, engine._replace(alarms=engine.alarms._replace(silences=silences)))
        if meta.get("encoder"):
            detector.encoder = from_description(meta["encoder"])
        return detector

    def __reduce__(self) -> Any:
        return *super().__reduce__(), {"_encoder": self._encoder}  # pickle can carry anyone's encoder

    def __repr__(self) -> str:
        return f"<Detector {self._config.preset!r} after {self._engine.alarms.now['rows'][0]} rows>"

    def _start(self, config: Config, engine: Engine | Cast) -> None:
        self._lock = threading.RLock()  # the kernels release the GIL, and two at once would corrupt memory
        self._twin = self._encoder = None
        self._set_config(config)
        self._adopt(engine)

    def _set_config(self, config: Config) -> None:
        self._config, self._needs_time = config, config.alarm.needs_time
        self._encodes = config.value.encoder == "given"
        self._local = _local_time(config.timezone) if config.timezone else None

    def _check(self, values: Any, timestamps: Any) -> tuple[Batch, pd.Index | None]:
        if self._encodes:
            numbers, times, index, bits = encode_stream(self._encoder, self._config, values, timestamps)
            return Batch(numbers, times, bits=bits), index
        numbers, times, index = check_stream(values, timestamps)
        return Batch(numbers, times), index

    def _set_alarms(self, alarms: Alarms) -> None:
        self._adopt(self._engine._replace(alarms=alarms))

    @property
    def _engine(self) -> Engine:
        return self._state.stage() if isinstance(self._state, Cast) else self._state

    def _adopt(self, state: Engine | Cast) -> None:
        array = state.array if isinstance(state, Cast) else functools.partial(getattr, state)
        self._state, self._result, self._seen = state, array("result"), array("seen")
        self._handle = self._step = self._twin_lead = self._mould = None

    def _make_room(self) -> None:
        self._state = make_room(self._engine, self._config)
        self._handle = Handle(self._state)

    def _span(self, start: Any, end: Any) -> Span:
        return check_span(start, end, self._local, int(self._engine.seen["utc_offset"][0]))

    def _rows_before(self, walls: np.ndarray) -> np.ndarray:
        """How many usual steps before the latest row each time is."""
        clock = self._engine.model.clock[0]
        if clock["position"] and not clock["timed"]:
            raise InputError("this stream has no timestamps: give a number of rows")
        return (clock["wall"] - walls * 1e-9) / clock["step"]

    def _step_rows(
        self, row: int, end: int, rows: tuple[np.ndarray, ...], learn: bool, *found: np.ndarray
    ) -> None:
        with self._lock:
            self._twin_lead, step_many = None, CALLS[self._config.blind].step_many
            while row < end:
                stop = min(row + _ROWS_PER_CALL, end)
                if (
                    self._handle is None
                    or (row := step_many(self._handle, row, stop, rows, learn, *found)) < stop
                ):
                    self._make_room()


@functools.lru_cache(maxsize=16)
def _blank(config: str) -> Detector:
    """What saved detectors with these settings are checked against, and take their tables from."""
    return Detector(Config.model_validate_json(config))


def score_each(
    detectors: Sequence[Detector],
    batch: Batch,
    ends: Sequence[int],
    learn: bool = True,
    signals: np.ndarray | None = None,
) -> Scores:
    """Give each detector its rows of one batch: those from the end before its own, up to its own.

    The detectors share all settings but the rules. If any row is refused, none is learnt.
    """
    count = len(batch.values)
    values, times = np.require(batch.values, np.float64, ["C", "W"]), check_timestamps(batch.times, count)
    if batch.bits is None and detectors and detectors[0]._encodes:
        raise InputError("a detector with its own encoder takes rows only through its update and run")
    words = given_words(detectors[0].config) if detectors else 0
    bits = (
        np.zeros((count, words), np.int64)
        if batch.bits is None
        else np.require(batch.bits, np.int64, ["C", "W"])
    )
    if bits.shape != (count, words):
        raise InputError(f"context must have the shape {(count, words)}, not {bits.shape}")
    spans = list(zip(detectors, [0, *ends], ends, strict=False))
    if (untimed := (times.instant == NO_TIME) & ~np.isnan(values)).any():
        for detector, start, end in spans:
            if detector._needs_time and untimed[start:end].any():
                raise InputError(detector._needs_time)
    walls = times.wall
    if zones := {detector._local: detector for detector in detectors if detector._local}:
        walls, local = walls.copy(), {zone: each.on_own_clock(times).wall for zone, each in zones.items()}
        for detector, start, end in spans:
            if detector._local:
                walls[start:end] = local[detector._local][start:end]

    rows, results = (values, times.instant, walls, bits), np.zeros(count, ROW)
    signals = np.empty((count, 0), np.float32) if signals is None else signals
    for detector, start, end in spans:
        detector._step_rows(int(start), int(end), rows, bool(learn), results, signals)
    alarms = np.flatnonzero(results["alarm"]).tolist()
    return Scores(results, {row: _reason(results[row], values[row], walls[row]) for row in alarms})


def _reason(row: np.void, value: float, wall: int) -> str:
    return explain(row["cause"], value, row["expected"], row["low"], row["high"], wall)
