"""A column of timestamps, however they are written."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.arrow_times import arrow_times, iso_times
from htmdet.check.timestamps import (
    DAY,
    NO_TIME,
    Times,
    check_timestamps,
    epoch_instants,
)
from htmdet.errors import ConfigError, InputError
from htmdet.read.batch import Lookahead, is_text
from htmdet.read.dates import CLOCK, DOTTED_CLOCK, ORDERS, Frame, read_frame, time_kind
from htmdet.read.numbers import MISSING, NumberReader, matches

SECOND = 10**9
UNITS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
FIRSTS = {"dmy": "day", "mdy": "month", "ymd": "year"}
SERIAL_OF_1970 = 25_569  # spreadsheets count days from 30 December 1899
ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
COMPACT = re.compile(
    r"^((?:19|20)\d\d)(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])(?:[T_ -]?([01]\d|2[0-3])([0-5]\d)([0-5]\d)?(Z?))?$"
)


class Clocks(NamedTuple):
    frames: list[Frame]
    places: np.ndarray
    parts: dict[str, pa.Array]


class TimeReader:
    """Reads one column. `form` is "text", "compact", "epoch", "serial", a unit or a strptime format."""

    def __init__(self, name: str, form: str, lookahead: Lookahead | None, order: str | None = None) -> None:
        if "%" not in form and form not in ("text", "compact", "epoch", "serial", *UNITS):
            raise ConfigError(f"--time-format takes s, ms, us, ns, serial or a strptime format, not {form!r}")
        self.name, self.form, self.lookahead, self.order = name, form, lookahead, order
        self.zoned = False
        self.assumptions: set[str] = set()

    def read(self, cells: pa.Array) -> tuple[Times, np.ndarray]:
        """The times, NO_TIME where there is none, and which cells are neither a time nor missing."""
        times = self._read(cells)
        unreadable = times.instant == NO_TIME
        if unreadable.any():
            texts = pc.utf8_trim_whitespace(cells.filter(unreadable).cast(pa.string()))
            unreadable[unreadable] = ~matches(
                texts if is_text(cells) else texts.fill_null(""), MISSING.pattern
            )
        return times, unreadable

    def _read(self, cells: pa.Array) -> Times:
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            self.zoned = bool(getattr(cells.type, "tz", None))
            try:
                return arrow_times(cells)
            except pa.ArrowInvalid as error:
                raise InputError(f"cannot read the times in column {self.name!r}: {error}") from None
        if self.form in ("epoch", "serial", *UNITS):
            instants = self._read_counts(cells)
            return Times(instants, instants)
        cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
        if "%" in self.form:
            return self._read_by_format(cells)
        if self.form == "compact":
            cells = pc.replace_substring_regex(cells, COMPACT.pattern, r"\1-\2-\3 \4:\5:\6\7")
            cells = pc.replace_substring_regex(cells, r" ::$|:(Z?)$", r"\1")
        if len(cells) and matches(cells[:1], ISO_DATE).all():
            with suppress(pa.ArrowInvalid):
                times = iso_times(cells)
                self.zoned |= split_clocks(cells[:1]).frames[0].offset is not None
                return times
        return self._read_written(cells)

    def _read_counts(self, cells: pa.Array) -> np.ndarray:
        numbers, _ = NumberReader(self.name, ",", lambda: iter([cells])).read(cells)
        if self.form == "serial":
            instants = scaled(np.rint((numbers - SERIAL_OF_1970) * 86_400_000), 10**6)
            # Five decimals of a day, as often shown, are good to the second only.
            coarse = (instants != NO_TIME) & (np.round(numbers, 7) == numbers)
            return np.where(coarse, (instants + SECOND // 2) // SECOND * SECOND, instants)
        instants = epoch_instants(numbers) if self.form == "epoch" else scaled(numbers, UNITS[self.form])
        beyond_floats = (numbers > 2**53) & (instants != NO_TIME)
        if beyond_floats.any():
            with suppress(pa.ArrowInvalid):
                exact = cells.filter(beyond_floats)
                instants[beyond_floats] = (pc.utf8_trim_whitespace(exact) if is_text(exact) else exact).cast(
                    pa.int64()
                )
        return instants

    def _read_by_format(self, cells: pa.Array) -> Times:
        texts = cells.to_pandas()
        try:
            instant = pd.to_datetime(texts, format=self.form, errors="coerce", utc=True)
            self.zoned = "%z" in self.form
            if self.zoned:  # offsets may differ from row to row, which one pandas column cannot hold
                wall = pd.to_datetime(texts, format=self.form.replace("%z", ""), errors="coerce", exact=False)
        except (ValueError, re.error) as error:
            raise ConfigError(f"--time-format: {error}") from None
        instants = check_timestamps(instant, len(cells)).instant
        return Times(instants, check_timestamps(wall, len(cells)).wall if self.zoned else instants)

    def _read_written(self, cells: pa.Array) -> Times:
        frames, places, parts = split_clocks(cells)
        if not self.order and any(
            len(set(frame.midnights.values())) > 1 or len(frame.midnights) in (1, 2) for frame in frames
        ):
            self.order = self._settle_order(cells)
            self.assumptions.add(f"dates are read {FIRSTS[self.order]} first")
        self.zoned |= any(frame.midnights and frame.offset is not None for frame in frames)
        midnight = np.array(
            [frame.midnights.get(self.order or "ymd", NO_TIME) for frame in frames], np.int64
        )[places]
        offset = np.array([frame.offset or 0 for frame in frames], np.int64)[places]
        afternoon = np.array([-1 if frame.afternoon is None else frame.afternoon for frame in frames], int)[
            places
        ]
        hour, minute, second = (
            digits(pc.utf8_lpad(parts[name], 1, "0")) for name in ("hour", "minute", "second")
        )
        fraction = digits(pc.utf8_slice_codeunits(pc.utf8_rpad(parts["fraction"], 9, "0"), 0, 9))
        hour = np.where((afternoon < 0) | (hour > 12), hour, hour % 12 + 12 * afternoon)
        clock = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
        known = (midnight != NO_TIME) & (clock <= DAY + SECOND)
        return Times(
            np.where(known, midnight + clock - offset, NO_TIME), np.where(known, midnight + clock, NO_TIME)
        )

    def _settle_order(self, cells: pa.Array) -> str:
        """Day first, month first or year first: the one order that the file leaves possible."""
        frames: list[Frame] = []
        orders: list[str] = []
        for later in self.lookahead() if self.lookahead else [cells]:
            found = split_clocks(pc.utf8_trim_whitespace(later.cast(pa.string()))).frames
            frames += [frame for frame in found if frame.midnights]
            if frames and len(orders := possible_orders(frames)) == 1:
                return orders[0]
        if "ymd" in orders:  # a single date shows no steps; years come last far more often
            orders.remove("ymd")
        alike = all(frame.midnights.get("dmy") == frame.midnights.get("mdy") for frame in frames)
        if len(orders) == 1 or (alike and self.lookahead):
            return orders[0] if orders else "dmy"
        example = next((text for text in cells.to_pylist() if text and time_kind(text)), "")
        doubt = (
            "could have the day or the month first" if orders else "have now the day and now the month first"
        )
        raise InputError(
            f"the dates in column {self.name!r}, such as {example!r}, {doubt}: "
            "pass --day-first or --month-first"
        )


def possible_orders(frames: list[Frame]) -> list[str]:
    """None are possible if some dates need the day first and about as many need the month first."""
    dates = {order: [each.midnights[order] for each in frames if order in each.midnights] for order in ORDERS}
    orders = [order for order in ORDERS if len(dates[order]) > 0.7 * max(map(len, dates.values()))]
    if len(set(dates["ymd"])) > 1 and "ymd" in orders:
        # With two-digit years, the wrong reading takes days for years, and so moves in far longer steps.
        if min(orders, key=lambda order: usual_step(dates[order])) == "ymd":
            return ["ymd"]
        orders.remove("ymd")
    needs_day = sum("mdy" not in each.midnights and "dmy" in each.midnights for each in frames)
    needs_month = sum("dmy" not in each.midnights and "mdy" in each.midnights for each in frames)
    if 2 * min(needs_day, needs_month) >= max(needs_day, needs_month) > 0:
        return []
    if needs_day != needs_month:
        orders = [order for order in orders if order != ("mdy" if needs_day > needs_month else "dmy")]
    # No locale writes month.day.year with dots.
    return ["dmy"] if "dmy" in orders and any(frame.dotted for frame in frames) else orders


def usual_step(dates: list[int]) -> float:
    steps = np.abs(np.diff(np.array(dates) // DAY))
    return float(np.median(steps[steps > 0])) if steps.any() else np.inf


def split_clocks(cells: pa.Array) -> Clocks:
    cells = cells.fill_null("")
    if matches(cells[:20], DOTTED_CLOCK.pattern).any():
        cells = pc.utf8_rtrim(pc.replace_substring_regex(cells, DOTTED_CLOCK.pattern, r"\1:\2:\3"), ":")
    split = pc.extract_regex(cells, CLOCK.pattern)
    parts = {field.name: part for field, part in zip(split.type, split.flatten(), strict=True)}
    framed = pc.binary_join_element_wise(parts["before"], parts["after"], "\n")
    distinct = pc.coalesce(framed, cells).dictionary_encode()
    frames = [read_frame(*text[:100].partition("\n")[::2]) for text in distinct.dictionary.to_pylist()]
    return Clocks(frames, np.asarray(distinct.indices), parts)


def digits(cells: pa.Array) -> np.ndarray:
    return np.asarray(cells.cast(pa.int64()).fill_null(0))


def scaled(numbers: np.ndarray, unit: int) -> np.ndarray:
    known = np.abs(numbers) < 9e18 / unit
    numbers = np.where(known, numbers, 0)
    whole = numbers.astype(np.int64)
    return np.where(
        known, whole * unit + np.rint((numbers - whole) * (unit // 1000)).astype(np.int64) * 1000, NO_TIME
    )
