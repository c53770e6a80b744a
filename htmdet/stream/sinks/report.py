"""--report: one HTML page of the rows that this run scored."""

from collections.abc import Callable
from pathlib import Path

from htmdet.report.page import Report
from htmdet.state.atomic import replacing
from htmdet.stream.files import naming
from htmdet.stream.interface import Scored
from htmdet.stream.runner import Runner
from htmdet.stream.series import channels_of, timezone_of
from htmdet.stream.sinks.listing import IncidentList
from htmdet.stream.sources.table import TableSource
from htmdet.stream.subsets import only_rows, only_scores


class ReportFile(IncidentList):
    """A run that scores no row leaves the page as it was."""

    def __init__(self, path: Path, title: str, source: TableSource, summary: Callable[[], str]) -> None:
        self._path, self._title, self._source, self._summary = path, title, source, summary
        self._report: Report | None = None
        self._keys: set[object] = set()

    def start(self, runner: Runner) -> None:
        super().start(runner)
        if not self._path.parent.is_dir():  # found out now, not once the rows have been scored
            raise FileNotFoundError(f"{self._path}: its folder does not exist")

    def write(self, scored: Scored) -> None:
        chunk, reader, model = scored.chunk, self._source.reader, self._runner.model
        super().write(scored)
        if not (reader and len(scored.scores) and (chunk.usable is None or chunk.usable.any())):
            return
        if self._report is None:
            channels = channels_of(model) or (["value"] if self._source.each else reader.roles.value_names)
            self._report = Report(self._title, channels, self._source.zoned, timezone_of(model, None))
        self._keys.update(chunk.batch.keys or [None])
        if chunk.usable is None or chunk.usable.all():
            self._report.add(chunk.batch, scored.scores, chunk.numbers)
        else:
            batch, scores = only_rows(chunk.batch, chunk.usable), only_scores(scored.scores, chunk.usable)
            self._report.add(batch, scores, chunk.numbers[chunk.usable])

    def finish(self, interrupted: bool) -> None:
        if self._report:
            drawn = [each for each in self.incidents if each.key in self._keys]
            with naming(self._path), replacing(self._path) as file:
                self._report.write(file, drawn, self._summary())
