"""CSV and its kin. Arrow splits a tidy block; Python's csv module takes one with odd lines in it."""

import csv
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from htmdet.read.batch import Batch, batch_of_rows, flags
from htmdet.read.layout import BLANKS, ONE_COLUMN, Layout, is_comment

SUMMARY = r"(?i)^(grand |sub-?)?(totals?|sum|summe|gesamt|average|avg|mean|min(imum)?|max(imum)?):?$"


def delimited_batches(blocks: Iterable[str], layout: Layout, live: bool) -> Iterator[Batch]:
    line = 1
    for block in blocks if live else whole_records(blocks):
        if (above := layout.first_row + 1 - line) > 0:
            *skipped, block = block.split("\n", above)
            line += len(skipped)
        count = block.count("\n")
        if count:
            batch = split_tidy(block, layout, line, count) or split_untidy(block, layout, line, live)
            yield without_other_lines(batch, layout)
        line += count


def whole_records(blocks: Iterable[str]) -> Iterator[str]:
    """Cut blocks outside quotes, so that a cell with a line break in it stays whole."""
    rest = ""
    for block in blocks:
        block, rest = rest + block, ""
        if '"' in block and block.count('"') % 2:
            cut = len(block)
            for _ in range(100):
                cut = block.rfind("\n", 0, max(cut - 1, 0)) + 1
                if block.count('"', cut) % 2:
                    block, rest = block[:cut], block[cut:]
                    break
        yield block
    yield rest


def split_tidy(block: str, layout: Layout, line: int, count: int) -> Batch | None:
    """None unless each line is one row, and all have the same number of cells."""
    width = len(layout.names)
    quoted = '"' in block  # a search for one character is many times faster than for two
    if layout.separator == BLANKS or (quoted and (f'{layout.separator} "' in block or block.count('"') % 2)):
        return None
    if any(mark in block and f"\n{mark}" in f"\n{block}" for mark in "#`"):
        return None
    data = block.encode()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, autogenerate_column_names=True
            ),
            arrow_csv.ParseOptions(delimiter=layout.separator),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types={f"f{i}": pa.string() for i in range(width)}
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(line, line + count)
    if table.num_rows < count:
        lines = lines[np.diff(np.flatnonzero(np.frombuffer(data, np.uint8) == 10), prepend=-1) > 1]
    if table.num_rows != len(lines) or table.num_columns > width:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if width == 1 and " \n" in block:  # a line of spaces is blank, but "" is a missing value
        return None
    return Batch(columns + [pa.nulls(len(lines), pa.string())] * (width - len(columns)), lines, {})


def split_untidy(block: str, layout: Layout, line: int, live: bool) -> Batch:
    texts = [text + "\n" for text in block.split("\n")[:-1]]
    if layout.separator == BLANKS:
        texts = [re.sub(r"[ \t]+", " ", text.strip()) + "\n" for text in texts]
    width, rows, lines, faults, at = len(layout.names), [], [], {}, 0
    while at < len(texts):
        text, used = texts[at], 1
        like_a_row = not starts_typed(layout) and text.count(layout.separator) >= max(1, width - 1)
        if text.strip() and (like_a_row or not is_comment(text)):
            cells: list[str | None] = [*text[:-1].split(layout.separator)]
            if '"' in text:
                cells, used = split_quoted(texts[at : at + (1 if live else 100)], layout.separator, width)
            if any(cell and cell.strip() for cell in cells[width:]):
                faults[line + at], cells = f"it has {len(cells)} cells, not {width}", []
            elif not cells:
                faults[line + at] = "its quotes do not match"
            rows.append(cells)
            lines.append(line + at)
        at += used
    return batch_of_rows(rows, width, lines, faults)


def split_quoted(texts: list[str], separator: str, width: int) -> tuple[list[str | None], int]:
    """The first record and how many lines it takes. A stray quote spoils one line, not those after it."""
    strict = texts[0].count('"') % 2 == 1
    reader = csv.reader(
        texts if strict else texts[:1], delimiter=separator, skipinitialspace=True, strict=strict
    )
    try:
        cells = next(reader)
    except csv.Error:
        return [], 1
    swallowed = width > 1 and any(
        text.count(separator) >= width - 1 for text in texts[1 : reader.line_num - 1]
    )
    return (
        ([], 1) if swallowed or (reader.line_num > 1 and len(cells) != width) else ([*cells], reader.line_num)
    )


def starts_typed(layout: Layout) -> bool:
    return bool(layout.kinds) and layout.kinds[0] != "text"


def without_other_lines(batch: Batch, layout: Layout) -> Batch:
    """Drop rows of bare separators, a repeated header and totals: none is a reading."""
    first = pc.utf8_trim(batch.columns[0], " \t\ufeff")
    suspects = np.flatnonzero(~flags(pc.match_substring_regex(first, "^[-+0-9]")))
    if not len(suspects):
        return batch
    first = first.take(suspects)
    blank, header = flags(pc.equal(first, "")), flags(pc.equal(first, layout.names[0]))
    # A total has a word where the rows have a time or a number; a series called "max" is no total.
    total = flags(pc.match_substring_regex(first, SUMMARY))
    if not starts_typed(layout):
        clocks = [
            column
            for column, kind in zip(batch.columns, layout.kinds, strict=False)
            if kind in ("time", "epoch")
        ]
        total &= flags(pc.equal(clocks[0].take(suspects), "")) if clocks else False
    for name, column in zip(layout.names[1:], batch.columns[1:], strict=True):
        if not (blank | header).any():
            break
        cells = pc.utf8_trim_whitespace(column.take(suspects)).fill_null("")
        blank &= flags(pc.equal(cells, ""))
        header &= flags(pc.equal(cells, name))
    keep = np.ones(len(batch.lines), bool)
    keep[suspects[(blank & (layout.separator != ONE_COLUMN)) | header | total]] = False
    return (
        batch
        if keep.all()
        else Batch([column.filter(keep) for column in batch.columns], batch.lines[keep], batch.faults)
    )
