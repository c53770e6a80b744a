"""One HTML page that needs no network: the series, the score and the incidents."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, BinaryIO

import jinja2
import numpy as np
import pandas as pd
import pyarrow as pa
from plotly.offline import get_plotlyjs

from htmdet.check.timestamps import NO_TIME
from htmdet.read.rows import array, rows_by_key
from htmdet.read.spool import Spool
from htmdet.write.incidents import Incident
from htmdet.write.thin import around, outline

POINTS = 100_000  # for outlines, and as many again for the rows round incidents
WIDEST_MARGIN = 500
QUIET_KEYS = 50


class Report:
    def __init__(self, title: str, value_names: Sequence[str], threshold: float) -> None:
        self.title, self.value_names, self.threshold = title, value_names, threshold
        self._spool = Spool(least_rows=2000)
        self._rows: Counter[Any] = Counter()
        self._first_wall = NO_TIME

    def add(self, scored: pa.Table) -> None:
        """Take the next scored rows, in time order."""
        wanted = [
            name
            for name in scored.column_names
            if name.startswith("value") or name in ("row", "wall", "key", "score", "alarm", "warmup")
        ]
        scored = scored.select(wanted).filter(scored["usable"])
        if len(scored):
            self._spool.append(scored)
            self._rows.update({key: len(rows) for key, rows in rows_by_key(scored).items()})
            if self._first_wall == NO_TIME:
                self._first_wall = array(scored, "wall")[(array(scored, "wall") != NO_TIME).argmax()]

    def write(self, file: BinaryIO, incidents: list[Incident], summary: str) -> None:
        keys = list(
            dict.fromkeys([*(incident.key for incident in incidents), *list(self._rows)[:QUIET_KEYS]])
        )
        frames = self._thinned(keys, incidents)
        places = {key: place for place, key in enumerate(frames)}
        templates = jinja2.Environment(loader=jinja2.PackageLoader("htmdet.write"), autoescape=True)
        data = {
            "timed": bool(self._first_wall != NO_TIME),
            "threshold": self.threshold,
            "series": [self._series(key, place, frame) for (key, place), frame in frames.items()],
            "incidents": [
                self._listed(incident, places[series], frames[series])
                for incident in incidents
                for series in [
                    (incident.key, self.value_names.index(incident.channel) if incident.channel else 0)
                ]
            ],
        }
        notes = []
        if sum(map(len, frames.values())) < sum(self._rows[key] for key in keys) * len(self.value_names):
            notes.append("Quiet stretches are drawn by their highs and lows; every alarm is kept.")
        if len(keys) < len(self._rows):
            notes.append(f"{len(self._rows) - len(keys):,} series without an incident are left out.")
        page = templates.get_template("report.html").render(
            title=self.title, summary=summary, notes=notes, data=data, plotly=get_plotlyjs()
        )
        file.write(page.encode(errors="replace"))

    def _thinned(self, keys: list[Any], incidents: list[Incident]) -> dict[tuple[Any, int], pd.DataFrame]:
        channels = range(len(self.value_names))
        bucket = -(-4 * len(channels) * sum(self._rows[key] for key in keys) // POINTS)
        margin = min(
            WIDEST_MARGIN, POINTS // (2 * len(channels) * max(1, sum(each.alarms for each in incidents)))
        )
        landmarks = np.array(
            [moment.row for each in incidents for moment in (each.start, each.peak, each.end)], int
        )
        wanted, pieces, wall = set(keys), defaultdict(list), self._first_wall
        for scored in self._spool:
            row, score, alarm, walls = (array(scored, name) for name in ("row", "score", "alarm", "wall"))
            # A row with no time is drawn at the last time known.
            walls = np.append(wall, walls)[
                np.maximum.accumulate(np.where(walls != NO_TIME, np.arange(1, len(row) + 1), 0))
            ]
            wall = walls[-1]
            x = row if wall == NO_TIME else walls / 1e6
            marked = alarm | np.isin(row, landmarks)
            groups = [(key, rows) for key, rows in rows_by_key(scored).items() if key in wanted]
            for channel in channels:
                values = array(scored, f"value{channel}")
                for key, rows in groups:
                    kept = rows[outline(values[rows], score[rows], bucket) | around(marked[rows], margin)]
                    pieces[key, channel].append(
                        np.column_stack(
                            [each[kept] for each in (row, x, values, score, array(scored, "warmup"))]
                        )
                    )
        return {
            series: pd.DataFrame(
                np.concatenate(parts), columns=["row", "x", "value", "score", "warmup"]
            ).set_index("row")
            for series, parts in pieces.items()
        }

    def _series(self, key: Any, channel: int, frame: pd.DataFrame) -> dict[str, Any]:
        types = {"x": "<f8", "value": "<f8", "score": "<f4"}
        packed = {
            name: base64.b64encode(frame[name].to_numpy(kind).tobytes()).decode()
            for name, kind in types.items()
        }
        warmup = frame["x"][frame["warmup"] > 0].tolist()
        name = self.value_names[channel] if key is None else key
        return {"name": name, "warmup": warmup[:1] + warmup[-1:], **packed}

    def _listed(self, incident: Incident, series: int, frame: pd.DataFrame) -> dict[str, Any]:
        moments = (incident.start, incident.peak, incident.end)
        return {
            "series": series,
            "x": [frame["x"].at[moment.row] for moment in moments],
            "when": list(map(str, moments)),
            "score": incident.score,
            "value": None if np.isnan(incident.value) else incident.value,
            "reason": incident.reason,
        }
