"""--events: a JSON object as each incident opens, and one as it closes."""

import json
import math
import os
import sys
from contextlib import suppress
from datetime import timedelta, timezone
from pathlib import Path
from typing import IO, Any

import pandas as pd

from htmdet.alarms.incidents import Event, Moment
from htmdet.check.timestamps import NO_TIME
from htmdet.stream.console import write_or_discard
from htmdet.stream.files import is_standard_output
from htmdet.stream.interface import Scored, Sink, Source
from htmdet.stream.runner import Runner
from htmdet.stream.series import key_text

START = b'{"id": '


def event_record(event: Event, source: Source, source_name: str) -> dict[str, Any]:
    """docs/delivery.md defines the fields."""
    incident, peak, key = event.incident, event.incident.peak, event.incident.key
    figures = {name: getattr(peak, name) for name in ("score", "value", "expected", "low", "high")}
    return {
        "id": f"{incident.id}-{event.kind}",
        "event": event.kind,
        "incident": incident.id,
        "source": source_name,
        "series": None if key is None else key_text(key),
        "labels": {} if key is None else source.labels(key),
        "channels": list(incident.channels),
        "time": _when(event.at, source.zoned),
        "onset": _when(incident.onset, source.zoned),
        "start": _when(incident.alarm, source.zoned),
        "end": _when(incident.end, source.zoned) if incident.ending else None,
        "ending": incident.ending or None,
        "reason": peak.reason,
        "channel": peak.channel,
        **{name: figure if math.isfinite(figure) else None for name, figure in figures.items()},
    }


def _when(moment: Moment, zoned: bool) -> str | int:
    if moment.instant == NO_TIME:
        return moment.row
    offset = timedelta(microseconds=(moment.wall - moment.instant) // 1000)
    return pd.Timestamp(moment.instant, tz=timezone(offset) if zoned or offset else None).isoformat()


class EventLog(Sink):
    """A run with a state continues the file. Events that a killed run wrote after its last save stay, since
    a reader may have acted on them, and are not written again."""

    def __init__(self, path: Path, source_name: str) -> None:
        self._path, self._source_name, self._durable = path, source_name, False
        self._already_written: set[tuple[str, float]] = set()

    def start(self, runner: Runner) -> None:
        self._runner = runner
        if is_standard_output(self._path):
            self._file: IO[bytes] = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
            return
        self._durable = bool(runner.options.state) and (self._path.is_file() or not self._path.exists())
        mode = "a+b" if self._durable else "ab" if runner.source.endless else "wb"
        self._file = runner.stack.enter_context(open(self._path, mode))  # noqa: SIM115
        if self._durable:
            self._read_back()

    def write(self, scored: Scored) -> None:
        source = self._runner.source
        events = (event for event in scored.events if event.kind != "escalated")
        records = (event_record(event, source, self._source_name) for event in events)
        lines = (json.dumps(each) + "\n" for each in records if _identity(each) not in self._already_written)
        new = "".join(lines).encode()
        if new and not write_or_discard(self._file, new) and source.endless:
            self._runner.stop()

    def checkpoint(self) -> None:
        if self._durable:
            os.fsync(self._file.fileno())

    def _read_back(self) -> None:
        self._file.seek(0)
        line = b"\n"
        for line in self._file:
            with suppress(ValueError, LookupError, TypeError):  # a line that is not an event
                if line.endswith(b"\n"):
                    self._already_written.add(_identity(json.loads(line)))
        if not line.endswith(b"\n"):
            if line.startswith(START) or START.startswith(line):  # an event that the kill cut short
                self._file.truncate(self._file.tell() - len(line))
            else:
                self._file.write(b"\n")


def _identity(record: dict[str, Any]) -> tuple[str, float]:
    """Without timestamps an id rests on a row's number, which the next file uses again."""
    return record["id"], record["score"]
