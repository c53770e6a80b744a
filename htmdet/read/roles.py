"""Which columns are the time, the values, the context and the key."""

import re
from dataclasses import dataclass

from htmdet.errors import InputError
from htmdet.read import names
from htmdet.read.dates import time_kind
from htmdet.read.survey import SAMPLE_CELLS, Column, Survey, listed

LIKE_A_TIME = re.compile(r".{0,12}\d.{0,20}\b\d\d?:[0-5]\d\b.{0,20}")
FORMS = {"epoch": " (Unix epoch)", "serial": " (spreadsheet days)"}


@dataclass
class Roles:
    time: list[Column]
    """One column, or a date and a clock, or year, month, day and so on."""
    time_form: str
    axis: Column | None
    """Elapsed time or a bare clock: copied to the output, but no timestamp."""
    values: list[Column]
    context: list[Column]
    keys: list[Column]

    @property
    def several_channels(self) -> bool:
        return len(self.values) > 1 or bool(self.context)

    @property
    def value_names(self) -> list[str]:
        return [column.label for column in self.values]

    @property
    def context_names(self) -> list[str]:
        return [column.label for column in self.context]

    def __str__(self) -> str:
        parts = [f"scoring {listed(self.values)}"]
        if self.keys:
            parts[0] += f" for each {listed(self.keys)}"
        if self.context:
            parts.append(f"context from {listed(self.context)}")
        if self.time:
            parts.append(f"time from {listed(self.time)}{FORMS.get(self.time_form, '')}")
        else:
            parts.append("no timestamps" + (f" ({self.axis.name!r} holds no dates)" if self.axis else ""))
        return "; ".join(parts)


def assign_roles(survey: Survey) -> Roles:
    hints = survey.hints
    values, context, keys = (
        [survey.find(name) for name in given] for given in (hints.values, hints.context, hints.keys)
    )
    no_time = [name.lower() for name in hints.time] == ["none"]
    time = [] if no_time else [survey.find(name) for name in hints.time]
    taken = values + context + keys + time
    if twice := [column for column in survey.columns if taken.count(column) > 1]:
        raise InputError(f"column {listed(twice)} is asked for more than once")
    free = [column for column in survey.columns if column not in taken]
    values = values or [column for column in free if names.is_value_name(column.name)]
    free = [column for column in free if column not in values]

    found = time or find_time(free, bool(values), survey)
    form = found and ("text" if len(found) > 1 else found[0].time_form(asked=bool(time)))
    form = found and (hints.time_format or form)
    if found and not form and found[0].kind == "text" and not no_time:
        raise InputError(
            f"cannot read {found[0].sample[0][:60]!r} in column {found[0].name!r} as a time: "
            "pass --time-format, as in '%d %b %Y %H:%M', or --time none"
        )
    values = values or find_values([column for column in free if column not in found], survey)
    for column in values:
        if column.kind not in ("number", "truth", "empty"):
            raise InputError(
                f"column {column.name!r} holds no numbers: it starts with {column.sample[0][:60]!r}"
            )
    if keys and (len(values) > 1 or context):
        raise InputError(
            f"--key scores one column with no context: choose among {listed(values)} with --value"
        )
    timed = bool(form) and not no_time
    return Roles(
        found if timed else [], form or "", None if timed or not found else found[0], values, context, keys
    )


def find_time(columns: list[Column], has_value: bool, survey: Survey) -> list[Column]:
    """The best column of timestamps; failing that, one that is named as if it were."""
    numeric = [column for column in columns if column.kind in ("number", "empty")]
    # The only numbers in a file are its values, however much they look like a clock.
    usable = [
        c
        for c in columns
        if has_value or c.kind != "number" or len(numeric) > 1 or (names.is_time_name(c.name) and c.one_way)
    ]
    calendar = {names.plain(column.name): column for column in usable if column.kind == "number"}
    clocks = [column for column in usable if column.kind == "clock"] or [
        calendar[name] for name in ("hour",) if name in calendar
    ]
    stamped = [column for column in usable if column.time_form()]
    if stamped:
        best = max(stamped, key=time_merit)
        needs_clock = best.kind == "date" or best.mostly(
            lambda text: len(text) == 8 or text.endswith(" 00:00:00")
        )
        return [best, clocks[0]] if clocks and needs_clock else [best]
    parts = [calendar.get(part) for part in names.CALENDAR]
    if all(parts[:3]):
        return [part for part in parts[: [*parts, None].index(None)] if part]
    for column in usable:
        named = names.is_time_name(column.name) and column.kind != "empty"
        if column.kind == "text" and (named or column.mostly(LIKE_A_TIME.fullmatch)):
            return [column]
        if column.kind == "clock" or (named and (column.one_way or column.place == 0)):
            return [column]
    if survey.hints.time_format:
        return [column for column in usable if column.kind == "text"][:1] or usable[:1]
    return []


def time_merit(column: Column) -> tuple[bool, bool, bool, bool]:
    varies = len(set(column.sample)) > 1 or names.is_time_name(column.name)
    return varies, column.kind != "date", names.is_time_name(column.name), column.kind != "number"


def find_values(columns: list[Column], survey: Survey) -> list[Column]:
    """Every column of readings: no labels, and no clocks, counters or identifiers unless nothing else is."""
    unlabelled = [column for column in columns if not names.is_label_name(column.name)]
    numeric = [column for column in unlabelled if column.kind == "number"]
    if survey.table.live:  # a first row may well lack a reading
        numeric = [
            c for c in unlabelled if c in numeric or (c.kind == "empty" and not names.is_note_name(c.name))
        ]
    readings = [column for column in numeric if not is_bookkeeping(column)]
    found = readings or numeric[-1:] or [column for column in unlabelled if column.kind == "truth"]
    if sum(bool(time_kind(column.name)) for column in found) > 2:
        raise InputError("its times run across the header: transpose it, so that each row is one time")
    if not found:
        labels = [column for column in columns if column not in unlabelled]
        aside = f" ({listed(labels)} looks like a label: pass --value to score it)" if labels else ""
        raise InputError(f"no column holds numbers to score{aside}; it has {listed(survey.columns)}")
    return found


def is_bookkeeping(column: Column) -> bool:
    name = column.name
    if names.is_id_name(name) or names.plain(name) in names.CALENDAR:
        return True
    if names.mentions_time(name) and column.one_way and (column.time_form() or names.is_time_name(name)):
        return True
    filled = 2 * len(column.sample) > min(len(column.survey.table.first.lines), SAMPLE_CELLS)
    unnamed_reading = not name and filled and (column.numbers % 1 != 0).any()
    return (names.is_row_name(name) and not unnamed_reading) or (column.place == 0 and column.counts_rows)
