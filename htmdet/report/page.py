"""The report: one HTML page that needs no network, however many rows and series it is given."""

import base64
import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from htmdet.alarms.incidents import Incident
from htmdet.report.drawing import Drawing
from htmdet.report.lines import COLUMNS, Lines, Span, main_span
from htmdet.report.ranking import Series, involved, level, series_name
from htmdet.report.render import render_page
from htmdet.report.rows import BAND

# These, with the limit on incidents, keep the page under 15 MB.
POINTS = 220_000
MOST_SERIES = 2_000
KEPT_BITS = 14
PEAK_FIGURES = ("score", "value", "expected", "low", "high")


class Report(Drawing):
    """Give it each scored batch with `add`, then `write` the page."""

    def __init__(
        self, title: str, channels: Sequence[Any], zoned: bool = False, timezone: str | None = None
    ) -> None:
        super().__init__(channels, zoned, timezone)
        self.title = title

    def write(self, file: BinaryIO, incidents: Iterable[Incident], summary: str) -> None:
        ranked, worst = self.rank(incidents)
        places = {series: place for place, series in enumerate(ranked[:MOST_SERIES])}
        held = [each for each in worst if involved(each, self.channels)[0] in places]
        lines, listed = self.draw(places, held, POINTS)
        groups = {key: group for group, key in enumerate(lines)}
        data = {
            "timed": self.timed,
            "zoned": self.zoned,
            "timezone": self.timezone,
            "series": [self._series(each, groups[each.key], lines[each.key]) for each in places],
            "incidents": [self._incident(incident, span, places) for incident, span in listed],
            "columns": COLUMNS,
            "points": _packed([lines[key].channels[channel] for key, channel in places]),
        }
        counts = {"series": (len(places), len(ranked)), "incidents": (len(listed), len(worst))}
        notes = [
            f"Only the worst {shown:,} of {count:,} {what} are shown."
            for what, (shown, count) in counts.items()
            if shown < count
        ]
        file.write(
            render_page(
                "htmdet.report", "report.html", title=self.title, summary=summary, notes=notes, data=data
            )
        )

    def _series(self, series: Series, group: int, lines: Lines) -> dict[str, Any]:
        x = lines.channels[series.channel][0]
        return {
            "name": series_name(series, self.channels),
            "group": group,  # channels of one key share their score and incidents
            "rows": lines.rows,
            "count": len(x),
            "span": main_span(x),
            "thinned": series.channel in lines.thinned,
            "clock": lines.clock,
            "warmup": lines.warmup,
        }

    def _incident(self, incident: Incident, span: Span, places: dict[Series, int]) -> dict[str, Any]:
        figures = {name: getattr(incident.peak, name) for name in PEAK_FIGURES}
        return {
            "series": [places[series] for series in involved(incident, self.channels) if series in places],
            **span._asdict(),
            **{name: figure for name, figure in figures.items() if math.isfinite(figure)},
            "level": level(incident),
            "ending": incident.ending,
            "reason": incident.peak.reason,
        }


def _packed(lines: list[np.ndarray]) -> str:
    """All lines end to end as float64, [COLUMNS, point]: every first byte, then every second, deflated."""
    points = np.hstack([np.empty((len(COLUMNS), 0)), *lines]).astype("<f8", order="C")
    band, scores = np.split(points[COLUMNS.index("expected") :], [len(BAND)])
    # Digits that nobody can read would be most of the file. Values keep all of theirs.
    with np.errstate(all="ignore"):
        for columns, scale in (band, band[2] - band[1]), (scores, 1.0):
            step = 2 ** (np.floor(np.log2(scale)) - KEPT_BITS)
            rounded = np.round(columns / step) * step
            np.copyto(columns, rounded, where=np.isfinite(rounded))
    return base64.b64encode(zlib.compress(points.view(np.uint8).reshape(-1, 8).T.tobytes(), 3)).decode()
