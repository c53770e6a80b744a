"""The judge: one small fitted network, from how each view stands out to the evidence for an alarm.

A view's *features* say how far it lies beyond what it usually reaches. They enter through weights that are
never negative, so more surprise is never less evidence. The *context* says what kind of stream this is.
"""

import functools
import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.baseline.tails import (
    COMMON,
    HEALTHY,
    MEDIAN,
    RARE,
    RECENT,
    TOP,
    Tails,
    make_tails,
    share_reaching,
    taint_open_blocks,
    teach_tails,
)
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.errors import ConfigError
from htmdet.settings import Positive, PositiveShare, Settings
from htmdet.signals.causes import CAUSES
from htmdet.signals.context import CONTEXT
from htmdet.signals.roster import SIGNALS, VIEWS
from htmdet.signals.signal import MEASURE, UNIT
from htmdet.state.fields import Scratch, Shared

FEATURES = (
    "size",  # above the median block
    "rarity",  # by how few blocks reached it
    "uncommon",  # beyond all but a fifth of them
    "recent",  # beyond the latest ones
    "healthy",  # beyond all that were in no incident
    "record",  # beyond all
)
OF_THE_BAND = (
    "band.departure",
    "band.lasting",
    "band.gross",
    "band.drift",
)  # set against the healthy rows alone
INPUTS = (*(f"{view}.{feature}" for view in VIEWS for feature in FEATURES), *OF_THE_BAND, *CONTEXT)
HIDDEN = 48
SHIPPED = Path(__file__).with_name("judge.json")
MAX_WEIGHTS_BYTES = 10_000_000
VIEW, SIGN, CAUSE = range(3)
# A view has a track for each side on which it can be news.
_TRACKS = [
    (at, sign, CAUSES.index(words))
    for at, view in enumerate(VIEWS.values())
    for sign, words in ((1, view.high), (-1, view.low))
    if words
]
ERRORS, SHORTFALLS = (
    [view for view, _, _ in _TRACKS].index(list(VIEWS).index(name))
    for name in ("departure.error", "departure.shortfall")
)
_FEATURE_COUNT, _BAND_COUNT, FIRST_CONTEXT = len(FEATURES), len(OF_THE_BAND), len(INPUTS) - len(CONTEXT)


class JudgeConfig(Settings):
    weights: str | None = Field(
        default=None, description="A file of fitted weights, in place of the shipped one."
    )
    rarity: PositiveShare = Field(
        default=0.04, description="Share of blocks of rows in which a view counts as rare."
    )
    margin: Positive = Field(
        default=0.25, description="Share of a view's unit that is added to its usual reach."
    )
    temperature: Positive = Field(
        default=2, description="Divides the log-odds, which widens the reach of sensitivity."
    )
    size_gain: Positive = Field(default=0.25, description="How steeply passing a view's median counts.")
    rarity_gain: Positive = Field(
        default=0.083, description="How steeply a view counts as fewer earlier blocks have reached it."
    )
    recent_gain: Positive = Field(default=2, description="How steeply passing a view's recent top counts.")
    record_gain: Positive = Field(
        default=4, description="How steeply passing a view's record, or its healthy record, counts."
    )


class Judge(NamedTuple):
    settings: Shared
    tracks: Shared  # [track, VIEW | SIGN | CAUSE]
    enabled: Shared  # [view]
    decisive: Shared  # [view]
    weights: Shared  # [input, then the hidden units' biases, then their weights; hidden unit]
    pulls: Shared  # [input]: its weight on the output, were every hidden unit active
    bias: float
    usual: Tails
    views: Scratch  # [view, MEASURE | UNIT]
    sided: Scratch  # [track]
    inputs: Scratch
    hidden: Scratch


def make_judge(config: Any) -> Judge:
    weights, pulls, bias = _load(config.judge.weights)
    enabled, decisive, tracks = _switches(config.signals)
    return Judge(
        settings=constants(config.judge),
        tracks=tracks,
        enabled=enabled,
        decisive=decisive,
        weights=weights,
        pulls=pulls,
        bias=bias,
        usual=make_tails(len(_TRACKS), config.judge.rarity),
        views=np.ones((len(VIEWS), 2)),
        sided=np.zeros(len(_TRACKS)),
        inputs=np.zeros(len(INPUTS), np.float32),
        hidden=np.zeros(HIDDEN, np.float32),
    )


@functools.lru_cache(maxsize=16)
def _switches(signals: Any) -> tuple[np.ndarray, ...]:
    groups = [getattr(signals, signal.name) for signal in SIGNALS for _ in signal.views]
    enabled, decisive = [each.enabled for each in groups], [each.decisive or math.inf for each in groups]
    return np.array(enabled), np.array(decisive), np.array(_TRACKS)


