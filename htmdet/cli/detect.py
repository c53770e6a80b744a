"""`htmdet detect`: its options."""

from pathlib import Path
from typing import Annotated, Any

import typer

from htmdet.cli.options import (
    Events,
    Names,
    Notify,
    ReportPath,
    RulesPath,
    SaveEvery,
    State,
    expanding,
    file_options,
    given,
    named_settings,
    option,
    rule_options,
)
from htmdet.read.hints import Hints
from htmdet.stream.job import Job
from htmdet.stream.options import RunOptions
lazy from htmdet.stream.detect import run_job

Out = Annotated[
    Path | None,
    option("Output", "FILE", "Scores as CSV, or line protocol if it ends in .lp; - for standard output."),
]


@expanding("hints", file_options)
@expanding("given_rules", rule_options)
def detect(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, JSON Lines, Parquet, Excel or line protocol; - for a live pipe."
        ),
    ],
    *,
    out: Out = None,
    report: ReportPath = None,
    events: Events = None,
    notify: Notify = None,
    state: State = None,
    save_every: SaveEvery = 10.0,
    hints: Hints,
    max_keys: Annotated[
        int | None, option("Columns", "N", "Most series to hold; 20,000 by default.", min=1)
    ] = None,
    drop_idle: Annotated[
        int | None, option("Columns", "ROWS", "Forget a series that is not among the last ROWS rows.", min=1)
    ] = None,
    given_rules: dict[str, Any],
    rules: RulesPath = None,
    preset: Annotated[
        str | None, option("Detector", "NAME", "default, first-order, effective-steps or nupic.")
    ] = None,
    value_range: Annotated[
        tuple[float, float] | None,
        option("Detector", "LOW HIGH", "For every preset but the default.", "--range"),
    ] = None,
    seed: Annotated[int | None, option("Detector", "N", "0 by default.")] = None,
    changes: Annotated[
        Names,
        option("Detector", "NAME=VALUE", "Any setting, such as memory.threshold=20. Repeatable.", "--set"),
    ] = None,
) -> None:
    """Score a file or a live pipe, and list its incidents."""
    options = RunOptions(state, save_every, given_rules, rules)
    settings = given(value_range=value_range, seed=seed) | named_settings(changes)
    preset = settings.pop("preset", preset)
    job = Job(file, hints, options, out, report, events, notify or (), preset, settings, max_keys, drop_idle)
    raise typer.Exit(run_job(job))
