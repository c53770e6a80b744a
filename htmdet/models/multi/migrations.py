"""A `MultiDetector`'s saved state, from each earlier format to the next."""

import json
from typing import Any

import numpy as np

from htmdet.check.timestamps import NO_TIME, Times
from htmdet.models.migrations import config_from_version_1, history_from_version_1
from htmdet.models.model import Batch
from htmdet.models.multi.channel import Member
from htmdet.models.multi.context import CATEGORIES, as_number
from htmdet.state import Snapshot
from htmdet.state.fields import require

_WINDOW_1 = 2048
_BUDGET_1 = slice(4, 7)  # of the numbers in `alarms.now`: shift, budgeted and paid_until


def from_version_1(detector_type: Any, snapshot: Snapshot) -> Snapshot:
    """Each channel's detector is migrated. The latest rows, which were kept, teach all the rest again."""
    meta, arrays = snapshot.meta, snapshot.arrays
    width, context, rows = (
        len(meta["score_channels"]),
        len(meta["context_channels"]),
        int(arrays["recent.rows"][0]),
    )
    require(arrays["recent.values"].shape == (width + 2 * context, _WINDOW_1) and rows >= 0, "channels")
    config, parts = config_from_version_1(meta["config"]), list(snapshot.parts)[:width]
    require(len(parts) == width, "detectors")
    multi = detector_type(meta["score_channels"], meta["context_channels"], config, alarms_per_day=None)

    slots = np.arange(max(rows - _WINDOW_1, 0), rows) % _WINDOW_1
    columns = np.where(arrays["recent.usable"], arrays["recent.values"], np.nan)[:, slots]
    walls = history_from_version_1(parts[0])[1].wall[-len(slots) :] if config.blind else slots[:0]
    walls = walls if len(walls) == len(slots) else np.full(len(slots), NO_TIME)
    multi._skip_to(rows - len(slots))
    symbols = [_symbols(multi, at, snapshot, *columns[width + at :: context]) for at in range(context)]
    multi.score(Batch(columns[:width].T, Times(walls, walls), symbols))

    for channel, part in zip(multi._channels, parts, strict=True):
        # The channels' detectors had alarm settings of their own, which served only to report.
        own = json.loads(part.meta["config"]) | {
            "alarm": json.loads(meta["config"])["alarm"] | {"per_day": None}
        }
        channel.own = channel.members[0] = Member.restore(part._replace(meta={"config": json.dumps(own)}))
    multi.configure(alarms_per_day=config.alarm.per_day)
    for budget in (multi._system.verdicts.budget, multi._channels[0].own.alarms.budget):
        if budget.per_nanosecond:
            budget.now.view(np.int64)[:] = arrays["alarms.now"][_BUDGET_1]
    return multi.snapshot()


def _symbols(multi: Any, at: int, snapshot: Snapshot, readings: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """A context channel's latest rows. Its categories keep their numbers, which the HTM layers know."""
    context, categories = multi._system.context, snapshot.meta["categories"][at]
    require(len(categories) <= CATEGORIES, "categories")
    context.symbols[at, : len(categories)] = [as_number(multi._texts[at], each) for each in categories]
    if snapshot.arrays["context.is_sensor"][at]:
        context.is_sensor[at] = True
        context.least[at], context.greatest[at] = (
            2 * snapshot.arrays[f"context.{end}"][at] for end in ("least", "greatest")
        )
        return readings
    return np.array([*categories, np.nan], object)[np.nan_to_num(modes, nan=-1).astype(int)]
