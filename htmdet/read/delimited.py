"""CSV and its kin: which character parts the cells, and the lines split by it."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.cells import Content, flags, matches, spread
from htmdet.read.grid import Grid, grid_content
from htmdet.read.header import BLANKS, HEAD_ROWS, TYPED, is_comment, kind_of
from htmdet.read.hints import Hints
from htmdet.read.limits import MAX_LINE

ONE_COLUMN = "\x1f"
LINES_IN_A_ROW = 100
STATED = re.compile(r'(?i) *"?sep=([ -~\t])"?[,;\t]*(?=\n)')  # for Excel

csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))


def delimited_content(head: str, blocks: Iterable[str], hints: Hints, live: bool) -> Content:
    if stated := STATED.match(head):
        head = head[stated.end() :]
    separator = hints.separator or (stated[1] if stated else find_separator(head, hints.decimal))
    first = next(split_rows([head], separator, live=True))
    return grid_content("csv", first, split_rows(chain([head], blocks), separator, live), live, separator)


def split_rows(blocks: Iterable[str], separator: str, live: bool) -> Iterator[Grid]:
    """Without blank lines. Of a file, lines whose quote is still open wait for the next block."""
    first, rest, mark = 1, "", f"\\x{ord(separator):02x}"
    cell = f'("[^"{mark}]*"|[^"{mark}]*)'  # whose quotes, if it has any, protect nothing
    for block in chain(blocks, [""]):
        text = rest + block
        if separator == BLANKS:
            text = re.sub(r"(:\d\d) ([AP]M)\b", r"\1\2", re.sub(r"[ \t]+", " ", text))
        lines = pc.utf8_trim(pc.split_pattern(pa.array([text]), "\n").values[:-1], " ")
        if '"' in text and not matches(lines, f"^{cell}({mark}{cell})*$").all():
            lines = pc.replace_substring_regex(lines, f'" +({mark})', r'"\1')
            rows, done = split_quoted(lines, separator, may_wait=bool(block) and not live)
            yield Grid.of({first + at: cells for at, cells in rows.items() if cells != ()})
        else:
            done, cells = len(lines), pc.split_pattern(pc.replace_substring(lines, '"', ""), separator)
            yield Grid(np.arange(first, first + done), cells).filter(flags(pc.not_equal(lines, "")))
        first, rest = first + done, "".join(f"{line}\n" for line in lines[done:].to_pylist())


def split_quoted(texts: pa.Array, separator: str, may_wait: bool) -> tuple[dict[int, Any], int]:
    """The cells by line, and how many lines they took. A stray quote spoils only its own line."""
    lines, rows, done = pc.binary_join_element_wise(texts, "\n", "").to_pylist(), dict[int, Any](), 0

    def in_reach(at: int) -> bool:
        return at < done + LINES_IN_A_ROW

    while (start := done) < len(lines):
        rest = map(lines.__getitem__, takewhile(in_reach, range(start, len(lines))))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                rows[done], done = tuple(cells), start + reader.line_num
        except csv.Error:
            if may_wait and start + reader.line_num == len(lines):
                break
            rows[done], done = None, done + 1
    return rows, done


def find_separator(head: str, decimal: str | None) -> str:
    """The one that leaves most of the text as numbers and times."""
    body = [
        line.strip(" ") for line in head.split("\n", HEAD_ROWS)[:-1] if line.strip() and not is_comment(line)
    ]
    present = [each for each in "\t;|," if 3 * sum(each in line for line in body) >= len(body)]

    def typed_size(separator: str) -> int:
        rows = next(split_rows(["\n".join(body) + "\n"], separator, live=True)).cells
        cells = (cell for row in spread(rows[::-1]).to_pylist() for cell in (row or ())[:200])
        return sum(len(cell) + 1 for cell in cells if kind_of(cell) in TYPED)

    # Blanks are a last resort, for they also stand inside dates and names.
    best = max([*present, ONE_COLUMN] if present else [ONE_COLUMN, BLANKS], key=typed_size)
    if best == "," and typed_size(ONE_COLUMN) >= 0.9 * typed_size(",") > 0:
        return "," if comma_parts_columns(body, decimal) else ONE_COLUMN
    return best


def comma_parts_columns(body: list[str], decimal: str | None) -> bool:
    """For lines such as 12,5, which may be one number or two."""
    rows = [line for line in body if kind_of(line.strip('"')) in TYPED]
    header = body[: body.index(rows[0])][-1:] if rows else []
    if not rows or (header and "," in header[0]):
        return True
    if decimal == "," or any("," not in row or row[0] == '"' for row in rows):
        return False
    starts = [row.partition(",")[0] for row in rows]
    if kind_of(starts[0]) == "time" or re.fullmatch(r"\d{10,}", starts[0]):
        return True
    if header or "." in "".join(starts):
        return False
    counts = [int(start) for start in starts if start.isdecimal() and len(start) < 20]
    steps = {after - before for before, after in pairwise(counts)}
    if decimal == "." or (len(counts) > 2 and len(steps) == 1 and 0 not in steps):
        return True
    raise InputError(
        f"{rows[0]!r} could be one number or several: "
        "pass --decimal , if its comma marks decimals, --separator , if it parts columns"
    )
