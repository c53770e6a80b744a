"""Opening a file or a pipe as a table. The contents tell the format, not the name."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from htmdet.errors import InputError
from htmdet.read.cells import Content
from htmdet.read.columns import Table
from htmdet.read.delimited import delimited_content
from htmdet.read.hints import Hints
from htmdet.read.json_records import DOCUMENT, document_content, is_aside, json_lines_content, parse_record
from htmdet.read.layout import Layout, find_layout, split_line
from htmdet.read.line_protocol import POINT, line_protocol_content
from htmdet.read.parquet import parquet_pieces
from htmdet.read.text import COMPRESSIONS, Lines, file_bytes, pipe_bytes
from htmdet.read.workbook import workbook_text

HEAD_LINES, HEAD_CHARACTERS = 1000, 1 << 20
BAD_FIRST_ROWS = 4
Parser = Callable[[Iterable[str]], Content]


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
        content = text_content(iter(lines), hints, check)
        return Table(content, hints, on_wait, lines, live=bool(check) and content.format != DOCUMENT)
    with open(path, "rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return Table(Content("parquet", parquet_pieces(path)), hints, on_wait)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        remarks: list[str] = []
        content = text_content(workbook_text(path, hints.sheet, remarks), replace(hints, separator=","))
        content.format, content.remarks[:0] = "workbook", remarks
        return Table(content, hints, on_wait)
    lines = Lines(file_bytes(path), hints.encoding, sealed=path.suffix.lower() in COMPRESSIONS)
    return Table(text_content(iter(lines), hints), hints, on_wait, lines)


def text_content(
    blocks: Iterator[str], hints: Hints, check: Callable[[Table], object] | None = None
) -> Content:
    """A live pipe is waited on for no more than its first good row."""
    head, refusals, live, ended = "", 0, check is not None, False
    for block in blocks:
        if (head := head + block).count("\n") >= HEAD_LINES or len(head) > HEAD_CHARACTERS:
            break
        try:
            if check and (parser := recognise(head, hints, live)):
                if parser is not document_content:
                    check(Table(parser([head]), hints, live=True))
                break
        except InputError:
            if (refusals := refusals + 1) > BAD_FIRST_ROWS or head.count("\n") > 100:
                raise
    else:
        ended = True
    if parser := recognise(head, hints, live, ended):
        return parser(chain([head], blocks))
    for number, line in enumerate(head.split("\n", HEAD_LINES), 1):
        if not is_aside(line):  # with no number or time to go by, the first line is the header
            names = split_line(line, separator := hints.separator or max(",;\t", key=line.count))
            layout = Layout(separator, names, ["text"], {number: line}, number, number + 1)
            return delimited_content(chain([head], blocks), layout, live)
    raise InputError("it is empty")


def recognise(head: str, hints: Hints, live: bool, ended: bool = False) -> Parser | None:
    """How to read text that starts like this; None if no line looks like a row."""
    lines = head.split("\n", HEAD_LINES)[:-1]
    content = [line.strip() for line in lines if not is_aside(line)]
    if head.startswith(("PAR1", "PK\x03\x04")):
        raise InputError("Parquet and workbooks cannot be read from a pipe: give the file's name")
    if sum("\0" in line for line in content) > len(content) / 4:
        raise InputError("it is not UTF-8 text: save it as such, or pass --encoding")
    if not content:
        return None
    first, alone = content[0], len(content) == 1 and (ended or not live)
    if first in ("{", "[") or first.startswith("[{") or (alone and first[0] in "{[" and "[" in first):
        return document_content
    if 2 * sum(line[0] in "{[" and parse_record(line) is not None for line in content) >= len(content):
        return json_lines_content
    if 2 * sum(bool(POINT.match(line)) for line in content) >= len(content):
        return line_protocol_content
    layout = find_layout("\n".join(lines) + "\n", hints)
    return layout and (lambda blocks: delimited_content(blocks, layout, live))
