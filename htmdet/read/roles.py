"""Which columns are the time, the values, the context and the key, and why each other one is left out."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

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
LABELS, KEYLIKE = "labels", "text; if it names separate series, pass it as --key"
KINDS = {"text": "text", "empty": "empty", "truth": "true or false"}


@dataclass
class Roles:
    clock: TimeReader | None
    axis: Column | None
    """Elapsed time or a bare clock: copied to the output, but no timestamp."""
    values: list[Column]
    context: list[Column]
    keys: list[Column]
    left_out: dict[Column, str]
    takes_late: bool = False
    late: list[Column] = field(default_factory=list)
    """Readings that began after the model was made. Each is scored on its own."""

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
        if self.late:
            parts.append(f"scoring {listed(self.late)} on {'their' if self.late[1:] else 'its'} own")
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
    if table.content.format == LINE_PROTOCOL:  # whose first lines may show no time
        hints = replace(hints, time=hints.time or ["time"], time_format=hints.time_format or "epoch")
    values, context = ([*map(table.find, given)] for given in (hints.values, hints.context))
    keys, time = ([] if says_none(given) else [*map(table.find, given)] for given in (hints.keys, hints.time))
    taken = Counter(values + context + keys + time)
    if twice := [column for column, uses in taken.items() if uses > 1]:
        raise InputError(f"column {listed(twice)} is asked for more than once")
    labels = [c for c in table.columns if c.label in table.content.series and c not in taken]
    if not hints.keys:
        growing = table.live or table.content.format == LINE_PROTOCOL  # so that any of them may yet vary
        keys = [column for column in labels if growing or len(column.sample) > 1]
    passed_over = "not asked for" if values else "'value' is scored: add others with --value"
    free = [column for column in table.columns if column not in taken and column not in labels]
    values = values or [column for column in free if names.plain(column.name) == "value"]
    free = [column for column in free if column not in values]

    # The only numbers in a file are its values, however much they look like a clock.
    numeric = [column for column in free if column.kind in ("number", "empty")]
    sole = numeric[0] if len(numeric) == 1 and not values and not is_elapsed_time(numeric[0]) else None
    clock, axis = find_clock(time, [column for column in free if column is not sole], hints)
    free = [column for column in free if column is not axis and not (clock and column in clock.columns)]
    takes_late = hints.takes_late or not values
    left_out = {c: why for c in free if (why := why_no_reading(c) or (not takes_late and passed_over))}
    late = [column for column in free if values and column not in left_out and column.kind != "empty"]
    left_out |= {column: "empty" for column in free if values and takes_late and column.kind == "empty"}
    values = values or choose_values(free, left_out, table)
    for column in values:
        column.check_numbers()
    too_wide = len(values) > (1000 if table.live else max(50, 10 * table.rows))
    many_times = Counter(left_out.values())["times"] > 50
    if too_wide and (many_times or not (clock or hints.each)) and not hints.values:
        raise InputError(
            f"it has {len(values):,} columns but few rows, so the series seems to lie along a row: "
            "transpose it, so that each row is one time, or name the columns with --value"
        )
    left_out |= {column: "describes the series" for column in labels if column not in keys}
    left_out = {c: why for c, why in left_out.items() if c not in values and (c.name or c.sample)}
    return Roles(clock, axis, values, context, keys, left_out, takes_late, late)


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


def why_no_reading(column: Column) -> str | None:
    name, words = names.plain(column.name), names.words(column.name)
    if column.kind == "empty" and column.table.live and name and names.NOTE_WORDS.isdisjoint(words):
        return LABELS if names.is_label_name(name) else None  # a pipe's first row may well lack a reading
    classes = r"\d\d?" if name in ("label", "labels", "class") else "-?[01]"
    if names.is_label_name(name) and holds_only(column, rf"(?i)({classes})([.,]0*)?|true|false"):
        return LABELS
    if column.kind != "number":
        keylike = (
            column.kind == "text" and names.is_key_name(name) and (column.table.live or column.sample[1:])
        )
        return KEYLIKE if keylike else KINDS.get(column.kind, "times")
    if not name and len(column.sample) == 1 and column.table.rows > 20:
        return "has no name, and one value"
    if is_elapsed_time(column) or (names.mentions_time(name) and column.one_way and time_form(column)):
        return "times"
    if words[-1:] in (["id"], ["ip"]) and column.whole:
        return "identifiers"
    if name in names.CALENDAR and holds_only(column, r"\d{4}" if name == "year" else r"\d\d?"):
        return "part of a date"
    counts = column.place == 0 and len(column.steps) > 3 and (np.abs(column.steps) == 1).mean() > 0.9
    numbering = (counts or name in names.ROW_NAMES) and column.one_way
    return "row numbers" if (numbering or (column.place == 0 and not name)) and column.whole else None


def is_elapsed_time(column: Column) -> bool:
    return names.is_time_name(column.name) and column.one_way


def holds_only(column: Column, pattern: str) -> bool:
    return bool(column.sample) and all(re.fullmatch(pattern, text) for text in column.sample)
