"""Where scored rows go: the CSV, the list of incidents and the report."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import pyarrow as pa

from htmdet.cli.job import STANDARD, Job
from htmdet.cli.stop import Stopped
from htmdet.read.rows import array
from htmdet.read.source import Source
from htmdet.read.spool import Spool
from htmdet.state.atomic import replacing
from htmdet.write.incidents import Incident, IncidentTracker, describe
from htmdet.write.scores import csv_header, csv_lines
from htmdet.write.tracking import track


class Outputs:
    """Writes on a thread of its own while the detector, free of the interpreter lock, takes the next rows."""

    def __init__(self, job: Job, source: Source, threshold: float, stack: ExitStack) -> None:
        self.source = source
        self.incidents: list[Incident] = []
        self._counts: Counter[str] = Counter()
        self._names = source.roles.value_names
        self._tracker = IncidentTracker(threshold)
        self._abandoned, self._worth_finishing = False, bool(job.report and not job.state)
        self._csv: BinaryIO | None = None
        self._on_stdout = is_standard_output(job.out) if job.out else not sys.stdout.isatty()
        if self._on_stdout:
            # Not sys.stdout.buffer, which under PYTHONUNBUFFERED may write only part of what it is given.
            self._csv = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
        elif job.out:
            # Rows that a saved state has learnt will not come again, so their scores must outlive a crash.
            as_it_goes = source.live or job.state
            self._csv = stack.enter_context(open(job.out, "wb") if as_it_goes else replacing(job.out))  # noqa: SIM115
        self._held = Spool() if self._csv and source.reordered else None
        self._report = None
        if job.report:
            from htmdet.write.report import Report

            self._report = Report(
                "standard input" if job.input == STANDARD else job.input.name, self._names, threshold
            )
            self._page = stack.enter_context(replacing(job.report))
        self._write(csv_header(source.roles))
        self._writer = stack.enter_context(ThreadPoolExecutor(1))
        self._writing: Future[None] | None = None

    @property
    def holds_rows_back(self) -> bool:
        return self._held is not None

    def add(self, scored: pa.Table) -> None:
        self.wait()
        self._writing = self._writer.submit(self._add, scored)

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    def check(self) -> None:
        """Raise what the writer has met, without waiting for it."""
        if self._abandoned:
            raise Stopped(exit_code=0)
        if self._writing and self._writing.done():
            self._writing.result()

    def finish(self) -> None:
        self.wait()
        for rows in self.source.in_input_order(self._held) if self._held else ():
            self._write_rows(rows)
        self._announce([], self._tracker.close_all())
        self.incidents.sort(key=lambda incident: (incident.start.instant, incident.start.row))
        if self._report:
            self._report.write(self._page, self.incidents, self.summary)

    @property
    def summary(self) -> str:
        counts = self._counts
        parts = [counted(counts["rows"], "row"), counted(counts["incidents"], "incident")]
        parts += [f"{counts['missing']:,} missing"] * bool(counts["missing"])
        still_warming = counts["warmup"] and counts["warmup"] + counts["missing"] == counts["rows"]
        return ", ".join(parts) + (
            " (all rows fell in the warm-up, which raises no alarm)" if still_warming else ""
        )

    def _add(self, scored: pa.Table) -> None:
        if self._held is not None:
            self._held.append(scored)
        else:
            self._write_rows(scored)
        if self._report:
            self._report.add(scored)
        self._counts.update(
            {name: int(array(scored, name).sum()) for name in ("missing", "warmup")}, rows=len(scored)
        )
        self._announce(*track(self._tracker, scored, self._names))

    def _write_rows(self, rows: pa.Table) -> None:
        if self._csv:
            self._write(
                csv_lines(rows, self.source.time_unit if self.source.roles.time else None, self.source.zoned)
            )

    def _write(self, data: bytes | memoryview) -> None:
        if self._csv:
            with self._minding_reader(self._csv):
                self._csv.write(data)
                self._csv.flush()

    @contextmanager
    def _minding_reader(self, stream: IO[Any]) -> Iterator[None]:
        """A reader that goes away, as `head` does, must not cost the other outputs."""
        try:
            yield
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            self._abandoned |= self.source.live or (stream is self._csv and not self._worth_finishing)

    def _announce(self, opened: list[Incident], closed: list[Incident]) -> None:
        lines = [describe(incident) for incident in closed]
        if self.source.live:
            lines += [
                describe(each, ongoing=True) for each in opened if self._tracker.open.get(each.key) is each
            ]
        if lines:
            with self._minding_reader(stream := sys.stderr if self._on_stdout else sys.stdout):
                print("\n".join(lines), file=stream, flush=True)
        self._counts["incidents"] += len(closed)
        if self._report or not self.source.live:
            self.incidents += closed


def is_standard_output(path: Path) -> bool:
    return path == STANDARD or (
        path.exists()
        and str(path) != os.devnull
        and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
