"""One row in every view, and how far outside the usual it is in each."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.config import PARTS, Config
from htmdet.engine.arrays import record
from htmdet.engine.jit import inline, stage
from htmdet.engine.views.bands import HIGH, LOW, Band, Bands, excess, make_bands, teach_bands, width
from htmdet.engine.views.cycle import LONGEST, Cycle, cycle_residual, make_cycle, teach_cycle
from htmdet.engine.views.history import (
    HISTORY,
    History,
    append,
    daily_residual,
    knows_days,
    make_history,
    nearer,
    rows_ago,
    tick,
)

# What the score is made from. A part's strength is 0 for a usual row, and negative below the usual.
SIGNALS = (*PARTS, "irregularity", "evenness")
SEQUENCE, EXTREME, JUMP, SPIKE, CYCLE, DAILY, VOLATILITY, IRREGULARITY, EVENNESS = range(len(SIGNALS))

VALUE, CHANGE, UNFORESEEN, OFF_CYCLE, LEVEL, DAILY_DRIFT, ROUGHNESS, BURSTING = range(8)  # the views
LONG, RECENT = 8192, 2048
BANDS = (
    Band(VALUE, LONG, 0),
    Band(VALUE, LONG, 0.01),
    Band(VALUE, LONG, 0.04),
    Band(CHANGE, LONG, 0),
    Band(CHANGE, LONG, 0.15),
    Band(CHANGE, RECENT, 0.04),
    Band(UNFORESEEN, LONG, 0.01),
    Band(OFF_CYCLE, LONG, 0.01),
    Band(DAILY_DRIFT, LONG, 0.01),
    Band(ROUGHNESS, LONG, 0),
)
RANGE, TRIMMED_RANGE, COMMON_RANGE, ALL_CHANGES, COMMON_CHANGES, JUMPS, SPIKES, CYCLES, DAYS, ROUGHNESSES = (
    range(len(BANDS))
)

RESOLUTION = 0.01  # of the common range
LARGEST = 1e300
FURTHEST = 1000.0  # times the range, in one row


class Views(NamedTuple):
    history: History
    cycle: Cycle
    bands: Bands
    current: np.ndarray  # [view]; NaN where a view has nothing to say
    means: np.ndarray  # [view], for those that are moving means
    now: np.ndarray


def make_views(config: Config) -> Views:
    return Views(
        history=make_history(HISTORY * config.blind),
        cycle=make_cycle(LONGEST * config.blind),
        bands=make_bands(BANDS if config.blind else ()),
        current=np.zeros(BURSTING + 1),
        means=np.zeros(BURSTING + 1),
        now=record(rows=0, missing=0, interrupted=0, first_change=0.0),
    )


@inline
def note_missing(views: Views, wall: int) -> None:
    views.now[0]["missing"] += views.now[0]["rows"] > 0
    _tick(views, wall)


@stage
def observe(views: Views, value: float, wall: int, signals: np.ndarray) -> None:
    """Fill in every signal but the sequence's, and learn the row."""
    now = views.now[0]
    now["interrupted"] = now["missing"] > 0 or now["rows"] == 0
    _stand_in_for_missing(views)
    now["interrupted"] |= _tick(views, wall)
    now["rows"] += 1
    value = _tamed(views, value)

    _look(views, value, wall)
    finest = _finest(views, value)
    _measure(views, finest, signals)

    if not math.isnan(width(views.bands, TRIMMED_RANGE)):
        teach_cycle(views.cycle, views.history, value, width(views.bands, TRIMMED_RANGE) + finest)
    teach_bands(views.bands, views.current)
    append(views.history, value)


@inline
def observe_bursting(views: Views, share: float, signals: np.ndarray) -> None:
    """Squared, so that a few bursting columns, which noise causes all the time, count for little."""
    _smooth(views, BURSTING, 0.0 if views.now[0]["interrupted"] else share, 3)
    signals[SEQUENCE] = views.current[BURSTING] ** 2


