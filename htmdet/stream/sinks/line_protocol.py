"""Scores as InfluxDB line protocol, after the input's own lines if it is line protocol too."""

import os
import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.timestamps import NO_TIME
from htmdet.errors import ConfigError, import_extra
from htmdet.models.multi.detector import BANDS
from htmdet.read.line_protocol import LINE_PROTOCOL, split_key
from htmdet.read.source import Source as Reader
from htmdet.state.atomic import replacing
from htmdet.stream.console import printable, write_or_discard
from htmdet.stream.files import is_standard_output, naming
from htmdet.stream.interface import Scored, Sink
from htmdet.stream.runner import Runner
from htmdet.stream.series import channels_of
from htmdet.stream.sinks.continued import Written, drop_torn_line
from htmdet.stream.sources.table import TableSource

MEASUREMENT, METRIC_TAG = "htmdet", "htmdet_metric"
FLAGS = ("alarm", "incident", "warmup")
REMEMBERED_SERIES = 100_000


def writes_line_protocol(path: Path, reader: Reader) -> bool:
    """By the file's name; on standard output, if the input is line protocol, as Telegraf needs."""
    return reader.format == LINE_PROTOCOL if is_standard_output(path) else path.suffix.lower() == ".lp"


class LineProtocolFile(Sink):
    """Does nothing unless the output is to be line protocol, which the input may decide."""

    name = "line protocol"

    def __init__(self, path: Path, source: TableSource) -> None:
        self._path, self._source = path, source
        self._file: BinaryIO | None = None
        self._continues = False
        self._start_of = lru_cache(REMEMBERED_SERIES)(self._series_text)

    def start(self, runner: Runner) -> None:
        self._runner = runner

    def write(self, scored: Scored) -> None:
        if not ((reader := self._source.reader) and writes_line_protocol(self._path, reader)):
            return
        if self._file is None:
            self._file = self._open(reader)
        with naming(str(self._path)):
            if len(scored.scores) and not write_or_discard(self._file, self._lines(scored)):
                self._runner.stop()

    def checkpoint(self) -> Any:
        if self._file is None or not self._continues:
            return None
        os.fsync(self._file.fileno())
        return dict(Written(path=os.path.realpath(self._path), bytes=self._file.tell()))

    def _open(self, reader: Reader) -> BinaryIO:
        self._point, self._reader = import_extra("influxdb_client", "influx").Point, reader
        runner, path = self._runner, self._path
        if not (reader.roles.time or reader.format == LINE_PROTOCOL):
            raise ConfigError("line protocol needs timestamps, and this input has none")
        if is_standard_output(path):
            return open(sys.stdout.fileno(), "wb", closefd=False)
        resumes = runner.resumed and path.is_file()
        if not (self._source.endless or runner.options.state):
            return runner.stack.enter_context(replacing(path))
        file = runner.stack.enter_context(open(path, "r+b" if resumes else "wb"))  # noqa: SIM115
        self._continues = path.is_file()
        if resumes:
            size, saved = drop_torn_line(file), runner.saved_as(self.name, Written)
            # What a killed run wrote after its last save comes again from a file, but not from a pipe.
            if saved and saved.path == os.path.realpath(path) and not self._source.endless:
                size = file.truncate(min(size, saved.bytes))
            file.seek(size)
        return file

    def _lines(self, scored: Scored) -> bytes:
        batch, scores, origin = scored.chunk.batch, scored.scores, scored.chunk.origin
        known = ~scores.missing | scores.incident | (scores.ending != 0)
        stamps = _joined(
            " ", pa.array(batch.times.instant, mask=batch.times.instant == NO_TIME).cast(pa.string())
        )
        if self._reader.format == LINE_PROTOCOL:
            stamps = stamps.fill_null("")  # the database stamps both the input's line and ours
        stamps = pc.if_else(known, stamps, None)
        places = np.zeros(len(scores), int) if batch.places is None else batch.places

        def points(channel: Any, fields: list[pa.Array]) -> pa.Array:
            starts = pa.array([self._start_of(key, channel) for key in batch.keys or [None]]).take(places)
            return _joined(starts, _joined_present(fields), stamps, "\n")

        fields = _numbers({"score": scores.score})
        fields += [pc.if_else(getattr(scores, flag), f"{flag}=1i", f"{flag}=0i") for flag in FLAGS]
        reasons = np.full(len(scores), None)
        reasons[list(scores.reasons)] = [self._text_field("reason", text) for text in scores.reasons.values()]
        fields.append(pa.array(reasons, pa.string()))
        lines = (
            [origin["raw"].combine_chunks()] if origin is not None and "raw" in origin.column_names else []
        )
        lines = [_joined(raw, "\n") for raw in lines]
        if not scores.channels:
            bands = {band: getattr(scores, band) for band in BANDS}
            lines.append(points(None, fields + _numbers({"value": batch.values, **bands})))
        else:
            lines.append(points(None, fields))
            for at, channel in enumerate(channels_of(self._runner.model)):
                bands = {band: getattr(scores.channels, band)[:, at] for band in BANDS}
                wrong = pc.if_else(scores.channels.wrong[:, at], "wrong=1i", "wrong=0i")
                lines.append(points(channel, [wrong, *_numbers({"value": batch.values[:, at], **bands})]))
        rows = pc.binary_join_element_wise(*lines, "", null_handling="replace")
        return "".join(rows.to_pylist()).encode()

    def _series_text(self, key: Any, channel: Any) -> str:
        """A line up to its fields."""
        tags, metric = self._source.labels(key), channel
        if self._reader.format == LINE_PROTOCOL and key:  # a line with no number has no key
            measurement, tags, field = split_key(key)
            metric = f"{measurement}_{field}"
        elif not (channels_of(self._runner.model) or self._source.each):
            metric = self._reader.roles.value_names[0]
        point = self._point(MEASUREMENT).field("x", 0)
        for name, value in (tags if metric is None else {**tags, METRIC_TAG: str(metric)}).items():
            point.tag(_guarded(name), _guarded(value))
        return point.to_line_protocol().removesuffix("x=0i")

    def _text_field(self, name: str, text: str) -> str:
        return self._point("x").field(name, printable(text)).to_line_protocol().removeprefix("x ")


def _guarded(text: str) -> str:
    """The library leaves backslashes as they are, so one would undo the escape of the separator after it."""
    return re.sub(r"\\+(?=[,= ])", r"\g<0>\g<0>", text + " " * text.endswith("\\"))


def _numbers(columns: Mapping[str, np.ndarray]) -> list[pa.Array]:
    """Fields, null where there is no number: line protocol has no NaN."""
    return [
        _joined(f"{name}=", pa.array(column, mask=~np.isfinite(column)).cast(pa.string()))
        for name, column in columns.items()
    ]


def _joined(*parts: pa.Array | str) -> pa.Array:
    """Null wherever a part is."""
    return pc.binary_join_element_wise(*parts, "")


def _joined_present(fields: list[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*fields, ",", null_handling="skip")
