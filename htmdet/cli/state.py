"""`htmdet state`: its options."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from htmdet.cli.options import RulesPath, expanding, rule_options
from htmdet.stream.console import printable, say
lazy from htmdet.stream import state_file
lazy from htmdet.stream.checkpoint import load_checkpoint
lazy from htmdet.stream.state_file import summary

MOST_SERIES = 50

state = typer.Typer(help="Look into a saved state, or change it. What it has learnt is kept.")

File = Annotated[Path, typer.Argument(metavar="FILE", help="The state.")]
Start = Annotated[str, typer.Argument(metavar="START", help="As in 2024-03-04T14:00, or a Unix epoch.")]
End = Annotated[str, typer.Argument(metavar="END")]
Key = Annotated[str | None, typer.Option(metavar="PATTERN", help="Only these series; * matches anything.")]
Channel = Annotated[str | None, typer.Option(metavar="PATTERN", help="Only these channels.")]


class Label(StrEnum):
    NORMAL = "normal"
    INCIDENT = "incident"


@state.command()
def show(
    file: File, as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
) -> None:
    """Its source, columns and rules, how far it has read, and its silences and open incidents."""
    found = summary(load_checkpoint(file))
    if as_json:
        print(json.dumps(found, indent=1))
        return
    series = sorted(found.pop("series"), key=lambda each: not each["incident"])
    _print_fields(found)
    for each in series[:MOST_SERIES]:
        if (key := each.pop("key")) is None:
            _print_fields(each | {"position": None})
        else:
            print(printable(f"series {key}"))
            _print_fields(each, indent=2)
    if len(series) > MOST_SERIES:
        print(f"and {len(series) - MOST_SERIES:,} more series, which --json lists")


@state.command()
def rewind(
    file: File,
    time: Annotated[
        str | None, typer.Argument(metavar="[TIME]", help="The last time to count as seen.")
    ] = None,
    to: Annotated[str | None, typer.Option(metavar="TIME", help="The same.")] = None,
    key: Key = None,
) -> None:
    """Have rows after TIME scored again. Without TIME, forget any position that lies in the future."""
    with state_file.editing(file) as saved:
        moved = state_file.rewind(saved, time := time or to, key)
    if not moved:
        say(f"no series has read past {time}" if time else "no position lies in the future: give a time")
    else:
        say(f"{moved:,} series will take {f'the rows after {time}' if time else 'every row'} as new")


@state.command()
def mark(file: File, start: Start, end: End, label: Label, key: Key = None, channel: Channel = None) -> None:
    """Say that a stretch was normal, so that similar ones stay quiet, or an incident, to unlearn it."""
    with state_file.editing(file) as saved:
        state_file.tell(saved, key, channel, "mark", start, end, label.value)
    say(f"marked {start} to {end} as {label}")


@state.command()
def silence(
    file: File,
    start: Start,
    end: End,
    key: Key = None,
    channel: Channel = None,
    remove: Annotated[bool, typer.Option("--remove", help="Lift the silence instead.")] = False,
) -> None:
    """Raise no alarm and learn nothing from START to END, as for maintenance or a holiday."""
    with state_file.editing(file) as saved:
        state_file.tell(saved, key, channel, "unsilence" if remove else "silence", start, end)
    say(f"{'no longer silent' if remove else 'silent'} from {start} to {end}")


@state.command()
@expanding("changes", rule_options)
def configure(
    file: File,
    changes: dict[str, Any],
    rules: RulesPath = None,
    key: Key = None,
    channel: Channel = None,
) -> None:
    """Change its rules. The word none clears one."""
    with state_file.editing(file) as saved:
        state_file.configure(saved, changes, rules, key, channel)
    say(f"{file} keeps what it has learnt, and has the new rules")


def _print_fields(fields: dict[str, Any], indent: int = 0) -> None:
    for name, value in fields.items():
        if isinstance(value, dict):
            value = [f"{rule} {'none' if setting is None else setting}" for rule, setting in value.items()]
        if isinstance(value, list):
            value = ", ".join(" to ".join(each) if isinstance(each, list) else str(each) for each in value)
        if value:
            print(printable(f"{' ' * indent}{name.replace('_', ' '):13}{value}"))
