"""The sinks of --events and --notify."""

from collections.abc import Sequence
from pathlib import Path

from htmdet.stream.interface import Sink
from htmdet.stream.sinks.events import EventLog
lazy from htmdet.stream.sinks.notify import Notifier


def delivery_sinks(events: Path | None, notify: Sequence[str], source_name: str) -> list[Sink]:
    sinks: list[Sink] = [EventLog(events, source_name)] if events else []
    if notify:
        sinks.append(Notifier(notify, source_name))
    return sinks
