"""The user's rules, from options and from a rules file, kept in force on a model.

The options and the model's own settings are the base. The file lies over it, so a rule that leaves the
file gives way to the base again.
"""

import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from htmdet.alarms.settings import RULES
from htmdet.config import Config
from htmdet.errors import HtmdetError
from htmdet.models.fleet import Fleet
from htmdet.presets import make_config
from htmdet.stream.console import say
from htmdet.stream.interface import Part
from htmdet.stream.rules_file import RulesFile, as_keywords, read_rules
from htmdet.stream.series import channels_of, configs_of, key_text, series_of

LOOK_EVERY = 1.0  # seconds


class InForce(BaseModel):
    """What the state keeps."""

    file: RulesFile = RulesFile()
    base: dict[str, Any] = {}
    value_name: str | None = None


class Rulebook(Part):
    name = "rules"

    def __init__(self, given: Mapping[str, Any], path: Path | None, saved: InForce | None) -> None:
        self.given, self._path = as_keywords(given), path
        saved = saved or InForce()
        self._applied, self._base, self._value_name = saved.file, saved.base, saved.value_name
        self._look_at, self._version = 0.0, _version(path)
        self._wanted = read_rules(path) if path else self._applied

    def adopt(self, model: Any, value_name: str | None = None, everywhere: bool = False) -> list[str]:
        """Returns what it changed, in words. `everywhere` overrides even what single series were told."""
        self._model, self._value_name = model, value_name or self._value_name
        if not self._base:
            self._base = rules_of(model.config)
        before, after = rules_of(model.config), rules_of(make_config(model.config, **self.given))
        changed = {
            name: value for name, value in self.given.items() if everywhere or before[name] != after[name]
        }
        self._base |= {name: after[name] for name in self.given}
        if changed:  # which reaches every key and channel, so the file's patterns must go on again
            model.configure(**changed)
        changes = [
            f"--{name.replace('_', '-')} {'none' if to is None else to}" for name, to in changed.items()
        ]
        wanted = self._wanted.without(self.given)
        changes += [f"the rules of {self._path}"] * (self._path is not None and wanted != self._applied)
        if changes or wanted != self._applied:
            self._change(self._applied, wanted)
        return changes

    def admit(self, keys: Iterable[Any]) -> None:
        """Give the keys that a fleet is about to meet their own rules."""
        if any(entry.key or entry.channel for entry in (*self._applied.rule, *self._applied.silence)):
            for key in keys:
                if key not in self._model:
                    self._model.add(key)
                    self._change_series(key, RulesFile(), self._applied)

    def reread(self) -> bool:
        """Follow the file if it has changed. Returns whether the rules did."""
        if not self._path or time.monotonic() < self._look_at:
            return False
        self._look_at = time.monotonic() + LOOK_EVERY
        if (version := _version(self._path)) == self._version:
            return False
        if version and 0 <= time.time() - version[0] < LOOK_EVERY / 4:  # an editor may be halfway through
            return False
        self._version, old, new = version, self._applied, None
        try:
            new = read_rules(self._path).without(self.given)
            self._change(old, new)
        except (HtmdetError, OSError) as error:
            if new:
                self._change(new, old)
            say(f"keeping the rules in force: {error}")
            return False
        say(f"reread {self._path}")
        return True

    @property
    def needs_time(self) -> bool:
        """Whether any rule, of any series, runs on the clock."""
        configs = [
            self._model.config,
            *(own for _, each in series_of(self._model) for own in configs_of(each)),
        ]
        configs += [make_config(**as_keywords(rule.settings)) for rule in self._applied.rule]
        return any(config.alarm.needs_time for config in configs)

    def report_unused(self) -> None:
        """A pattern that matches nothing is most likely mistyped."""
        keys = list(map(key_text, self._model)) if isinstance(self._model, Fleet) else [None]
        channels = [str(name) for name in channels_of(self._model) or [self._value_name]]
        for entry in (*self._applied.rule, *self._applied.silence) if self._path else ():
            if not entry.matches_any(keys, channels):
                patterns = entry.model_dump(include={"key", "channel"}, exclude_none=True).items()
                named = " and ".join(f"{name} {pattern!r}" for name, pattern in patterns)
                say(f"{self._path}: no series matches {named}")

    def checkpoint(self) -> Any:
        file = self._applied.model_dump(mode="json", exclude_defaults=True)
        return {"file": file, "base": self._base, "value_name": self._value_name}

    def _change(self, old: RulesFile, new: RulesFile) -> None:
        model, gone = self._model, [each for each in old.silence if each not in new.silence]
        if rules := self._rules(old.settings, new.settings):
            model.configure(**rules)
        for silence in gone:
            if not (silence.key or silence.channel):
                model.unsilence(silence.start, silence.end)
        for silence in new.silence:
            if not (silence.key or silence.channel):
                model.silence(silence.start, silence.end)
        for key in list(model) if isinstance(model, Fleet) else [None]:
            self._change_series(key, old, new)
        self._applied = new

    def _change_series(self, key: Any, old: RulesFile, new: RulesFile) -> None:
        """Apply the entries that have a pattern: to the series as a whole, then to each channel."""
        text, channels = None if key is None else key_text(key), channels_of(self._model)
        detector = self._model if key is None else self._model[key]
        floor = {**self._base, **new.settings}
        whole = None if channels else self._value_name
        for channel in (None, *channels):
            name, where = (whole, {}) if channel is None else (str(channel), {"channel": channel})
            before, after = (each.matching(text, name, exactly=bool(where)) for each in (old, new))
            if rules := self._rules(before.settings, after.settings, floor):
                detector.configure(**rules, **where)
            if channel is None:
                floor |= after.settings
            for silence in before.silence:
                if silence not in after.silence:
                    detector.unsilence(silence.start, silence.end, **where)
            for silence in after.silence:
                detector.silence(silence.start, silence.end, **where)

    def _rules(
        self, old: Mapping[str, Any], new: Mapping[str, Any], floor: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        return as_keywords({name: (floor or self._base)[name] for name in old} | dict(new))


def rules_of(config: Config) -> dict[str, Any]:
    """As keywords of `configure`, in plain JSON types."""
    settings = config.model_dump(mode="json")
    found = {**settings, **settings["alarm"], "alarms_per_day": settings["alarm"]["per_day"]}
    return {name: found[name] for name in RULES}


def _version(path: Path | None) -> tuple[float, int, int] | None:
    try:
        status = os.stat(path) if path else None
    except OSError:
        return None
    return status and (status.st_mtime, status.st_size, status.st_ino)
