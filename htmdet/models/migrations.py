"""A `Detector`'s saved state, from each earlier format to the next."""

import json
from typing import Any

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME, Times
from htmdet.config import Config
from htmdet.models.model import Batch
from htmdet.presets import make_config
from htmdet.state import Snapshot
from htmdet.state.fields import require

# Version 1 saved a record's numbers in this order, with no names.
_RECORDS_1 = {
    "views.history.now": "rows wall clock usual_wait",
    "encoder.now": "last_wall",
    "layer.pooler.now": "ids cutoff",
    "layer.memory.now": "segments tiles words winners random",
    "scorer.likelihood.now": "rows mean deviation last_tail",
    "scorer.now": "least greatest",
    "alarms.now": "rows quiet_until last_alarm peak shift budgeted paid_until",
    "seen": "latest rows_at_latest arriving rows_arriving",
}
# The default preset of version 1, as its differences from the first-order one.
_DEFAULT_1: dict[str, Any] = {
    "value": {"bits": 256, "active": 25},
    "time": {"role": "absent"},
    "pooler": {"columns": 512, "active": 20, "potential": 0.25},
    "memory": {
        "threshold": 6,
        "match_threshold": 6,
        "decrement": 0.002,
        "initial": 0.4,
        "new_synapses": 12,
        "distinct_draws": True,
        "max_synapses": 64,
        "punishment": 0,
    },
    "alarm": {"threshold": 0.5, "refractory": 30, "hold": 10, "escalation": 2.5},
}
_LAYER_GROUPS = ("value", "time", "pooler", "memory")


def config_from_version_1(text: str) -> Config:
    """What the user chose is kept. What they left to the default preset follows it."""
    saved = json.loads(text)
    config = Config().replace({name: saved[name] for name in saved.keys() - {"relearn", "blend"}})
    if not config.blind:
        return config
    before, kept = Config().replace(_DEFAULT_1), ["preset", "seed", "context"]
    if any(getattr(config, group) != getattr(before, group) for group in _LAYER_GROUPS):
        kept += _LAYER_GROUPS  # they must suit each other
    alarm = {name: value for name, value in config.alarm if value != getattr(before.alarm, name)}
    return make_config("default").replace({**{name: getattr(config, name) for name in kept}, "alarm": alarm})


def history_from_version_1(snapshot: Snapshot) -> tuple[np.ndarray, Times]:
    """The latest rows of a default detector, oldest first. Only their wall clock was kept."""
    now, values = _numbers(snapshot, "views.history.now"), snapshot.arrays["views.history.values"]
    require(now["rows"] >= 0 and values.ndim == 1 and len(values) <= 10_240, "history")
    rows = np.arange(max(now["rows"] - len(values), 0), now["rows"]) % len(values)
    walls = np.full(len(rows), NO_TIME)
    if now["wall"] != NO_TIME:
        clock = snapshot.arrays["views.history.clock"][rows]
        # Rows before the first timestamp had the clock at 0, and then it skipped eight days.
        timed = (clock > 0) | (clock[clock > 0].min(initial=8 * DAY) < 8 * DAY)
        walls = np.where(timed, clock + (now["wall"] - now["clock"]), NO_TIME)
    return np.where(np.isfinite(values[rows]), values[rows], np.nan), Times(walls, walls)


def from_version_1(detector_type: Any, snapshot: Snapshot) -> Snapshot:
    """A published preset keeps its arrays. The default's history teaches today's model."""
    config = config_from_version_1(snapshot.meta["config"])
    detector = detector_type(config.replace({"alarm.per_day": None}))
    if config.blind:
        detector.score(Batch(*history_from_version_1(snapshot)))
    new = detector.snapshot()
    alarms = _numbers(snapshot, "alarms.now")
    carried = {"seen": _numbers(snapshot, "seen"), "alarms.budget.now": alarms}
    if config.blind:
        wall, latest = _numbers(snapshot, "views.history.now")["wall"], carried["seen"]["arriving"]
        offset = wall - latest if NO_TIME not in (wall, latest) else 0
        carried["seen"]["utc_offset"] = offset
        taught = dict(zip(new.meta["records"]["alarms.now"], new.arrays["alarms.now"].tolist(), strict=True))
        unkept = max(alarms["rows"] - taught["rows"], 0)
        carried["alarms.now"] = {
            **{
                name: taught[name] + unkept
                for name in ("rows", "position", "onset_row", "quiet_until", "last_alarm")
            },
            **{name: taught[name] - offset for name in ("onset", "last_value") if taught[name] != NO_TIME},
        }
    else:
        is_open = 0 < alarms["rows"] <= alarms["quiet_until"]
        carried["alarms.now"] = {
            **alarms,
            "open": is_open,
            "position": alarms["rows"],
            "onset_row": alarms["last_alarm"],
        }
        for name, array in snapshot.arrays.items():
            if name in _RECORDS_1 and f"model.{name}" in new.arrays:
                carried[f"model.{name}"] = _numbers(snapshot, name)
            elif f"model.{name}" in new.arrays:
                new.arrays[f"model.{name}"] = array
    for name, numbers in carried.items():
        for at, field in enumerate(new.meta["records"][name]):
            new.arrays[name][at] = numbers.get(field, new.arrays[name][at])
    return new._replace(meta={**new.meta, "config": config.model_dump_json()})


def _numbers(snapshot: Snapshot, name: str) -> dict[str, int]:
    """A float is given as its bits."""
    return dict(zip(_RECORDS_1[name].split(), snapshot.arrays[name].tolist(), strict=True))
