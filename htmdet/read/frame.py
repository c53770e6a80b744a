"""A whole file as a DataFrame, for inputs that fit in memory."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.errors import InputError
from htmdet.read.batch import Batch
from htmdet.read.hints import Hints
from htmdet.read.survey import Column, Survey
from htmdet.read.table import open_table


def read_frame(path: str | os.PathLike[str], hints: Hints | None = None) -> pd.DataFrame:
    """Numbers and true/false become float64, times datetime64 (UTC if they have offsets), the rest text.

    The index holds line numbers. A cell that does not fit its column is an error.
    """
    hints = hints or Hints()
    try:
        survey = Survey(open_table(Path(path), hints), hints)
        batches = [batch for batch in survey.table.batches() if len(batch.lines)] or [survey.table.first]
        for batch in batches:
            for line, fault in batch.faults.items():
                raise InputError(f"line {line}: {fault}")
        columns = {column.place: read_column(column, batches) for column in survey.columns}
    except InputError as error:
        raise type(error)(f"{os.fspath(path)}: {error}") from None
    frame = pd.DataFrame(columns, index=np.concatenate([batch.lines for batch in batches]))
    return frame.set_axis(survey.table.names, axis="columns")


def read_column(column: Column, batches: list[Batch]) -> np.ndarray:
    form = column.time_form()
    if not form and column.kind not in ("number", "truth"):
        texts = pa.chunked_array([batch.columns[column.place].cast(pa.string()) for batch in batches])
        return pc.utf8_trim_whitespace(texts).fill_null("").to_numpy()
    reader = column.time_reader(form) if form else column.number_reader()
    parts = []
    for batch in batches:
        cells = batch.columns[column.place]
        found, unreadable = reader.read(cells)
        for row in np.flatnonzero(unreadable):
            kind = "time" if form else "number"
            raise InputError(
                f"line {batch.lines[row]}: {cells[row].as_py()!r} in column {column.name!r} is not a {kind}"
            )
        parts.append(found if isinstance(found, np.ndarray) else found.instant.view("datetime64[ns]"))
    return np.concatenate(parts)
