"""JSON Lines, and JSON documents that hold one table. Nested fields get dotted names."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from htmdet.errors import InputError
from htmdet.read.batch import Batch, batch_of_rows
from htmdet.read.text import MAX_LINE

Record = dict[str, Any]


def parse_record(line: str) -> Record | None:
    try:
        record = json.loads(line.strip().removesuffix(","))
        return flatten(record) if isinstance(record, dict | list) else None
    except (ValueError, RecursionError):
        return None


def flatten(record: Record | list[Any], prefix: str = "") -> Record:
    if isinstance(record, list):
        return {f"column {column}": cell for column, cell in enumerate(record, 1)}
    flat: Record = {}
    for name, cell in record.items():
        flat |= flatten(cell, f"{prefix}{name}.") if isinstance(cell, dict) else {prefix + name: cell}
    return flat


def cell_text(cell: Any) -> str:
    text = "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell)
    return text.encode(errors="replace").decode()  # JSON can spell half a surrogate pair


def field_types(records: list[Record]) -> dict[str, pa.DataType]:
    """Each field as Arrow should read it. Times stay text: Arrow would drop their offsets."""
    cells: dict[str, Any] = {}
    uses = Counter(name for record in records for name in record)
    for record in records:
        for name, cell in record.items():
            if cells.get(name) is None or isinstance(cell, float):
                cells[name] = cell
    return {
        name: pa.string()
        if isinstance(cell, str)
        else pa.int64()
        if type(cell) is int and cell >= 10**8
        else pa.bool_()
        if type(cell) is bool
        else pa.float64()
        for name, cell in cells.items()
        if uses[name] > 1 or len(records) < 20
    }


def json_line_batches(blocks: Iterable[str], types: dict[str, pa.DataType]) -> Iterator[Batch]:
    line = 1
    for block in blocks:
        count = block.count("\n")
        yield split_tidy(block, types, line, count) or split_untidy(block, list(types), line)
        line += count


def nested_fields(types: dict[str, pa.DataType]) -> list[tuple[str, pa.DataType]]:
    groups: dict[str, dict[str, pa.DataType]] = {}
    for name, kind in types.items():
        outer, _, inner = name.partition(".")
        groups.setdefault(outer, {})[inner] = kind
    return [(name, inner.get("") or pa.struct(nested_fields(inner))) for name, inner in groups.items()]


def split_tidy(block: str, types: dict[str, pa.DataType], line: int, count: int) -> Batch | None:
    """None unless each line is one object, with every field there and of its usual type."""
    if count < 100 or block.count("\n{") != count - 1 or block[0] != "{":
        return None
    data = block.encode()
    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(pa.schema(nested_fields(types)), unexpected_field_behavior="ignore"),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    if table.num_rows != count or set(table.column_names) != set(types):
        return None
    columns = [table[name].combine_chunks() for name in types]
    # Arrow gives null for a null and for a field that is not there; only the first is in order.
    if sum(column.null_count for column in columns) != block.count(":null") + block.count(": null"):
        return None
    columns = [column.fill_null("") if column.type == pa.string() else column for column in columns]
    return Batch(columns, np.arange(line, line + count), {})


def split_untidy(block: str, names: list[str], line: int) -> Batch:
    texts = enumerate(block.split("\n"), line)
    records = {number: parse_record(text) for number, text in texts if text.strip() and not is_aside(text)}
    return batch_of_records(records, names)


def is_aside(line: str) -> bool:
    return line.lstrip().startswith(("//", "#", "```"))


def record_cells(record: Record, names: list[str]) -> list[str | None]:
    """A record may leave out some fields; one that has but a time is like a row cut short."""
    lacking = "" if sum(name in record for name in names) > 1 else None
    return [cell_text(record[name]) if name in record else lacking for name in names]


def batch_of_records(records: dict[int, Record | None], names: list[str]) -> Batch:
    rows = [record_cells(record or {}, names) for record in records.values()]
    faults = {number: "it is not a JSON object" for number, record in records.items() if record is None}
    return batch_of_rows(rows, len(names), list(records), faults)


def is_document(lines: list[str], live: bool) -> bool:
    """Whether the first lines open one JSON value that holds the whole table."""
    if lines[0] in ("{", "[") or lines[0].startswith("[{"):
        return True
    alone = len(lines) == 1 and not live and lines[0][0] in "{["
    return alone and "[" in lines[0]


def document_records(blocks: Iterable[str]) -> list[Record]:
    text = ""
    for block in blocks:
        if len(text := text + block) > MAX_LINE:
            raise InputError(f"a JSON document may have {MAX_LINE >> 20} MB at most: save it as JSON Lines")
    try:
        tables = list(tables_in(json.loads(text)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is neither JSON Lines nor valid JSON: {error}") from None
    if len(tables) != 1:
        raise InputError(f"this JSON document holds {len(tables)} lists of records, and only one can be read")
    return tables[0]


def tables_in(node: Any) -> Iterator[list[Record]]:
    """Lists of records, and objects whose lists are columns, at any depth."""
    if isinstance(node, dict):
        columns = {name: cells for name, cells in node.items() if is_column(cells)}
        if len({len(cells) for cells in columns.values()}) == 1 and not any(map(is_table, node.values())):
            yield [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        else:
            for inner in node.values():
                yield from tables_in(inner)
    elif is_column(node):
        yield [{"value": cell} for cell in node]
    elif is_table(node):
        inner = [table for record in node if isinstance(record, dict) for table in tables_in(record)]
        nested = max(map(len, inner), default=0) > len(node)
        yield from inner if nested else [[flatten(record) for record in node]]


def is_column(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and not any(isinstance(cell, dict | list) for cell in node)


def is_table(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(cell, dict | list) for cell in node)
