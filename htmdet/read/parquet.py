"""Parquet, with each column brought to text, numbers or timestamps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from htmdet.errors import InputError
from htmdet.read.batch import Batch, Table

BATCH_CELLS = 1 << 18


def parquet_table(path: Path) -> Table:
    def tables() -> Iterator[pa.Table]:
        try:
            with parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
                if not file.metadata.num_rows:
                    raise InputError("it has no rows")
                rows = max(1024, BATCH_CELLS // max(file.metadata.num_columns, 4))
                for batch in file.iter_batches(rows, use_threads=False):
                    yield flat(pa.table(batch))
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"it is damaged Parquet: {str(error).splitlines()[0]}") from None

    def batches() -> Iterator[Batch]:
        row = 1
        for table in tables():
            columns = [plain(column.combine_chunks()) for column in table.columns]
            yield Batch(columns, np.arange(row, row + len(table)), {})
            row += len(table)

    return Table(next(tables()).column_names, next(batches()), batches)


def flat(table: pa.Table) -> pa.Table:
    while any(types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    periods = [
        i
        for i, field in enumerate(table.schema)
        if b"pandas.period" in (field.metadata or {}).values()
        or getattr(field.type, "extension_name", "") == "pandas.period"
    ]
    for column in periods:
        starts = table.select([column]).replace_schema_metadata().to_pandas().iloc[:, 0].dt.start_time
        table = table.set_column(column, table.column_names[column], pa.array(starts))
    return table


def plain(cells: pa.Array) -> pa.Array:
    if types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if types.is_floating(kind):
        return cells.cast(pa.float64())
    if types.is_duration(kind):
        return pc.divide(cells.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.float64(), safe=False), 1e9)
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_timestamp(kind) or types.is_date(kind):
        return cells
    if types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())  # the direct cast can be off by one bit
    try:
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array(["" if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
