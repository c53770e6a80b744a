"""All the incidents of a run, kept for its end."""

from htmdet.alarms.incidents import Event, Incident, all_incidents
from htmdet.stream.interface import Scored, Sink
from htmdet.stream.runner import Runner


class IncidentList(Sink):
    def start(self, runner: Runner) -> None:
        self._runner = runner
        self._events: list[Event] = []

    def write(self, scored: Scored) -> None:
        self._events += (event for event in scored.events if event.kind == "closed")

    @property
    def incidents(self) -> list[Incident]:
        return all_incidents(self._events, self._runner.incidents)
