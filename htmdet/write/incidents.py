"""Alarms gathered into incidents, chunk by chunk, for any number of streams."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.check.timestamps import NO_TIME, Times

QUIET_ROWS = 40


class Moment(NamedTuple):
    row: int
    instant: int
    wall: int

    def __str__(self) -> str:
        return f"row {self.row:,}" if self.wall == NO_TIME else str(pd.Timestamp(self.wall))


@dataclass
class Incident:
    """From an alarm to the last high score. The reason is that of the last alarm to set a peak."""

    key: Hashable
    start: Moment
    end: Moment
    peak: Moment
    score: float = -1.0
    value: float = np.nan
    reason: str = ""
    channel: str | None = None
    alarms: int = 0


class IncidentTracker:
    """An alarm opens an incident. `quiet_rows` rows of its stream that score under `threshold` close it."""

    def __init__(self, threshold: float, quiet_rows: int = QUIET_ROWS) -> None:
        self.threshold, self.quiet_rows = threshold, quiet_rows
        self.open: dict[Hashable, Incident] = {}
        self._quiet: dict[Hashable, int] = {}

    def add(
        self,
        key: Hashable,
        score: np.ndarray,
        alarm: np.ndarray,
        reason: Sequence[str] | Any,
        values: np.ndarray,
        times: Times,
        rows: np.ndarray | None = None,
        channel: Sequence[str] | Any = None,
    ) -> tuple[list[Incident], list[Incident]]:
        """Take one stream's next rows. Returns the incidents that they opened, and those that they closed.

        `reason` and `channel` are indexed by position. `rows` numbers the rows, to name those with no time.
        """
        opened, closed = [], []
        incident = self.open.pop(key, None)
        last = -1 - self._quiet.pop(key, 0)
        for at in np.flatnonzero(alarm | (score >= self.threshold)).tolist():
            if incident and at - last > self.quiet_rows:
                closed.append(incident)
                incident = None
            if not (incident or alarm[at]):
                continue
            moment = Moment(0 if rows is None else int(rows[at]), int(times.instant[at]), int(times.wall[at]))
            if not incident:
                incident = Incident(key, moment, moment, moment)
                opened.append(incident)
            incident.end, last = moment, at
            incident.alarms += bool(alarm[at])
            blamed = None if channel is None else channel[at]
            if score[at] > incident.score and (alarm[at] or blamed == incident.channel):
                incident.peak, incident.score, incident.value = moment, float(score[at]), float(values[at])
                if alarm[at]:
                    incident.reason, incident.channel = str(reason[at]), blamed
        if incident and len(score) - last > self.quiet_rows:
            closed.append(incident)
        elif incident:
            self.open[key], self._quiet[key] = incident, len(score) - 1 - last
        return opened, closed

    def close(self, key: Hashable) -> Incident | None:
        """End a stream, and give the incident that it was in."""
        self._quiet.pop(key, None)
        return self.open.pop(key, None)

    def close_all(self) -> list[Incident]:
        self._quiet.clear()
        closed, self.open = list(self.open.values()), {}
        return closed


def printable(text: object) -> str:
    """Text from a file, with nothing in it that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def describe(incident: Incident, ongoing: bool = False) -> str:
    """One line: start, end, peak and reason."""
    names = "".join(f"{printable(name)}: " for name in (incident.key, incident.channel) if name is not None)
    span = f"alarm     {incident.start}" if ongoing else f"incident  {incident.start} to {incident.end}"
    return f"{span}  peak {incident.score:.2f}  value {incident.value:.6g}  {names}{incident.reason}"
