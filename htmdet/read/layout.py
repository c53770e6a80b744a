"""Where the table is in delimited text: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from htmdet.errors import InputError
from htmdet.read.dates import time_kind
from htmdet.read.hints import Hints
from htmdet.read.limits import check_width
from htmdet.read.names import is_time_name, plain
from htmdet.read.numbers import MISSING, unit_of
from htmdet.read.records import BLANKS, split_records

ONE_COLUMN = "\x1f"
SAMPLE_ROWS = 30
TYPED = ("time", "number")
SHEET_ERROR = re.compile(r"#[A-Z/0]+([!?]|/A)")
UNIT_LIKE = re.compile(r"[\[(].*[\])]|[\W\d]*|°.*|.* [\d.,]+")


class Layout(NamedTuple):
    separator: str
    names: list[str]
    kinds: list[str]
    """What each column mostly holds: "time", "number", "text" or "missing"."""
    above: dict[int, str]
    """The records above the first row, by line number."""
    header: int | None
    first_row: int


@lru_cache(1 << 14)
def kind_of(cell: str) -> str:
    if MISSING.match(cell) or SHEET_ERROR.match(cell):
        return "missing"
    return "time" if time_kind(cell) else "text" if unit_of(cell) is None else "number"


def split_line(line: str, separator: str) -> list[str]:
    try:
        cells = next(
            csv.reader([line.strip(" ").replace("\n", " ")], delimiter=separator, skipinitialspace=True)
        )
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    return line.startswith(("#", "```")) and not SHEET_ERROR.match(line)


def spread(items: list, count: int = SAMPLE_ROWS) -> list:
    return items[:: max(1, len(items) // count)]


def find_layout(head: str, hints: Hints) -> Layout | None:
    """None if no line looks like a row yet."""
    stated = re.match(r'(?i) *"?sep=([ -~\t])"?[,;\t]*(?=\n)', head)
    head = head[stated.end() :] if stated else head
    separator = hints.separator or (stated[1] if stated else find_separator(head, hints.decimal))
    found = next(split_records([head], separator, live=True))
    texts = dict(zip(found.lines.tolist(), found.texts.to_pylist(), strict=True))
    rows = {line: split_line(text, separator) for line, text in texts.items()}
    body = [
        line for line, text in texts.items() if (any(rows[line]) or text == '""') and not is_comment(text)
    ]
    check_width(max(map(len, rows.values())))
    typed = [line for line in body if any(kind_of(cell) in TYPED for cell in rows[line])]
    if not typed:
        return None
    sample = [rows[line] for line in spread(typed[len(typed) // 3 :])]
    width = Counter(map(len, sample[::-1])).most_common(1)[0][0]
    columns = list(zip(*(row for row in sample if len(row) == width), strict=True))
    kinds = list(map(column_kind, columns))
    needed = max((number for number, cells in enumerate(columns, 1) if any(cells)), default=1)
    first = next((line for line in typed if is_row(rows[line], kinds)), typed[0])

    def merit(line: int) -> tuple[bool, bool, bool, int, int]:
        """Names, unlike a title, units or statistics, are all there and do not repeat themselves."""
        cells = rows[line]
        known = all(cells[1:needed]) and any(is_time_name(cell) or plain(cell) == "value" for cell in cells)
        names = {cell for cell in cells[:needed] if not UNIT_LIKE.fullmatch(cell)}
        return known, line in body, len(cells) == width, len(names), -line if known else line

    candidates = [line for line in rows if line < first and could_be_names(rows[line], kinds, needed)]
    header = max(candidates, key=merit, default=None)
    numbering = [[*blank, *map(str, range(width - len(blank)))] for blank in ([], [""])]
    if width > 1 and rows[first] in numbering and rows[first] != ["0", "1"]:
        header, first = first, first + 1  # as pandas heads columns that have no names
    if header is None:
        if first - 1 in body and separator != BLANKS and 1 < len(rows[first - 1]) < needed:
            if rows[first][0] == "1" and len(rows[first - 1]) == width - 1:  # R leaves row numbers unnamed
                return Layout(separator, ["", *rows[first - 1]], kinds, {}, None, first)
            raise InputError(
                f"line {first - 1} has {len(rows[first - 1])} names but line {first} has {len(rows[first])} "
                f"cells: a number or date with {separator!r} in it must be in quotes"
            )
        names = [f"column {number}" for number in range(1, width + 1)]
    else:
        names = [rows[header][0].lstrip("# "), *rows[header][1:], *[""] * (width - len(rows[header]))]
    # Bad or empty readings may stand above the first good row; a title or a row of units is no reading.
    for line in (line for line in body if (header or 0) < line < first):
        empty = len(rows[line]) == width and all(
            kind_of(cell) == "missing" and cell != "-" for cell in rows[line]
        )
        units = len(rows[line]) >= width > 1 or rows[line][0].startswith(("[", "(", "°"))
        if empty or (header and (line in typed or not units)):
            first = min(first, line)
    return Layout(
        separator, names, kinds, {line: texts[line] for line in texts if line < first}, header, first
    )


def find_separator(head: str, decimal: str | None) -> str:
    """The one that leaves most of the text as numbers and times."""
    body = [line for line in head.split("\n") if line.strip() and not is_comment(line)]
    sample = spread(body[::-1])
    present = [each for each in "\t;|," if 3 * sum(each in line for line in sample) >= len(sample)]

    def typed_size(separator: str) -> int:
        cells = (cell for line in sample for cell in split_line(line, separator)[:200])
        return sum(len(cell) + 1 for cell in cells if kind_of(cell) in TYPED)

    # Blanks are a last resort, for they also stand inside dates and names.
    best = max([*present, ONE_COLUMN] if present else [ONE_COLUMN, BLANKS], key=typed_size)
    if best != "," or typed_size(ONE_COLUMN) < 0.9 * typed_size(","):
        return best
    rows = [line.strip() for line in body if kind_of(split_line(line, ONE_COLUMN)[0]) in TYPED]
    at = [line.strip() for line in body].index(rows[0]) if rows else 0
    starts = [row.partition(",")[0] for row in rows]
    if at and "," in body[at - 1]:
        return ","
    if decimal == "," or any("," not in row or row[0] == '"' for row in rows):
        return ONE_COLUMN
    if not rows or kind_of(starts[0]) == "time" or re.fullmatch(r"\d{10,}", starts[0]):
        return ","
    if at or "." in "".join(starts):
        return ONE_COLUMN
    counts = [int(start) for start in starts if start.isdecimal() and len(start) < 20]
    steps = {after - before for before, after in pairwise(counts)}
    if decimal == "." or (len(counts) > 2 and len(steps) == 1 and 0 not in steps):
        return ","
    raise InputError(
        f"{rows[0]!r} could be one number or several: "
        "pass --decimal , if its comma marks decimals, --separator , if it parts columns"
    )


def column_kind(cells: tuple[str, ...]) -> str:
    counts = Counter(kind for kind in map(kind_of, spread(list(cells), 10)) if kind != "missing")
    return max(("time", "number", "text"), key=counts.__getitem__) if counts else "missing"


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
    pairs = list(zip(kinds, map(kind_of, cells), strict=False))
    words = {cell for cell in cells if kind_of(cell) == "text"}
    # sar puts a time at the start of its header.
    return len(cells) >= needed and len(words) > (2 if ("time", "time") in pairs else 0)
