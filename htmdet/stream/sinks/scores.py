"""A line of CSV for each row: --out, or standard output."""

import os
import stat
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from htmdet.errors import ConfigError
from htmdet.read.source import Source as Reader
from htmdet.read.spool import Spool
from htmdet.state.atomic import replacing
from htmdet.stream.console import say, write_or_discard
from htmdet.stream.files import is_standard_output, naming
from htmdet.stream.interface import Scored, Sink
from htmdet.stream.runner import Runner
from htmdet.stream.series import channels_of
from htmdet.stream.sinks.continued import Leftover, Written, drop_torn_line, read_headings
from htmdet.stream.sinks.csv_text import Layout
from htmdet.stream.sinks.line_protocol import writes_line_protocol
from htmdet.stream.sources.table import TableSource


class ScoreFile(Sink):
    """Writes on a thread of its own while the model, free of the interpreter lock, takes the next rows.

    `needed` says that the run is pointless once the reader of a pipe has gone.
    """

    name = "out"

    def __init__(self, path: Path, source: TableSource, needed: bool) -> None:
        self._path, self._source, self._needed = path, source, needed
        self._shown = "standard output" if is_standard_output(path) else str(path)
        self._file: BinaryIO | None = None
        self._writing: Future[None] | None = None
        self._held: Spool | None = None
        self._leftover: Leftover | None = None
        self._learnt_bytes: int | None = None  # of a file that later runs continue
        self._went_on = False

    def start(self, runner: Runner) -> None:
        self._runner = runner

    def write(self, scored: Scored) -> None:
        if not (reader := self._source.reader) or writes_line_protocol(self._path, reader):
            return
        if self._file is None:
            self._open(reader)
        if len(scored.scores):
            self._wait()
            if reader.reordered and self._held is None:
                self._held = Spool()
            self._writing = self._writer.submit(self._add, scored)

    def idle(self, live: bool) -> None:
        if self._writing and self._writing.done():
            self._writing.result()

    @property
    def holds_rows_back(self) -> bool:
        return self._held is not None

    def finish(self, interrupted: bool) -> None:
        self._wait()
        for table in self._reader.in_input_order(self._held) if self._held else ():
            self._write_rows(table)
        if self._went_on and not interrupted:
            self._leftover = None

    def checkpoint(self) -> Any:
        self._wait()
        if self._file is None or self._learnt_bytes is None:
            return None
        with naming(self._shown):
            os.fsync(self._file.fileno())
        if not self._leftover or (self._went_on and self._source.endless):
            self._learnt_bytes, self._leftover = os.fstat(self._file.fileno()).st_size, None
        return dict(Written(path=os.path.realpath(self._path), bytes=self._learnt_bytes))

    def _open(self, reader: Reader) -> None:
        runner, roles, path, each = self._runner, reader.roles, self._path, self._source.each
        self._reader, self._stack = reader, runner.stack
        present = {"timestamp": roles.time, "time": roles.axis, "key": roles.keys or each}
        channels = list(map(str, channels_of(runner.model)))
        values = channels or ["value"] if each else roles.value_names
        self._layout = Layout([name for name in present if present[name]], values, channels)
        self._stack.enter_context(naming(self._shown))
        has_header = False
        if is_standard_output(path):
            # Not sys.stdout.buffer, which under PYTHONUNBUFFERED may write only part of what it is given.
            self._file = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
            status = os.fstat(self._file.fileno())
            has_header = runner.resumed and stat.S_ISREG(status.st_mode) and status.st_size > 0
        elif runner.resumed and path.is_file() and "score" in (headings := read_headings(path)):
            has_header = self._continue(headings)
        else:
            # Rows that a state has learnt will not come again, so their scores must outlive a crash.
            as_it_goes = self._source.endless or runner.options.state
            self._file = self._stack.enter_context(open(path, "wb") if as_it_goes else replacing(path))  # noqa: SIM115
            self._learnt_bytes = 0 if runner.options.state and path.is_file() else None
        if not has_header:
            self._write(self._layout.header)
        self._writer = self._stack.enter_context(ThreadPoolExecutor(1))

    def _continue(self, headings: list[str]) -> bool:
        layout, saved = self._layout, self._runner.saved_as(self.name, Written) or Written(path="", bytes=0)
        width = len(layout.columns)
        if not layout.continue_with(headings):
            raise ConfigError(f"{self._path} holds scores with other columns: give --out another file")
        if len(headings) < width:
            say(f"{self._path} keeps the columns that it has; a new file would get more")
        self._file = file = self._stack.enter_context(open(self._path, "r+b"))  # noqa: SIM115
        size = drop_torn_line(file)
        noted = saved.path == os.path.realpath(self._path) and 0 < saved.bytes <= size
        file.seek(saved.bytes - 1 if noted else 0)
        file.readline()
        self._learnt_bytes = file.tell()
        if self._reader.roles.time and self._learnt_bytes < size:
            self._leftover = Leftover(file, len(layout.inputs), len(headings))
        elif noted and not self._source.endless:
            file.truncate()  # rows without timestamps cannot be told apart, but the whole file comes again
        file.seek(0, os.SEEK_END)
        return True

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _add(self, scored: Scored) -> None:
        if self._held is None:
            self._write_rows(self._layout.table(scored))
        else:
            self._held.append(self._layout.table(scored))

    def _write_rows(self, table: pa.Table) -> None:
        if self._leftover:
            table = table.filter(self._leftover.unwritten(self._lines(table)))
        if len(table):
            self._went_on = True
            self._write(self._lines(table))

    def _lines(self, table: pa.Table) -> memoryview:
        return self._layout.lines(table, self._reader.time_unit, self._reader.zoned)

    def _write(self, data: bytes | memoryview) -> None:
        assert self._file
        with naming(self._shown):
            if not write_or_discard(self._file, data) and self._needed:
                self._runner.stop()
