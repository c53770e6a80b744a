"""One key's rows as lines to draw. `x` is milliseconds since 1970 in UTC, or else the row's number."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet.alarms.incidents import Incident, Moment
from htmdet.check.order import sort_times
from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.report.rows import BAND
from htmdet.report.thin import POINTS_IN_BUCKET, after_gap, near, outline

COLUMNS = ("x", "value", *BAND, "score", "threshold")
MILLISECOND = 10**6
WIDEST_MARGIN = 500  # rows
LEAST_POINTS = 16


class Span(NamedTuple):
    onset: float
    peak: float
    end: float


class Lines(NamedTuple):
    rows: int
    """How many the key has."""
    channels: dict[int, np.ndarray]
    """For each channel, [COLUMNS, point] in order of x. A NaN value breaks the line."""
    thinned: set[int]
    clock: list[tuple[float, float]]
    """Each x from which the local clock has another offset from UTC, and that offset in milliseconds."""
    warmup: list[float]
    """Its first and last x, if any row fell in it."""
    spans: list[Span]
    """For each incident."""


def trace_lines(
    pieces: Iterable[np.ndarray],
    rows: int,
    budgets: Mapping[int, int],
    incidents: Sequence[Incident],
    timed: bool,
    timezone: str | None,
) -> Lines:
    """`pieces` hold `rows` records. `budgets` are in points, by channel. `incidents` are worst first."""
    moments = [moment for each in incidents for moment in (each.onset, each.peak.at, each.end)]
    landmarks = np.array([_place(moment, timed) for moment in moments], float)
    landmark_rows = np.array([moment.row for moment in moments], int)
    plans = {channel: _plan(rows, budget, len(incidents)) for channel, budget in budgets.items()}
    parts: dict[int, list[np.ndarray]] = {channel: [] for channel in budgets}
    clock, warmup, latest, before = _Clock(), [], NO_TIME, np.empty(0)
    for records in pieces:
        x = records["row"].astype(float)
        if timed:
            instants = _filled(records["instant"], latest)
            if (latest := instants[-1]) == NO_TIME:
                continue
            x = instants / MILLISECOND
            for at in np.flatnonzero(np.isnan(landmarks)):  # a row with no time is drawn at the last known
                landmarks[at] = np.append(x[records["row"] == landmark_rows[at]], np.nan)[0]
        order = np.argsort(x, kind="stable")
        records, x = records.take(order), x[order]
        clock.add(records, timezone)
        warm = x[records["warmup"]]
        warmup += [*warm[:1].tolist(), *warm[-1:].tolist()]

        gaps = after_gap(np.append(before, x)) - len(before) if timed else np.empty(0, int)
        gap_x = (np.append(before, x)[gaps + len(before) - 1] + x[gaps]) / 2
        before, x = x[-1:], np.insert(x, gaps, gap_x)
        score, threshold = (np.insert(records[name], gaps, np.nan) for name in ("score", "threshold"))
        for channel, (bucket, margins) in plans.items():
            own = [np.insert(records[name][:, channel], gaps, np.nan) for name in ("value", *BAND)]
            kept = outline(x, own[0], score, bucket) | near(x, landmarks, margins)
            parts[channel].append(np.array([each[kept] for each in (x, *own, score, threshold)]))

    joined = {channel: np.hstack([np.empty((len(COLUMNS), 0)), *each]) for channel, each in parts.items()}
    first = min(line[0].min(initial=np.inf) for line in joined.values()) if len(before) else 0
    return Lines(
        rows,
        {channel: line[:, np.argsort(line[0], kind="stable")] for channel, line in joined.items()},
        {channel for channel, (bucket, _) in plans.items() if bucket > POINTS_IN_BUCKET},
        clock.changes(),
        [min(warmup), max(warmup)] if warmup else [],
        [Span(*each) for each in np.where(np.isnan(landmarks), first, landmarks).reshape(-1, 3).tolist()],
    )


def main_span(x: np.ndarray) -> list[float]:
    """The first and last x, without a few stray times that would squeeze the rest into a sliver."""
    if not len(x):
        return [0, 1]
    edge = len(x) // 20
    reach = 10 * (x[-1 - edge] - x[edge]) or np.inf
    inside = x[(x >= x[edge] - reach) & (x <= x[-1 - edge] + reach)]
    return [float(inside[0]), float(inside[-1])]


def _place(moment: Moment, timed: bool) -> float:
    if not timed:
        return moment.row
    return np.nan if moment.instant == NO_TIME else float(moment.instant) / MILLISECOND


def _filled(instants: np.ndarray, latest: int) -> np.ndarray:
    return sort_times(instants, instants[(instants != NO_TIME).argmax()] if latest == NO_TIME else latest)


def _plan(rows: int, budget: int, incidents: int) -> tuple[int, np.ndarray]:
    """The outline's bucket, and the margin of each landmark. Incidents may take half the budget."""
    weights = 1 / np.arange(1, incidents + 1).repeat(3)
    margins = np.minimum(budget / 4 * weights / weights.sum(), WIDEST_MARGIN).astype(int)
    if rows <= budget:
        return 1, margins
    return -(-POINTS_IN_BUCKET * rows // max(budget - 2 * int(margins.sum()), LEAST_POINTS)), margins


class _Clock:
    """Notes where the offset from UTC changes."""

    def __init__(self) -> None:
        self._changes: list[tuple[int, int]] = []
        self._mixed = False

    def add(self, records: np.ndarray, timezone: str | None) -> None:
        timed = records["instant"] != NO_TIME
        instants, walls = records["instant"][timed], records["wall"][timed]
        if self._mixed or not len(instants):
            return
        if timezone:
            local = pd.DatetimeIndex(instants.view("M8[ns]"), tz="UTC").tz_convert(timezone)
            walls = local.tz_localize(None).to_numpy().view(np.int64)
        offsets = walls - instants
        for at in np.flatnonzero(np.diff(offsets, prepend=self._changes[-1][1] if self._changes else -1)):
            self._changes.append((int(instants[at]), int(offsets[at])))
            # No clock changes twice in a day: these stamps come from several zones.
            if len(self._changes) > 2 and self._changes[-1][0] - self._changes[-2][0] < DAY:
                self._mixed = True
                break

    def changes(self) -> list[tuple[float, float]]:
        changes = [(0, 0)] if self._mixed or not self._changes else sorted(self._changes)
        return [(instant / MILLISECOND, offset / MILLISECOND) for instant, offset in changes]
