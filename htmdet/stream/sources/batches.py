"""A reader's rows as a model takes them, and the model that their columns call for."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.config import Config
from htmdet.models.detector import Detector
from htmdet.models.fleet import Fleet
from htmdet.models.model import Batch
from htmdet.models.multi.detector import MultiDetector
from htmdet.models.multi.table import check_symbols
from htmdet.read.roles import Roles
from htmdet.read.rows import KEY_JOINT, array, key_places, times_of


def new_model(roles: Roles, config: Config, each: bool = False) -> Any:
    several = bool(roles.context) if each else roles.several_channels
    channels = ["value"] if each else roles.value_names
    if not (roles.keys or each):
        return MultiDetector(channels, roles.context_names, config) if several else Detector(config)
    if several:
        return Fleet(config, score_channels=channels, context_channels=roles.context_names)
    return Fleet(config)


def to_batch(rows: pa.Table, roles: Roles, model: Any) -> Batch:
    batch = Batch(array(rows, "value0"), times_of(rows))
    if channels := getattr(model, "score_channels", None):
        places = [0] if len(channels) == 1 else _places(roles.value_names, channels)
        batch = batch._replace(
            values=np.column_stack([array(rows, f"value{at}") for at in places]),
            context=[
                check_symbols(array(rows, f"context{at}"))
                for at in _places(roles.context_names, model.context_channels)
            ],
        )
    if "key" in rows.column_names:
        keys, key_of_row = key_places(rows)
        batch = batch._replace(keys=keys, places=key_of_row)
    return batch


def melted(rows: pa.Table, names: dict[str, str]) -> pa.Table:
    """A row for each cell of the columns in `names`, with the column's name as its key."""
    count, width = len(rows), len(names)
    long = rows.drop_columns(list(names)).take(np.repeat(np.arange(count), width))
    key = pa.array(list(names.values()), pa.string()).take(np.tile(np.arange(width), count))
    if "key" in long.column_names:
        key = pc.binary_join_element_wise(long["key"].combine_chunks(), key, KEY_JOINT)
        long = long.drop_columns("key")
    values = np.column_stack([array(rows, column) for column in names]).ravel()
    return long.append_column("key", key).append_column("value0", pa.array(values))


def _places(names: list[str], channels: Any) -> list[int]:
    places = {name: at for at, name in enumerate(names)}
    return [places[str(channel)] for channel in channels]
