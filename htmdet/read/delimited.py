"""CSV and its kin, split into cells by Arrow."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from htmdet.read.cells import Content, flags, make_piece, matches, unique_names
from htmdet.read.layout import ONE_COLUMN, TYPED, Layout, is_comment, kind_of, split_line
from htmdet.read.records import Records, split_records

TOTAL = r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|avg|mean|min(imum)?|max(imum)?):?"
LACKING = "\x1e"


def delimited_content(blocks: Iterable[str], layout: Layout, live: bool) -> Content:
    content = Content("csv", separator=layout.separator)
    names = unique_names(layout.names)
    for line, text in layout.above.items():
        if text.startswith("#group,"):  # InfluxDB's annotation
            grouped = (name for name, flag in zip(names, text.split(","), strict=False) if flag == "true")
            content.series = [name for name in grouped if name not in ("_start", "_stop")]
        elif layout.header and line > layout.header and re.search(r"\w", text):
            content.remarks.append(f"line {line} is taken for part of the header")

    def pieces() -> Iterator[pa.Table]:
        for records in split_records(blocks, layout.separator, live):
            records = records.filter(records.lines >= layout.first_row)
            records = records.filter(are_rows(records, layout, content.remarks))
            if len(records.lines):
                yield split_cells(records, names, layout.separator)

    content.pieces = pieces()
    return content


def are_rows(records: Records, layout: Layout, remarks: list[str]) -> np.ndarray:
    """False for blank lines, comments, totals and a repeated header."""
    mark = f"\\x{ord(layout.separator):02x}"
    padding = r"[\s]" if layout.separator == ONE_COLUMN else rf'[\s"{mark}]'
    aside = matches(records.texts, rf'(?i)^({padding}*$|#|```|{padding}*{TOTAL}[" ]*{mark})')
    for row in np.flatnonzero(aside):
        if re.search(r"\w", text := records.texts[row].as_py()):
            aside[row] = (is_comment(text) or text[0] != "#") and not names_a_series(text, layout)
            if aside[row] and not is_comment(text):
                remarks.append(f"line {records.lines[row]} is taken for a total, and left out")
    if layout.header:
        aside |= flags(pc.equal(pc.utf8_ltrim(records.texts, "\ufeff"), layout.above[layout.header]))
    return ~aside


def names_a_series(text: str, layout: Layout) -> bool:
    """A series may be called "max" or "#web". Its rows, unlike a total, have their time."""
    kinds = list(map(kind_of, split_line(text, layout.separator)))
    pairs = [pair for pair in zip(layout.kinds, kinds, strict=False) if pair[0] in TYPED]
    stamps = [pair for pair in pairs if pair[0] == "time"] or pairs[:1]
    return layout.kinds[0] == "text" and any(usual == kind for usual, kind in stamps)


def split_cells(records: Records, names: list[str], separator: str) -> pa.Table:
    width, texts = len(names), records.texts
    widths: dict[int, int] = {}
    faults = dict.fromkeys(np.flatnonzero(records.broken).tolist(), "its quotes do not match")

    def parse(texts: pa.Array) -> pa.Table:
        data = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "\n")[0].as_buffer()
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note_width),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[LACKING],
                strings_can_be_null=True,
            ),
        )

    def note_width(row: csv.InvalidRow) -> str:
        widths[row.number - 1] = row.actual_columns
        return "skip"

    nothing = separator.join(LACKING * width)
    table = parse(texts := pc.if_else(records.broken, nothing, texts) if faults else texts)
    if widths:
        mended = texts.to_pylist()
        for row, found in widths.items():
            if found < width:
                mended[row] += (separator + LACKING) * (width - found)
            elif not "".join((parts := mended[row].rsplit(separator, found - width))[1:]).strip(' "'):
                mended[row] = parts[0] or '""'
            else:
                mended[row], faults[row] = nothing, f"it has {found} cells, not {width}"
        table = parse(pa.array(mended, pa.string()))
    return make_piece(dict(zip(names, table.columns, strict=True)), records.lines, faults)
