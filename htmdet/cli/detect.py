"""`htmdet detect`: its options."""

from pathlib import Path
from typing import Annotated

import typer

from htmdet.cli.job import Job
from htmdet.cli.options import (
    AMBIGUOUS,
    DayFirst,
    DecimalMark,
    Encoding,
    Names,
    ReportPath,
    Separator,
    make_hints,
    option,
)
from htmdet.cli.stop import deferring_signals

Out = Annotated[
    Path | None, option("Output", "FILE", "Write a score for each row, as CSV; - for standard output.")
]


def detect(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON Lines or Parquet; - for a live pipe.")
    ],
    out: Out = None,
    report: ReportPath = None,
    state: Annotated[
        Path | None, option("Output", "FILE", "Resume from this file, skip rows it has seen, and save to it.")
    ] = None,
    save_every: Annotated[
        float, option("Output", "SECONDS", "Time between saves of --state; 10 by default.", min=0)
    ] = 10.0,
    time: Annotated[
        Names, option("Columns", "COL", "Timestamps. Twice for a date and a clock; none for no time.")
    ] = None,
    value: Annotated[Names, option("Columns", "COL", "A column to score. Repeat it for several.")] = None,
    context: Annotated[
        Names, option("Columns", "COL", "A column that informs the prediction but raises no alarm.")
    ] = None,
    key: Annotated[Names, option("Columns", "COL", "A column that names each row's series.")] = None,
    max_keys: Annotated[int | None, option("Columns", "N", "Most series to hold.", min=1)] = None,
    drop_idle: Annotated[
        int | None, option("Columns", "ROWS", "Forget a series that is not among the last ROWS rows.", min=1)
    ] = None,
    sensitivity: Annotated[
        str | None, option("Detector", "LEVEL", "low, default or high, or a number from 0 to 1.")
    ] = None,
    alarms_per_day: Annotated[
        float | None, option("Detector", "N", "Move the threshold to give about this many.")
    ] = None,
    preset: Annotated[
        str | None, option("Detector", "NAME", "default, first-order, effective-steps or nupic.")
    ] = None,
    value_range: Annotated[
        tuple[float, float] | None,
        option("Detector", "LOW HIGH", "For every preset but the default.", "--range"),
    ] = None,
    seed: Annotated[int | None, option("Detector", "N", "0 by default.")] = None,
    day_first: DayFirst = None,
    time_format: Annotated[
        str | None,
        option(AMBIGUOUS, "FORMAT", "As for strptime, or s, ms, us, ns or serial."),
    ] = None,
    decimal: DecimalMark = None,
    separator: Separator = None,
    encoding: Encoding = None,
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
    )
    settings = {
        "sensitivity": sensitivity,
        "alarms_per_day": alarms_per_day,
        "value_range": value_range,
        "seed": seed,
    }
    given = {name: setting for name, setting in settings.items() if setting is not None}
    job = Job(file, hints, out, report, state, preset, given, save_every, max_keys, drop_idle)
    with deferring_signals() as check_signals:
        from htmdet.cli.watch import Watch

        Watch(job, check_signals).run()
