"""Where the table starts among the first rows of a text or a sheet, and what its columns are called."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from htmdet.errors import InputError
from htmdet.read.cells import spread
from htmdet.read.dates import time_kind
from htmdet.read.limits import check_width
from htmdet.read.names import is_time_name, plain
from htmdet.read.numbers import MISSING, unit_of

BLANKS = " "
HEAD_ROWS = 1000
TYPED = ("time", "number")
SHEET_ERROR = re.compile(r"#[A-Z/0]+([!?]|/A)")
UNIT_LIKE = re.compile(r"[\[(].*[\])]|[\W\d]*|°.*|-.*-|.* [\d.,]+")


class Header(NamedTuple):
    names: list[str]
    kinds: list[str]
    """What each column mostly holds."""
    line: int
    """0 if the columns have no names."""
    first_row: int


@lru_cache(1 << 14)
def kind_of(cell: str) -> str:
    if MISSING.match(cell := cell.strip()) or SHEET_ERROR.match(cell):
        return "missing"
    return "time" if time_kind(cell) else "text" if unit_of(cell) is None else "number"


def is_comment(line: str) -> bool:
    return line.startswith(("#", "```")) and not SHEET_ERROR.match(line)


def find_header(rows: dict[int, list[str]], separator: str) -> Header:
    """The rows further down show what a row is like. The names are the best line above the first such."""
    check_width(max(map(len, rows.values()), default=0))
    body = [
        line for line, cells in rows.items() if (any(cells) or cells == [""]) and not is_comment(cells[0])
    ]
    if not body:
        raise InputError("it is empty")
    if not (typed := [line for line in body if any(kind_of(cell) in TYPED for cell in rows[line])]):
        return Header(rows[body[0]], ["text"], body[0], body[0] + 1)
    kinds = usual_kinds([rows[line] for line in spread(typed[len(typed) // 3 :])])
    width, needed = len(kinds), max((at for at, kind in enumerate(kinds, 1) if kind != "missing"), default=1)
    first = next((line for line in typed if is_row(rows[line], kinds)), typed[0])
    if is_numbering(rows[first]):
        return Header(rows[first], kinds, first, first + 1)
    above = {line: aligned(rows[line], kinds, separator) for line in rows if line < first}

    def merit(line: int) -> tuple[bool, bool, bool, int, int]:
        """Names, unlike a title, units or statistics, are all there and do not repeat themselves."""
        cells = above[line]
        known = all(cells[1:needed]) and any(is_time_name(cell) or plain(cell) == "value" for cell in cells)
        names = {cell for cell in cells[:needed] if not UNIT_LIKE.fullmatch(cell)}
        return known, line in body, len(cells) == width, len(names), -line if known else line

    header = max((line for line in above if could_be_names(above[line], kinds, needed)), key=merit, default=0)
    names = above.get(header) or [f"column {number}" for number in range(1, width + 1)]
    if not header and first - 1 in body and separator != BLANKS and 1 < len(rows[first - 1]) < needed:
        if rows[first][0] != "1" or len(rows[first - 1]) != width - 1:
            raise InputError(
                f"line {first - 1} has {len(rows[first - 1])} names but line {first} has {len(rows[first])} "
                f"cells: a number or date with {separator!r} in it must be in quotes"
            )
        names = ["", *rows[first - 1]]  # R leaves its row numbers unnamed
    # Empty or bad readings may stand above the first good row.
    for line in (line for line in body if header < line < first):
        if is_empty(rows[line], width) or (header and (line in typed or not are_units(rows[line], width))):
            first = min(first, line)
    return Header([names[0].lstrip("# "), *names[1:], *[""] * (width - len(names))], kinds, header, first)


def aligned(names: list[str], kinds: list[str], separator: str) -> list[str]:
    """Between blanks, a mark before the names would shift them, and so would a date and its clock."""
    if separator != BLANKS:
        return names
    if len(names) > len(kinds) and names[0].endswith(("#", ":")):
        return names[1:]
    stamp = next((at for at, pair in enumerate(pairwise(kinds)) if pair == ("time", "time")), None)
    if stamp is None or not 0 < (lacking := len(kinds) - len(names)) <= 2:
        return names
    return [*names[:stamp], *["date", "clock"][:lacking], *names[stamp:]]


def usual_kinds(rows: list[list[str]]) -> list[str]:
    width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    columns = zip(*spread([row for row in rows if len(row) == width], 10), strict=True)
    counts = (Counter(kind for kind in map(kind_of, cells) if kind != "missing") for cells in columns)
    return [max(("time", "number", "text"), key=each.__getitem__) if each else "missing" for each in counts]


def is_numbering(cells: list[str]) -> bool:
    """As pandas heads columns that have no names. The row 0,1 is more likely data."""
    numbers = cells[1:] if cells[0] == "" else cells
    return len(cells) > 1 and cells != ["0", "1"] and numbers == list(map(str, range(len(numbers))))


def is_empty(cells: list[str], width: int) -> bool:
    return len(cells) == width and all(kind_of(cell) == "missing" and cell != "-" for cell in cells)


def are_units(cells: list[str], width: int) -> bool:
    return len(cells) >= width > 1 or cells[0].startswith(("[", "(", "°")) or is_time_name(cells[0])


def is_row(cells: list[str], kinds: list[str]) -> bool:
    """Whether a line is like the rows further down, not a title, a detail of the export or a header."""
    if len(cells) != len(kinds) and (len(cells) == 1 or any(cells[len(kinds) :]) or "time" not in kinds):
        return False
    pairs = list(zip(kinds, map(kind_of, cells), strict=False))
    words = pairs.count(("number", "text"))
    if "time" in kinds:
        return ("time", "time") in pairs and words < max(1, kinds.count("number"))
    return ("number", "number") in pairs and not words


def could_be_names(cells: list[str], kinds: list[str], needed: int) -> bool:
    words = {cell for cell in cells if kind_of(cell) == "text"}
    timed = ("time", "time") in zip(kinds, map(kind_of, cells), strict=False)  # as sar's header is
    return len(cells) >= needed and len(words) > 2 * timed
