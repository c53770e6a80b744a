"""The figure for a notebook: a panel for each series, and one for the score."""

import html
import reprlib
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from htmdet.alarms.incidents import Incident
from htmdet.errors import InputError
from htmdet.report.drawing import Drawing
from htmdet.report.lines import COLUMNS, Span
from htmdet.report.ranking import Series, involved, level, series_name
from htmdet.report.rows import BAND

POINTS = 60_000
WORST_SHOWN = 6
MOST_PANELS = 50
# Mid-tones and washes, which suit both a light template and a dark one.
BLUE, BLUE_WASH = "#2f7ed8", "rgba(47,126,216,0.2)"
RED, RED_WASH = "#d9413c", "rgba(217,65,60,0.15)"
GREY = "#86909c"


def draw_figure(drawing: Drawing, incidents: Sequence[Incident], wanted: Any) -> go.Figure:
    ranked, worst = drawing.rank(incidents)
    if not ranked:
        raise InputError("there are no rows to plot")
    chosen = ranked[:WORST_SHOWN] if wanted is None else _choose(ranked, wanted, drawing.channels)
    lines, listed = drawing.draw(chosen, worst, POINTS)
    axis = _TimeAxis(drawing, lines[chosen[0].key].clock[-1][1])
    names = [_text(series_name(series, drawing.channels)) for series in chosen]
    heights = [300 if len(chosen) == 1 else 170] * len(chosen) + [100]
    figure = make_subplots(
        len(heights),
        shared_xaxes=True,
        row_heights=heights,
        vertical_spacing=35 / sum(heights),
        subplot_titles=[*names, "score"],
    )
    for row, series in enumerate(chosen, 1):
        line = dict(zip(COLUMNS, lines[series.key].channels[series.channel], strict=True))
        own = [(incident, span) for incident, span in listed if incident.key == series.key]
        blamed = [each for each in own if involved(each[0], drawing.channels)[0] == series]
        reach = _value_range(line)
        figure.update_yaxes(range=reach, row=row)
        traces = [_shading(axis, reach, own), *_values(axis, line), _peaks(axis, blamed)]
        for trace in traces:
            trace.update(legendgroup=trace.name, showlegend=row == 1 and trace.name != "worst moment")
        figure.add_traces(traces, row, 1)
        if not any(other.key == series.key for other in chosen[: row - 1]):
            figure.add_traces(_scores(axis, line, names[row - 1], row == 1), len(heights), 1)

    figure.update_annotations(x=0, xanchor="left", font_size=13)
    figure.update_yaxes(exponentformat="none", separatethousands=True, zeroline=False)
    figure.update_yaxes(range=[0, 1.05], row=len(heights))
    figure.update_xaxes(title_text=axis.title, row=len(heights))
    left_out = wanted is None and len(ranked) > len(chosen)
    return figure.update_layout(
        title_text=f"The worst {len(chosen)} of {len(ranked):,} series" if left_out else None,
        height=sum(heights) + 140,
        margin={"t": 80 if left_out else 50, "r": 20, "b": 50},
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    )


def _choose(ranked: list[Series], wanted: Any, channels: list[Any]) -> list[Series]:
    chosen: list[Series] = []
    for name in wanted if isinstance(wanted, list | set | pd.Index | np.ndarray) else [wanted]:
        named = [
            each
            for each in ranked
            if any(name == own for own in (each.key, channels[each.channel], series_name(each, channels)))
        ]
        if not named:
            known = [series_name(each, channels) for each in ranked]
            raise InputError(f"there is no key or channel {name!r} among {reprlib.repr(known)}")
        chosen += [each for each in named if each not in chosen]
    if not 0 < len(chosen) <= MOST_PANELS:
        raise InputError(
            f"plot draws 1 to {MOST_PANELS} series, not {len(chosen):,}; write_report takes more"
        )
    return chosen


class _TimeAxis:
    """Plotly's dates have no zone. One offset from UTC serves the whole axis, so it never doubles back."""

    def __init__(self, drawing: Drawing, offset: float) -> None:
        self._timed, self._offset = drawing.timed, offset
        hours, minutes = divmod(round(abs(offset) / 60_000), 60)
        zone = f"UTC{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"
        self.title = "row" if not drawing.timed else f"time ({zone})" if drawing.zoned else "time"

    def at(self, x: Any) -> np.ndarray:
        x = np.asarray(x, float)
        return np.round((x + self._offset) * 1000).astype("M8[us]") if self._timed else x


