"""The detector for several channels. It checks input, drives their detectors, and explains results."""

import functools
import reprlib
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from operator import methodcaller
from typing import Any, Self

import numpy as np
import pandas as pd

from htmdet.alarms.budget import make_budget
from htmdet.alarms.reasons import explain
from htmdet.check.table import check_table
from htmdet.check.timestamps import NO_TIME, Times, check_timestamp, check_timestamps
from htmdet.check.values import check_value, check_values
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import entry
from htmdet.config import Config
from htmdet.encoders import CATEGORY_BITS
from htmdet.errors import ConfigError, InputError
from htmdet.htm.encode import given_words
from htmdet.models.detector import score_each
from htmdet.models.model import Batch, Model
from htmdet.models.multi import storage
from htmdet.models.multi.channel import Channel, Member, step_each
from htmdet.models.multi.chunk import Chunk, make_chunk
from htmdet.models.multi.context import CATEGORIES, as_bits, as_number, as_numbers, row_bits
from htmdet.models.multi.judging import judge
from htmdet.models.multi.marks import mark_system
from htmdet.models.multi.migrations import from_version_1
from htmdet.models.multi.relations.fit import next_fit
from htmdet.models.multi.results import BANDS, band_frame, channel_frame, with_channels
from htmdet.models.multi.system import System, foresee, make_system, refit
from htmdet.models.multi.table import (
    Name,
    check_names,
    check_row,
    check_symbol,
    check_symbols,
    split_columns,
    take_channels,
)
from htmdet.presets import make_config
from htmdet.result import Result, Scores, blank_channels, blank_rows, to_result
from htmdet.signals.causes import OUT_OF_STEP
from htmdet.state import Snapshot, upgraded
from htmdet.state.fields import Fields, own_arrays, require, to_fields


