"""The incidents in what `run` returned, for any of the three models."""

from dataclasses import replace
from datetime import timedelta
from datetime import timezone as fixed_zone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.alarms.incidents import Incident, IncidentTracker, Moment, all_incidents
from htmdet.check.column import to_frame
from htmdet.check.keys import check_keys
from htmdet.check.order import time_order
from htmdet.check.stream import check_stream
from htmdet.check.table import check_table
from htmdet.check.timestamps import NO_TIME
from htmdet.check.values import check_values
from htmdet.errors import InputError
from htmdet.models.model import Batch
from htmdet.result import CODED, ROW, ChannelScores, Scores, blank_channels

PEAK_FIELDS = ("score", "value", "expected", "low", "high", "reason")


class Scored(NamedTuple):
    """A result and its input, as the model saw them. Rows are in input order."""

    batch: Batch
    scores: Scores
    channels: tuple[str | int, ...]
    width: int = 1
    """How many of these rows each row of the input gave."""


def incidents(
    values: Any, found: pd.DataFrame, timestamps: Any = None, *, keys: Any = None, timezone: str | None = None
) -> pd.DataFrame:
    """A row for each incident in `found`, the result of `run`. The other arguments are what `run` was given.

    Pass `timezone` if the detector has one. Without timestamps, times are positions in `values`.

    >>> from htmdet import Detector
    >>> values = [20.0] * 500 + [35.0]
    >>> incidents(values, Detector().run(values))[["alarm", "value", "open"]].values.tolist()
    [[500, 35.0, True]]
    """
    scored = read_result(found, values, timestamps, keys)
    listed, times = find_incidents(scored, timezone), scored.batch.times
    zone = timezone or getattr(
        getattr(found.index if timestamps is None else timestamps, "dtype", 0), "tz", None
    )
    zoned = bool((times.instant != times.wall).any())

    def when(moment: Moment) -> Any:
        if moment.instant == NO_TIME:
            return moment.row
        if not (zone or zoned):
            return pd.Timestamp(moment.instant)
        own = fixed_zone(timedelta(microseconds=(moment.wall - moment.instant) // 1000))
        return pd.Timestamp(moment.instant, tz="UTC").tz_convert(zone or own)

    columns = {
        "id": [each.id for each in listed],
        "key": [each.key for each in listed],
        **{name: [when(getattr(each, name)) for each in listed] for name in ("onset", "alarm", "end")},
        "open": [not each.ending for each in listed],
        "ending": [each.ending for each in listed],
        "alarms": [each.alarms for each in listed],
        "peak": [when(each.peak.at) for each in listed],
        **{name: [getattr(each.peak, name) for each in listed] for name in (*PEAK_FIELDS, "channel")},
        "channels": [each.channels for each in listed],
    }
    unused = ["key"] * (scored.batch.places is None) + ["channel", "channels"] * (not scored.channels)
    return pd.DataFrame(columns).drop(columns=unused).astype({"open": bool, "alarms": int})


def find_incidents(scored: Scored, timezone: str | None = None) -> list[Incident]:
    """`Moment.row` is a position in the input."""
    batch, scores, channels, width = scored
    if (order := time_order(batch.times.instant, batch.places)) is None:
        order = np.arange(len(scores))
    scores = replace(
        scores,
        rows=scores.rows[order],
        reasons={int(at): scores.reasons[order[at]] for at in np.flatnonzero(scores.alarm[order])},
        channels=scores.channels and ChannelScores(*(part[order] for part in scores.channels)),
    )
    tracker = IncidentTracker(channels, lambda key: timezone)
    return all_incidents(tracker.add(batch.take(order), scores, order // width), tracker)


def read_result(found: pd.DataFrame, values: Any, timestamps: Any = None, keys: Any = None) -> Scored:
    """The inverse of `run`'s last step."""
    if isinstance(found, pd.DataFrame) and isinstance(found.columns, pd.MultiIndex):
        return _read_wide(found, values, timestamps)
    if not isinstance(found, pd.DataFrame) or not {*(ROW.names or ()), "reason"} <= set(found.columns):
        raise InputError("give the values, and then the table that `run` returned, with all its columns")
    rows = np.zeros(len(found), ROW)
    for name in ROW.names or ():
        rows[name] = (
            pd.Index(CODED[name]).get_indexer(pd.Index(found[name])) if name in CODED else found[name]
        )
    alarms = np.flatnonzero(rows["alarm"]).tolist()
    scores = Scores(rows, dict(zip(alarms, found["reason"].iloc[alarms], strict=True)))
    channels = tuple(found["channel"].cat.categories.tolist()) if "channel" in found else ()
    if isinstance(keys, str):
        keys, values = to_frame(values)[keys], to_frame(values).drop(columns=keys)
    if channels:
        columns, times, _ = check_table(values, timestamps, channels)
        numbers = np.column_stack([check_values(column) for column in columns.values()])
        scores.channels = _channel_scores(found, channels)
    else:
        numbers, times, _ = check_stream(values, timestamps)
    if len(numbers) != len(found):
        raise InputError(f"there are {len(found):,} results but {len(numbers):,} values")
    distinct, places = ((), None) if keys is None else check_keys(keys, len(found))
    return Scored(Batch(numbers, times, keys=distinct, places=places), scores, channels)


def _read_wide(found: pd.DataFrame, values: Any, timestamps: Any) -> Scored:
    """A fleet's result for a wide table, as a row for each cell."""
    fields = found.columns.get_level_values(0).unique()
    keys = list(found[fields[0]].columns)
    columns, times, _ = check_table(values, timestamps, keys)
    long = pd.DataFrame({field: found[field].to_numpy().ravel() for field in fields})
    numbers = np.column_stack([check_values(column) for column in columns.values()])
    rows, places = np.indices(numbers.shape).reshape(2, -1)
    batch, scores, _ = read_result(long, numbers.ravel())[:3]
    return Scored(batch._replace(times=times.take(rows), keys=keys, places=places), scores, (), len(keys))


def _channel_scores(found: pd.DataFrame, channels: tuple[str | int, ...]) -> ChannelScores:
    parts = blank_channels(len(found), len(channels))
    parts.blamed[:] = found["channel"].cat.codes
    if "partners" in found:
        parts.partners[:] = found["partners"].map(tuple)
    flagged, place = np.flatnonzero(found["incident"]), {name: at for at, name in enumerate(channels)}
    named = found["channels"].iloc[flagged] if "channels" in found else zip(found["channel"].iloc[flagged])
    for row, names in zip(flagged, named, strict=True):
        parts.wrong[row, [place[name] for name in names if name in place]] = True
    for band in ("expected", "low", "high"):
        getattr(parts, band)[:] = found.reindex(columns=[f"{band}[{name}]" for name in channels])
    return parts
