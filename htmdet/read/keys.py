"""Noticing that a file holds several series, one under another or interleaved."""

import pandas as pd
import pyarrow as pa

from htmdet.read.names import is_id_name, is_key_name
from htmdet.read.roles import Roles
from htmdet.read.rows import text, time_cells
from htmdet.read.survey import Column, Survey

SAMPLE_ROWS = 1_000_000


def key_candidates(survey: Survey, roles: Roles) -> list[Column]:
    """Unused columns of names, the likeliest first."""
    used = [*roles.time, roles.axis, *roles.values, *roles.context]
    columns = [column for column in survey.columns if column not in used]
    columns = [
        c
        for c in columns
        if c.kind == "text" or (c.kind == "number" and (is_id_name(c.name) or is_key_name(c.name)))
    ]
    return sorted(columns, key=lambda column: not is_key_name(column.name))


def find_keys(survey: Survey, roles: Roles) -> list[Column]:
    """The columns without which many timestamps repeat, and with which nearly none does."""
    candidates = key_candidates(survey, roles)
    if not candidates:
        return []
    parts, rows = [], 0
    for batch in survey.table.batches():
        cells = {str(column.place): text(batch.columns[column.place]) for column in candidates}
        hashes = pa.table({"time": text(time_cells(batch, roles)), **cells}).to_pandas()
        parts.append(hashes.apply(pd.util.hash_pandas_object, index=False))
        if (rows := rows + len(hashes)) > SAMPLE_ROWS:
            break
    table = pd.concat(parts)

    def repeats(columns: list[Column]) -> float:
        return table.duplicated(["time", *(str(column.place) for column in columns)]).mean()

    candidates = [column for column in candidates if 1 < table[str(column.place)].nunique() <= len(table) / 3]
    if repeats([]) < 0.2 or repeats(candidates) > 0.01:
        return []
    for column in candidates[::-1]:
        if repeats(others := [other for other in candidates if other is not column]) <= 0.01:
            candidates = others
    return candidates
