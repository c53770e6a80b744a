"""Learn on each channel's training part, score its test part, and count events."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from htmdet import MultiDetector
from htmdet.evaluate import LabelledStream, budget_threshold, compare, dynamic_threshold
from nab_runner.progress import track
from nab_runner.smap.data import Channel

# The two parts were scaled apart, so the seam between them is a step that the spacecraft never made.
# telemanom cannot score these rows either: they are its first input window.
SEAM_ROWS = 250
MERGE_ROWS = 100
BUDGET = 0.01


class Setup(NamedTuple):
    """Each uses the default preset, unchanged."""

    title: str
    scored: slice  # of a channel's columns
    context: slice


SETUPS = {
    "context": Setup("flags as context", slice(1), slice(1, None)),
    "telemetry": Setup("telemetry alone", slice(1), slice(0)),
    "all": Setup("all columns scored", slice(None), slice(0)),
}


class Scored(NamedTuple):
    """A channel's test part."""

    score: np.ndarray
    alarm: np.ndarray
    events: np.ndarray


METHODS: dict[str, Callable[[Scored], np.ndarray]] = {
    "live alarms": lambda part: part.alarm,
    "dynamic": lambda part: dynamic_threshold(part.score).alarms,
    f"{BUDGET:.0%} budget": lambda part: budget_threshold(part.score, BUDGET, merge=MERGE_ROWS).alarms,
}


def score_channel(channel: Channel, setup: Setup, seed: int = 0) -> Scored:
    columns = range(channel.train.shape[1])
    detector = MultiDetector(columns[setup.scored], columns[setup.context], seed=seed)
    detector.run(channel.train)
    found = detector.run(channel.test)
    # An incident that the seam opens goes on scoring high until it is taken for the new normal.
    of_the_seam = found["incident"] & (found.index - found["onset_rows"] <= 0)
    score = found["score"].mask(found["warmup"] | of_the_seam)
    return Scored(score.to_numpy(), found["alarm"].to_numpy(), channel.events)


def score_channels(
    channels: Sequence[Channel], setup: Setup, seed: int = 0, jobs: int | None = None
) -> list[Scored]:
    pool = joblib.Parallel(jobs or -1, prefer="threads", return_as="generator")
    parts = pool(joblib.delayed(score_channel)(channel, setup, seed) for channel in channels)
    return list(track(parts, f"{channels[0].spacecraft}, {setup.title}", len(channels)))


def flag(
    parts: Sequence[Scored], method: Callable[[Scored], np.ndarray], seam: int = SEAM_ROWS
) -> list[LabelledStream]:
    """The method sees no labels. An event in the seam counts as missed."""
    streams = []
    for score, alarm, events in parts:
        settled = np.arange(len(score)) >= seam
        blind = Scored(np.where(settled, score, np.nan), alarm & settled, events[:0])
        streams.append(LabelledStream(method(blind), events))
    return streams


def tabulate(scored: dict[str, list[Scored]]) -> pd.DataFrame:
    """A row for each setup and method. The first is the headline."""
    rows = {
        f"{SETUPS[setup].title}, {name}": flag(parts, method)
        for setup, parts in scored.items()
        for name, method in METHODS.items()
    }
    return compare(rows, merge=MERGE_ROWS)
