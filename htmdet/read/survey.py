"""What each column of a table holds, judged from its first cells, and the reader that suits it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.batch import Table, is_text
from htmdet.read.dates import time_kind
from htmdet.read.hints import Hints
from htmdet.read.names import is_time_name, mentions_time, plain, words
from htmdet.read.numbers import MISSING, TRUTH, NumberReader, matches, proven_decimal, usual_unit
from htmdet.read.times import COMPACT, UNITS, TimeReader

SAMPLE_CELLS = 200
SERIALS = (29_221, 54_789)  # 1980 to 2050
LIKELY_EPOCHS = (9.4e8, 2.6e9)  # 2000 to 2050


class Column:
    def __init__(self, survey: "Survey", place: int) -> None:
        self.survey, self.place, self.name = survey, place, survey.table.names[place]

    @cached_property
    def label(self) -> str:
        """The name, with the column's number if that alone does not tell it from the others."""
        alone = self.name and self.survey.table.names.count(self.name) == 1
        return self.name if alone else f"{self.name} (column {self.place + 1})".lstrip()

    @cached_property
    def sample(self) -> list[str]:
        """Cells that are not missing, as text, from the first batch that has any."""
        table = self.survey.table
        lookahead = table.lookahead(self.place) if self.name else None
        batches: Iterator[pa.Array] = iter([table.first.columns[self.place]])
        for source in (lambda: batches, lookahead):
            for cells in source() if source else ():
                for part in (cells[:SAMPLE_CELLS], cells):
                    texts = pc.utf8_trim_whitespace(part.cast(pa.string())).drop_null()
                    texts = texts.filter(~matches(texts, MISSING.pattern))
                    if len(texts) > SAMPLE_CELLS // 2 or (part is cells and len(texts)):
                        return texts[:SAMPLE_CELLS].to_pylist()
        return []

    @cached_property
    def kind(self) -> str:
        """ "datetime", "date", "clock", "number", "truth", "text" or "empty"."""
        if not self.sample:
            return "empty"
        kind, count = Counter(map(time_kind, self.sample)).most_common(1)[0]
        if kind and 2 * count >= len(self.sample):
            return kind
        if all(text.lower() in TRUTH for text in self.sample):
            return "truth"
        unit, share = usual_unit(self.sample)
        return "number" if share >= (0.8 if unit else 0.5) else "text"

    @cached_property
    def numbers(self) -> np.ndarray:
        """The sample's numbers, near enough to tell a clock or a counter from a reading."""
        cells = pa.array(self.sample, pa.string())
        numbers, _ = NumberReader(self.name, ",", None, decimal=proven_decimal(cells) or ".").read(cells)
        return numbers[~np.isnan(numbers)]

    @property
    def one_way(self) -> bool:
        """Whether the numbers nearly always rise, or nearly always fall."""
        with np.errstate(over="ignore"):
            steps = np.diff(self.numbers)
        rises, falls = (steps > 0).sum(), (steps < 0).sum()
        return bool(min(rises, falls) <= 0.05 * len(steps) and (rises + falls or len(steps) < 20))

    @property
    def counts_rows(self) -> bool:
        return (
            len(self.numbers) > 4 and self.numbers[0] in (0, 1) and bool((np.diff(self.numbers) == 1).all())
        )

    def time_form(self, asked: bool = False) -> str | None:
        """How to read this column as timestamps; None if it holds none."""
        named = asked or is_time_name(self.name)
        if self.kind in ("datetime", "date"):
            return "compact" if COMPACT.match(self.sample[0]) else "text"
        if (
            self.sample
            and all(COMPACT.match(text) for text in self.sample)
            and (named or self.one_way or self.kind == "text")
        ):
            return "compact"
        if self.kind != "number" or not len(self.numbers):
            return None
        middle = np.sort(self.numbers)[len(self.numbers) // 2]
        low, high = (1e8, 9e9) if named else LIKELY_EPOCHS
        if any(low <= middle * (unit / 1e9) < high for unit in UNITS.values()):
            return (
                "epoch"
                if named
                or self.one_way
                or (
                    self.place == 0
                    and np.ptp(self.numbers / middle) < 0.03
                    and self.name.startswith("column ")
                )
                else None
            )
        in_days = (named or mentions_time(self.name)) and not {
            "s",
            "ms",
            "sec",
            "seconds",
            "millis",
            "elapsed",
        } & set(words(self.name))
        fractional = (self.numbers % 1 != 0).any() or "date" in plain(self.name)
        if (
            in_days
            and fractional
            and self.one_way
            and SERIALS[0] < self.numbers.min() <= self.numbers.max() < SERIALS[1]
        ):
            return "serial"
        return None

    def number_reader(self) -> NumberReader:
        table = self.survey.table
        decimal = (
            self.survey.hints.decimal
            or proven_decimal(table.first.columns[self.place][:5000])
            or self.survey.decimal
        )
        return NumberReader(
            self.name, table.separator, table.lookahead(self.place), usual_unit(self.sample)[0], decimal
        )

    def time_reader(self, form: str) -> TimeReader:
        return TimeReader(
            self.name, form, self.survey.table.lookahead(self.place), self.survey.hints.date_order
        )


class Survey:
    def __init__(self, table: Table, hints: Hints) -> None:
        self.table, self.hints = table, hints
        self.columns = [Column(self, place) for place in range(len(table.names))]

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark on which the readings agree, for a column that cannot show its own."""
        readings = [column for column in self.columns if column.kind == "number" and not column.time_form()]
        cells = (self.table.first.columns[column.place][:5000] for column in readings)
        marks = {proven_decimal(each) for each in cells if is_text(each)} - {None}
        return marks.pop() if len(marks) == 1 else None

    def find(self, name: str) -> Column:
        """By exact name, else by name in any case, else by number from 1."""
        for same in (
            lambda column: name in (column.name, column.label),
            lambda column: column.name.casefold() == name.strip().casefold(),
        ):
            if len(found := list(filter(same, self.columns))) == 1:
                return found[0]
            if found:
                raise InputError(f"{len(found)} columns are called {name!r}: give its number instead, from 1")
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise InputError(f"there is no column {name!r}; it has {listed(self.columns)}")


def listed(columns: Sequence[Column]) -> str:
    names = ", ".join(repr(column.name[:60]) for column in columns[:20])
    return names + (f" and {len(columns) - 20} more" if len(columns) > 20 else "")
