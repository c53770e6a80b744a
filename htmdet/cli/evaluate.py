"""`htmdet evaluate`: how well the alarms in a file match the user's labels."""

import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from htmdet.cli.options import LabelColumn, LabelsPath, Ranges, expanding, file_options, given, option
from htmdet.errors import ConfigError
from htmdet.read.hints import Hints
from htmdet.stream.console import say
lazy from htmdet.evaluate import budget_threshold, compare, dynamic_threshold
lazy from htmdet.evaluate.score_file import Request, read_streams
lazy from htmdet.evaluate.show import print_json, table_text
lazy from htmdet.evaluate.thresholds import fixed_threshold


@expanding("hints", file_options, without=["values", "context", "keys", "each"])
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="SCORES", help="Alarms or scores, as from detect --out.")],
    *,
    labels: LabelsPath = None,
    label: LabelColumn = None,
    ranges: Ranges = None,
    threshold: Annotated[
        float | None, option("Alarms", "SCORE", "Flag rows that score this or more.")
    ] = None,
    budget: Annotated[
        float | None, option("Alarms", "SHARE", "Flag at most this share of the rows.", min=0, max=1)
    ] = None,
    dynamic: Annotated[
        bool, option("Alarms", None, "Choose a threshold from the whole series of scores.", "--dynamic")
    ] = False,
    floor: Annotated[
        float | None, option("Alarms", "SIGMAS", "Lowest dynamic threshold; 1 by default.")
    ] = None,
    prune: Annotated[
        float | None, option("Alarms", "SHARE", "Drop dynamic alarms that stand out less; off by default.")
    ] = None,
    smooth: Annotated[
        int | None, option("Alarms", "ROWS", "Smooth the scores for --dynamic; off by default.")
    ] = None,
    merge: Annotated[int, option("Alarms", "ROWS", "Join alarms with at most ROWS between them.", min=0)] = 0,
    min_rows: Annotated[int, option("Alarms", "ROWS", "Drop shorter runs; by default none.", min=1)] = 1,
    window: Annotated[
        int | None, option("Labels", "ROWS", "VUS-PR's window; by default the values' period, or 100.", min=0)
    ] = None,
    alarm: Annotated[
        str | None, option("Columns", "COL", "Alarms, used if no threshold is asked for.")
    ] = None,
    score: Annotated[str | None, option("Columns", "COL", "Scores, for a threshold.")] = None,
    key: Annotated[str | None, option("Columns", "COL", "A column that names each row's series.")] = None,
    hints: Hints,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Measure a file's alarms against labels, beside random alarms and an endless one."""
    tuning = given(floor=floor, prune=prune, smooth=smooth)
    rules: dict[str, Any] = {}
    if threshold is not None:
        rules["--threshold"] = partial(fixed_threshold, level=threshold)
    if budget is not None:
        rules["--budget"] = partial(budget_threshold, share=budget, merge=merge)
    if dynamic or tuning:
        rules["--dynamic"] = partial(dynamic_threshold, **tuning)
    if alarm:
        rules["--alarm"] = None
    if len(rules) > 1:
        raise ConfigError(f"give only one of {' and '.join(rules)}")
    if ranges and (labels or label):
        raise ConfigError("give either --range or labels from a file")
    rule = next(iter(rules.values()), None)
    if score and not rule:
        raise ConfigError("--score needs --threshold, --budget or --dynamic")

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        request = Request(file, labels, ranges or (), hints, score, alarm, label, key, rule, merge, min_rows)
        streams, levels = read_streams(request)
    for remark in dict.fromkeys(str(remark.message) for remark in remarks):
        say(remark)
    if window is not None:
        streams = [stream._replace(window=window) for stream in streams]
    table = compare({"detector": streams}, merge=merge)
    rows, events = sum(len(each.alarms) for each in streams), sum(len(each.events) for each in streams)
    if as_json:
        about = {"rows": rows, "events": events, "thresholds": levels}
        print_json({**table.to_dict("index"), **about})
        return
    source = "the file's own alarms" if not levels else f"{len(levels):,} thresholds, one for each series"
    if len(set(levels)) == 1:
        source = f"threshold {levels[0]:.6g}" if levels[0] < float("inf") else "no score passes the threshold"
    print(f"{rows:,} rows; labelled events: {events:,}; {source}\n\n{table_text(table)}")
