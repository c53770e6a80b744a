"""What each column of a table holds, judged from its first cells, and the reader that suits it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.batch import Table, is_text
from htmdet.read.dates import time_kind
from htmdet.read.hints import Hints
from htmdet.read.names import TIME_UNITS, is_time_name, mentions_time, plain, words
from htmdet.read.numbers import MISSING, TRUTH, NumberReader, matches, proven_decimal, usual_unit
from htmdet.read.times import COMPACT, UNITS, TimeReader

SAMPLE_CELLS = 200
SERIALS = (29_221, 54_789)  # 1980 to 2050
ELAPSED = TIME_UNITS | {"millis", "elapsed"}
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
        first = present(self.survey.table.first.columns[self.place])
        return first or (self.survey.late_samples.get(self.place, []) if self.name else [])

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
            len(self.numbers) > 4
            and bool(np.isin(np.diff(self.numbers / 2), (-0.5, 0.5)).mean() > 0.9)
            and self.one_way
        )

    @property
    def all_different(self) -> bool:
        return len(set(self.sample)) == len(self.sample) > 20

    def mostly(self, test: Callable[[str], object]) -> bool:
        """One spoilt cell must not change what a column is taken for."""
        return sum(bool(test(text)) for text in self.sample) > 0.7 * len(self.sample)

    def time_form(self, asked: bool = False) -> str | None:
        """How to read this column as timestamps; None if it holds none."""
        named = asked or is_time_name(self.name)
        if self.mostly(COMPACT.match) and (named or self.kind != "number" or self.one_way):
            return "compact"
        if self.kind in ("datetime", "date"):
            return "text"
        if self.kind != "number" or not len(self.numbers):
            return None
        return "epoch" if self._holds_epochs(named) else "serial" if self._holds_serials(named) else None

    def _holds_epochs(self, named: bool) -> bool:
        """Large readings look like epochs too, so without a telling name they must behave like a clock."""
        middle = np.sort(self.numbers)[len(self.numbers) // 2]
        low, high = (1e8, 9e9) if named else LIKELY_EPOCHS
        if middle < 1e11 and not {"ms", "us", "ns", "millis", "elapsed"}.isdisjoint(words(self.name)):
            return False  # a logger's uptime
        if not any(low <= middle * (unit / 1e9) < high for unit in UNITS.values()):
            return False
        narrow = np.abs(self.numbers / middle - 1).max() < 0.02
        return bool(
            named or self.one_way or (narrow and (mentions_time(self.name) or self.name == "column 1"))
        )

    def _holds_serials(self, named: bool) -> bool:
        in_days = (named or mentions_time(self.name)) and ELAPSED.isdisjoint(words(self.name))
        dated = (self.numbers % 1 != 0).any() or "date" in plain(self.name)
        in_range = ((SERIALS[0] < self.numbers) & (self.numbers < SERIALS[1])).mean() > 0.9
        return bool(in_days and dated and in_range and self.one_way)

    def number_reader(self) -> NumberReader:
        table = self.survey.table
        decimal = (
            self.survey.hints.decimal
            or proven_decimal(table.first.columns[self.place][:5000])
            or self.survey.decimal
        )
        return NumberReader(
            self.name,
            table.separator,
            table.lookahead(self.place, far=False),
            usual_unit(self.sample)[0],
            decimal,
        )

    def time_reader(self, form: str) -> TimeReader:
        year_first = "ymd" if self.mostly(lambda text: text.lstrip("['")[:4].isdigit()) else None
        lookahead = self.survey.table.lookahead(self.place, far=True)
        return TimeReader(self.name, form, lookahead, self.survey.hints.date_order or year_first)


class Survey:
    def __init__(self, table: Table, hints: Hints) -> None:
        self.table, self.hints = table, hints
        self.columns = [Column(self, place) for place in range(len(table.names))]

    @cached_property
    def late_samples(self) -> dict[int, list[str]]:
        """Samples of the named columns that are empty at first, all found in one pass."""
        table = self.table
        samples: dict[int, list[str]] = {}
        empty = [c.place for c in self.columns if c.name and not present(table.first.columns[c.place])]
        for batch in () if table.live else table.batches():
            samples |= {place: found for place in empty if (found := present(batch.columns[place]))}
            if not (empty := [place for place in empty if place not in samples]):
                break
        return samples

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


def present(cells: pa.Array) -> list[str]:
    """The first cells that are not missing, as text."""
    for part in (cells[:SAMPLE_CELLS], cells):
        texts = pc.utf8_trim_whitespace(part.drop_null().cast(pa.string()))
        texts = texts.filter(~matches(texts, MISSING.pattern))
        if len(texts) > SAMPLE_CELLS // 2:
            break
    return texts[:SAMPLE_CELLS].to_pylist()


def listed(columns: Sequence[Column]) -> str:
    names = ", ".join(repr(column.name[:60]) for column in columns[:20])
    return names + (f" and {len(columns) - 20} more" if len(columns) > 20 else "")
