"""Opening a file or a pipe as a table. The contents tell the format, not the name."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from htmdet.errors import InputError
from htmdet.read.cells import Content
from htmdet.read.columns import Table
from htmdet.read.delimited import delimited_content
from htmdet.read.header import HEAD_ROWS
from htmdet.read.hints import Hints
from htmdet.read.json_document import document_content, starts_document
from htmdet.read.json_lines import is_aside, json_lines_content, parse_record
from htmdet.read.line_protocol import POINT, line_protocol_content
from htmdet.read.parquet import parquet_pieces
from htmdet.read.text import COMPRESSIONS, Lines, file_bytes, pipe_bytes
from htmdet.read.workbook import workbook_content

HEAD_CHARACTERS = 1 << 20
BAD_FIRST_ROWS = 5


def is_live(path: Path) -> bool:
    return str(path) == "-" or path.is_fifo() or path.is_char_device()


def open_table(
    path: Path,
    hints: Hints,
    on_wait: Callable[[], None] = lambda: None,
    check: Callable[[Table], object] | None = None,
) -> Table:
    """With `check`, a pipe is read as it comes; `check` may refuse its first rows, and then sees more."""
    if is_live(path):
        lines = Lines(pipe_bytes(0 if str(path) == "-" else path, on_wait), hints.encoding)
    else:
        with open(path, "rb") as file:
            magic, check = file.read(4), None
        if magic == b"PAR1":
            return Table(Content("parquet", parquet_pieces(path)), hints, on_wait)
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return Table(workbook_content(path, hints.sheet), hints, on_wait)
        lines = Lines(file_bytes(path), hints.encoding, sealed=path.suffix.lower() in COMPRESSIONS)
    head, blocks = "", iter(lines)
    for block in blocks:
        long = (head := head + block).count("\n") > HEAD_ROWS or len(head) > HEAD_CHARACTERS
        if long or (check and settles_columns(head, hints, check)):
            break
    else:
        check = None  # a pipe that has ended is judged whole
    return Table(text_content(head, blocks, hints, live=bool(check)), hints, on_wait, lines)


def settles_columns(head: str, hints: Hints, check: Callable[[Table], object]) -> bool:
    """A live pipe is waited on for no more than its first good row."""
    try:
        check(table := Table(text_content(head, [], hints, live=True), hints))
    except InputError:
        return len(re.findall(r"(?m)^[^#\n]*\d", head)) > BAD_FIRST_ROWS
    return table.content.format != "csv" or any(each.kind not in ("text", "empty") for each in table.columns)


def text_content(head: str, rest: Iterable[str], hints: Hints, live: bool) -> Content:
    lines = [line.strip() for line in head.split("\n", HEAD_ROWS)[:-1] if not is_aside(line)]
    if not lines:
        raise InputError("it is empty")
    if head.startswith(("PAR1", "PK\x03\x04")):
        raise InputError("Parquet and workbooks cannot be read from a pipe: give the file's name")
    if sum("\0" in line for line in lines) > len(lines) / 4:
        raise InputError("it is not UTF-8 text: save it as such, or pass --encoding")
    mostly_records = 2 * sum(parse_record(line) is not None for line in lines) >= len(lines)
    try:
        if starts_document(lines, live) or (lines[0].startswith(('{"', "{'")) and not mostly_records):
            return document_content(chain([head], rest))
    except RecursionError:
        raise InputError("its JSON is nested too deeply") from None
    if mostly_records:
        return json_lines_content(chain([head], rest), live)
    if 2 * sum(bool(POINT.match(line)) for line in lines) >= len(lines):
        return line_protocol_content(chain([head], rest), live)
    return delimited_content(head, rest, hints, live)
