"""The detector for several channels: one `Detector` each, their relations, and one alarm for them all."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from htmdet.alarms.stage import decide_all, make_alarms
from htmdet.check.stream import check_budget_times, index_timestamps
from htmdet.check.timestamps import Times, check_timestamp, check_timestamps
from htmdet.check.values import check_value, check_values
from htmdet.compiled.handle import Handle
from htmdet.config import Config
from htmdet.encoders import CATEGORY_BITS
from htmdet.errors import InputError
from htmdet.models.detector import Detector
from htmdet.models.model import Batch, Model
from htmdet.models.multi import storage
from htmdet.models.multi.blame import blame, make_habits
from htmdet.models.multi.combine import combine, make_bars
from htmdet.models.multi.context import Context, ContextCoder
from htmdet.models.multi.fit import BEST, SECOND, TO_CONTEXT
from htmdet.models.multi.relations import Relations
from htmdet.models.multi.switches import excuse, make_switches
from htmdet.models.multi.table import (
    Name,
    check_names,
    check_row,
    check_symbol,
    check_symbols,
    check_table,
    take_channels,
)
from htmdet.presets import make_config
from htmdet.result import CAUSES, ChannelScores, Result, Scores, blank_rows, to_frame, to_result
from htmdet.signals.causes import OUT_OF_STEP
from htmdet.state import Snapshot

CHUNK_ROWS = 4096
# A channel's detector only reports: it gives a reason for every row, and leaves alarms to the whole.
REPORTING: dict[str, Any] = {"alarm": {"threshold": 1e-9, "refractory": 0, "hold": 0, "per_day": None}}


MultiResult = NamedTuple("MultiResult", [*Result.__annotations__.items(), ("channel", Any)])  # type: ignore[misc]


class MultiDetector(Model):
    """Watches the channels of one system. Score channels may raise alarms; context channels only explain.

    `preset` and the keywords are those of `Detector`. The alarm settings hold for the system as a whole.

    >>> detector = MultiDetector(["temp", "volts"], context_channels=["mode"])
    >>> quiet = detector.run({"temp": [20.0] * 900, "volts": [5.0] * 900, "mode": ["idle", "busy"] * 450})
    >>> result = detector.update({"temp": 20.0, "volts": 3.0, "mode": "idle"})
    >>> bool(quiet["alarm"].any()), result.alarm, result.channel
    (False, True, 'volts')
    """

    kind = "MultiDetector"

    def __init__(
        self,
        score_channels: Iterable[Name],
        context_channels: Iterable[Name] | None = (),
        preset: str | Config = "default",
        **overrides: Any,
    ) -> None:
        self._score_channels, self._context_channels = check_names(score_channels, context_channels)
        self._config = config = make_config(preset, **overrides)
        scored, context = len(self._score_channels), len(self._context_channels)
        self._enough = config.alarm.threshold / max(1 - config.alarm.threshold, 1e-12)

        own = config.replace({**REPORTING, "context.bits": CATEGORY_BITS if context else 0})
        self._detectors = [Detector(own) for _ in range(scored)]
        # For what is left of each channel once the context has had its say. It has no range to give.
        leftover = config.replace(REPORTING) if config.blind else make_config(seed=config.seed, **REPORTING)
        self._leftover_detectors = [Detector(leftover) for _ in range(scored if context else 0)]

        self._coder = ContextCoder(context)
        self._relations = Relations(scored, context)
        self._switches = make_switches(context, 2 * scored)
        self._bars = make_bars(scored)
        self._habits = make_habits(scored)
        self._alarms = make_alarms(config.alarm.model_copy(update={"warmup": 0}))

    @property
    def config(self) -> Config:
        return self._config

    @property
    def score_channels(self) -> tuple[Name, ...]:
        return self._score_channels

    @property
    def context_channels(self) -> tuple[Name, ...]:
        return self._context_channels

    @property
    def seen(self) -> tuple[int | None, int]:
        """The latest instant learnt, in nanoseconds since 1970, and how many rows came at it."""
        return max((each.seen for each in self._detectors if each.seen[0] is not None), default=(None, 0))

    @property
    def nbytes(self) -> int:
        detectors = sum(each.nbytes for each in self._detectors + self._leftover_detectors)
        return detectors + sum(array.nbytes for array in self._arrays().values())

    def update(self, row: Mapping[Any, Any] | pd.Series, timestamp: Any = None) -> MultiResult:
        """Score the next row, and learn from it. A channel that the row lacks is missing."""
        entries = check_row(row, self._score_channels + self._context_channels)
        values = np.array([take_channels(entries, self._score_channels, check_value)])
        context = [
            np.array([each], object) for each in take_channels(entries, self._context_channels, check_symbol)
        ]
        times = Times(*np.array(check_timestamp(timestamp))[:, None])
        found = self.score(Batch(values, times, context))
        assert found.channels
        blamed = found.channels.blamed[0]
        channel = self._score_channels[blamed] if blamed >= 0 else None
        return MultiResult._make((*to_result(found.rows.item(0), found.reasons.get(0, "")), channel))

    def run(self, table: Any, timestamps: Any = None) -> pd.DataFrame:
        """`update` for each row in turn, but faster. A DataFrame lends its index, as timestamps too."""
        table = check_table(table)
        columns = take_channels(table, self._score_channels, check_values)
        context = take_channels(table, self._context_channels, check_symbols)
        if len(lengths := {len(column) for column in columns + context}) > 1:
            raise InputError(f"the channels differ in length, from {min(lengths)} to {max(lengths)} rows")
        values, index = np.column_stack(columns), table.index if isinstance(table, pd.DataFrame) else None
        times = check_timestamps(index_timestamps(index) if timestamps is None else timestamps, len(values))
        found = self.score(Batch(values, times, context))
        assert found.channels
        channel = pd.Categorical.from_codes(found.channels.blamed, pd.Index(list[Any](self._score_channels)))
        return to_frame(found, index).assign(channel=channel)

    def score(self, batch: Batch, learn: bool = True) -> Scores:
        values, times = batch.values, batch.times
        self._check_budget(values, times)
        found, blamed = blank_rows(len(values)), np.empty(len(values), np.int64)
        found["threshold"] = self._alarms.threshold
        for start in range(0, len(values), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            *parts, blamed[rows] = self._step(
                values[rows], [column[rows] for column in batch.context], times.take(rows)
            )
            for name, part in zip(
                ("score", "alarm", "incident", "cause", "warmup", "missing"), parts, strict=True
            ):
                found[name][rows] = part
        reasons = {row: CAUSES[found["cause"][row]] for row in np.flatnonzero(found["alarm"]).tolist()}
        wrong = found["incident"][:, None] & (blamed[:, None] == np.arange(values.shape[1]))
        return Scores(found, reasons, ChannelScores(blamed, wrong, *np.full((3, *values.shape), np.nan)))

    def snapshot(self) -> Snapshot:
        meta = {
            "config": self._config.model_dump_json(),
            "score_channels": self._score_channels,
            "context_channels": self._context_channels,
            "categories": [list(codes) for codes in self._coder.codes],
        }
        detectors = self._detectors + self._leftover_detectors
        return Snapshot(meta, self._arrays(), (each.snapshot() for each in detectors))

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        meta = snapshot.meta
        storage.check_size(snapshot.arrays, len(meta["score_channels"]), len(meta["context_channels"]))
        self = cls(
            meta["score_channels"], meta["context_channels"], Config.model_validate_json(meta["config"])
        )
        storage.fill(self._arrays(), snapshot.arrays)
        storage.fill_codes(self._coder, meta["categories"])
        storage.check_indices(self._coder, self._switches, self._relations)
        detectors = storage.restore_detectors(self._detectors + self._leftover_detectors, snapshot.parts)
        scored = len(self._score_channels)
        self._detectors, self._leftover_detectors = detectors[:scored], detectors[scored:]
        return self

    def __repr__(self) -> str:
        return f"<MultiDetector of {len(self._score_channels)} scored, {len(self._context_channels)} context>"

    def _arrays(self) -> dict[str, np.ndarray]:
        return storage.named_arrays(
            context=self._coder.known,
            fitted=self._relations.fitted,
            recent=self._relations.recent,
            switches=self._switches,
            bars=self._bars,
            habits=self._habits,
            alarms=self._alarms,
        )

    def _check_budget(self, values: np.ndarray, times: Times) -> None:
        if self._config.alarm.per_day:
            check_budget_times(values, times)

    def _step(self, values: np.ndarray, symbols: list[np.ndarray], times: Times) -> tuple[Any, ...]:
        """Rows go through every stage. Returns the fields of `MultiResult`, with names as indices."""
        context = self._coder.run(symbols) if symbols else None
        reports = [
            detector.score(Batch(column, times, bits=context.bits if context else None)).rows
            for detector, column in zip(self._detectors, values.T, strict=True)
        ]
        channels = Scores(np.column_stack(reports))
        return self._judge(values, context, times, channels)

    def _judge(
        self, values: np.ndarray, context: Context | None, times: Times, channels: Scores
    ) -> tuple[Any, ...]:
        """`channels` is what each channel's own detector said: [row, channel]."""
        surprise = np.zeros((len(values), 2, values.shape[1]))
        own, strain = surprise[:, 0], surprise[:, 1]
        own[:] = channels.evidence / self._enough

        gaps, strains = self._relations.run(
            np.hstack([values, context.readings, context.modes]) if context else values
        )
        strain[:] = np.where(np.isnan(gaps[BEST]), strains[SECOND], strains[BEST]) ** 2
        if context:
            self._keep_unexplained(own, gaps[TO_CONTEXT], times)
            excuse(self._switches, context.modes, surprise.reshape(len(values), -1))

        missing, ready = channels.missing.all(axis=1), ~(channels.missing | channels.warmup)
        judged = ready.any(axis=1)
        counts = np.ascontiguousarray(np.where(judged[:, None], ready, ~channels.missing))
        own, strain = own.copy(), strain * counts
        together, blamed = combine(self._bars, own, counts), np.empty(len(values), np.int64)
        blame(self._habits, values, own, strain, strains[SECOND].copy(), counts, blamed)

        most_strain = strain.max(axis=1)
        evidence = np.maximum(together, most_strain) * self._enough
        score, found, nothing = (
            evidence / (1 + evidence),
            blank_rows(len(values)),
            np.full(len(values), np.nan),
        )
        found["score"], found["missing"] = score, ~judged
        decide_all(Handle(self._alarms), found, nothing, nothing, times.instant)
        alarm = found["alarm"]
        reason = np.where(most_strain > together, OUT_OF_STEP, channels.cause[np.arange(len(values)), blamed])
        return score, alarm, found["incident"], reason, ~judged & ~missing, missing, blamed

    def _keep_unexplained(self, own: np.ndarray, gaps: np.ndarray, times: Times) -> None:
        """Where the context predicts a channel, it is no more surprising than what that leaves over."""
        for channel, detector in enumerate(self._leftover_detectors):
            if len(rows := np.flatnonzero(~np.isnan(gaps[:, channel]))):
                leftover = detector.score(Batch(gaps[rows, channel], times.take(rows)))
                limit = np.where(leftover.warmup, np.inf, leftover.evidence / self._enough)
                own[rows, channel] = np.minimum(own[rows, channel], limit)
