"""Scores as plain CSV, whatever the input looked like."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.timestamps import NO_TIME
from htmdet.read.roles import Roles
from htmdet.read.rows import array

RESULTS = ("score", "alarm", "reason", "warmup", "missing", "channel")


def csv_header(roles: Roles) -> bytes:
    names = ["timestamp"] * bool(roles.time) + ["time"] * bool(roles.axis) + ["key"] * bool(roles.keys)
    results = [*RESULTS] if roles.several_channels else [*RESULTS[:-1]]
    for name in roles.value_names if len(roles.values) > 1 else ["value"]:
        while name in names + results:
            name += "_"
        names.append(name)
    return (",".join(inert(pa.array(names + results)).to_pylist()) + "\n").encode()


def csv_lines(rows: pa.Table, time_unit: str | None, zoned: bool) -> memoryview:
    columns = [timestamp_text(rows, time_unit, zoned)] if time_unit else []
    values = [name for name in rows.column_names if name.startswith("value")]
    for name in ("axis", "key", *values, *RESULTS):
        if name in rows.column_names:
            columns.append(cell_text(rows[name].combine_chunks()))
    columns[-1] = pc.binary_join_element_wise(columns[-1], "\n", "", null_handling="replace")
    lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    return memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines)).as_py()]


def cell_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "1", "0")
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_nan(cells), None, cells).cast(pa.string())
    distinct = cells.dictionary_encode()
    return inert(distinct.dictionary).take(distinct.indices)


def inert(texts: pa.Array) -> pa.Array:
    """Quoted where need be, and with an apostrophe before whatever a spreadsheet would run as a formula."""
    number = pc.match_substring_regex(texts, r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$")
    # Some locales split at semicolons and tabs whatever the quotes, so what follows them is a cell too.
    texts = pc.if_else(
        number, texts, pc.replace_substring_regex(texts, r'(^|[;\t\n\r])([\s"]*[-+=@])', r"\1'\2")
    )
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, '[,;"\t\r\n]'), quoted, texts)


def timestamp_text(rows: pa.Table, unit: str, zoned: bool) -> pa.Array:
    wall = array(rows, "wall")
    texts = (
        pa.array(wall, pa.timestamp("ns"), mask=wall == NO_TIME).cast(pa.timestamp(unit)).cast(pa.string())
    )
    if not zoned:
        return texts
    offsets = pa.array((wall - array(rows, "instant")) // (60 * 10**9)).dictionary_encode()
    minutes = np.asarray(offsets.dictionary).tolist()
    suffixes = pa.array(
        [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes]
    )
    return pc.binary_join_element_wise(texts, suffixes.take(offsets.indices), "")
