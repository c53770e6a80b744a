"""Parquet, with each column brought to text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from htmdet.errors import InputError
from htmdet.read.cells import make_piece, unique_names

PIECE_CELLS = 1 << 18


def parquet_pieces(path: Path) -> Iterator[pa.Table]:
    row = 1
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            size = max(1024, PIECE_CELLS // max(file.metadata.num_columns, 4))
            for table in map(pa.table, file.iter_batches(size, use_threads=False)):
                while any(types.is_struct(kind) for kind in table.schema.types):
                    table = table.flatten()
                cells = {
                    name: as_text(table.select([at]))
                    for at, name in enumerate(unique_names(table.column_names))
                }
                yield make_piece(cells, np.arange(row, row := row + len(table)))
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"it is damaged Parquet: {str(error).splitlines()[0]}") from None


def as_text(column: pa.Table) -> pa.Array:
    cells, field = column.column(0).combine_chunks(), column.field(0)
    if "pandas.period" in f"{field.type}{field.metadata}":
        cells = pa.array(column.replace_schema_metadata().to_pandas().iloc[:, 0].dt.start_time)
    elif types.is_duration(cells.type):
        cells = pa.array(cells.to_pandas().dt.total_seconds())
    elif types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
    try:
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, maps and bytes
        return pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