class MultiDetector(Model):
    """Watches the channels of one system. Score channels may raise alarms; context channels only explain.

    With no `score_channels`, the first table or row decides: numbers are scored, and words are context.
    `preset` and the keywords are those of `Detector`.

    >>> detector = MultiDetector(["temp", "volts"], context_channels=["mode"])
    >>> quiet = detector.run({"temp": [20.0] * 900, "volts": [5.0] * 900, "mode": ["idle", "busy"] * 450})
    >>> result = detector.update({"temp": 20.0, "volts": 3.0, "mode": "idle"})
    >>> bool(quiet["alarm"].any()), result.alarm, result.channels
    (False, True, ('volts',))
    """

    kind = "MultiDetector"
    _system: System
    _needs_time: str
    _rows_to_fit: int  # until the relations are fitted again

    def __init__(
        self,
        score_channels: Iterable[Name] | None = None,
        context_channels: Iterable[Name] | None = (),
        preset: str | Config = "default",
        **overrides: Any,
    ) -> None:
        self._start(Member(preset, **overrides), *check_names(score_channels, context_channels))

    @property
    def config(self) -> Config:
        return self._whole.config

    @property
    def score_channels(self) -> tuple[Name, ...]:
        return self._names

    @property
    def context_channels(self) -> tuple[Name, ...]:
        return self._context_names

    @property
    def seen(self) -> tuple[int | None, int]:
        """The latest instant learnt, in nanoseconds since 1970, and how many rows came at it."""
        seen = [own.seen for own in self._owns]
        return max((each for each in seen if each[0] is not None), default=(None, 0))

    @property
    def silences(self) -> list[tuple[int, int]]:
        """Those that hold for all channels."""
        return self._whole.silences

    @property
    def configs(self) -> list[Config]:
        """The system's, and then each channel's, which differ only in their rules."""
        return [self.config, *(own.config for own in self._owns)]

    @property
    def needs_time(self) -> str:
        """Why every row needs a timestamp, by the rules of the system or of a channel; empty if none does."""
        return self._needs_time

    @property
    def nbytes(self) -> int:
        shared = sum(array.nbytes for _, array in own_arrays(self._system))
        return shared + sum(channel.nbytes for channel in self._channels)

    def update(self, row: Mapping[Any, Any] | pd.Series, timestamp: Any = None, learn: bool = True) -> Any:
        """Score the next row, and return a `MultiResult`. A channel that the row lacks is missing."""
        with self._lock:
            entries = check_row(row, self._all_names)
            if not self._names:
                self._take_columns({name: [each] for name, each in entries.items()})
            values = take_channels(entries, self._names, check_value)
            if self._alone:
                found = self._channels[0].own.update(values[0], timestamp, learn)
                blamed = 0 if found.score or found.incident else -1
            else:
                found = self._step(values, entries, *check_timestamp(timestamp), bool(learn))
                blamed = self._row.blamed.item(0)
            partners = self._partners(self._row, 0) if found.incident else ()
            return with_channels(found, self._names, blamed, partners, self._cells)

    def run(self, table: Any, timestamps: Any = None, learn: bool = True) -> pd.DataFrame:
        """`update` for each row in turn, but faster. A DataFrame lends its index, as timestamps too."""
        batch, index = self.to_batch(table, timestamps)
        return self.to_frame(self.score_by_time(batch, learn), index)

    def to_batch(self, table: Any, timestamps: Any = None) -> tuple[Batch, pd.Index | None]:
        """The first half of `run`: the checked rows, and the index for their results."""
        with self._lock:
            if not self._names:
                self._take_columns(check_table(table, timestamps).columns)
        columns, times, index = check_table(table, timestamps, self._all_names)
        values = np.column_stack(take_channels(columns, self._names, check_values))
        return Batch(values, times, take_channels(columns, self._context_names, check_symbols)), index

    def to_frame(self, scores: Scores, index: pd.Index | None = None) -> pd.DataFrame:
        """The last step of `run`."""
        return channel_frame(scores, self._names, index)

    def score(self, batch: Batch, learn: bool = True) -> Scores:
        count, width = batch.values.shape
        times = check_timestamps(batch.times, count)
        with self._lock:
            if not width or (width, len(batch.context)) != (len(self._names), len(self._context_names)):
                raise InputError(f"the rows do not have the channels {reprlib.repr(list(self._all_names))}")
            if self._needs_time and not np.isnan(batch.values[times.instant == NO_TIME]).all():
                raise InputError(self._needs_time)
            context = [as_numbers(*pair) for pair in zip(self._texts, batch.context, strict=True)]
            table = np.column_stack([batch.values, *context])
            parts = blank_channels(count, width)
            found, start = Scores(blank_rows(count), channels=parts), 0
            while start < count:
                self._rows_to_fit = self._rows_to_fit or self._refit(learn)
                rows = slice(start, count if self._alone else start + self._rows_to_fit)
                chunk = self._score_chunk(table[rows], own_times := times.take(rows), bool(learn))
                found.rows[rows] = chunk.results
                parts.blamed[rows], parts.wrong[rows] = chunk.blamed, chunk.cells["incident"].T
                for band in BANDS:
                    getattr(parts, band)[rows] = chunk.cells[band].T
                out_of_step = chunk.results["incident"] & (chunk.results["cause"] == OUT_OF_STEP)
                for row in np.flatnonzero(out_of_step).tolist():
                    parts.partners[start + row] = self._partners(chunk, row)
                for row in np.flatnonzero(chunk.results["alarm"]).tolist():
                    found.reasons[start + row] = self._reason(chunk, row, own_times)
                start = rows.stop
        return found

    def forecast(self, timestamps: Any) -> pd.DataFrame:
        """`Detector.forecast` for each channel, from its own past alone, as `expected[NAME]` and so on."""
        timestamps = timestamps if isinstance(timestamps, int | np.integer | pd.Index) else list(timestamps)
        with self._lock:
            frames = [own.forecast(timestamps) for own in self._owns]
        if not frames:
            return self._whole.forecast(timestamps)[[]]
        return band_frame(np.stack(frames).transpose(2, 1, 0), self._names, frames[0].index)

    def configure(self, *, channel: Name | None = None, **rules: Any) -> None:
        """Change the rules of one channel or of all, and keep what was learnt.

        Without `channel`, `alarms_per_day` is for the system as a whole.
        """
        with self._lock:
            if channel is None:
                budget = self.config.alarm.per_day
                self._whole.configure(**rules)
                if self.config.alarm.per_day != budget:
                    verdicts = self._system.verdicts._replace(budget=make_budget(self.config.alarm.per_day))
                    self._system = self._system._replace(verdicts=verdicts)
                if not self._alone:
                    rules.pop("alarms_per_day", None)
            self._tell(channel, methodcaller("configure", **rules))

    def mark(self, start: Any, end: Any, verdict: str, *, channel: Name | None = None) -> None:
        """Say that a past stretch was "normal" or an "incident", for one channel or for all."""
        with self._lock:
            self._whole.mark(start, end, verdict)  # it has no rows, and only checks
            self._tell(channel, methodcaller("mark", start, end, verdict))
            for place in self._places(channel):
                span = self._channels[place].own.rows_and_instants(start, end)
                mark_system(self._system, place, *span, verdict == "normal")

    def silence(self, start: Any, end: Any, *, channel: Name | None = None) -> None:
        """From `start` to `end`, raise no alarm and learn nothing, for one channel or for all."""
        self._tell_detectors(channel, methodcaller("silence", start, end))

    def unsilence(self, start: Any, end: Any, *, channel: Name | None = None) -> None:
        """Withdraw the silence with just this start and end."""
        self._tell_detectors(channel, methodcaller("unsilence", start, end))

    def snapshot(self) -> Snapshot:
        with self._lock:
            arrays, records = to_fields(self._system)
            meta = {
                "score_channels": self._names,
                "context_channels": self._context_names,
                "texts": [list(texts) for texts in self._texts],
                "records": records,
            }
            members: list[Any] = [self._whole, *self._channels]
            arrays = {name: array.copy() for name, array in arrays.items()}
            return Snapshot(meta, arrays, (member.snapshot() for member in members))

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        meta, arrays, parts, _ = upgraded(snapshot, {1: functools.partial(from_version_1, cls)})
        names = check_names(meta["score_channels"] or None, meta["context_channels"])
        saved, parts, self = Fields(arrays, meta["records"]), iter(parts), object.__new__(cls)
        storage.check_size(saved, *map(len, names))
        whole = Member.restore(next(parts, Snapshot({}, {})))
        self._start(whole, *names, [Channel.restore(part) for part in parts])
        storage.load_system(self._system, saved)
        self._texts = [{text: at for at, text in enumerate(texts[:CATEGORIES])} for texts in meta["texts"]]
        require(len(self._texts) == len(self._context_names), "context")
        self._skip_to(int(self._system.window.now["rows"][0]))
        return self

    def __repr__(self) -> str:
        return f"<MultiDetector of {len(self._names)} scored, {len(self._context_names)} context>"

    def _held(self) -> AbstractContextManager[object]:
        return self._lock

    def _start(self, whole: Member, names: Any, context: Any, channels: list[Channel] | None = None) -> None:
        self._lock = threading.RLock()  # the kernels release the GIL, and two at once would corrupt memory
        self._whole = whole  # sees no rows: it holds the settings and silences of the system
        self._build(names, context, channels)

    def _build(self, names: Any, context: Any, channels: list[Channel] | None = None) -> None:
        self._names, self._context_names, self._all_names = names, context, names + context
        self._alone = len(names) == 1 and not context  # and so just a detector
        blank = self._blank_channel()
        self._channels = [blank.copy() for _ in names] if channels is None else channels
        require([_outline(each) for each in self._channels] == [_outline(blank)] * len(names), "detectors")
        self._texts: list[dict[str, int]] = [{} for _ in context]
        self._system = make_system(len(names), len(context), self.config)
        self._row = row = make_chunk(1, len(names), len(context))  # for `update`
        self._cells = row.cells[:, 0]
        self._bits = np.zeros(given_words(blank.own.config), np.int64)
        for place, channel in enumerate(self._channels):
            channel.own.write_to(row.cells[place], self._bits)
            if channel.leftover:
                channel.leftover.write_to(row.of_leftovers[place], self._bits[:0])
        self._row_handle, self._rows_to_fit = Handle(row), next_fit(0)
        self._follow_rules()

    def _blank_channel(self) -> Channel:
        config, leftover = self.config, None
        if self._context_names:
            # What the context leaves over has no range to give, and never counts up.
            plain = config if config.blind else make_config(seed=config.seed)
            rules = dict.fromkeys(("alarms_per_day", "min_change", "min_duration", "no_data"))
            leftover = Member(plain, direction="both", baseline={"counters": False}, **rules)
            config = config.replace({"context.bits": CATEGORY_BITS})
        own = Member(config if self._alone else make_config(config, alarms_per_day=None))
        for first, last in self._whole.silences:
            own.silence(pd.Timestamp(first, tz="UTC"), pd.Timestamp(last, tz="UTC"))
        return Channel(own, leftover)

    def _take_columns(self, columns: Mapping[Any, Any]) -> None:
        scored, context = split_columns(columns, self._context_names)
        take_channels(columns, scored, check_values)  # a table that is refused decides nothing
        self._build(*check_names(scored, context))

    def _places(self, channel: Name | None) -> range:
        if channel is None:
            return range(len(self._names))
        if channel not in self._names:
            raise ConfigError(
                f"there is no score channel {channel!r} among {reprlib.repr(list(self._names))}"
            )
        return range(place := self._names.index(channel), place + 1)

    def _tell(self, channel: Name | None, call: Callable[[Channel], None]) -> None:
        try:
            for place in self._places(channel):
                call(self._channels[place])
                self._channels[place].follow_rules()
        finally:
            self._follow_rules()

    def _tell_detectors(self, channel: Name | None, call: Callable[[Member], None]) -> None:
        with self._lock:
            if channel is None:
                self._whole.keep_clock_of(self._owns)
                call(self._whole)
            self._tell(channel, lambda each: call(each.own))

    def _follow_rules(self) -> None:
        self._system.verdicts.addresses[:] = [channel.address for channel in self._channels]
        self._handle, self._owns = Handle(self._system), [channel.own for channel in self._channels]
        self._entries: list[Any] = []  # of `foresee` and `judge`, found at the first `update`
        self._needs_time = next(filter(None, (config.alarm.needs_time for config in self.configs)), "")

    def _skip_to(self, position: int) -> None:
        """Count on from this many rows."""
        for now in (self._system.verdicts.now, *(channel.alarms.now for channel in self._channels)):
            now["position"] = position
        self._system.window.now["rows"] = position
        self._rows_to_fit = next_fit(max(position - 1, 0)) - position

    def _refit(self, learn: bool) -> int:
        """Returns the rows until the next time."""
        position = int(self._system.window.now["rows"][0])
        if learn and not self._alone:
            refit(self._system, self.config)
        return next_fit(position) - position

    def _step(self, values: list[float], entries: Any, instant: int, wall: int, learn: bool) -> Result:
        chunk, handles = self._row, (self._handle, self._row_handle)
        symbols = self._context_names and take_channels(entries, self._context_names, check_symbol)
        if self._needs_time and instant == NO_TIME and any(value == value for value in values):
            raise InputError(self._needs_time)
        self._entries = self._entries or [entry(kernel, *handles, learn) for kernel in (foresee, judge)]
        self._rows_to_fit = (self._rows_to_fit or self._refit(learn)) - 1
        chunk.values[0] = [*values, *map(as_number, self._texts, symbols, strict=True)] if symbols else values
        chunk.instants[0] = instant
        self._entries[0](*handles, learn)
        if symbols:
            self._bits[:] = row_bits(chunk.codes.tobytes())
            leftovers = [channel.members[1] for channel in self._channels]
            step_each(leftovers, chunk.leftovers[:, 0].tolist(), instant, wall, learn)
        step_each(self._owns, values, instant, wall, learn)
        self._entries[1](*handles, learn)
        found = to_result(chunk.results.item(0), "")
        if found.alarm:
            return found._replace(reason=self._reason(chunk, 0, Times(*np.array([[instant], [wall]]))))
        return found

    def _score_chunk(self, table: np.ndarray, times: Times, learn: bool) -> Chunk:
        """Each detector takes all its rows at once, while its state is in the processor's cache."""
        rows, width = len(table), len(self._names)
        self._rows_to_fit -= min(rows, self._rows_to_fit)
        chunk = make_chunk(rows, width, len(self._context_names))
        chunk.values[:], chunk.instants[:], handle = table, times.instant, Handle(chunk)
        if not self._alone:
            foresee(self._handle, handle, learn)
        times, ends = Times(*(np.tile(part, width) for part in times)), range(rows, rows * width + 1, rows)
        batch = Batch(table[:, :width].T.ravel(), times)
        if self._context_names:
            leftovers = [channel.members[1] for channel in self._channels]
            chunk.of_leftovers.reshape(-1)[:] = score_each(
                leftovers, Batch(chunk.leftovers.ravel(), times), ends, learn
            ).rows
            batch = batch._replace(bits=np.tile(as_bits(chunk.codes), (width, 1)))
        chunk.cells.reshape(-1)[:] = score_each(self._owns, batch, ends, learn).rows
        if self._alone:
            chunk.results[:] = chunk.cells[0]
            chunk.blamed[:] = (chunk.results["incident"] | (chunk.results["score"] > 0)) - 1
        else:
            judge(self._handle, handle, learn)
        return chunk

    def _reason(self, chunk: Chunk, row: int, times: Times) -> str:
        channel, result = chunk.blamed[row], chunk.results[row]
        wall = self._channels[channel].own.on_own_clock(times.take(slice(row, row + 1))).wall[0]
        figures = chunk.values[row, channel], result["expected"], result["low"], result["high"]
        return explain(result["cause"], *figures, wall, self._partners(chunk, row))

    def _partners(self, chunk: Chunk, row: int) -> tuple[Name, ...]:
        if chunk.results["cause"][row] != OUT_OF_STEP:
            return ()
        partners = self._system.relations.partners[chunk.related[chunk.blamed[row], row]]
        return tuple(self._all_names[partner] for partner in partners.tolist() if partner >= 0)


def _outline(channel: Channel) -> list[tuple[bool, int]]:
    """What the kernels that drive its detectors rely on."""
    return [(member.config.blind, given_words(member.config)) for member in channel.members]
