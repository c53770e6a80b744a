"""Where the table is in a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from htmdet.errors import InputError
from htmdet.read.dates import time_kind
from htmdet.read.names import is_time_name, is_value_name
from htmdet.read.numbers import is_missing, unit_of

ONE_COLUMN = "\x1f"
BLANKS = " "
SEPARATORS = ("\t", ";", "|", ",", BLANKS)  # in order of preference
SAMPLE_ROWS = 30
TYPED = ("time", "number")
SHEET_ERROR = re.compile(r"#[A-Z/0]+([!?]|/A)")
OPEN_CELL = re.compile(r'(^|[,;\t])"([^"]|"")*$')
BROKEN_LINES = 30
UNIT_LIKE = re.compile(r"[\[(].*[\])]|[\W\d]*|°.*|.* [\d.,]+")


class Layout(NamedTuple):
    separator: str
    names: list[str]
    first_row: int
    """How many lines stand above the first row."""
    kinds: Sequence[str] = ()
    """What each column mostly holds: "time", "epoch", "number", "text" or "missing"."""
    passed_over: Sequence[int] = ()
    """Numbers of the lines between the header and the first row, such as units."""


@lru_cache(1 << 14)
def kind_of(cell: str) -> str:
    if is_missing(cell) or SHEET_ERROR.match(cell):
        return "missing"
    if time_kind(cell):
        return "time"
    return "text" if unit_of(cell) is None else "number"


def split_line(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    """A line that starts with #, unless that is a spreadsheet's error value."""
    return line.startswith(("#", "```")) and not SHEET_ERROR.match(line)


