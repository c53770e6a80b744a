"""The format of a --rules file, which docs/rules.md describes."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from htmdet.alarms.settings import RULES
from htmdet.errors import ConfigError
from htmdet.presets import make_config
from htmdet.settings import insist

OFF = "none"  # TOML has no null


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    key: str | None = None
    channel: str | None = None

    def matches_any(self, keys: Sequence[str | None], channels: Sequence[str | None]) -> bool:
        return all(
            pattern is None or any(name is not None and fits(name, pattern) for name in names)
            for pattern, names in ((self.key, keys), (self.channel, channels))
        )


class Rule(Entry):
    model_config = ConfigDict(extra="allow")

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.settings:
            insist(name in RULES, f"there is no rule {name!r}; choose from {', '.join(RULES)}")
        make_config(**as_keywords(self.settings))
        return self


class Silence(Entry):
    start: datetime
    end: datetime

    @model_validator(mode="after")
    def _check(self) -> Self:
        insist(
            (self.start.tzinfo is None) == (self.end.tzinfo is None), "give both times an offset, or neither"
        )
        insist(self.start <= self.end, "it ends before it starts")
        return self


class RulesFile(Rule):
    """Its own settings hold for every series. Of the entries that match a series, the last one wins."""

    rule: tuple[Rule, ...] = ()
    silence: tuple[Silence, ...] = ()

    @model_validator(mode="after")
    def _check_patterns(self) -> Self:
        insist(not (self.key or self.channel), "a key or a channel belongs under [[rule]] or [[silence]]")
        insist(all(each.key or each.channel for each in self.rule), "each [[rule]] needs a key or a channel")
        return self

    def without(self, names: Collection[str]) -> Self:
        kept = {name: value for name, value in self.settings.items() if name not in names}
        return self.model_construct(rule=self.rule, silence=self.silence, **kept)

    def matching(self, key: str | None, channel: str | None, exactly: bool) -> Self:
        """What the patterns say of one series; with `exactly`, only those that name channels."""

        def applies(entry: Entry) -> bool:
            return bool(entry.channel or (entry.key and not exactly)) and entry.matches_any([key], [channel])

        settings = {
            name: value for each in filter(applies, self.rule) for name, value in each.settings.items()
        }
        return self.model_construct(silence=tuple(filter(applies, self.silence)), **settings)


def fits(name: str, pattern: str) -> bool:
    """Only * and ? are special, since names such as `load [%]` hold brackets."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def as_keywords(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: None if value == OFF else value for name, value in settings.items()}


def read_rules(path: Path) -> RulesFile:
    try:
        return RulesFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path} is not TOML: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{path}: {place}: {cause}" if place else f"{path}: {cause}") from None