@functools.lru_cache(maxsize=16)
def _load(path: str | None) -> tuple[np.ndarray, np.ndarray, float]:
    """Weights go by name, so a view that the file does not know gets none."""
    try:
        with open(path or SHIPPED, "rb") as file:
            fitted = json.loads(file.read(MAX_WEIGHTS_BYTES))
        rows = [fitted["inputs"].get(name, [0.0] * HIDDEN) for name in INPUTS]
        weights = np.array([*rows, fitted["hidden_biases"], fitted["hidden_weights"]], np.float32).reshape(
            len(rows) + 2, HIDDEN
        )
        return weights, weights[:-2] @ weights[-1], float(fitted["bias"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ConfigError(f"cannot read the judge's weights from {path}: {error}") from None


@inline
def clear_views(judge: Judge) -> None:
    for view in range(len(judge.views)):
        judge.views[view, MEASURE], judge.views[view, UNIT] = math.nan, 1.0


@stage
def weigh(judge: Judge, reading: Any, gross: float, drift: float) -> tuple[float, float, int]:
    """Returns the network's log-odds, the evidence of any decisive view, and the leading cause."""
    inputs, hidden, weights = judge.inputs, judge.hidden, judge.weights
    for at in range(FIRST_CONTEXT):
        inputs[at] = 0
    for at, ratio in enumerate(
        (abs(reading.departure) - 1, 4 * (reading.lasting - 1), 16 * gross * gross, 16 * drift * drift)
    ):
        inputs[FIRST_CONTEXT - _BAND_COUNT + at] = _tempered(max(ratio, 0.0))
    stir, alone, most, cause = 0.0, 0.0, 0.0, 0
    for track in range(len(judge.tracks)):
        view, marks = judge.tracks[track, VIEW], judge.usual.marks[track]
        judge.sided[track] = measure = min(
            max(judge.tracks[track, SIGN] * judge.views[view, MEASURE], -1e30), 1e30
        )
        if measure > marks[MEDIAN]:
            margin, first = judge.settings[0].margin * judge.views[view, UNIT], view * _FEATURE_COUNT
            reaches = _set_features(judge, first, track, measure, margin)
            pull = reaches / judge.decisive[view]
            stir, alone = stir + reaches, max(alone, pull)
            for at in range(first, first + _FEATURE_COUNT):
                pull += inputs[at] * judge.pulls[at]
            if reaches >= judge.decisive[view]:
                pull = math.inf
            if pull > most:
                most, cause = pull, judge.tracks[track, CAUSE]

    for unit in range(HIDDEN):
        hidden[unit] = weights[len(inputs), unit]
    for at in range(len(inputs)):
        if inputs[at]:
            for unit in range(HIDDEN):
                hidden[unit] += inputs[at] * weights[at, unit]
    log_odds = judge.bias
    for unit in range(HIDDEN):
        log_odds += max(hidden[unit], 0) * weights[len(inputs) + 1, unit]
    return log_odds + math.log(min(stir + 1e-9, 1.0)), alone, cause  # context alone is no evidence


@stage
def _set_features(judge: Judge, first: int, track: int, measure: float, margin: float) -> float:
    """Returns the excess over the median, in the distance from there to the rare."""
    settings, marks = judge.settings[0], judge.usual.marks[track]
    middle = marks[MEDIAN] - margin
    reach = marks[RARE] - middle
    ratios = (
        settings.size_gain * (measure - marks[MEDIAN]) / (marks[COMMON] - middle),
        settings.rarity_gain * (0.5 / share_reaching(judge.usual, track, measure - margin / 2) - 1),
        (measure - marks[COMMON]) / reach,
        settings.recent_gain * (measure - marks[RECENT]) / (marks[RECENT] - marks[MEDIAN] + reach / 2),
        settings.record_gain * (measure - marks[HEALTHY]) / (marks[HEALTHY] - middle),
        settings.record_gain * (measure - marks[TOP]) / (marks[TOP] - middle),
    )
    for at, ratio in enumerate(ratios):
        if ratio > 0:
            judge.inputs[first + at] = max(judge.inputs[first + at], _tempered(ratio))
    return (measure - marks[MEDIAN]) / reach


@inline
def _tempered(ratio: float) -> float:
    """Like `log(1 + ratio)` while that is small, but cheaper, and never above 4."""
    return 4 - 4 / math.sqrt(math.sqrt(1 + ratio))


@inline
def evidence_of(judge: Judge, log_odds: float) -> float:
    """It grows only in proportion above 1, to leave room for gross departures and for escalation."""
    cooled = log_odds / judge.settings[0].temperature
    return math.exp(cooled) if cooled < 0 else 1 + cooled


@inline
def rare_of(judge: Judge, track: int) -> float:
    """What a view rarely passes, incidents included; 0 until known."""
    rare = judge.usual.marks[track, RARE]
    return rare if rare > 0 else 0.0


@inline
def teach_judge(judge: Judge, clock: Any, healthy: bool) -> None:
    if not healthy:
        taint_open_blocks(judge.usual)
    teach_tails(judge.usual, judge.sided, clock)
