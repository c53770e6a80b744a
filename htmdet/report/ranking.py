"""Worst first: incidents, and the series that they are in."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from htmdet.alarms.incidents import Incident

LEVELS = {"critical": 150, "major": 15, "minor": 0}
"""The least severity of each."""
TOP_SCORE = 0.999


class Series(NamedTuple):
    key: Any
    channel: int


def severity(incident: Incident) -> float:
    """Grows with the odds of the peak's score, its distance from normal, and the incident's length."""
    peak = incident.peak
    score = min(max(peak.score, 0.5), TOP_SCORE)
    odds = score / (1 - score)
    width = peak.high - peak.low
    widths_off = abs(peak.value - peak.expected) / width if width > 0 else math.nan
    distance = min(1 + widths_off, 100) if widths_off >= 0 else 1
    return odds * distance * math.sqrt(max(incident.rows, 1))


def level(incident: Incident) -> str:
    return next(name for name, least in LEVELS.items() if severity(incident) >= least)


def involved(incident: Incident, channels: Sequence[Any]) -> list[Series]:
    """The series that went wrong, the one most to blame first."""
    names = dict.fromkeys(name for name in (incident.peak.channel, *incident.channels) if name is not None)
    return [Series(incident.key, channels.index(name)) for name in names] or [Series(incident.key, 0)]


def worst_series(keys: Iterable[Any], channels: Sequence[Any], worst: Sequence[Incident]) -> list[Series]:
    """Every series, by its worst incident. Those with none keep their order."""
    troubled = [series for incident in worst for series in involved(incident, channels)]
    every = (Series(key, channel) for key in keys for channel in range(len(channels)))
    return list(dict.fromkeys([*troubled, *every]))


def series_name(series: Series, channels: Sequence[Any]) -> str:
    key = () if series.key is None else series.key if isinstance(series.key, tuple) else (series.key,)
    channel = (channels[series.channel],) if len(channels) > 1 or not key else ()
    return " · ".join(map(str, (*key, *channel)))
