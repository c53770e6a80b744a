"""The report and the figure, from what `run` was given and what it returned."""

import os
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
lazy from plotly.graph_objects import Figure

from htmdet.alarms.incident_table import find_incidents, read_result
from htmdet.alarms.incidents import Incident
from htmdet.check.timezone import check_timezone
from htmdet.report.page import Report
from htmdet.state.atomic import replacing
lazy from htmdet.report.figure import draw_figure


def plot(
    values: Any,
    found: pd.DataFrame,
    timestamps: Any = None,
    *,
    keys: Any = None,
    timezone: str | None = None,
    series: Any = None,
) -> Figure:
    """A Plotly figure of the values, what was expected of them, the score and the incidents.

    `found` is what `run` returned, and `values`, `timestamps` and `keys` are what it was given. Pass
    `timezone` if the detector has one. `series` lists the keys or channels to draw; by default, the worst.
    """
    return draw_figure(*_read(values, found, timestamps, keys, timezone, ""), series)


def write_report(
    path: str | os.PathLike[str],
    values: Any,
    found: pd.DataFrame,
    timestamps: Any = None,
    *,
    keys: Any = None,
    timezone: str | None = None,
    title: str = "Report",
) -> None:
    """Write the page that `htmdet detect --report` does. The arguments are those of `plot`."""
    report, incidents = _read(values, found, timestamps, keys, timezone, title)
    counts = {"row": len(found), "incident": len(incidents)}
    summary = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    with replacing(path) as file:
        report.write(file, incidents, summary)


def _read(
    values: Any, found: pd.DataFrame, timestamps: Any, keys: Any, timezone: str | None, title: str
) -> tuple[Report, list[Incident]]:
    timezone = timezone and check_timezone(timezone)
    scored = read_result(found, values, timestamps, keys)
    name = getattr(values, "name", None)
    zone = _zone(values, timestamps)
    channels = scored.channels or ["value" if name is None else name]
    report = Report(
        title, channels, zone is not None, timezone or getattr(zone, "key", getattr(zone, "zone", None))
    )
    report.add(scored.batch, scored.scores, np.arange(len(scored.scores)) // scored.width)
    return report, find_incidents(scored, timezone)


def _zone(values: Any, timestamps: Any) -> tzinfo | None:
    """That of pandas timestamps. Others show their zone only by their offset from UTC."""
    holders = [timestamps, getattr(values, "index", None)]
    kinds = [getattr(each, "dtype", None) for each in holders]
    kinds += list(values.dtypes) if isinstance(values, pd.DataFrame) else []
    return next((kind.tz for kind in kinds if isinstance(kind, pd.DatetimeTZDtype)), None)
