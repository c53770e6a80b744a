"""A user's file and its labels, as cases to tune on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from htmdet.check.timestamps import NO_TIME
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError
from htmdet.evaluate import columns
from htmdet.evaluate.columns import Stamps, blaming
from htmdet.evaluate.label_file import Labels, as_ranges, label_column, read_labels
from htmdet.evaluate.score_file import parse_range
from htmdet.models.model import Model
from htmdet.read.hints import Hints
from htmdet.read.rows import KEY_JOINT, array, times_of
from htmdet.read.source import Source
from htmdet.read.table import is_live, open_table
from htmdet.stream.sources.batches import new_model, to_batch
from htmdet.tuning.search import Case, split_cases


def read_cases(
    path: Path,
    hints: Hints,
    labels_path: Path | None,
    label: str | None,
    ranges: Sequence[str],
    config: Config,
    say: Callable[[str], None],
) -> tuple[list[Case], Callable[[Config], Model]]:
    """Read `path` as `detect` would. Also gives what makes the model for one of its series."""
    if ranges and (labels_path or label):
        raise ConfigError("give either --range or labels from a file")
    if is_live(path):
        raise InputError("tune needs a file, not a pipe")
    with blaming(path):
        if not (ranges or labels_path):
            labels, hints = _own_labels(path, hints, label)
        source = Source(path, hints, say, lambda: None)
    roles, rows = source.roles, pa.concat_tables(source.in_time_order())
    if ranges:
        labels = as_ranges(map(parse_range, ranges))
    elif labels_path:
        times = times_of(rows.sort_by("row"))
        stamps = Stamps(times, source.zoned) if (times.instant != NO_TIME).any() else None
        key = KEY_JOINT.join(roles.key_names) or None
        with blaming(labels_path):
            labels = read_labels(
                labels_path, label, key, replace(hints, time=(), sheet=None), len(rows), stamps
            )

    def one_series(config: Config) -> Any:
        return new_model(replace(roles, keys=[]), config)

    rows = rows.filter(rows["usable"])
    batch, positions = to_batch(rows, roles, one_series(config)), array(rows, "row") - 1
    for key in np.setdiff1d(labels.keys, np.array(batch.keys, object)) if labels.keys is not None else ():
        raise InputError(f"{labels_path} labels the series {key!r}, which has no rows in {path}")
    return split_cases(batch, lambda key, own: labels.of(key, positions[own])), one_series


def _own_labels(path: Path, hints: Hints, label: str | None) -> tuple[Labels, Hints]:
    """The file's label column, and hints under which it is not scored."""
    column = label_column(open_table(path, hints), label)
    if column is None:
        raise InputError("it has no label column: pass --labels FILE, --label COL or --range START..END")
    roles = Source(path, hints, lambda remark: None, lambda: None).roles
    values = [name for name in roles.value_names if name != column.label]
    if not values or column.label in roles.context_names:
        raise InputError(f"column {column.label!r} cannot be both the labels and what is scored")
    return Labels(columns.flags(column)), replace(hints, values=values)
