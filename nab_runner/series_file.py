"""One CSV file of NAB's layout. Other scorers read the same files, so nothing is guessed."""

from importlib.resources.abc import Traversable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from htmdet.check.timestamps import NO_TIME, Times, check_timestamps
from htmdet.errors import InputError


def read_series(path: Traversable, column: str) -> tuple[np.ndarray, Times]:
    """A column of numbers, and the timestamps, in the file's order."""
    types = {"timestamp": pa.string(), column: pa.float64()}
    options = csv.ConvertOptions(column_types=types, include_columns=list(types), strings_can_be_null=True)
    try:
        with path.open("rb") as file:
            table = csv.read_csv(file, csv.ReadOptions(use_threads=False), convert_options=options)
        table = table.filter(pc.or_(table["timestamp"].is_valid(), table[column].is_valid()))
        times = check_timestamps(table["timestamp"], len(table))
    except (pa.ArrowException, ValueError) as error:
        cause = str(error).splitlines()[0][:200]
        if isinstance(error, KeyError):
            cause = f"its first line does not name the columns timestamp and {column}"
        raise InputError(f"{path} is not UTF-8 CSV with commas, as NAB's layout needs: {cause}") from None
    if not len(table):
        raise InputError(f"{path} has no rows")
    if len(blank := np.flatnonzero(times.instant == NO_TIME)):
        raise InputError(f"{path} has no timestamp on row {blank[0] + 1}")
    return table[column].to_numpy(), times
