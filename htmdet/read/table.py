"""Opening a file or a pipe as a table. The contents tell the format, not the name."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from htmdet.errors import InputError
from htmdet.read.batch import Batch, Table
from htmdet.read.delimited import delimited_batches
from htmdet.read.hints import Hints
from htmdet.read.json_records import (
    Record,
    batch_of_records,
    document_records,
    field_types,
    is_aside,
    is_document,
    json_line_batches,
    parse_record,
)
from htmdet.read.layout import Layout, find_layout, split_line
from htmdet.read.parquet import parquet_table
from htmdet.read.text import file_text, pipe_text, whole_lines

HEAD_LINES = 1000
Blocks = Callable[[], Iterable[str]]


class NoRowsError(InputError):
    """The input holds no rows."""


def is_live(path: Path) -> bool:
    return str(path) == "-" or path.is_fifo() or path.is_char_device() or path.is_socket()


def open_table(path: Path, hints: Hints, on_wait: Callable[[], None] = lambda: None) -> Table:
    if is_live(path):
        return text_table(whole_lines(live_text(path, hints, on_wait)), None, hints)
    with open(path, "rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return parquet_table(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError("it is a spreadsheet or a zip archive: save the table as CSV")

    def blocks() -> Iterator[str]:
        return whole_lines(file_text(path, hints.encoding))

    return text_table(blocks(), blocks, hints)


def live_text(path: Path, hints: Hints, on_wait: Callable[[], None]) -> Iterator[str]:
    if str(path) == "-":
        yield from pipe_text(sys.stdin.fileno(), hints.encoding, on_wait)
    else:
        with open(path, "rb", buffering=0) as pipe:
            yield from pipe_text(pipe.fileno(), hints.encoding, on_wait)


def text_table(blocks: Iterator[str], again: Blocks | None, hints: Hints) -> Table:
    """Read until the layout shows. A pipe must not be waited on for more than its first row."""
    head, live = "", again is None

    def source() -> Iterable[str]:
        return again() if again else chain([head], blocks)

    for block in blocks:
        head += block
        lines = head.split("\n", HEAD_LINES)[:-1]
        content = [line.strip() for line in lines if line.strip() and not is_aside(line)]
        if head.startswith("PAR1") or sum("\0" in line for line in content) > len(content) / 4:
            raise InputError("it is not UTF-8 text: save it as such, or pass --encoding")
        if content and is_document(content, live):
            return document_table(source())
        records = [record for line in content if line[0] in "{[" and (record := parse_record(line))]
        if records and 2 * len(records) >= len(content):
            return json_lines_table(records, source, live)
        if (layout := find_layout(lines, hints.separator, hints.decimal)) or len(lines) == HEAD_LINES:
            break
    else:
        layout = None
    found = layout or plain_layout(head.split("\n", HEAD_LINES), hints)
    return started(found.names, lambda: delimited_batches(source(), found, live), found.separator, live)


def json_lines_table(sample: list[Record], source: Blocks, live: bool) -> Table:
    types = field_types(sample)
    return started(list(types), lambda: json_line_batches(source(), types), ",", live)


def document_table(blocks: Iterable[str]) -> Table:
    records = document_records(blocks)
    names = list(field_types(records))
    batch = batch_of_records(dict(enumerate(records, 1)), names)
    return Table(names, batch, lambda: iter([batch]))


def plain_layout(lines: list[str], hints: Hints) -> Layout:
    """For a table with no number or time to go by: the first line is the header."""
    for number, line in enumerate(lines):
        if line.strip() and not is_aside(line):
            separator = hints.separator or max(",;\t", key=line.count)
            return Layout(separator, split_line(line, separator), number + 1)
    raise NoRowsError("it is empty")


def started(names: list[str], batches: Callable[[], Iterator[Batch]], separator: str, live: bool) -> Table:
    rest = (batch for batch in batches() if len(batch.lines))
    first = next(rest, None)
    if first is None:
        raise NoRowsError("it has a header but no rows")
    return Table(names, first, (lambda: chain([first], rest)) if live else batches, separator, live)
