"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from htmdet.read.hints import Hints


def option(panel: str, metavar: str | None, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False, **more)


AMBIGUOUS = "When a file is ambiguous"
Names = list[str] | None
ReportPath = Annotated[Path | None, option("Output", "FILE", "Write an HTML page that works offline.")]
DayFirst = Annotated[
    bool | None, option(AMBIGUOUS, None, "How to read 01/02/2024.", "--day-first/--month-first")
]
DecimalMark = Annotated[str | None, option(AMBIGUOUS, "MARK", "The decimal mark: . or ,")]
Separator = Annotated[str | None, option(AMBIGUOUS, "CHAR", "What parts the columns: a character, or tab.")]
Encoding = Annotated[
    str | None, option(AMBIGUOUS, "NAME", "UTF-8 by default, or what a byte-order mark says.")
]


def make_hints(day_first: bool | None, separator: str | None, **as_given: Any) -> Hints:
    return Hints(
        date_order={True: "dmy", False: "mdy", None: None}[day_first],
        separator="\t" if separator in ("tab", r"\t") else separator,
        **as_given,
    )