def find_layout(lines: list[str], separator: str | None, decimal: str | None) -> Layout | None:
    """None if no line looks like a row yet."""
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0].strip(" "), re.IGNORECASE)):
        separator, lines = separator or stated[1], ["", *lines[1:]]
    lines = join_broken_cells(lines)
    body = [line for line in lines if line.strip() and not is_comment(line)]
    sample = body[-1 :: -max(1, len(body) // SAMPLE_ROWS)]
    if separator is None:
        present = [each for each in SEPARATORS if 3 * sum(each in line for line in sample) >= len(sample)]
        # Blanks are a last resort, for they also stand inside dates and names.
        candidates = [each for each in present if each != BLANKS] or present
        candidates.insert(0 if candidates == [BLANKS] else len(candidates), ONE_COLUMN)
        sizes = {candidate: typed_size(sample, candidate) for candidate in candidates}
        separator = max(sizes, key=sizes.__getitem__)
        if separator == "," and sizes[","] * 0.9 <= sizes[ONE_COLUMN]:
            return one_column_or_several(lines, decimal)
    return layout_with(lines, separator)


def join_broken_cells(lines: list[str]) -> list[str]:
    """Bring a quoted cell with line breaks in it onto its first line. Line numbers stay as they were."""
    lines = list(lines)
    for number, line in enumerate(lines):
        if line.count('"') % 2 and OPEN_CELL.search(line):
            for end in range(number + 2, min(number + BROKEN_LINES, len(lines)) + 1):
                if (joined := " ".join(lines[number:end])).count('"') % 2 == 0:
                    lines[number:end] = [joined] + [""] * (end - number - 1)
                    break
    return lines


def typed_size(lines: list[str], separator: str) -> int:
    """How much of the text is numbers and times when split this way."""
    cells = (cell for line in lines for cell in split_line(line, separator)[:200])
    return sum(len(cell) + 1 for cell in cells if kind_of(cell) in TYPED)


def one_column_or_several(lines: list[str], decimal: str | None) -> Layout | None:
    """Lines like 12,5 are one number or two."""
    single = layout_with(lines, ONE_COLUMN)
    if single is None:
        return None
    rows = [split_line(line, ",") for line in lines[single.first_row :] if line.strip()]
    if 2 * sum(len(row) > 1 for row in rows) < len(rows):
        return single
    header = next((line for line in lines[: single.first_row][::-1] if line.strip()), None)
    names = len(split_line(header, ",")) if header and not is_comment(header) else 0
    firsts = [row[0] for row in rows]
    counts = [int(cell) for cell in firsts if cell.isdecimal() and len(cell) < 20]
    steps = {after - before for before, after in pairwise(counts)}
    counting = len(counts) > 2 and len(steps) == 1 and 0 not in steps
    if names > 1 or (decimal == "." and not names):
        return layout_with(lines, ",")
    if (
        decimal == ","
        or len({len(row) for row in rows}) > 1
        or any("." in cell for cell in firsts if kind_of(cell) != "time")
    ):
        return single
    if kind_of(firsts[0]) == "time" or min(counts, default=0) >= 10**9 or (counting and not names):
        return layout_with(lines, ",")
    if names:
        return single
    raise InputError(
        f"line {single.first_row + 1}, {lines[single.first_row]!r}, could be one number or several: "
        "pass --decimal , if its comma marks decimals, --separator , if it parts columns"
    )


def layout_with(lines: list[str], separator: str) -> Layout | None:
    rows = [split_line(line, separator) for line in lines]
    body = [
        number
        for number, line in enumerate(lines)
        if (any(rows[number]) or line == '""') and not is_comment(line)
    ]
    typed = [number for number in body if any(kind_of(cell) in TYPED for cell in rows[number])]
    if not typed:
        return None
    later = typed[len(typed) // 3 :]
    sample = [rows[number] for number in later[:: max(1, len(later) // SAMPLE_ROWS)]]
    width = Counter(map(len, sample[::-1])).most_common(1)[0][0]
    sample = [row for row in sample if len(row) == width]
    kinds = [column_kind([row[column] for row in sample]) for column in range(width)]
    filled = [sum(bool(row[column]) for row in sample) for column in range(width)]
    needed = max((column + 1 for column in range(width) if 4 * filled[column] > len(sample)), default=1)
    first = next((number for number in typed if is_row(rows[number], kinds)), typed[0])
    if is_numbering(rows[first]) and not any(map(is_numbering, sample[1:])):
        return Layout(separator, rows[first], first + 1)

    header = find_header(lines[:first], rows[:first], kinds, needed)
    if header is None:
        above = [number for number in body if number < first]
        if above and 1 < len(rows[above[-1]]) < needed and separator != BLANKS and above[-1] == first - 1:
            return short_header(rows[first - 1], rows[first], separator, first)
        while above and is_blank_row(rows[above[-1]], width):
            first = above.pop()
        return Layout(separator, [f"column {column + 1}" for column in range(width)], first, kinds)
    names = [rows[header][0].lstrip("# ") if rows[header][0] != "#" else "", *rows[header][1:]]
    names += [""] * (width - len(names))
    below = [number for number in body if number > header]
    start = next(n for n in below if n >= first or n in typed or not could_be_units(rows[n], width))
    return Layout(separator, names, start, kinds, [number + 1 for number in below if number < start])


def could_be_units(cells: list[str], width: int) -> bool:
    if width == 1:
        return cells[0].startswith(("[", "(", "°"))
    return len(cells) >= width and not is_blank_row(cells, width)


def column_kind(cells: list[str]) -> str:
    counts = Counter(map(kind_of, cells))
    del counts["missing"]
    if counts["number"] and all(cell.isdecimal() and len(cell) >= 10 for cell in cells):
        return "epoch"
    return max(("time", "number", "text"), key=counts.__getitem__) if counts else "missing"


def is_row(cells: list[str], kinds: list[str]) -> bool:
    """Whether a line is like the rows further down, not a title, a detail of the export or a header."""
    if len(cells) != len(kinds) and (len(cells) == 1 or any(cells[len(kinds) :]) or "time" not in kinds):
        return False
    pairs = list(zip(kinds, map(kind_of, cells), strict=False))
    for clock, found in (("time", "time"), ("epoch", "number")):
        if clock in kinds:
            return (clock, found) in pairs and (
                len(kinds) == 1
                or sum(k == "text" and e == "number" for e, k in pairs) < max(1, kinds.count("number"))
            )
    return ("number", "number") in pairs and ("number", "text") not in pairs


def is_blank_row(cells: list[str], width: int) -> bool:
    """A row whose every value is missing; a row of units may hold dashes too."""
    return (
        len(cells) == width
        and all(map(is_missing, cells))
        and (width == 1 or all(len(cell) > 1 for cell in cells))
    )


def is_numbering(cells: list[str]) -> bool:
    """The header that pandas gives unnamed columns."""
    numbers = cells[1:] if cells[0] == "" else cells
    return (
        len(cells) > 1 and numbers == [str(column) for column in range(len(numbers))] and cells != ["0", "1"]
    )


def find_header(lines: list[str], rows: list[list[str]], kinds: list[str], needed: int) -> int | None:
    """The line above the rows that is most like names: not a title, group names or units."""

    def merit(number: int) -> tuple[bool, bool, bool, int, int]:
        cells = rows[number]
        known = any(is_time_name(cell) or is_value_name(cell) for cell in cells) and all(cells[1:needed])
        # A row of units or of statistics repeats itself; names do not.
        names = {cell for cell in cells[:needed] if not UNIT_LIKE.fullmatch(cell)}
        return (
            known,
            not is_comment(lines[number]),
            len(cells) == len(kinds),
            len(names),
            -number if known else number,
        )

    def could_be(number: int) -> bool:
        cells = rows[number]
        if len(cells) < needed or not any(kind_of(cell) == "text" for cell in cells):
            return False
        return not any(kind == kind_of(cell) == "time" for kind, cell in zip(kinds, cells, strict=False))

    return max(filter(could_be, range(len(rows))), key=merit, default=None)


def short_header(names: list[str], row: list[str], separator: str, first: int) -> Layout:
    if len(row) == len(names) + 1 and row[0] == "1":  # R leaves its row numbers unnamed
        return Layout(separator, ["", *names], first)
    raise InputError(
        f"line {first} has {len(names)} names but line {first + 1} has {len(row)} cells: "
        f"a number or date with {separator!r} in it must be in quotes"
    )
