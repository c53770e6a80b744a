"""JSON Lines, and records as columns. Nested fields get dotted names."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from htmdet.errors import InputError
from htmdet.read.cells import Content, make_piece, unique_names
from htmdet.read.limits import check_width

Record = dict[str, Any]
JSON_LINES = "json lines"
MOST_CELLS = 50_000_000  # in one piece, where nearly every record has fields of its own
DEEPEST = 100
TRAILING = re.compile(r",(?=\s*(?:[]}]|$))")
TEXT_OR_TRAILING = re.compile(r'("(?:[^"\\]|\\.)*+"?)|' + TRAILING.pattern)
parse = json.JSONDecoder(strict=False).decode


def json_lines_content(blocks: Iterable[str], live: bool) -> Content:
    def pieces() -> Iterator[pa.Table]:
        first = 1
        for block in blocks:
            yield to_piece(block, np.arange(first, first := first + block.count("\n")))

    return Content(JSON_LINES, pieces(), live)


def to_piece(block: str, numbers: np.ndarray) -> pa.Table:
    records = []
    with suppress(ValueError, RecursionError):  # sound lines are parsed faster together
        records = parse("[" + block[:-1].replace("\n", ",") + "]")
    if len(records) == len(numbers) and set(map(type, records)) == {dict}:
        return make_piece(columns_of(records), numbers)
    lines = zip(numbers, block.split("\n"), strict=False)
    found = {number: parse_record(line) for number, line in lines if not is_aside(line)}
    faults = {row: "it is not a JSON object" for row, each in enumerate(found.values()) if each is None}
    return make_piece(columns_of([each or {} for each in found.values()]), list(found), faults)


def is_aside(line: str) -> bool:
    return not line or line.isspace() or line.lstrip().startswith(("//", "#", "```"))


def parse_record(line: str) -> Record | None:
    try:
        return as_record(parse(TEXT_OR_TRAILING.sub(r"\1", line) if TRAILING.search(line) else line))
    except ValueError, RecursionError:
        return None


def as_record(node: Any, names: Sequence[Any] = ()) -> Record | None:
    if isinstance(node, list):
        return {
            str(names[at]) if at < len(names) else f"column {at + 1}": cell for at, cell in enumerate(node)
        }
    return node if isinstance(node, dict) else None


def columns_of(records: list[Record]) -> dict[str, pa.Array]:
    found = list(fields_of(records, ""))
    return dict(
        zip(unique_names([as_text(name) for name, _ in found]), (cells for _, cells in found), strict=True)
    )


def fields_of(records: list[Record], prefix: str) -> Iterator[tuple[str, pa.Array]]:
    check_width(len(names := dict.fromkeys(chain.from_iterable(records))))
    if len(names) * len(records) > MOST_CELLS:
        raise InputError(f"its records have {len(names):,} different fields: put the names in a field")
    for name in names:
        cells = [record.get(name) for record in records]
        if dict in (kinds := set(map(type, cells)) - {type(None)}) and prefix.count(".") < DEEPEST:
            yield from fields_of([cell if type(cell) is dict else {} for cell in cells], f"{prefix}{name}.")
            cells = [None if type(cell) is dict else cell for cell in cells]
        if kinds != {dict}:
            yield prefix + name, to_column(cells, kinds)


def to_column(cells: list[Any], kinds: set[type]) -> pa.Array:
    with suppress(pa.ArrowInvalid, OverflowError, UnicodeError):  # what Arrow cannot hold exactly
        if kinds <= {str}:
            return pa.array(cells, pa.string()).fill_null("")
        if kinds <= {int, float}:
            return pa.array(cells, pa.float64() if float in kinds else pa.int64())
    return pa.array(["" if cell is None else as_text(cell) for cell in cells])


def as_text(cell: Any) -> str:
    return str(cell).encode(errors="backslashreplace").decode()  # JSON can spell half a surrogate pair