def _text(text: str) -> str:
    """Plotly reads some HTML tags in any text, and a notebook reads LaTeX between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def _number_format(line: dict[str, np.ndarray]) -> str:
    """Enough digits to tell the values apart."""
    values = line["value"][np.isfinite(line["value"])]
    steps = np.abs(np.diff(values / 2))
    if not steps.any():
        return ",.15~g"
    return f",.{int(np.clip(np.log10(np.abs(values).max() / np.median(steps[steps > 0])) + 4, 6, 17))}~g"


def _values(axis: _TimeAxis, line: dict[str, np.ndarray]) -> list[go.Scatter]:
    x, digits = axis.at(line["x"]), _number_format(line)
    known = np.pad(np.isfinite(line["value"]), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    value = go.Scatter(x=x, y=line["value"], name="value", mode="lines", line={"color": BLUE, "width": 1.2})
    value.hovertemplate = f"%{{x}}<br>value %{{y:{digits}}}<extra></extra>"
    if alone.any():
        value.update(mode="lines+markers", marker={"size": 4 * alone, "line_width": 0})
    banded = np.isfinite(line["low"]) & np.isfinite(line["high"])
    if not banded.any():
        return [value]

    # One closed outline for each stretch in which the band is known; NaN parts them.
    stretches = np.flatnonzero(np.diff(banded, prepend=False, append=False)).reshape(-1, 2)
    outline = np.concatenate(
        [np.r_[start:stop, stop - 1 : start - 1 : -1, start] for start, stop in stretches]
    )
    edge = np.concatenate([np.r_[line["high"][a:b], line["low"][a:b][::-1], np.nan] for a, b in stretches])
    band = go.Scatter(x=x[outline], y=edge, name="usual range", mode="lines", fill="toself", hoverinfo="skip")
    band.update(fillcolor=BLUE_WASH, line_width=0)
    expected = go.Scatter(x=x, y=line["expected"], name="expected", mode="lines", hoverinfo="skip")
    expected.line = {"color": GREY, "width": 1, "dash": "3px,3px"}
    value.customdata = np.column_stack([line[name] for name in BAND])
    middle, low, high = (f"%{{customdata[{at}]:{digits}}}" for at in range(3))
    value.hovertemplate = value.hovertemplate.replace(
        "<extra>", f"<br>expected {middle}, usually {low} to {high}<extra>"
    )
    return [band, expected, value]


def _value_range(line: dict[str, np.ndarray]) -> tuple[float, float]:
    """The values, what was expected, and the band but for its widest twentieth: it is very wide at first."""
    edges = (line[name][np.isfinite(line[name])] for name in ("value", *BAND))
    ends = [
        np.quantile(each, [cut, 1 - cut])
        for each, cut in zip(edges, (0, 0, 0.05, 0.05), strict=True)
        if len(each)
    ]
    low, high = (float(np.min(ends)), float(np.max(ends))) if ends else (0.0, 1.0)
    room = (high - low or abs(high) or 1) / 20
    return low - room, high + room


def _shading(axis: _TimeAxis, reach: tuple[float, float], own: list[tuple[Incident, Span]]) -> go.Scatter:
    low, high = reach
    return go.Scatter(
        x=axis.at([x for _, (onset, _, end) in own for x in (onset, onset, end, end, onset, onset)]),
        y=np.tile([low, high, high, low, low, np.nan], len(own)),
        name="incident",
        mode="lines",
        fill="toself",
        fillcolor=RED_WASH,
        line={"color": RED_WASH, "width": 1},
        hoverinfo="skip",
    )


def _peaks(axis: _TimeAxis, own: list[tuple[Incident, Span]]) -> go.Scatter:
    return go.Scatter(
        x=axis.at([span.peak for _, span in own]),
        y=[incident.peak.value for incident, _ in own],
        text=[
            "<br>".join(map(_text, textwrap.wrap(f"{level(each)}: {each.peak.reason}", 50)))
            for each, _ in own
        ],
        name="worst moment",
        mode="markers",
        marker={"color": RED, "size": 8},
        hovertemplate="%{x}<br>%{text}<extra></extra>",
    )


def _scores(axis: _TimeAxis, line: dict[str, np.ndarray], name: str, first: bool) -> list[go.Scatter]:
    common = {"x": axis.at(line["x"]), "mode": "lines"}
    score = go.Scatter(
        y=line["score"], name="score", line={"color": GREY, "width": 1}, showlegend=False, **common
    )
    score.update(meta=[name], hovertemplate="%{x}<br>score %{y:.3f}<extra>%{meta[0]}</extra>")
    threshold = go.Scatter(
        y=line["threshold"], name="threshold", hoverinfo="skip", showlegend=first, **common
    )
    threshold.update(legendgroup="threshold", line={"color": RED, "width": 1, "dash": "dot", "shape": "hv"})
    return [score, threshold]
