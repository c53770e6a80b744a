"""What the report and the notebook's figure both draw: the worst series, thinned, and their incidents."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.incidents import Incident
from htmdet.check.timestamps import NO_TIME
from htmdet.models.model import Batch
from htmdet.report.lines import Lines, Span, trace_lines
from htmdet.report.ranking import Series, severity, worst_series
from htmdet.report.rows import RowStore
from htmdet.report.thin import share_out
from htmdet.result import Scores

MOST_INCIDENTS = 5_000


class Drawn(NamedTuple):
    lines: dict[Any, Lines]
    """For each key."""
    incidents: list[tuple[Incident, Span]]
    """Worst first."""


class Drawing:
    """`channels` names the columns of values. `zoned` says that the timestamps came with a zone."""

    def __init__(self, channels: Sequence[Any], zoned: bool = False, timezone: str | None = None) -> None:
        self.channels, self.timezone = list(channels), timezone
        self.zoned, self.timed = zoned or bool(timezone), False
        self._store = RowStore(len(self.channels))

    def add(self, batch: Batch, scores: Scores, numbers: np.ndarray) -> None:
        """Take the next scored rows. `numbers` are those that the incident tracker was given."""
        self._store.add(batch, scores, numbers)
        self.timed = self.timed or bool((batch.times.instant != NO_TIME).any())
        self.zoned = self.zoned or bool((batch.times.instant != batch.times.wall).any())

    def rank(self, incidents: Iterable[Incident]) -> tuple[list[Series], list[Incident]]:
        """Every series, and the incidents of those that have rows here, both worst first."""
        keys = self._store.counts()
        worst = sorted((each for each in incidents if each.key in keys), key=severity, reverse=True)
        return worst_series(keys, self.channels, worst), worst

    def draw(self, chosen: Collection[Series], worst: Sequence[Incident], points: int) -> Drawn:
        """A third of the points go by rank, so the series that come first have most detail."""
        counts = self._store.counts()
        by_rank = 1 / (5 + np.arange(len(chosen)))
        weights = by_rank + 2 * by_rank.sum() / max(len(chosen), 1)
        shares = share_out(points, weights, np.array([counts[series.key] for series in chosen]))
        budgets: dict[Any, dict[int, int]] = defaultdict(dict)
        for (key, channel), share in zip(chosen, shares.tolist(), strict=True):
            budgets[key][channel] = share

        listed = [each for each in worst if each.key in budgets][:MOST_INCIDENTS]
        own = defaultdict(list)
        for incident in listed:
            own[incident.key].append(incident)
        lines = {
            key: trace_lines(
                self._store.pieces(key), counts[key], budget, own[key], self.timed, self.timezone
            )
            for key, budget in budgets.items()
        }
        spans = {key: iter(each.spans) for key, each in lines.items()}
        return Drawn(lines, [(incident, next(spans[incident.key])) for incident in listed])
