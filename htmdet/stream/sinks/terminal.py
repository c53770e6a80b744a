"""Incidents for a person to read, a line each."""

import sys
from collections import Counter
from typing import TextIO

from htmdet.alarms.incidents import Incident
from htmdet.stream.console import counted, printable, write_or_discard
from htmdet.stream.interface import Scored, Sink
from htmdet.stream.runner import Runner


class Terminal(Sink):
    """An incident is listed when it ends. With `at_once`, so is its alarm, if the incident is still open."""

    def __init__(self, stream: TextIO | None = None, at_once: bool = False) -> None:
        self._stream, self._at_once = stream or sys.stdout, at_once
        self._counts: Counter[str] = Counter()

    def start(self, runner: Runner) -> None:
        self._runner = runner

    def write(self, scored: Scored) -> None:
        scores, still_open, lines = scored.scores, self._runner.incidents.open, []
        self._counts.update(
            rows=len(scores), missing=int(scores.missing.sum()), warmup=int(scores.warmup.sum())
        )
        for kind, _, incident in scored.events:
            if kind == "closed":
                self._counts["incidents"] += 1
                lines.append(describe(incident))
            elif self._at_once and incident.key in still_open and still_open[incident.key].id == incident.id:
                lines.append(describe_alarm(incident))
        self._print(lines)

    def finish(self, interrupted: bool) -> None:
        if self._counts["rows"]:
            still_open = sorted(self._runner.incidents.open.values(), key=lambda each: each.alarm[::-1])
            self._counts["incidents"] += len(still_open)
            self._print(list(map(describe, still_open)))

    @property
    def summary(self) -> str:
        counts = self._counts
        parts = [counted(counts["rows"], "row"), counted(counts["incidents"], "incident")]
        parts += [f"{counts['missing']:,} missing"] * bool(counts["missing"])
        judged = counts["incidents"] or counts["rows"] - counts["warmup"] - counts["missing"]
        still_warming = counts["warmup"] and not judged
        return ", ".join(parts) + " (all rows fell in the warm-up, which raises no alarm)" * bool(
            still_warming
        )

    def _print(self, lines: list[str]) -> None:
        if lines and not write_or_discard(self._stream, "\n".join(lines) + "\n") and self._at_once:
            self._runner.stop()


def describe(incident: Incident) -> str:
    notes = [f"began {incident.onset}"] * (str(incident.onset) != str(incident.alarm))
    notes += [incident.ending or "still open"] * (incident.ending != "recovered")
    return f"incident  {incident.alarm} to {incident.end}  {_peak(incident, notes)}"


def describe_alarm(incident: Incident) -> str:
    """For an incident as it stood at its latest alarm."""
    return f"alarm     {incident.end}  {_peak(incident, ['getting worse'] * (incident.alarms > 1))}"


def _peak(incident: Incident, notes: list[str]) -> str:
    peak = incident.peak
    names = "".join(f"{name}: " for name in (incident.key, peak.channel) if name is not None)
    if others := [str(name) for name in incident.channels if name != peak.channel]:
        notes = [f"also {', '.join(others[:5])}" + f" and {len(others) - 5} more" * (len(others) > 5), *notes]
    value = f"  value {peak.value:.10g}" * (peak.value == peak.value)
    return printable(
        f"peak {peak.score:.2f}{value}  {names}{peak.reason}" + f" ({'; '.join(notes)})" * bool(notes)
    )
