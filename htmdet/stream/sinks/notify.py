"""--notify: which events are news, and their queues' place in the state."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from htmdet.alarms.incidents import Event, Incident
from htmdet.errors import ConfigError
from htmdet.integrations.notify.outbox import Outbox
from htmdet.integrations.notify.receivers import Receiver, Record, fingerprint, make_receiver
from htmdet.stream.console import counted, say
from htmdet.stream.interface import Scored, Sink
from htmdet.stream.runner import Runner
from htmdet.stream.sinks.events import event_record

PATIENCE_SECONDS = 5
"""How long a run that is ending waits for a receiver to take its next event."""


class Saved(BaseModel):
    announced: set[str] = set()
    """The open incidents whose opening has been queued."""
    waiting: dict[str, list[Record]] = {}
    """By the receiver's fingerprint."""


class Notifier(Sink):
    name = "notify"

    def __init__(self, urls: Sequence[str], source_name: str) -> None:
        self._source_name = source_name
        self._receivers: dict[str, Receiver] = {}
        for number, url in enumerate(dict.fromkeys(urls), 1):
            mark = fingerprint(url)
            try:
                self._receivers[mark + str(number) * (mark in self._receivers)] = make_receiver(url)
            except ConfigError as error:
                raise ConfigError(f"--notify{f' number {number}' * (len(urls) > 1)}: {error}") from None
        self._in_history = 0

    def start(self, runner: Runner) -> None:
        self._runner, saved = runner, runner.saved_as(self.name, Saved) or Saved()
        self._announced, self._saved_changes = saved.announced, 0
        self._outboxes = {mark: Outbox(receiver, say) for mark, receiver in self._receivers.items()}
        # A URL that has been mended, or given a new token, takes over what waited for the old one.
        gone = [waiting for mark, waiting in saved.waiting.items() if mark not in self._outboxes]
        orphans = list({record["id"]: record for waiting in gone for record in waiting}.values())
        if orphans and self._outboxes.keys() <= saved.waiting.keys():
            say(f"dropping {counted(len(orphans), 'event')} that waited for a --notify no longer given")
        for mark, outbox in self._outboxes.items():
            runner.stack.callback(outbox.close)
            outbox.put(saved.waiting.get(mark, orphans))

    def write(self, scored: Scored) -> None:
        for event in scored.events:
            if scored.chunk.live:
                self._announce(event.incident)
            if event.kind == "closed" and event.incident.id in self._announced:
                self._announced.remove(event.incident.id)
                self._send(event)
            elif event.kind == "closed":
                self._in_history += 1

    def idle(self, live: bool) -> None:
        for incident in self._runner.incidents.open.values() if live else ():
            self._announce(incident)  # it began in the history, but is going on now
        if self._changes != self._saved_changes:
            self._runner.save_soon()

    def finish(self, interrupted: bool) -> None:
        deadline, changes = time.monotonic() + PATIENCE_SECONDS, self._changes
        while any(self._outboxes.values()) and time.monotonic() < deadline:
            time.sleep(0.02)
            if self._changes != changes and not interrupted:
                deadline, changes = time.monotonic() + PATIENCE_SECONDS, self._changes
        self.idle(live=False)
        fate = f"kept in {state}" if (state := self._runner.options.state) else "lost for want of a --state"
        for outbox in filter(None, self._outboxes.values()):
            say(f"{counted(len(outbox), 'event')} not sent to {outbox.receiver.name}: {fate}")
        if unsent := self._in_history + len({each.id for each in self._open} - self._announced):
            say(f"notified nobody of {counted(unsent, 'incident')} in the history")

    def checkpoint(self) -> Any:
        self._saved_changes = self._changes
        return {
            "announced": [incident.id for incident in self._open if incident.id in self._announced],
            "waiting": {mark: outbox.waiting for mark, outbox in self._outboxes.items()},
        }

    @property
    def _open(self) -> list[Incident]:
        return list(self._runner.incidents.open.values())

    @property
    def _changes(self) -> int:
        return sum(outbox.changes for outbox in self._outboxes.values())

    def _announce(self, incident: Incident) -> None:
        if incident.id not in self._announced:
            self._announced.add(incident.id)
            self._send(Event("opened", incident.alarm, replace(incident, ending="")))

    def _send(self, event: Event) -> None:
        record = event_record(event, self._runner.source, self._source_name)
        for outbox in self._outboxes.values():
            outbox.put([record])
