"""Options that several subcommands share."""

import functools
import inspect
import tomllib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from htmdet.errors import ConfigError
from htmdet.read.hints import Hints


def option(panel: str, metavar: str | None, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False, **more)


AMBIGUOUS = "When a file is ambiguous"
Names = list[str] | None
ReportPath = Annotated[Path | None, option("Output", "FILE", "Write an HTML page that works offline.")]

State = Annotated[
    Path | None, option("State", "FILE", "Resume from this file, skip rows it has seen, and save to it.")
]
SaveEvery = Annotated[float, option("State", "SECONDS", "Least time between saves of --state.", min=0)]

RulesPath = Annotated[
    Path | None, option("Rules", "FILE", "Rules and silences by pattern, in TOML; reread when it changes.")
]

LabelsPath = Annotated[
    Path | None, option("Labels", "FILE", "A start and an end for each incident, or a label for each row.")
]
LabelColumn = Annotated[
    str | None, option("Labels", "COL", "The label column, in --labels or else in the input.")
]
Ranges = Annotated[
    Names, option("Labels", "START..END", "An incident, in ISO times or rows from 0. Repeat it.", "--range")
]

Events = Annotated[
    Path | None,
    option(
        "Delivery", "FILE", "Append a line of JSON as each incident opens and closes; - for standard output."
    ),
]
Notify = Annotated[
    Names,
    option("Delivery", "URL", "Send new incidents to a webhook, Slack and the like.", envvar="HTMDET_NOTIFY"),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that were not left out. Digits alone are a number, as `--min-duration 3` is three rows."""
    return {
        name: int(value) if isinstance(value, str) and value.isdecimal() else value
        for name, value in options.items()
        if value is not None
    }


def named_settings(changes: Names) -> dict[str, Any]:
    """Each change is NAME=VALUE. A value is read as in TOML, but text needs no quotes, and none is None."""
    settings: dict[str, Any] = {}
    for change in changes or ():
        name, equals, text = (part.strip() for part in change.partition("="))
        if not equals:
            raise ConfigError(f"--set takes NAME=VALUE, as in memory.threshold=20, not {change!r}")
        settings[name] = None if text == "none" else text
        with suppress(tomllib.TOMLDecodeError):
            settings[name] = tomllib.loads(f"value = {text}")["value"]
    return settings


def rule_options(
    direction: Annotated[
        str | None, option("Rules", "WAY", "Alarm only on values that are up, or down; or both.")
    ] = None,
    min_change: Annotated[
        str | None, option("Rules", "SIZE", "Least distance from the expected value, such as 5 or 10%.")
    ] = None,
    min_duration: Annotated[
        str | None,
        option("Rules", "SPAN", "How long it must stay wrong, such as 20min, or a number of rows."),
    ] = None,
    no_data: Annotated[
        str | None, option("Rules", "SPAN", "Alarm when no value has come for this long: 30min.")
    ] = None,
    sensitivity: Annotated[
        str | None, option("Rules", "LEVEL", "low, default or high, or a number from 0 to 1.")
    ] = None,
    alarms_per_day: Annotated[
        str | None, option("Rules", "N", "Move the threshold to give about this many.")
    ] = None,
    timezone: Annotated[
        str | None,
        option("Rules", "ZONE", "Whose clock the series follow, such as Europe/Berlin, for UTC stamps."),
    ] = None,
) -> dict[str, Any]:
    return given(**locals())


def file_options(
    time: Annotated[
        Names, option("Columns", "COL", "Timestamps. Twice for a date and a clock; none for no time.")
    ] = None,
    values: Annotated[
        Names, option("Columns", "COL", "A column to score. Repeat it for several.", "--value")
    ] = None,
    context: Annotated[
        Names, option("Columns", "COL", "A column that informs the prediction but raises no alarm.")
    ] = None,
    keys: Annotated[
        Names,
        option("Columns", "COL", "A column that names each row's series; none for one series.", "--key"),
    ] = None,
    each: Annotated[
        bool,
        option("Columns", None, "The columns are unrelated: score each as a series of its own.", "--each"),
    ] = False,
    day_first: Annotated[
        bool | None, option(AMBIGUOUS, None, "How to read 01/02/2024.", "--day-first/--month-first")
    ] = None,
    time_format: Annotated[
        str | None, option(AMBIGUOUS, "FORMAT", "As for strptime, or s, ms, us, ns or serial.")
    ] = None,
    decimal: Annotated[str | None, option(AMBIGUOUS, "MARK", "The decimal mark: . or ,")] = None,
    separator: Annotated[
        str | None, option(AMBIGUOUS, "CHAR", "What parts the columns: a character, or tab.")
    ] = None,
    encoding: Annotated[
        str | None, option(AMBIGUOUS, "NAME", "UTF-8, UTF-16 and Windows-1252 need no option.")
    ] = None,
    sheet: Annotated[str | None, option(AMBIGUOUS, "NAME", "The sheet of a workbook to read.")] = None,
) -> Hints:
    date_order = {True: "dmy", False: "mdy", None: None}[day_first]
    separator = "\t" if separator in ("tab", r"\t") else separator
    columns = time or (), values or (), context or (), keys or ()
    return Hints(*columns, date_order, time_format, decimal, separator, encoding, sheet, each)


def expanding(name: str, group: Callable[..., Any], without: Collection[str] = ()) -> Callable[[Any], Any]:
    """Give a command the options of `group` in place of its parameter `name`, which gets their result."""
    shared = [each for each in inspect.signature(group).parameters.values() if each.name not in without]

    def decorate(command: Any) -> Any:
        @functools.wraps(command)
        def expanded(**options: Any) -> Any:
            gathered = group(**{each.name: options.pop(each.name) for each in shared})
            return command(**options, **{name: gathered})

        own = inspect.signature(command).parameters.values()
        parameters = (new for each in own for new in (shared if each.name == name else [each]))
        signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
        expanded.__signature__ = signature  # type: ignore[attr-defined]
        return expanded

    return decorate
