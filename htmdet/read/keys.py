"""Noticing that a table holds several series, interleaved or one under another.

Columns are a key if their groups overlap in time, and each group's clock is far steadier than the table's.
"""

from functools import reduce
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from htmdet.check.order import Direction
from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError
from htmdet.read.cells import as_text, joined
from htmdet.read.columns import Column
from htmdet.read.names import is_key_name
from htmdet.read.roles import Roles

MOST_CANDIDATES = 6
FEW_SWITCHES = 0.2  # of rows: the groups come in blocks, as a mode's do
STEADY = 0.3  # the share of uneven steps that a regular clock with gaps stays under
SLIGHT = 0.005  # disorder that no key is needed to explain


class Ticking(NamedTuple):
    """How the groups' clocks behave. The first two are shares of their steps."""

    repeats: float
    uneven: float
    shuffled: bool

    @property
    def disorder(self) -> float:
        return 2 * self.repeats + self.uneven

    def is_steadier_than(self, other: Ticking) -> bool:
        # Any split of an irregular clock removes a few repeats by chance.
        unrepeated = self.repeats < other.repeats / 10 and (other.repeats > 0.2 or self.uneven < STEADY)
        return other.disorder - self.disorder > SLIGHT and (unrepeated or self.disorder < other.disorder / 2)


class Sample:
    """Rows of the table. A grouping of them is an array with each row's group, numbered from 0."""

    def __init__(self, piece: pa.Table, roles: Roles) -> None:
        self.wall, self.instants = None, np.arange(len(piece))
        if roles.clock:
            times, _ = roles.clock.read(roles.clock.cells(piece))
            timed = np.flatnonzero(times.instant != NO_TIME)
            piece, (self.instants, self.wall) = piece.take(timed), times.take(timed)
        self.piece, self.timed = piece, bool(roles.clock or roles.axis)
        if roles.axis:
            self.instants = self.grouping(roles.axis) * 10**13  # so that a step back is hours long
        self.by_time = np.argsort(self.instants, kind="stable")
        self.one_moment = bool((self.instants == self.instants[:1]).all())

    def grouping(self, column: Column) -> np.ndarray:
        return np.asarray(as_text(column.cells(self.piece)).dictionary_encode().indices, np.int64)

    def could_be_series(self, groups: np.ndarray) -> bool:
        """Not if most rows stand alone, or the groups follow one another or the calendar, as shifts do."""
        count = groups.max(initial=0) + 1
        if count == 1 or self.one_moment:
            return count > 1
        in_turn = self.timed and np.count_nonzero(np.diff(groups[self.by_time])) < count
        if count > len(groups) / 2 or in_turn:
            return False
        days = pd.DatetimeIndex([] if self.wall is None else self.wall)
        slots = (days.day_of_week, days.hour, days.month) if len(days) and count <= 24 else ()
        return not any(len(pd.unique(groups * 24 + np.asarray(slot))) == slot.nunique() for slot in slots)

    def steps(self, numbers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """From each row to the next in time of its group; NaN between groups."""
        order = self.by_time[np.argsort(groups[self.by_time], kind="stable")]
        return np.where(np.diff(groups[order]) == 0, np.abs(np.diff(numbers[order] / 2)), np.nan)

    def ticking(self, groups: np.ndarray) -> Ticking:
        steps = self.steps(self.instants, groups)
        change = np.abs(np.diff(steps)) - np.maximum(steps[1:], steps[:-1]) / 4
        (way := Direction()).add(self.instants, groups)
        uneven = (change > 0).sum() / max(np.isfinite(change).sum(), 1)
        return Ticking(way.repeats / max(way.steps, 1), uneven, way.shuffled)

    def levels_differ(self, column: Column, groups: np.ndarray) -> bool:
        """Whether a column's values jump about far less within groups than from row to row."""
        values, _ = column.reader.read(column.cells(self.piece))
        within, overall = (
            pd.Series(self.steps(values, each)).quantile(0.75) for each in (groups, 0 * groups)
        )
        return bool(within < overall / 4)


def find_keys(pieces: list[pa.Table], roles: Roles) -> list[Column]:
    """`pieces` are a sample of the table. Raises InputError if it leaves the question open."""
    spare = [*roles.left_out, *(roles.values if len(roles.values) > 1 else ())]
    spare = [column for column in spare if column.kind == "text" or column.whole]
    if not spare:
        return []
    sample = Sample(joined(pieces), roles)
    spare.sort(key=lambda column: (not is_key_name(column.name), column.kind != "text"))
    groupings = ((column, sample.grouping(column)) for column in spare)
    candidates = dict(
        islice((pair for pair in groupings if sample.could_be_series(pair[1])), MOST_CANDIDATES)
    )
    return shown_by_clocks(sample, candidates, roles) or shown_by_levels(sample, candidates, roles)


def shown_by_clocks(sample: Sample, candidates: dict[Column, np.ndarray], roles: Roles) -> list[Column]:
    """The fewest columns that steady the clock most."""
    keys: tuple[Column, ...] = ()
    best = sample.ticking(np.zeros(len(sample.piece), np.int8))
    for columns in (each for size in range(len(candidates)) for each in combinations(candidates, size + 1)):
        if best.disorder <= SLIGHT and not best.shuffled:
            break
        groups = reduce(lambda a, b: pd.factorize(a * len(b) + b)[0], map(candidates.__getitem__, columns))
        if sample.could_be_series(groups) and not set(roles.values) <= set(columns):
            found = sample.ticking(groups)
            stacked = best.shuffled and not found.shuffled and switches(groups) < FEW_SWITCHES
            # Whole numbers are more likely readings, which happen to differ wherever times repeat.
            names = all(column.kind == "text" or is_key_name(column.name) for column in columns)
            if (stacked or found.is_steadier_than(best)) and (names or found.uneven < STEADY):
                keys, best = columns, found
    return list(keys)


def shown_by_levels(sample: Sample, candidates: dict[Column, np.ndarray], roles: Roles) -> list[Column]:
    """Where the clock says nothing, a column of hosts or one that parts the values may still be a key."""
    for column, groups in candidates.items():
        signs = [column.kind == "text", is_key_name(column.name)]
        mixed = not sample.timed or switches(groups[sample.by_time]) > FEW_SWITCHES
        mixed &= bool(groups.max() < len(groups) / 5)
        values = (each for each in roles.values[:10] if each is not column)
        if mixed and (
            all(signs) or (any(signs) and any(sample.levels_differ(each, groups) for each in values))
        ):
            if sample.ticking(groups).disorder < 0.1:  # the series take turns
                return [column]
            if column.kind != "text" and sample.ticking(0 * groups).uneven < STEADY:
                continue  # readings that go with the others, as vmstat's "id" for idle does
            raise InputError(
                f"it may hold a series for each {column.label!r}: "
                f"pass --key {column.label!r} if so, or --key none if it is one series"
            )
    return []


def switches(groups: np.ndarray) -> float:
    return np.count_nonzero(np.diff(groups)) / len(groups)
