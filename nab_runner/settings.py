"""A detector's settings under dotted names, as sweep files and --set give them."""

import contextlib
import json
import tomllib
from collections.abc import Mapping
from typing import Any

from htmdet import Config, make_config
from htmdet.errors import ConfigError

Settings = dict[str, Any]
OFF = "none"  # TOML has no null


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for name, value in settings.items():
        flat |= dotted(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


def configure(settings: Settings) -> Config:
    given: Settings = {name: None if value == OFF else value for name, value in settings.items()}
    return make_config(**given)


def from_options(preset: str, seed: int, changes: list[str] | None) -> Config:
    """Each change is NAME=VALUE. A value is read as in a sweep file, but text needs no quotes."""
    settings: Settings = {"preset": preset, "seed": seed}
    for change in changes or []:
        name, equals, settings[name] = (part.strip() for part in change.partition("="))
        if not equals:
            raise ConfigError(f"--set takes NAME=VALUE, as in memory.threshold=20, not {change!r}")
        with contextlib.suppress(tomllib.TOMLDecodeError):
            settings[name] = tomllib.loads(f"value = {settings[name]}")["value"]
    return configure(settings)


def to_options(settings: Settings) -> list[str]:
    words = []
    for name, value in settings.items():
        text = OFF if value is None else value if isinstance(value, str) else json.dumps(value, default=float)
        words += [f"--{name}", text] if name in ("preset", "seed") else ["--set", f"{name}={text}"]
    return words
