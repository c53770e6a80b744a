"""Noticing that a table holds several series, interleaved or one under another.

A column is a key if its groups overlap in time, and their own clocks make far more sense than the table's.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from htmdet.check.order import Direction
from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError
from htmdet.read.cells import LINE, trimmed
from htmdet.read.columns import Column
from htmdet.read.names import is_key_name
from htmdet.read.roles import Roles

MOST_CANDIDATES = 6
MOST_SWITCHES = 0.2  # of rows, for a column that marks periods of one series, such as a mode


class Ticking(NamedTuple):
    """How the groups' clocks behave."""

    repeats: float
    uneven: float
    shuffled: bool

    @property
    def disorder(self) -> float:
        return 2 * self.repeats + self.uneven

    def beats(self, other: "Ticking", stacked: bool) -> bool:
        unrepeated = self.repeats < 0.1 * other.repeats and (other.repeats > 0.2 or self.uneven < 0.3)
        steadier = other.disorder - self.disorder > 0.005 and (
            unrepeated or self.disorder < other.disorder / 2
        )
        return steadier or (stacked and other.shuffled and not self.shuffled)


def find_keys(piece: pa.Table, roles: Roles) -> list[Column]:
    """`piece` is a sample of the table. Raises InputError if it leaves the question open."""
    spare = [column for column in roles.values if len(roles.values) > 1] + list(roles.left_out)
    spare = [column for column in spare if column.kind == "text" or column.whole]
    if not spare:
        return []
    if roles.clock:
        (instants, wall), _ = roles.clock.read(roles.clock.cells(piece))
        piece, wall, instants = (
            each.take(np.flatnonzero(instants != NO_TIME)) for each in (piece, wall, instants)
        )
    else:
        instants = codes_of(roles.axis, piece) * 10**13 if roles.axis else piece[LINE].to_numpy()
    if len(piece) < 2:
        return []
    by_time = np.argsort(instants, kind="stable")
    most = len(piece) / 2 if np.ptp(instants) else len(piece)
    codes = {column: own for column in spare if 1 < (own := codes_of(column, piece)).max() + 1 <= most}
    ranked = sorted(codes, key=lambda column: (not is_key_name(column.name), column.kind != "text"))
    candidates = [
        c for c in ranked[: 2 * MOST_CANDIDATES] if not (roles.clock and follows_calendar(codes[c], wall))
    ]
    candidates = candidates[:MOST_CANDIDATES]

    keys, best = [], (whole := ticking(instants, by_time, np.zeros(len(piece), np.int8)))
    sizes = range(1, len(candidates) + 1) if whole.disorder or whole.shuffled else ()
    for group in (group for size in sizes for group in combinations(candidates, size)):
        places = pd.factorize(
            pd.util.hash_pandas_object(pd.DataFrame({c.place: codes[c] for c in group}), False)
        )[0]
        if places.max() < most and overlap(places[by_time], instants[by_time]):
            found, stacked = ticking(instants, by_time, places), switches(places) < MOST_SWITCHES
            # Whole numbers are more likely readings, which happen to differ wherever times repeat.
            sound = found.uneven < 0.3 or all(c.kind == "text" or is_key_name(c.name) for c in group)
            if sound and found.beats(best, stacked) and not set(roles.values) <= set(group):
                keys, best = list(group), found
        if not (best.disorder or best.shuffled):
            break
    for column in () if keys else candidates:
        places, named = codes[column][by_time], is_key_name(column.name)
        if (
            switches(places) < MOST_SWITCHES
            or places.max() > len(piece) / 5
            or not (named or column.kind == "text")
        ):
            continue
        values = (
            each.reader.read(each.cells(piece))[0][by_time]
            for each in roles.values[:10]
            if each is not column
        )
        if (named and column.kind == "text") or any(levels_differ(each, places) for each in values):
            if ticking(instants, by_time, codes[column]).disorder < 0.1:  # the series take turns
                return [column]
            raise InputError(
                f"it may hold a series for each {column.label!r}: "
                f"pass --key {column.label!r} if so, or --key none if it is one series"
            )
    return keys


def codes_of(column: Column, piece: pa.Table) -> np.ndarray:
    return np.asarray(trimmed(column.cells(piece)).dictionary_encode().indices, np.int64)


def switches(places: np.ndarray) -> float:
    return float((np.diff(places) != 0).mean())


def overlap(places: np.ndarray, instants: np.ndarray) -> bool:
    """Whether groups, in time order, do more than follow one another."""
    return (np.diff(places) != 0).sum() > places.max() or instants[0] == instants[-1]


def follows_calendar(places: np.ndarray, wall: np.ndarray) -> bool:
    """True of a weekday or a shift: one group to each day of the week, time of day or month."""
    moments = pd.DatetimeIndex(wall)
    for slot in (moments.day_of_week, moments.hour, moments.month):
        if pd.Series(places).groupby(np.asarray(slot)).nunique().max() == 1:
            return True
    return False


def steps_within(numbers: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From each row to the next of its group; NaN between groups."""
    order = np.argsort(places, kind="stable")
    return np.where(np.diff(places[order]) == 0, np.diff(numbers[order] / 2), np.nan)


def ticking(instants: np.ndarray, by_time: np.ndarray, places: np.ndarray) -> Ticking:
    steps = steps_within(instants[by_time], places[by_time])
    change = np.abs(np.diff(steps)) - 0.25 * np.maximum(steps[1:], steps[:-1])
    (direction := Direction()).add(instants, places)
    repeats = direction.repeats / max(direction.steps, 1)
    return Ticking(repeats, (change > 0).sum() / max((change == change).sum(), 1), direction.shuffled)


def levels_differ(values: np.ndarray, places: np.ndarray) -> bool:
    """Whether values jump about far less within groups than from row to row."""
    within, overall = (
        pd.Series(np.abs(steps_within(values, each))).quantile(0.75) for each in (places, 0 * places)
    )
    return bool(within < overall / 4)
