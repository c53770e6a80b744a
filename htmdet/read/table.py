"""Opening a file or a pipe as a table. The contents tell the format, not the name."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from htmdet.errors import InputError
from htmdet.read.batch import Batch, Table
from htmdet.read.delimited import delimited_batches
from htmdet.read.hints import Hints
from htmdet.read.json_records import (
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
HEAD_CHARACTERS = 1 << 19
BAD_FIRST_ROWS = 4
Blocks = Callable[[], Iterable[str]]
Opener = Callable[[Blocks], Table]


def is_live(path: Path) -> bool:
    return str(path) == "-" or path.is_fifo() or path.is_char_device()


def open_table(
    path: Path,
    hints: Hints,
    on_wait: Callable[[], None] = lambda: None,
    check: Callable[[Table], object] = bool,
) -> Table:
    """`check` may refuse the first rows of a pipe with an InputError, and is then shown a few more."""
    if is_live(path):
        text = pipe_text(0 if str(path) == "-" else path, hints.encoding, on_wait)
        return live_table(whole_lines(text), hints, check)
    with open(path, "rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return parquet_table(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError("it is a spreadsheet or a zip archive: save the table as CSV")

    return text_table(lambda: whole_lines(file_text(path, hints.encoding)), hints)


def text_table(blocks: Blocks, hints: Hints) -> Table:
    head = ""
    for block in blocks():
        if (head := head + block).count("\n") >= HEAD_LINES or len(head) > HEAD_CHARACTERS:
            break
    return (recognise(head, hints, live=False) or plain_opener(head, hints, live=False))(blocks)


def live_table(blocks: Iterator[str], hints: Hints, check: Callable[[Table], object]) -> Table:
    """A pipe is waited on for no more than its first good row."""
    head, refusals = "", 0

    def so_far() -> list[str]:
        return [head]

    def everything() -> Iterator[str]:
        return chain([head], blocks)

    for block in blocks:
        head += block
        try:
            if opener := recognise(head, hints, live=True):
                if opener is not document_table:
                    check(opener(so_far))
                break
        except InputError:
            if (refusals := refusals + 1) > BAD_FIRST_ROWS or head.count("\n") > 100:
                raise
        if head.count("\n") >= HEAD_LINES:
            break
    return (recognise(head, hints, live=True) or plain_opener(head, hints, live=True))(everything)


def recognise(head: str, hints: Hints, live: bool) -> Opener | None:
    """How to read text that starts like this; None if no line looks like a row."""
    lines = head.split("\n", HEAD_LINES)[:-1]
    content = [line.strip() for line in lines if line.strip() and not is_aside(line)]
    if head.startswith("PAR1"):
        raise InputError("Parquet cannot be read from a pipe: give the file's name")
    if sum("\0" in line for line in content) > len(content) / 4:
        raise InputError("it is not UTF-8 text: save it as such, or pass --encoding")
    if content and is_document(content, live):
        return document_table
    records = [record for line in content if line[0] in "{[" and (record := parse_record(line))]
    if records and 2 * len(records) >= len(content):
        types = field_types(records)
        return lambda blocks: started(list(types), lambda: json_line_batches(blocks(), types), live)
    layout = find_layout(lines, hints.separator, hints.decimal)
    return delimited_opener(layout, live) if layout else None


def delimited_opener(layout: Layout, live: bool) -> Opener:
    def opener(blocks: Blocks) -> Table:
        table = started(layout.names, lambda: delimited_batches(blocks(), layout, live), live)
        return replace(table, separator=layout.separator, passed_over=layout.passed_over)

    return opener


def document_table(blocks: Blocks) -> Table:
    records = document_records(blocks())
    names = list(field_types(records))
    batch = batch_of_records(dict(enumerate(records, 1)), names)
    return Table(names, batch, lambda: iter([batch]))


def plain_opener(head: str, hints: Hints, live: bool) -> Opener:
    """For a table with no number or time to go by: the first line is the header."""
    for number, line in enumerate(head.split("\n", HEAD_LINES)):
        if line.strip() and not is_aside(line):
            separator = hints.separator or max(",;\t", key=line.count)
            return delimited_opener(Layout(separator, split_line(line, separator), number + 1), live)
    raise InputError("it is empty")


def started(names: list[str], batches: Callable[[], Iterator[Batch]], live: bool) -> Table:
    rest = (batch for batch in batches() if len(batch.lines))
    first = next(rest, None)
    if first is None:
        raise InputError("it has a header but no rows")
    return Table(names, first, (lambda: chain([first], rest)) if live else batches, live=live)
