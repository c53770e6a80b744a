"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

_DATA = "A folder or zip in NAB's layout, or of value,label files. By default NAB's own, downloaded once."
Data = Annotated[Path | None, typer.Option(metavar="PATH", help=_DATA)]
ManyData = Annotated[list[Path] | None, typer.Option(metavar="PATH", help=f"{_DATA} May be repeated.")]
Preset = Annotated[str, typer.Option(help="default, first-order, effective-steps or nupic.")]
OWN = "Your own function, from a stream's values and timestamps to a score for each row."
Seed = Annotated[int, typer.Option(min=0, help="Seed of the detector's random choices.")]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a setting, as in memory.threshold=20, or give your own detector a parameter.",
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. By default all.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
By = Annotated[Literal["category", "file"] | None, typer.Option(help="Also break the score down.")]
