"""JSON Lines, and JSON documents that hold a table or several series. Nested fields get dotted names."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from htmdet.errors import InputError
from htmdet.read.cells import Content, make_piece
from htmdet.read.dates import time_kind
from htmdet.read.limits import MAX_JSON, check_width

Record = dict[str, Any]
Found = tuple[list[Record], Record, str]  # rows, the fields beside them, and their path
JSON_LINES, DOCUMENT = "json lines", "json"
MOST_CELLS = 50_000_000  # in one piece, where nearly every record has fields of its own
# Numbers stay as they were written, so that nanosecond epochs keep their digits.
parse = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False).decode


def as_record(node: Any) -> Record | None:
    if isinstance(node, list):
        return {f"column {number}": cell for number, cell in enumerate(node, 1)}
    return node if isinstance(node, dict) else None


def parse_record(line: str) -> Record | None:
    try:
        return as_record(parse(line.rstrip(", \t")))
    except (ValueError, RecursionError):
        return None


def is_aside(line: str) -> bool:
    return not line or line.isspace() or line.lstrip().startswith(("//", "#", "```"))


def columns_of(records: list[Record], prefix: str = "") -> dict[str, pa.Array]:
    names, columns = dict.fromkeys(chain.from_iterable(records)), {}
    check_width(len(names))
    if len(names) * len(records) > MOST_CELLS:
        raise InputError(f"its records have {len(names):,} different fields: put the names in a field")
    for name in names:
        cells, name = [record.get(name) for record in records], as_text(prefix + name)
        try:
            columns[name] = pa.array(cells, pa.string()).fill_null("")
        except (pa.ArrowException, UnicodeError):
            texts = ["" if isinstance(cell, dict) else as_text(cell) for cell in cells]
            columns |= {name: pa.array(texts)} if any(texts) else {}
            if name.count(".") < 100:
                columns |= columns_of([cell if isinstance(cell, dict) else {} for cell in cells], f"{name}.")
    return columns


def as_text(cell: Any) -> str:
    text = "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell)
    return text.encode(errors="backslashreplace").decode()  # JSON can spell half a surrogate pair


def json_lines_content(blocks: Iterable[str]) -> Content:
    def pieces() -> Iterator[pa.Table]:
        first = 1
        for block in blocks:
            lines = enumerate(block.split("\n"), first)
            records = {number: parse_record(line) for number, line in lines if not is_aside(line)}
            faults = {
                row: "it is not a JSON object" for row, each in enumerate(records.values()) if each is None
            }
            if records:
                yield make_piece(columns_of([each or {} for each in records.values()]), list(records), faults)
            first += block.count("\n")

    return Content(JSON_LINES, pieces())


def document_content(blocks: Iterable[str]) -> Content:
    text = ""
    for block in blocks:
        if len(text := text + block) > MAX_JSON:
            raise InputError(f"a JSON document may have {MAX_JSON >> 20} MB at most: save it as JSON Lines")
    try:
        tables = list(tables_in(root := parse(text), {}, ""))
        if isinstance(root, dict) and has_time(root) and not are_series(tables, 1):
            tables = [([root], {}, "")]
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is neither JSON Lines nor valid JSON: {error}") from None
    if len({path for _, _, path in tables}) > 1:
        tables = [(rows, {"series": path} | labels, path) for rows, labels, path in tables]
    if len({frozenset(chain.from_iterable(rows)) for rows, _, _ in tables}) != 1:
        raise InputError(f"this JSON document holds {len(tables)} lists of records, which are not one table")
    rows = [labels | row for rows, labels, _ in tables for row in rows]
    series = list(columns_of([labels for _, labels, _ in tables]))
    return Content(DOCUMENT, iter([make_piece(columns_of(rows), range(1, len(rows) + 1))]), series=series)


def tables_in(node: Any, labels: Record, path: str) -> Iterator[Found]:
    """Lists of records, and objects whose lists are columns, at any depth; with the fields beside each."""
    if isinstance(node, dict):
        columns = {name: cells for name, cells in node.items() if is_column(cells)}
        inner = {name: cell for name, cell in node.items() if holds_list(cell)}
        if path.endswith("[]"):
            labels = labels | {name: cell for name, cell in node.items() if name not in inner}
        if len(set(map(len, columns.values()))) == 1 and not any(map(is_table, inner.values())):
            yield (
                [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
                labels,
                path,
            )
        else:
            for name, cell in inner.items():
                if name not in columns:
                    yield from tables_in(cell, labels, f"{path}.{name}".lstrip("."))
    elif is_column(node):
        yield [{"value": cell} for cell in node], labels, path
    elif is_table(node):
        nested = [
            table for each in node if isinstance(each, dict) for table in tables_in(each, labels, path + "[]")
        ]
        if are_series(nested, len(node)):
            yield from nested
        else:
            yield [as_record(each) or {} for each in node], labels, path


def are_series(tables: list[Found], records: int) -> bool:
    """Whether lists inside records are the data, and not details of each record such as its tags."""
    return any(has_time(rows[0]) or len(rows) > max(records, 10) for rows, _, _ in tables)


def has_time(record: Record) -> bool:
    texts = (cell for cell in record.values() if isinstance(cell, str))
    return any(time_kind(text) or re.fullmatch(r"1\d{9,}(\.\d+)?", text) for text in texts)


def holds_list(node: Any) -> bool:
    return isinstance(node, list) or (isinstance(node, dict) and any(map(holds_list, node.values())))


def is_column(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and not any(isinstance(cell, dict | list) for cell in node)


def is_table(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(cell, dict | list) for cell in node)
