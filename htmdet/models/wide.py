"""A wide table, with a series in each column, as a fleet's batch; and the results in the same shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.keys import Key, check_key
from htmdet.check.table import check_table
from htmdet.check.values import check_values
from htmdet.errors import InputTypeError
from htmdet.models.model import Batch
from htmdet.result import CODED, Result, Scores


def wide_batch(table: Any, timestamps: Any) -> tuple[Batch, pd.Index | None]:
    """Row by row, so that every key's last row is among the batch's last."""
    columns, times, index = check_table(table, timestamps)
    values = np.column_stack([_series(name, column) for name, column in columns.items()])
    rows, places = np.indices(values.shape).reshape(2, -1)
    return Batch(values.ravel(), times.take(rows), keys=list(map(check_key, columns)), places=places), index


def wide_frame(scores: Scores, keys: Sequence[Key], index: pd.Index | None) -> pd.DataFrame:
    """Columns by field and then by key, so that `found["alarm"]` is shaped like the input."""
    names, fields = pd.Index(list[Any](keys), tupleize_cols=False), {}
    for field in Result._fields:
        cells = getattr(scores, field)
        cells = np.array(CODED[field], object)[cells] if field in CODED else cells
        fields[field] = pd.DataFrame(cells.reshape(-1, len(keys)), index, names, cells.dtype)
    return pd.concat(fields, axis=1)


def _series(name: Any, column: pd.Series) -> np.ndarray:
    try:
        return check_values(column)
    except InputTypeError as error:
        raise InputTypeError(
            f"column {name!r}: {error}; if it names the series, call run({name!r}, table)"
        ) from None
