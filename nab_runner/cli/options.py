"""Options that several subcommands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from htmdet.errors import ConfigError

_DATA = "A corpus in NAB's layout. By default NAB's own, downloaded once."
Data = Annotated[Path | None, typer.Option(metavar="DIR", help=_DATA)]
ManyData = Annotated[list[Path] | None, typer.Option(metavar="DIR", help=f"{_DATA} May be repeated.")]
Preset = Annotated[str, typer.Option(help="default, first-order, effective-steps or nupic.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the detector's random choices.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, as in memory.threshold=20."),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. By default all.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
By = Annotated[Literal["category", "file"] | None, typer.Option(help="Also break the score down.")]


def parse_changes(changes: list[str] | None) -> dict[str, Any]:
    """A value is read as in a sweep file, but text needs no quotes."""
    settings = {}
    for change in changes or []:
        name, equals, value = (part.strip() for part in change.partition("="))
        if not equals or name == "preset":
            raise ConfigError(f"--set takes NAME=VALUE, as in memory.threshold=20, not {change!r}")
        try:
            settings[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name] = value
    return settings
