"""A file of scores, from this detector or another, as labelled streams."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from htmdet.errors import InputError
from htmdet.evaluate import columns
from htmdet.evaluate.columns import Stamps, blaming
from htmdet.evaluate.label_file import Labels, as_ranges, label_column, read_labels
from htmdet.evaluate.runs import drop_short_runs, merge_runs
from htmdet.evaluate.stream import LabelledStream, in_time_order, label_stream
from htmdet.evaluate.thresholds import Threshold, dynamic_threshold
from htmdet.read.columns import Column, Table, listed
from htmdet.read.hints import Hints
from htmdet.read.names import is_key_name, plain, words
from htmdet.read.table import open_table


@dataclass(frozen=True)
class Request:
    """What `htmdet evaluate` was asked. Columns left as None are found by name."""

    scores: Path
    labels: Path | None
    ranges: Sequence[str]
    hints: Hints
    score: str | None
    alarm: str | None
    label: str | None
    key: str | None
    threshold: Callable[[np.ndarray], Threshold] | None  # None to take the file's own alarms
    merge: int
    min_rows: int


def read_streams(request: Request) -> tuple[list[LabelledStream], list[float]]:
    """A stream for each key, and the threshold used on each, if any."""
    with blaming(request.scores):
        table = open_table(request.scores, request.hints)
        stamps, key = columns.row_times(table), key_column(table, request.key)
        threshold = request.threshold
        if not threshold and (alarm := columns.pick(table, request.alarm, is_alarm, "--alarm")):
            column = columns.flags(alarm)
            scores = read_scores(table, request.score) if request.score or usual_scores(table) else None
        else:
            column = scores = read_scores(table, request.score)
            if not threshold:
                warnings.warn("there is no alarm column, so the threshold is --dynamic", stacklevel=2)
                threshold = dynamic_threshold
        value = next((c for c in table.columns if plain(c.name) == "value" and c.kind == "number"), None)
        values = columns.numbers(value) if value else None
        keys = columns.texts(key) if key else np.zeros(table.rows)
        check_one_series(table, stamps, key)
    labels = find_labels(request, table, key, stamps)

    streams, levels = [], []
    for name, members in pd.Series(keys).groupby(keys, sort=False).indices.items():
        rows, times = np.asarray(members), None
        if stamps:
            order, times = in_time_order(stamps.times.take(rows))
            rows = rows[order]
        alarms = column[rows]
        if threshold:
            level, alarms = threshold(alarms)
            levels.append(level)
        alarms &= drop_short_runs(merge_runs(alarms, request.merge), request.min_rows)
        ranking = {
            name: each[rows] for name, each in (("scores", scores), ("values", values)) if each is not None
        }
        streams.append(label_stream(alarms, labels.of(name, rows), times, **ranking))
    return streams, levels


def key_column(table: Table, asked: str | None) -> Column | None:
    return columns.pick(table, asked, lambda column: column.name == "key", "--key")


def check_one_series(table: Table, stamps: Stamps | None, key: Column | None) -> None:
    if stamps and not key and len(pd.unique(stamps.times.instant)) < 0.9 * table.rows:
        for column in table.columns:
            if is_key_name(column.name) and 1 < len(pd.unique(columns.texts(column))) < table.rows / 2:
                raise InputError(f"it holds several series: pass --key {column.name!r}")


def is_alarm(column: Column) -> bool:
    return plain(column.name) in ("alarm", "alarms", "is alarm")


def usual_scores(table: Table) -> Column | None:
    names = {plain(column.name): column for column in table.columns if column.kind == "number"}
    return names.get("score") or names.get("anomaly score")


def read_scores(table: Table, asked: str | None) -> np.ndarray:
    """NaN where the file marks a row as in warm-up or missing."""
    usual = None if asked else usual_scores(table)
    column = usual or columns.pick(table, asked, lambda column: "score" in words(column.name), "--score")
    if column is None:
        raise InputError(f"pass --alarm COL, or --score COL with a threshold: it has {listed(table.columns)}")
    scores = columns.numbers(column)
    for mark in table.columns:
        if plain(mark.name) in ("warmup", "missing"):
            scores[columns.flags(mark)] = np.nan
    return scores


def find_labels(request: Request, table: Table, key: Column | None, stamps: Stamps | None) -> Labels:
    if request.ranges:
        return as_ranges(map(parse_range, request.ranges))
    if request.labels:
        with blaming(request.labels):
            hints = replace(request.hints, time=())
            return read_labels(
                request.labels, request.label, key.name if key else None, hints, table.rows, stamps
            )
    with blaming(request.scores):
        if column := label_column(table, request.label):
            return Labels(columns.flags(column))
        raise InputError("it has no label column: pass --labels FILE, --label COL or --range START..END")


def parse_range(text: str) -> list[str | int]:
    edges = [edge.strip() for edge in text.split("..")]
    if len(edges) != 2:
        raise InputError(f"--range takes START..END, not {text!r}")
    return [int(edge) if edge.isdecimal() else edge for edge in edges]
