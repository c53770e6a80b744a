"""Which columns are the time, the values, the context and the key, and why each other one is left out."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from htmdet.errors import InputError
from htmdet.read import names
from htmdet.read.clock import find_clock, time_form
from htmdet.read.columns import Column, Table, listed
from htmdet.read.dates import time_kind
from htmdet.read.hints import Hints, says_none
from htmdet.read.limits import MAX_COLUMNS
from htmdet.read.line_protocol import LINE_PROTOCOL
from htmdet.read.times import TimeReader

FORMS = {"epoch": " (Unix epoch)", "serial": " (spreadsheet days)"}
LABELS, TRUTHS = "labels", "true or false"
KINDS = {"text": "text", "empty": "empty", "truth": TRUTHS}


@dataclass
class Roles:
    clock: TimeReader | None
    axis: Column | None
    """Elapsed time or a bare clock: copied to the output, but no timestamp."""
    values: list[Column]
    context: list[Column]
    keys: list[Column]
    left_out: dict[Column, str]

    @property
    def time(self) -> list[Column]:
        """One column, or a date and a clock, or year, month, day and so on."""
        return self.clock.columns if self.clock else []

    @property
    def several_channels(self) -> bool:
        return len(self.values) > 1 or bool(self.context)

    @property
    def value_names(self) -> list[str]:
        return [column.label for column in self.values]

    @property
    def context_names(self) -> list[str]:
        return [column.label for column in self.context]

    @property
    def key_names(self) -> list[str]:
        return [column.label for column in self.keys]

    def __str__(self) -> str:
        parts = [f"scoring {listed(self.values)}" + (f" for each {listed(self.keys)}" if self.keys else "")]
        if self.context:
            parts.append(f"context from {listed(self.context)}")
        if self.clock:
            parts.append(f"time from {listed(self.time)}{FORMS.get(self.clock.form, '')}")
        else:
            parts.append(
                "no timestamps" + (f" ({self.axis.label!r} is copied as it is)" if self.axis else "")
            )
        return "; ".join(parts + [f"left out {reasons(self.left_out)}"] * bool(self.left_out))


def reasons(left_out: dict[Column, str]) -> str:
    groups = defaultdict(list)
    for column, reason in left_out.items():
        groups[reason].append(column)
    return ", ".join(f"{listed(columns, MAX_COLUMNS)} ({reason})" for reason, columns in groups.items())


def assign_roles(table: Table, hints: Hints) -> Roles:
    values, context = ([table.find(name) for name in given] for given in (hints.values, hints.context))
    keys, time = (
        [] if says_none(given) else list(map(table.find, given)) for given in (hints.keys, hints.time)
    )
    taken = Counter(values + context + keys + time)
    if twice := [column for column, uses in taken.items() if uses > 1]:
        raise InputError(f"column {listed(twice)} is asked for more than once")
    free = [column for column in table.columns if column not in taken]
    labels = [column for column in free if column.label in table.content.series]
    if not hints.keys:  # a pipe cannot tell which of them will vary
        keys = [
            column
            for column in labels
            if len(column.sample) > 1 or table.live or table.content.format == LINE_PROTOCOL
        ]
    passed_over = "not asked for" if values else "'value' is scored: add others with --value"
    values = values or [column for column in free if names.plain(column.name) == "value"]
    free = [column for column in free if column not in values + labels]

    # The only numbers in a file are its values, however much they look like a clock.
    numeric = [column for column in free if column.kind in ("number", "empty")]
    sole = [
        c
        for c in numeric
        if not values and len(numeric) == 1 and not (names.is_time_name(c.name) and c.one_way)
    ]
    clock, axis = find_clock(time, [column for column in free if column not in sole], hints)
    free = [column for column in free if column is not axis and not (clock and column in clock.columns)]
    left_out = {column: why for column in free if (why := not_a_reading(column) or (values and passed_over))}
    values = values or choose_values(free, left_out, table)
    for column in values:
        column.check_numbers()
    if not (clock or hints.values or hints.each) and len(values) > (
        1000 if table.live else max(50, 10 * table.rows)
    ):
        raise InputError(
            f"it has {len(values):,} columns but few rows, so the series seems to lie along a row: "
            "transpose it, so that each row is one time, or name the columns with --value"
        )
    left_out |= {column: "names the series" for column in labels if column not in keys}
    named = {c: why for c, why in left_out.items() if c not in values and (c.name or c.sample)}
    return Roles(clock, axis, values, context, keys, named)


def choose_values(free: list[Column], left_out: dict[Column, str], table: Table) -> list[Column]:
    """Every column of readings; failing any, the last of numbers or of truths, but never labels."""
    found = [column for column in free if column not in left_out]
    spare = [column for column in left_out if left_out[column] != LABELS]
    found = found or [c for c in spare if c.kind == "number"][-1:] or [c for c in spare if c.kind == "truth"]
    if sum(bool(time_kind(column.name)) for column in found) > 2:
        raise InputError("its times run across the header: transpose it, so that each row is one time")
    if not found:
        aside = [column for column in left_out if left_out[column] == LABELS]
        advice = f" ({listed(aside)} looks like a label: pass --value to score it)" if aside else ""
        raise InputError(f"no column holds numbers to score{advice}; it has {listed(table.columns)}")
    return found


def not_a_reading(column: Column) -> str | None:
    name, words = names.plain(column.name), names.words(column.name)
    if column.kind == "empty" and column.table.live and name and names.NOTE_WORDS.isdisjoint(words):
        return LABELS if names.is_label_name(name) else None  # a pipe's first row may well lack a reading
    if names.is_label_name(name) and (column.whole or column.kind == "truth"):
        flags = all(re.fullmatch(r"(?i)-?[01]([.,]0*)?|true|false", text) for text in column.sample)
        if flags or (name in ("label", "labels", "class") and all(len(text) < 3 for text in column.sample)):
            return LABELS
    if not name and len(column.sample) == 1 and column.table.rows > 20:
        return "has no name, and one value"
    if column.kind != "number":
        return KINDS.get(column.kind, "times")
    if (
        names.mentions_time(name)
        and column.one_way
        and (time_form(column) or names.is_time_name(column.name))
    ):
        return "times"
    if words[-1:] in (["id"], ["ip"]) and column.whole:
        return "identifiers"
    if (
        name in names.CALENDAR
        and column.whole
        and all(len(text) < (5 if name == "year" else 3) for text in column.sample)
    ):
        return "part of a date"
    counts = len(column.steps) > 3 and column.place == 0 and (np.abs(column.steps) == 1).mean() > 0.9
    if (
        (counts or name in names.ROW_NAMES)
        and (column.one_way or column.place == len(name) == 0)
        and column.whole
    ):
        return "row numbers"
    return None
