"""The strength of each part: how far outside the usual a row is, and in which direction."""

import math

import numpy as np

from htmdet.compiled.jit import inline, stage
from htmdet.config import PARTS
from htmdet.signals import observe as v
from htmdet.signals.bands import BLOCK, HIGH, LOW, Bands, excess, width
from htmdet.signals.cycle import unlike_last_week, unusual_rise
from htmdet.signals.history import nearer
from htmdet.signals.observe import Views

# What the score is made from. A part's strength is 0 for a usual row, and negative below the usual.
SIGNALS = (*PARTS, "irregularity", "evenness", "wobble")
SEQUENCE, EXTREME, DRIFT, JUMP, SPIKE, CYCLE, DAILY, VOLATILITY = range(len(PARTS))
IRREGULARITY, EVENNESS, WOBBLE = range(len(PARTS), len(SIGNALS))

NOISE_MARGIN = 0.2  # of the noise's band: passing an edge by less is chance
BURSTING_MARGIN = 0.1  # likewise, the share of columns that noise makes burst
YOUNG = 32  # rows at which a band counts half
SETTLING = 100  # likewise for what is new, after the stream has moved out of its range


@stage
def measure_views(views: Views, signals: np.ndarray) -> None:
    """Every signal but the sequence's, before the row is learnt."""
    bands, cycle, history, current = views.bands, views.cycle, views.history, views.current
    finest = v.finest(views)
    margin = NOISE_MARGIN * (width(bands, v.NOISE) + finest)
    # What the stream also did a cycle or a week ago is no news, however rare.
    rise, step = unusual_rise(cycle, history, current[v.VALUE], 2 * BLOCK), 0.0
    if excess(bands, v.JUMPS, current) or excess(bands, v.SPIKES, current):
        step = nearer(unlike_last_week(cycle, history, current[v.VALUE]), current[v.UNEXCUSED])

    # A cycle lowers the threshold so far that its crests need a wider margin.
    for signal, band, news, chance, yardstick in (
        (EXTREME, v.RANGE, rise, margin if math.isnan(rise) else 3 * margin, v.RANGE),
        (DRIFT, v.LEVELS, rise, 0.0, v.LEVELS),
        (JUMP, v.JUMPS, step, margin, v.JUMPS),
        (SPIKE, v.SPIKES, step, 0.0, v.SPIKES),
        (CYCLE, v.CYCLES, math.inf, margin, v.CYCLES),
        (DAILY, v.DAYS, math.inf, 0.0, v.RANGE),
    ):
        distance = excess(bands, band, current)
        ratio = (abs(nearer(distance, news)) - chance) / (width(bands, yardstick) + finest)
        signals[signal] = math.copysign(_strength(bands, band, ratio), distance)
    signals[VOLATILITY] = _volatility(bands, current, finest)

    signals[IRREGULARITY] = cycle.now[0]["misfit"]
    evenness = (width(bands, v.COMMON_CHANGES) + finest) / (width(bands, v.ALL_CHANGES) + finest)
    signals[EVENNESS] = 1.0 if math.isnan(evenness) else evenness
    wobble = abs(current[v.UNFORESEEN]) / (width(bands, v.SPIKES) + finest)
    signals[WOBBLE] = 0.0 if math.isnan(wobble) else min(wobble, 1.0)


@inline
def measure_layer(views: Views, bursting: float, signals: np.ndarray) -> None:
    """Finish the signals, given the share of the layer's columns that burst."""
    now = views.now[0]
    v.smooth(views, v.BURSTING, 0.0 if now["interrupted"] else bursting, 3)
    signals[SEQUENCE] = max(views.current[v.BURSTING] - BURSTING_MARGIN, 0.0) ** 2
    # On a ramp, or at a new level, much is new and little is wrong.
    settled = now["rows"] - now["moved_at"]
    for signal in (SEQUENCE, EXTREME, DRIFT, DRIFT):  # the level's band takes longest to follow
        signals[signal] *= settled / (settled + SETTLING)


@inline
def _volatility(bands: Bands, current: np.ndarray, finest: float) -> float:
    roughness = excess(bands, v.ROUGHNESSES, current)
    if roughness > 0:
        return _strength(bands, v.ROUGHNESSES, roughness / (width(bands, v.ROUGHNESSES) + finest))
    # There is little room between calm and frozen, so this side is measured against the room.
    still = -roughness / (bands.edges[v.ROUGHNESSES, LOW] + finest)
    longest_run = bands.edges[v.RUNS, HIGH]
    if longest_run < BLOCK / 2:  # only a stream that hardly ever repeats itself can be called stuck
        still = max(still, excess(bands, v.RUNS, current) / (longest_run + BLOCK))
    return -_strength(bands, v.ROUGHNESSES, still)


@inline
def _strength(bands: Bands, band: int, ratio: float) -> float:
    """The ratio while it is small, then growing as its root, so that a larger fault always stands out."""
    if not ratio > 0:
        return 0.0
    rows = bands.rows[bands.track_of[band]] + 1
    return 2 * (math.sqrt(1 + min(ratio, 1e12)) - 1) * rows / (rows + YOUNG)
