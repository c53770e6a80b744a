"""A detector's settings under dotted names, as sweep files and --set give them."""

import json
import os
from collections.abc import Mapping
from typing import Any

from htmdet import Config, make_config
from htmdet.cli.options import named_settings
from htmdet.errors import ConfigError
from htmdet.settings import dotted
from nab_runner.own_detector import OwnDetector, make_own_detector

Settings = dict[str, Any]
OFF = "none"  # TOML has no null


def flat(settings: Mapping[str, Any]) -> Settings:
    return dict(dotted(settings))


def configure(settings: Settings, folder: str | os.PathLike[str] = ".") -> Config | OwnDetector:
    """A preset with changes or, if `detector` is among the settings, the user's own with its parameters."""
    given: Settings = {
        name: None if isinstance(value, str) and value == OFF else value for name, value in settings.items()
    }
    if "detector" not in given:
        return make_config(**given)
    if "preset" in given:
        raise ConfigError("give a preset or a detector, not both")
    return make_own_detector(flat(given), folder)


def from_options(preset: str, seed: int, changes: list[str] | None) -> Config:
    settings: Settings = {"preset": preset, "seed": seed, **named_settings(changes)}
    return make_config(**settings)


def to_options(settings: Settings) -> list[str]:
    words = []
    for name, value in settings.items():
        text = OFF if value is None else value if isinstance(value, str) else json.dumps(value, default=float)
        words += [f"--{name}", text] if name in ("preset", "seed") else ["--set", f"{name}={text}"]
    return words
