"""Looking into a saved state and changing it, for `htmdet state`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from htmdet.alarms.incidents import IncidentTracker
from htmdet.check.timestamps import NO_TIME, check_timestamp
from htmdet.errors import ConfigError, InputError
from htmdet.models.fleet import Fleet
from htmdet.state.lock import owning
from htmdet.stream.checkpoint import Checkpoint, load_checkpoint
from htmdet.stream.rules import InForce, Rulebook, rules_of
from htmdet.stream.rules_file import as_keywords, fits
from htmdet.stream.series import channels_of, series_name, series_of
from htmdet.stream.sinks.scores import ScoreFile
from htmdet.stream.sinks.terminal import describe
from htmdet.stream.sources.clocks import is_to_come
from htmdet.stream.sources.position import Position
from htmdet.stream.sources.table import SIDE_SERIES, Memory, TableSource

PROMETHEUS = "prometheus"


@contextmanager
def editing(path: Path) -> Iterator[Checkpoint]:
    """The state is saved again only if the block ends without an error."""
    path.stat()  # before a lock file is made beside a mistyped name
    with owning(path):
        saved = load_checkpoint(path)
        yield saved
        saved.save(path)


def summary(saved: Checkpoint) -> dict[str, Any]:
    """As JSON data. A position is in UTC if the stamps had a zone, and else as they were written."""
    model, notes, memory = saved.model, saved.notes, _memory(saved)
    places, tracker, rules = (
        Position(memory.position, model).places,
        IncidentTracker(),
        rules_of(model.config),
    )
    tracker.load_json(notes.incidents)
    reached = {name: place.latest for name, place in places.items()}
    followed = notes.parts.get(PROMETHEUS, {})
    if followed.get("learnt_until") is not None:
        reached = {name: followed["learnt_until"] * 10**6 for name, _ in _named_series(model)}
    series = [
        {
            "key": key,
            "position": _text(reached.get(series_name(key), NO_TIME)),
            "rules": {name: to for name, to in rules_of(detector.config).items() if to != rules[name]},
            "silences": [list(map(_text, span)) for span in detector.silences],
            "incident": describe(tracker.open[key]) if key in tracker.open else None,
        }
        for key, detector in series_of(model)
    ]
    return {
        "model": model.kind,
        "preset": model.config.preset,
        "source": notes.source,
        "query": followed.get("query"),
        "key_columns": memory.columns.keys if memory.columns else [],
        "channels": list(channels_of(model)),
        "context": list(getattr(model, "context_channels", ())),
        "rules": {name: setting for name, setting in rules.items() if setting is not None},
        "out": notes.parts.get(ScoreFile.name, {}).get("path"),
        "position": max((each["position"] for each in series if each["position"]), default=None),
        "series": series,
    }


def rewind(saved: Checkpoint, to: str | None, key: str | None) -> int:
    """Make rows after `to` new again; without it, forget positions that are still to come. Returns how many
    series moved."""
    instant, model, parts = check_timestamp(_typed_time(to))[0], saved.model, saved.notes.parts
    if saved.notes.source == PROMETHEUS:
        if key or to is None:
            raise ConfigError("the series of a query share one position: give a time, and no --key")
        followed = parts[PROMETHEUS]
        until = instant // 10**6 // followed["step"] * followed["step"]
        if followed["learnt_until"] is None or followed["learnt_until"] <= until:
            return 0
        followed["learnt_until"] = until
        return len(model)
    memory, moved = _memory(saved), 0
    places = memory.position = Position(memory.position, model).places
    for name, _ in _named_series(model, key):
        own = places.get(name)
        if own and (own.latest > instant if to else is_to_come(own.latest)):
            moved += 1
            for side in SIDE_SERIES if to else SIDE_SERIES[:1]:
                if name + side in places:
                    places[name + side] = places[name + side].rewound(instant if to else None)
    if moved:
        parts[TableSource.name] = memory.model_dump()
        parts.pop(ScoreFile.name, None)  # so that the rows which --out holds are looked for in all of it
    return moved


def configure(
    saved: Checkpoint, rules: Mapping[str, Any], file: Path | None, key: str | None, channel: str | None
) -> None:
    if not (rules or file):
        raise ConfigError("name a rule to change, such as --sensitivity low")
    if key or channel:
        if file:
            raise ConfigError("--rules has its own patterns: leave out --key and --channel")
        tell(saved, key, channel, "configure", **as_keywords(rules))
        return
    rulebook = Rulebook(rules, file, saved.notes.read(Rulebook.name, InForce))
    rulebook.adopt(saved.model, everywhere=True)
    saved.notes.parts[Rulebook.name] = rulebook.checkpoint()


def tell(
    saved: Checkpoint, key: str | None, channel: str | None, method: str, *span: str, **more: Any
) -> None:
    """Call a method of each series and channel that the patterns match, or else of the whole model."""
    channels = [name for name in channels_of(saved.model) if channel and fits(str(name), channel)]
    if channel and not channels:
        raise InputError(f"no channel of the state matches {channel!r}")
    for _, detector in _named_series(saved.model, key) if key else [("", saved.model)]:
        for where in [{"channel": name} for name in channels] or [{}]:
            getattr(detector, method)(*map(_typed_time, span[:2]), *span[2:], **where, **more)


def _named_series(model: Any, pattern: str | None = None) -> list[tuple[str, Any]]:
    named = [(series_name(key), detector) for key, detector in series_of(model)]
    found = [each for each in named if pattern is None or fits(each[0], pattern)]
    if pattern is not None and not (found and isinstance(model, Fleet)):
        raise InputError(f"no key of the state matches {pattern!r}")
    return found


def _memory(saved: Checkpoint) -> Memory:
    return saved.notes.read(TableSource.name, Memory) or Memory()


def _typed_time(text: str | None) -> str | int | None:
    """Digits are a Unix epoch, unless there are as few as in 20240131."""
    return int(text) if text and text.isdecimal() and len(text) > 8 else text


def _text(instant: int) -> str | None:
    return None if instant == NO_TIME else str(pd.Timestamp(instant))
