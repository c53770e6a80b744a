"""`htmdet demo`: a made-up metric through the default detector."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np
lazy from rich.console import Console
lazy from rich.table import Table

from htmdet.cli.options import ReportPath, option
from htmdet.errors import ConfigError
from htmdet.stream.files import STANDARD, refuse_overlap
from htmdet.stream.job import Job
lazy from htmdet.demo import demo_metric
lazy from htmdet.report.sketch import sketch
lazy from htmdet.stream.detect import run_job
lazy from htmdet.stream.sinks.listing import IncidentList

GRACE_ROWS = 12  # the return to normal is a surprise too


def demo(
    report: ReportPath = None,
    save: Annotated[
        Path | None, option("Output", "FILE", "Keep the metric as CSV, to try `htmdet detect` on.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, help="Another seed gives other noise, and incidents at other times.")
    ] = 0,
) -> None:
    """Make up a realistic metric with a few incidents, run the detector on it, and show what it found."""
    if save == STANDARD:
        raise ConfigError("--save takes the name of a file, not -")
    refuse_overlap({"--save": save, "--report": report})
    metric, console = demo_metric(seed), Console(highlight=False)
    console.print("Four weeks of requests a second, a row every 5 minutes, scored one by one.\n")
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder, "requests.csv"), out=Path(folder, "scores.csv"), report=report)
        metric[["value"]].to_csv(job.input)
        if save:
            metric[["value"]].to_csv(save)
        listed = IncidentList()
        if code := run_job(job, lambda remark: None, [listed]):
            raise typer.Exit(code)
    found = listed.incidents

    in_incident = np.zeros(len(metric), bool)
    starts = np.array([incident.alarm.row - 1 for incident in found], int)
    for incident in found:
        in_incident[incident.alarm.row - 1 : incident.end.row] = True
    console.print()
    for line in sketch(
        metric["value"].to_numpy(), in_incident, console.width - 1, console.options.ascii_only
    ):
        console.print(line)

    table = Table("planted", "at", "first alarm", box=None, pad_edge=False)
    explained = np.zeros(len(found), bool)
    for name in metric["incident"][metric["incident"] != ""].unique():
        rows = np.flatnonzero(metric["incident"] == name)
        hits = (starts >= rows[0]) & (starts <= rows[-1] + GRACE_ROWS)
        explained |= hits
        minutes = 5 * (starts[hits] - rows[0])
        delay = (
            "[red]missed" if not hits.any() else f"after {minutes[0]} minutes" if minutes[0] else "at once"
        )
        table.add_row(name, f"{metric.index[rows[0]]:%a %d %b %H:%M}", delay)
    others = metric.index[starts[~explained]]
    early = sum(others < metric.index[0] + np.timedelta64(7, "D"))
    console.print(
        "",
        table,
        f"\nOther incidents: {early} in the first week, when all was new; {len(others) - early} later.",
    )
    console.print("Now your own: htmdet detect FILE --report report.html")