@inline
def _look(views: Views, value: float, wall: int) -> None:
    history, current, now = views.history, views.current, views.now[0]
    change = value - rows_ago(history, 1) if now["rows"] > 1 else 0.0
    if now["first_change"] == 0:
        now["first_change"] = abs(change)
    off_cycle = cycle_residual(views.cycle, history, value)
    off_day = nearer(daily_residual(history, value), off_cycle) if knows_days(history, wall) else off_cycle

    current[VALUE], current[OFF_CYCLE] = value, off_cycle
    current[CHANGE] = math.nan if now["interrupted"] else change
    current[UNFORESEEN] = nearer(nearer(current[CHANGE], off_cycle), value - views.means[LEVEL])
    _smooth(views, LEVEL, value, 16)
    _smooth(views, DAILY_DRIFT, off_day, 16)
    _smooth(views, ROUGHNESS, abs(current[CHANGE]), 12)


@inline
def _measure(views: Views, finest: float, signals: np.ndarray) -> None:
    bands, current = views.bands, views.current
    for signal, band in ((EXTREME, RANGE), (SPIKE, SPIKES), (CYCLE, CYCLES)):
        signals[signal] = _strength(excess(bands, band, current), width(bands, band) + finest)
    # A jump that comes at this point of every cycle is no news.
    jump = excess(bands, JUMPS, current)
    signals[JUMP] = _strength(
        math.copysign(nearer(jump, current[OFF_CYCLE]), jump), width(bands, JUMPS) + finest
    )
    signals[DAILY] = _strength(excess(bands, DAYS, current), width(bands, RANGE) + finest)
    # There is little room between calm and frozen, so that side is measured against the room.
    roughness = excess(bands, ROUGHNESSES, current)
    room = width(bands, ROUGHNESSES) if roughness > 0 else bands.edges[ROUGHNESSES, LOW]
    signals[VOLATILITY] = _strength(roughness, room + finest)

    signals[IRREGULARITY] = views.cycle.now[0]["misfit"]
    evenness = (width(bands, COMMON_CHANGES) + finest) / (width(bands, ALL_CHANGES) + finest)
    signals[EVENNESS] = 1.0 if math.isnan(evenness) else evenness


@inline
def _strength(distance: float, scale: float) -> float:
    """The ratio while it is small, then growing as its root, so that a larger fault always stands out."""
    return (
        math.copysign(2 * (math.sqrt(1 + min(abs(distance) / scale, 1e12)) - 1), distance)
        if distance
        else 0.0
    )


@inline
def _tick(views: Views, wall: int) -> bool:
    paused = tick(views.history, wall)
    if paused:  # rows from before it are no longer a whole number of cycles ago
        views.cycle.now[0]["steady_since"] = views.history.now[0]["rows"]
    return paused


@inline
def _tamed(views: Views, value: float) -> float:
    """A sentinel such as 1e308 would overflow the sums and linger in the means."""
    if width(views.bands, RANGE) > 0:
        last, edges = rows_ago(views.history, 1), views.bands.edges[RANGE]
        reach = FURTHEST * (max(edges[HIGH], last) - min(edges[LOW], last))
        value = min(max(value, last - reach), last + reach)
    return min(max(value, -LARGEST), LARGEST)


@inline
def _stand_in_for_missing(views: Views) -> None:
    """Missing rows take their places in the history, to keep the cycle in phase. No band learns them."""
    period, missing = views.cycle.now[0]["period"], views.now[0]["missing"]
    for _ in range(missing % period if period else min(missing, 64)):
        append(views.history, rows_ago(views.history, max(period, 1)))
    views.now[0]["missing"] = 0


@inline
def _smooth(views: Views, view: int, number: float, rows: int) -> None:
    views.current[view] = number
    if not math.isnan(number):
        mean = views.means[view] + (number - views.means[view]) / min(rows, views.now[0]["rows"])
        views.current[view] = views.means[view] = mean if abs(mean) > 1e-300 else 0.0  # denormals are slow


@inline
def _finest(views: Views, value: float) -> float:
    """The least difference that matters: a little of the stream's spread, and more than rounding."""
    spread = width(views.bands, COMMON_RANGE)
    if not spread > 0:
        spread = width(views.bands, RANGE)
    if not spread > 0:
        spread = views.now[0]["first_change"]
    return max(RESOLUTION * spread, 1e-14 * abs(value), 1e-300)
