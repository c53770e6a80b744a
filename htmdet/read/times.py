"""Timestamps, however they are written, in one column or spread over several."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.arrow_times import iso_times
from htmdet.check.timestamps import (
    DAY,
    LAST_EPOCH,
    NO_TIME,
    Times,
    check_timestamps,
    epoch_instants,
    whole_column_times,
)
from htmdet.errors import ConfigError, InputError
from htmdet.read.cells import as_text, flags, matches
from htmdet.read.columns import Column
from htmdet.read.dates import CLOCK, ORDERS, ZONES, Frame, read_frame
from htmdet.read.numbers import MISSING

SECOND = 10**9
UNITS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
FIRSTS = {"dmy": "day", "mdy": "month", "ymd": "year"}
SERIAL_OF_1970 = 25_569  # spreadsheets count days from 30 December 1899
COMPACT = re.compile(
    r"^((?:19|20)\d\d)(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])(?:[T_ -]?([01]\d|2[0-3])([0-5]\d)([0-5]\d)?(Z?))?$"
)
Frames = list[dict[str, Frame]]


class TimeReader:
    """`form` is "text", "compact", "epoch", "serial", a unit or a strptime format."""

    def __init__(self, columns: list[Column], form: str) -> None:
        if "%" not in form and form not in ("text", "compact", "epoch", "serial", *UNITS):
            raise ConfigError(f"--time-format takes s, ms, us, ns, serial or a strptime format, not {form!r}")
        self.columns, self.form, self.name, self.table = columns, form, columns[0].label, columns[0].table
        self.order, self.zoned = self.table.hints.date_order, False

    def cells(self, piece: pa.Table) -> pa.Array:
        """One column, from a date and a clock or an hour, or from year, month, day and so on."""
        if len(self.columns) == 1:
            return self.columns[0].cells(piece)
        parts, join = [as_text(column.cells(piece)) for column in self.columns], pc.binary_join_element_wise
        if len(parts) == 2:
            date = pc.replace_substring_regex(parts[0], r" 00:00:00[.0]*$", "")
            return join(date, pc.replace_substring_regex(parts[1], r"^(\d\d?)$", r"\1:00"), " ")
        parts = [pc.utf8_lpad(part, 2, "0") for part in parts] + ["00"] * (6 - len(parts))
        return join(join(*parts[:3], "-"), join(*parts[3:], ":"), " ")

    def read(self, cells: pa.Array) -> tuple[Times, np.ndarray]:
        """The times, NO_TIME where there is none, and which cells are neither a time nor missing."""
        times = self._read(cells)
        if (unreadable := times.instant == NO_TIME).any():
            unreadable[unreadable] = ~matches(as_text(cells.filter(unreadable)), MISSING.pattern)
        return times, unreadable | (flags(cells.is_null()) & (cells.type == pa.string()))

    def _read(self, cells: pa.Array) -> Times:
        if self.form in ("epoch", "serial", *UNITS):
            return Times(instants := self._read_counts(cells), instants)
        with suppress(ValueError, OverflowError):  # out of range, which is then told row by row
            if pa.types.is_timestamp(cells.type) and (times := whole_column_times(cells.to_pandas())):
                self.zoned = bool(cells.type.tz)
                return times
        cells = as_text(cells)
        if "%" in self.form:
            return self._read_by_format(cells.to_pandas())
        if self.form == "compact":
            cells = pc.replace_substring_regex(cells, COMPACT.pattern, r"\1-\2-\3 \4:\5:\6\7")
            cells = pc.replace_substring_regex(cells, r" ::$|:(Z?)$", r"\1")
        with suppress(pa.ArrowInvalid):
            iso_times(cells[:1])  # Arrow is slow to fail on a long column
            times = Times(*iso_times(cells))
            self.zoned |= bool(re.search(r"[-+Z]", cells[0].as_py()[11:]))
            return times
        return self._read_written(cells)

    def _read_counts(self, cells: pa.Array) -> np.ndarray:
        numbers, _ = self.columns[0].reader.read(cells)
        if self.form == "serial":
            instants = scaled(np.rint((numbers - SERIAL_OF_1970) * 86_400_000), 10**6)
            # Five decimals of a day, as often shown, are good to the second only.
            coarse = (instants != NO_TIME) & (np.round(numbers, 7) == numbers)
            return np.where(coarse, (instants + SECOND // 2) // SECOND * SECOND, instants)
        instants = epoch_instants(numbers) if self.form == "epoch" else scaled(numbers, UNITS[self.form])
        if self.form == "epoch" and (reset := (instants == NO_TIME) & (numbers >= 0)).any():
            # A clock that restarts at 0 keeps its unit.
            usual = max(self.columns[0].numbers[:3], default=np.inf)
            unit = next(unit for unit in UNITS.values() if usual * unit < LAST_EPOCH or unit == 1)
            instants[reset] = scaled(numbers[reset], unit)
        if (beyond_floats := (numbers > 2**53) & (instants != NO_TIME)).any():
            with suppress(pa.ArrowInvalid):
                instants[beyond_floats] = as_text(cells.filter(beyond_floats)).cast(pa.int64())
        return instants

    def _read_by_format(self, texts: pd.Series) -> Times:
        self.zoned = "%z" in self.form
        try:
            instant = wall = pd.to_datetime(texts, format=self.form, errors="coerce", utc=True)
            if self.zoned:  # offsets may differ from row to row, which one pandas column cannot hold
                wall = pd.to_datetime(texts, format=self.form.replace("%z", ""), errors="coerce", exact=False)
        except (ValueError, re.error) as error:
            raise ConfigError(f"--time-format: {error}") from None
        return Times(check_timestamps(instant, len(texts)).instant, check_timestamps(wall, len(texts)).wall)

    def _read_written(self, cells: pa.Array) -> Times:
        readings, places, parts = split_clocks(cells)
        if not self.order and any(len(set(each.values())) > 1 or len(each) in (1, 2) for each in readings):
            # In a column of dates that start with the year, one that does not is a bad line.
            year_first = self.columns[0].mostly(lambda text: text.lstrip("['")[:4].isdigit())
            self.order = "ymd" if year_first else self._settle_order(cells)
        if zone := next((word for word in re.findall("[A-Z]+", cells[0].as_py()) if word in ZONES), None):
            self.table.remark(f"in column {self.name!r}, {zone} is read as UTC{ZONES[zone]:+}")
        frames = [each.get(self.order or "ymd", Frame(NO_TIME, None, None)) for each in readings]
        self.zoned |= any(frame.offset is not None for frame in frames)
        table = [(day, offset or 0, -1 if late is None else late) for day, offset, late in frames]
        midnight, offset, afternoon = np.array(table, np.int64)[places].T
        hour, minute, second = (
            digits(pc.utf8_lpad(parts[name], 1, "0")) for name in ("hour", "minute", "second")
        )
        fraction = digits(pc.utf8_slice_codeunits(pc.utf8_rpad(parts["fraction"], 9, "0"), 0, 9))
        hour = np.where((afternoon < 0) | (hour > 12), hour, hour % 12 + 12 * afternoon)
        clock = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
        known = (midnight != NO_TIME) & (clock <= DAY + SECOND)
        return Times(*(np.where(known, midnight + clock - shift, NO_TIME) for shift in (offset, 0)))

    def _settle_order(self, cells: pa.Array) -> str:
        """Day first, month first or year first: the one order that the file leaves possible."""
        example = next(text for text in cells.to_pylist() if re.search(r"\d[-/.]", text))
        readings: Frames = []
        for later in [cells] if self.table.live else map(self.cells, self.table.pieces()):
            readings += filter(None, split_clocks(as_text(later))[0])
            if len(orders := possible_orders(readings)) == 1:
                break
        # No locale writes month.day.year with dots, and years come last far more often than first.
        orders = [order for order in orders if order != "ymd"] or orders
        alike = not self.table.live and all(each.get("dmy") == each.get("mdy") for each in readings)
        orders = ["dmy"] if "dmy" in orders and (alike or re.match(r"\W*\d+\.", example)) else orders
        if len(orders) != 1:
            doubt = "could have the day or the month" if orders else "have now the day and now the month"
            raise InputError(
                f"the dates in column {self.name!r}, such as {example!r}, {doubt} first: "
                "pass --day-first or --month-first"
            )
        self.table.remark(f"in column {self.name!r}, dates are read {FIRSTS[orders[0]]} first")
        return orders[0]


def possible_orders(readings: Frames) -> list[str]:
    """None are possible if some dates need the day first and about as many need the month first."""
    days = {order: [each[order].midnight // DAY for each in readings if order in each] for order in ORDERS}
    orders = [order for order in ORDERS if len(days[order]) > 0.7 * len(readings)]
    steps = {order: np.abs(np.diff(list(dict.fromkeys(days[order])))) for order in orders}
    if len(steps.get("ymd", ())):
        # With two-digit years, the wrong reading takes days for years, and so moves in far longer steps.
        if min(orders, key=lambda order: np.median(steps[order])) == "ymd":
            return ["ymd"]
        orders.remove("ymd")
    needs = {
        order: sum(other not in each and order in each for each in readings)
        for order, other in (ORDERS[:2], ORDERS[1::-1])
    }
    if 2 * min(needs.values()) >= max(needs.values()) > 0:
        return []
    return [order for order in orders if needs.get(order) in (None, max(needs.values()))]


def split_clocks(cells: pa.Array) -> tuple[Frames, np.ndarray, dict[str, pa.Array]]:
    """The different frames, each row's place among them, and the parts of its clock."""
    split = pc.extract_regex(cells, CLOCK.pattern)
    parts = {field.name: part for field, part in zip(split.type, split.flatten(), strict=True)}
    framed = pc.binary_join_element_wise(parts["before"], parts["after"], "\n")
    distinct = pc.coalesce(framed, cells).dictionary_encode()
    frames = [read_frame(*text[:100].partition("\n")[::2]) for text in distinct.dictionary.to_pylist()]
    return frames, np.asarray(distinct.indices), parts


def digits(cells: pa.Array) -> np.ndarray:
    return np.asarray(cells.cast(pa.int64()).fill_null(0))


def scaled(numbers: np.ndarray, unit: int) -> np.ndarray:
    known = np.abs(numbers) < 9e18 / unit
    numbers = np.where(known, numbers, 0)
    whole = numbers.astype(np.int64)
    return np.where(
        known, whole * unit + np.rint((numbers - whole) * (unit // 1000)).astype(np.int64) * 1000, NO_TIME
    )
