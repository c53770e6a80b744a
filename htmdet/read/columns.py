"""A table's columns, and what each holds, judged from cells all through the file."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from htmdet.errors import InputError
from htmdet.read.cells import FAULT, LINE, RAW, Content, as_text, spread
from htmdet.read.dates import time_kind
from htmdet.read.hints import Hints
from htmdet.read.json_lines import JSON_LINES
from htmdet.read.limits import check_width
from htmdet.read.names import is_time_name
from htmdet.read.numbers import MISSING, TRUTH, parse_number, proven_decimal, unit_of, usual_unit
from htmdet.read.spool import Spool
from htmdet.read.text import Lines
from htmdet.read.values import NumberReader

SAMPLE_CELLS = 100
SAMPLE_PIECES = 4


class Column:
    def __init__(self, table: Table, label: str, place: int) -> None:
        self.table, self.label, self.place = table, label, place
        self.name = re.sub(r" ?\(column \d+\)$", "", label)
        self.head: list[str] = []
        """The first cells that are not missing."""
        self.sample: list[str] = []
        """Different cells that are not missing, so that a long run of one word hides nothing."""

    def cells(self, piece: pa.Table) -> pa.Array:
        if piece.schema.get_field_index(self.label) < 0:
            return pa.repeat("", len(piece))
        return piece[self.label].combine_chunks()

    def survey(self, piece: pa.Table) -> None:
        cells = self.cells(piece)
        distinct = cells.unique()
        found = present(distinct.take(np.arange(0, len(distinct), max(1, len(distinct) // SAMPLE_CELLS))))
        self.head = self.head or present(cells[:SAMPLE_CELLS]) or found
        self.sample = list(dict.fromkeys(self.sample + found))

    @cached_property
    def kind(self) -> str:
        """ "datetime", "date", "clock", "number", "truth", "text" or "empty"."""
        sample = spread(self.sample)
        if not sample:
            return "empty"
        kinds = Counter(filter(None, map(time_kind, sample)))
        if 2 * kinds.total() >= len(sample):
            return "datetime" if kinds["datetime"] else kinds.most_common(1)[0][0]
        if all(text.lower() in TRUTH for text in sample):
            return "truth"
        units = (usual_unit(cells) for cells in (sample, self.head))
        return "number" if any(share >= (0.8 if unit else 0.5) for unit, share in units) else "text"

    @cached_property
    def reader(self) -> NumberReader:
        return NumberReader(self)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Those of the head, near enough to tell a clock or a counter from a reading."""
        return rough_numbers(self.head) if self.kind == "number" else np.empty(0)

    @cached_property
    def whole(self) -> bool:
        return self.kind == "number" and not any(
            (rough_numbers(each) % 1).any() for each in (self.head[:5], self.sample)
        )

    @property
    def steps(self) -> np.ndarray:
        return np.diff(self.numbers.clip(-1e300, 1e300))

    @property
    def one_way(self) -> bool:
        """Whether the numbers nearly always rise, or nearly always fall."""
        rises, falls = (self.steps > 0).sum(), (self.steps < 0).sum()
        return bool(min(rises, falls) <= 0.05 * len(self.steps) and (rises + falls or len(self.steps) < 20))

    def check_numbers(self) -> None:
        if self.kind not in ("truth", "empty") and all(unit_of(text) is None for text in self.sample):
            raise InputError(f"column {self.label!r} holds no numbers: it starts with {self.head[0][:60]!r}")

    def mostly(self, test: Callable[[str], object]) -> bool:
        """One spoilt cell must not change what a column is taken for."""
        return sum(bool(test(text)) for text in self.head) > 0.7 * len(self.head)


class Table:
    """A file is read to its end, into a temporary file. A live pipe is judged from its first piece."""

    def __init__(
        self,
        content: Content,
        hints: Hints,
        on_wait: Callable[[], None] = lambda: None,
        lines: Lines | None = None,
    ) -> None:
        self.content, self.hints, self._lines, self.live = content, hints, lines, content.live
        self.rows, self._unread, self._remarked = 0, filter(len, content.pieces), set[str]()
        self.by_label: dict[str, Column] = {}
        self.kept: Spool | list[pa.Table] = [] if self.live else Spool()
        for number, piece in enumerate(self._unread, 1):
            self.add_columns(piece)
            for column in self.by_label.values():
                if len(column.sample) < SAMPLE_CELLS or number.bit_count() == 1:
                    column.survey(piece)
            self.kept.append(piece)
            self.rows += len(piece)
            on_wait()
            if self.live:
                break
        if not self.rows:
            raise InputError("it has a header but no rows")
        self.columns = list(self.by_label.values())

    def remark(self, text: str) -> None:
        """Each is made once."""
        if text not in self._remarked:
            self._remarked.add(text)
            self.content.remarks.append(text)

    def take_remarks(self) -> list[str]:
        taken, self.content.remarks[:] = list(self.content.remarks), []
        return taken

    def add_columns(self, piece: pa.Table) -> list[Column]:
        """Returns those that are new."""
        new = [
            name
            for name in piece.column_names
            if name not in self.by_label and name not in (LINE, FAULT, RAW)
        ]
        check_width(len(self.by_label) + len(new))
        return [self.by_label.setdefault(name, Column(self, name, len(self.by_label))) for name in new]

    @property
    def cut_line(self) -> int | None:
        return self._lines.cut_line if self._lines else None

    def sample(self) -> list[pa.Table]:
        """Runs of rows from the start, and from all through the rest."""
        count = len(self.kept)
        chosen = {*range(count)[:SAMPLE_PIECES], *np.linspace(0, count - 1, SAMPLE_PIECES + 2, dtype=int)}
        return [self.kept[piece] for piece in sorted(chosen)]

    def pieces(self) -> Iterator[pa.Table]:
        return chain(self.kept, self._unread)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark on which the columns agree, for one that cannot show its own."""
        readings = (
            column for column in self.columns if column.kind == "number" and not is_time_name(column.name)
        )
        marks = {proven_decimal(column.sample) for column in readings} - {None}
        return marks.pop() if len(marks) == 1 else None

    def find(self, name: str) -> Column:
        """By exact name, else by name in any case, else by number from 1."""
        if name in self.by_label:
            return self.by_label[name]
        found = [column for column in self.columns if column.name.casefold() == name.strip().casefold()]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name!r}: give its number instead, from 1")
        if found or (name.isdecimal() and 1 <= int(name) <= len(self.columns)):
            return found[0] if found else self.columns[int(name) - 1]
        if self.live and self.content.format == JSON_LINES:
            self.remark(f"no record has had a field {name!r} so far")
            return self.by_label.setdefault(name, Column(self, name, len(self.by_label)))
        raise InputError(f"there is no column {name!r}; it has {listed(self.columns)}")


def present(cells: pa.Array) -> list[str]:
    return [text for text in as_text(cells).to_pylist() if not MISSING.match(text)]


def rough_numbers(texts: list[str]) -> np.ndarray:
    decimal = proven_decimal(texts) or "."
    numbers = np.array([found[0] for text in texts if (found := parse_number(text, decimal))])
    return numbers[np.isfinite(numbers)]


def listed(columns: Sequence[Column], most: int = 20) -> str:
    names = ", ".join(repr(column.label[:60]) for column in columns[:most])
    return names + (f" and {len(columns) - most} more" if len(columns) > most else "")
