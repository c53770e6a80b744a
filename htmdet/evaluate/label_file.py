"""The user's labels, from a label column or a list of ranges in a file."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from htmdet.check.timestamps import NO_TIME, Times
from htmdet.errors import InputError
from htmdet.evaluate import columns
from htmdet.evaluate.columns import Stamps
from htmdet.evaluate.runs import find_runs
from htmdet.evaluate.stream import in_time_order
from htmdet.read.clock import time_form
from htmdet.read.columns import Column, Table, listed
from htmdet.read.hints import Hints
from htmdet.read.names import is_label_name, vocabulary, words
from htmdet.read.table import open_table

START_WORDS = vocabulary("start starts started begin from first since")
END_WORDS = vocabulary("end ends ended stop finish to last until")
DETECTOR_WORDS = vocabulary("score scores alarm predicted prediction pred likelihood")


class Labels(NamedTuple):
    entries: np.ndarray  # a flag for each row of the scores, or [range, 2] objects
    keys: np.ndarray | None = None  # the series of each range, if the file says

    def of(self, key: Any, rows: np.ndarray) -> np.ndarray:
        if self.entries.ndim == 1:
            return self.entries[rows]
        return self.entries if self.keys is None else self.entries[self.keys == key]


def as_ranges(pairs: Any, keys: np.ndarray | None = None) -> Labels:
    return Labels(np.array(list(pairs), object).reshape(-1, 2), keys)


def label_column(table: Table, asked: str | None) -> Column | None:
    def fits(column: Column) -> bool:
        return is_label_name(column.name) and DETECTOR_WORDS.isdisjoint(words(column.name))

    return columns.pick(table, asked, fits, "--label")


def read_labels(
    path: Path, asked: str | None, key: str | None, hints: Hints, rows: int, stamps: Stamps | None
) -> Labels:
    """`rows` and `stamps` are those of the scores, and `key` names their column of series."""
    if (pairs := json_pairs(path)) is not None:
        return as_ranges(pairs)
    table = open_table(path, hints)
    keyed = next((column for column in table.columns if key and column.name in (key, "key")), None)
    keys = columns.texts(keyed) if keyed else None
    if not asked and (edges := edge_columns(table)):
        return as_ranges(zip(*(read_edge(column) for column in edges), strict=True), keys)

    column, own = label_column(table, asked), columns.row_times(table)
    if column is None and len(table.columns) == 1:
        if own:
            return listed_moments(*own, stamps)
        column = table.columns[0]
    if column is None:
        raise InputError(
            f"it has no start and end, and no label column (pass --label): {listed(table.columns)}"
        )
    flags = columns.flags(column)
    if table.rows == rows and (
        not own or not stamps or np.array_equal(own.times.instant, stamps.times.instant)
    ):
        return Labels(flags)
    if not own or not stamps or key:
        raise InputError(f"its {table.rows:,} labels cannot be matched, row for row, to the {rows:,} scores")
    order, times = in_time_order(own.times)
    flags, moments = flags[order], own._replace(times=times).to_index()
    if flags.all():
        return listed_moments(times, own.zoned, stamps)
    runs = find_runs(flags)
    return as_ranges(zip(moments[runs[:, 0]], moments[runs[:, 1]], strict=True))


def listed_moments(moments: Times, zoned: bool, stamps: Stamps | None) -> Labels:
    """A file of the anomalous moments alone. Each marks the first row at or after it."""
    if stamps is None:
        raise InputError("it lists times, but the scores have no timestamps")
    clock = stamps.times.instant if zoned else stamps.times.wall
    ticks = np.unique(clock[clock != NO_TIME])
    within = moments.instant[(moments.instant >= ticks[0]) & (moments.instant <= ticks[-1])]
    if len(within) == 0:
        raise InputError("none of its times lies within the rows scored")
    return Labels(np.isin(clock, ticks[np.searchsorted(ticks, within)]))


def json_pairs(path: Path) -> list[list[Any]] | None:
    """[[start, end], ...], alone or under one name, as NAB writes them. None for any other file."""
    if path.suffix.lower() != ".json":
        return None
    try:
        document = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        return None
    lists = list(document.values()) if isinstance(document, dict) else [document]
    if not all(isinstance(pairs, list) and all(map(is_pair, pairs)) for pairs in lists):
        return None
    if len(lists) != 1:
        raise InputError(f"it holds ranges for {len(lists)} series: give those of one")
    return lists[0]


def is_pair(entry: Any) -> bool:
    return (
        isinstance(entry, list)
        and len(entry) == 2
        and all(isinstance(edge, str | int | float) for edge in entry)
    )


def edge_columns(table: Table) -> list[Column]:
    """The start and the end: by name, or else the only two columns of times, or two with no names."""
    readable = [
        column for column in table.columns if column.kind == "number" or time_form(column, asked=True)
    ]
    starts, ends = (
        [column for column in readable if not vocabulary.isdisjoint(words(column.name))]
        for vocabulary in (START_WORDS, END_WORDS)
    )
    if starts and ends:
        return [starts[0], ends[0]]
    if any(is_label_name(column.name) and column.kind != "text" for column in table.columns):
        return []
    timed = [column for column in readable if column.kind != "number" or time_form(column, asked=True)]
    bare = not timed and [column.name for column in readable] == ["column 1", "column 2"]
    return readable if bare else timed if len(timed) == 2 else []


def read_edge(column: Column) -> list[Any]:
    if time_form(column, asked=True):
        moments = columns.times([column]).to_index()
        return list(moments.date if column.kind == "date" else moments)
    numbers = columns.numbers(column)
    if not (numbers % 1 == 0).all():
        raise InputError(f"column {column.name!r} must hold times or whole row numbers")
    return [int(number) for number in numbers]
