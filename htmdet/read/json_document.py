"""A JSON document that holds a table, or several series."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from htmdet.errors import InputError
from htmdet.read.cells import Content, make_piece
from htmdet.read.dates import time_kind
from htmdet.read.json_lines import Record, as_record, columns_of, parse, parse_record
from htmdet.read.limits import MAX_JSON

FEW = 10  # a list this short may be a detail of a record, such as its tags
OPENS = re.compile(r"\[[\[{]|([\[{].*)?[\[{]$")


class Found(NamedTuple):
    rows: list[Record]
    labels: Record
    """The fields beside the list."""
    path: str


def starts_document(lines: list[str], live: bool) -> bool:
    """Whether text is one JSON value. The first line of a live pipe is one only if it holds a series."""
    if (opens := bool(OPENS.match(lines[0]))) or len(lines) > 1 or (record := parse_record(lines[0])) is None:
        return opens
    return not live or any(len(rows) > FEW and has_time(rows[0]) for rows, *_ in tables_in(record, {}, ""))


def document_content(blocks: Iterable[str]) -> Content:
    text = ""
    for block in blocks:
        if len(text := text + block) > MAX_JSON:
            raise InputError(f"a JSON document may have {MAX_JSON >> 20} MB at most: save it as JSON Lines")
    try:
        root = parse(re.sub(r"(?m)^\s*(//|#|```).*", "", text))
    except ValueError as error:
        raise InputError(f"it is neither JSON Lines nor valid JSON: {error}") from None
    tables = list(tables_in(root, {}, ""))
    if isinstance(root, dict) and (not tables or (has_time(root) and not are_series(tables, 1))):
        tables = [Found([root], {}, "")]
    if len({table.path for table in tables}) > 1:
        tables = [table._replace(labels={"series": table.path} | table.labels) for table in tables]
    if len({frozenset(chain.from_iterable(table.rows)) for table in tables}) != 1:
        raise InputError(f"this JSON document holds {len(tables)} lists of records, which are not one table")
    rows = [table.labels | row for table in tables for row in table.rows]
    piece = make_piece(columns_of(rows), range(1, len(rows) + 1))
    return Content("json", iter([piece]), series=list(columns_of([table.labels for table in tables])))


def tables_in(node: Any, labels: Record, path: str) -> Iterator[Found]:
    """Lists of records, and objects whose lists are columns, at any depth."""
    if isinstance(node, dict):
        inner = {name: cell for name, cell in node.items() if holds_list(cell)}
        if path.endswith("[]"):
            labels = labels | {name: cell for name, cell in node.items() if name not in inner}
        if rows := rows_of(node):
            yield Found(rows, labels, path)
        else:
            for name, cell in inner.items():
                if not is_column(cell):
                    yield from tables_in(cell, labels, f"{path}.{name}".lstrip("."))
    elif is_column(node):
        yield Found([{"value": cell} for cell in node], labels, path)
    elif is_table(node):
        inside = (each for each in node if isinstance(each, dict))
        nested = [table for each in inside for table in tables_in(each, labels, path + "[]")]
        rows = [as_record(each) or {} for each in node]
        yield from nested if are_series(nested, len(node)) else [Found(rows, labels, path)]


def rows_of(node: Record) -> list[Record]:
    """The rows of an object that is a table, as pandas and InfluxDB write one. Of any other, none."""
    if is_column(node.get("columns")) and is_table(data := node.get("data") or node.get("values", ())):
        rows = [as_record(row, node["columns"]) or {} for row in data]
        return [{"index": at} | row for at, row in zip(node.get("index") or (), rows, strict=False)] or rows
    if is_indexed(node):
        return [{"index": at} | (as_record(cell) or {"value": cell}) for at, cell in node.items()]
    if node and all(map(is_indexed, node.values())):
        index = dict.fromkeys(chain.from_iterable(node.values()))
        return [{"index": at} | {name: cells.get(at) for name, cells in node.items()} for at in index]
    columns = {name: cells for name, cells in node.items() if is_column(cells)}
    if len(set(map(len, columns.values()))) != 1 or any(map(is_table, node.values())):
        return []
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def are_series(tables: list[Found], records: int) -> bool:
    """Whether lists inside records are the data, and not details of each record."""
    return any(has_time(table.rows[0]) or len(table.rows) > max(records, FEW) for table in tables)


def has_time(record: Record) -> bool:
    texts = (str(cell) for cell in record.values() if not isinstance(cell, dict | list))
    return any(time_kind(text) or re.fullmatch(r"1\d{9,}(\.\d+)?", text) for text in texts)


def holds_list(node: Any) -> bool:
    return isinstance(node, list) or (isinstance(node, dict) and any(map(holds_list, node.values())))


def is_indexed(node: Any) -> bool:
    """Whether an object's names are times or row numbers, and its values rows or cells."""
    named = isinstance(node, dict) and len(node) > 2 and not holds_list(node)
    return named and all(name.isdecimal() or time_kind(name) for name in node)


def is_column(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and not any(isinstance(cell, dict | list) for cell in node)


def is_table(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(cell, dict | list) for cell in node)
