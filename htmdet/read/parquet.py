"""Parquet. Numbers and timestamps stay as they are, and other columns are brought to text."""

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
                names = unique_names(table.column_names)
                cells = {name: to_cells(table.select([at])) for at, name in enumerate(names)}
                yield make_piece(cells, np.arange(row, row := row + len(table)))
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"it is damaged Parquet: {str(error).splitlines()[0]}") from None


def to_cells(column: pa.Table) -> pa.Array:
    cells, field = column.column(0).combine_chunks(), column.field(0)
    if "pandas.period" in f"{field.type}{field.metadata}":
        return pa.array(column.replace_schema_metadata().to_pandas().iloc[:, 0].dt.start_time)
    if types.is_duration(cells.type):
        return pa.array(cells.to_pandas().dt.total_seconds())
    if types.is_floating(cells.type) or types.is_integer(cells.type) or types.is_timestamp(cells.type):
        return cells
    try:
        return cells.cast(pa.string()).fill_null("")
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # lists, maps and bytes
        return pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
