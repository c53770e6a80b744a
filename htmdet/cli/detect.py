"""`htmdet detect`: its options."""

from pathlib import Path
from typing import Annotated

import typer

from htmdet.cli.options import (
    AMBIGUOUS,
    AlarmsPerDay,
    DayFirst,
    DecimalMark,
    Direction,
    Encoding,
    Events,
    MinChange,
    MinDuration,
    Names,
    NoData,
    Notify,
    ReportPath,
    RulesPath,
    SaveEvery,
    Sensitivity,
    Separator,
    State,
    Timezone,
    given,
    make_hints,
    named_settings,
    option,
)
from htmdet.stream.job import Job
from htmdet.stream.options import RunOptions

Out = Annotated[
    Path | None,
    option("Output", "FILE", "Scores as CSV, or line protocol if it ends in .lp; - for standard output."),
]


def detect(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, JSON Lines, Parquet, Excel or line protocol; - for a live pipe."
        ),
    ],
    out: Out = None,
    report: ReportPath = None,
    events: Events = None,
    notify: Notify = None,
    state: State = None,
    save_every: SaveEvery = 10.0,
    time: Annotated[
        Names, option("Columns", "COL", "Timestamps. Twice for a date and a clock; none for no time.")
    ] = None,
    value: Annotated[Names, option("Columns", "COL", "A column to score. Repeat it for several.")] = None,
    context: Annotated[
        Names, option("Columns", "COL", "A column that informs the prediction but raises no alarm.")
    ] = None,
    key: Annotated[
        Names, option("Columns", "COL", "A column that names each row's series; none for one series.")
    ] = None,
    each: Annotated[
        bool,
        option("Columns", None, "The columns are unrelated: score each as a series of its own.", "--each"),
    ] = False,
    max_keys: Annotated[int | None, option("Columns", "N", "Most series to hold.", min=1)] = None,
    drop_idle: Annotated[
        int | None, option("Columns", "ROWS", "Forget a series that is not among the last ROWS rows.", min=1)
    ] = None,
    direction: Direction = None,
    min_change: MinChange = None,
    min_duration: MinDuration = None,
    no_data: NoData = None,
    sensitivity: Sensitivity = None,
    alarms_per_day: AlarmsPerDay = None,
    timezone: Timezone = None,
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
    day_first: DayFirst = None,
    time_format: Annotated[
        str | None,
        option(AMBIGUOUS, "FORMAT", "As for strptime, or s, ms, us, ns or serial."),
    ] = None,
    decimal: DecimalMark = None,
    separator: Separator = None,
    encoding: Encoding = None,
    sheet: Annotated[str | None, option(AMBIGUOUS, "NAME", "The sheet of a workbook to read.")] = None,
) -> None:
    """Score a file or a live pipe, and list its incidents."""
    hints = make_hints(
        day_first,
        separator,
        time=time or (),
        values=value or (),
        context=context or (),
        keys=key or (),
        time_format=time_format,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        each=each,
    )
    given_rules = given(
        direction=direction,
        min_change=min_change,
        min_duration=min_duration,
        no_data=no_data,
        sensitivity=sensitivity,
        alarms_per_day=alarms_per_day,
        timezone=timezone,
    )
    options = RunOptions(state, save_every, given_rules, rules)
    settings = given(value_range=value_range, seed=seed) | named_settings(changes)
    preset = settings.pop("preset", preset)
    job = Job(file, hints, options, out, report, events, notify or (), preset, settings, max_keys, drop_idle)
    from htmdet.stream.detect import run_job

    raise typer.Exit(run_job(job))
