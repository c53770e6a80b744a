"""One row in every view, and how far outside the usual it is in each."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.config import PARTS, Config
from htmdet.engine.arrays import record
from htmdet.engine.jit import inline, stage
from htmdet.engine.views.bands import BLOCK, HIGH, LOW, Band, Bands, excess, make_bands, teach_bands, width
from htmdet.engine.views.cycle import (
    LONGEST,
    Cycle,
    cycle_residual,
    make_cycle,
    teach_cycle,
    unusual_rise,
    unlike_last_week,
)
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
SEQUENCE, EXTREME, DRIFT, JUMP, SPIKE, CYCLE, DAILY, VOLATILITY, IRREGULARITY, EVENNESS = range(len(SIGNALS))

VALUE, CHANGE, UNFORESEEN, OFF_CYCLE, UNEXCUSED, LEVEL, DAILY_DRIFT, ROUGHNESS, REPEATS, BURSTING = range(
    10
)  # the views
LONG, RECENT = 8192, 2048
BANDS = (
    Band(VALUE, LONG, 0),
    Band(VALUE, LONG, 0.01),
    Band(VALUE, LONG, 0.04),
    Band(CHANGE, LONG, 0),
    Band(CHANGE, LONG, 0.15),
    Band(CHANGE, RECENT, 0.04),
    Band(UNFORESEEN, LONG, 0.01),
    Band(UNFORESEEN, LONG, 0.5),
    Band(LEVEL, LONG, 0.01),
    Band(OFF_CYCLE, LONG, 0.01),
    Band(DAILY_DRIFT, LONG, 0.01),
    Band(ROUGHNESS, LONG, 0.01),
    Band(REPEATS, LONG, 0),
)
(
    RANGE,
    TRIMMED_RANGE,
    COMMON_RANGE,
    ALL_CHANGES,
    COMMON_CHANGES,
    JUMPS,
    SPIKES,
    NOISE,
    LEVELS,
    CYCLES,
    DAYS,
    ROUGHNESSES,
    RUNS,
) = range(len(BANDS))

RESOLUTION = 0.01  # of the common range
NOISE_MARGIN = 0.2  # of the noise's band: passing an edge by less is chance
BURSTING_MARGIN = 0.1  # likewise, the share of columns that noise makes burst
YOUNG = 32  # rows at which a band counts half
SETTLING = 100  # likewise, after the range has moved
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
        now=record(rows=0, missing=0, interrupted=0, first_change=0.0, rescaled_at=0),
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
    """Finish the signals, once the layer has seen the row."""
    _smooth(views, BURSTING, 0.0 if views.now[0]["interrupted"] else share, 3)
    signals[SEQUENCE] = max(views.current[BURSTING] - BURSTING_MARGIN, 0.0) ** 2
    # While the range is still moving, or the stream is new to a level, much is new and little is wrong.
    settled = views.now[0]["rows"] - views.now[0]["rescaled_at"]
    for signal in (SEQUENCE, EXTREME, DRIFT):
        signals[signal] *= settled / (settled + SETTLING)


@inline
def _look(views: Views, value: float, wall: int) -> None:
    history, current, now = views.history, views.current, views.now[0]
    change = value - rows_ago(history, 1) if now["rows"] > 1 else 0.0
    if now["first_change"] == 0:
        now["first_change"] = abs(change)
    off_cycle, unexcused = cycle_residual(views.cycle, history, value)
    off_day = off_cycle
    if knows_days(history, wall):
        off_day, unexcused_by_day = daily_residual(history, value)
        off_day = nearer(off_day, off_cycle)
        unexcused = nearer(unexcused_by_day, unexcused)

    current[VALUE], current[OFF_CYCLE], current[UNEXCUSED] = value, off_cycle, unexcused
    current[CHANGE] = math.nan if now["interrupted"] else change
    current[UNFORESEEN] = nearer(nearer(current[CHANGE], unexcused), value - views.means[LEVEL])
    _smooth(views, LEVEL, value, 16)
    _smooth(views, DAILY_DRIFT, off_day, 16)
    # One large step is a jump, and does not make a stream rough.
    _smooth(views, ROUGHNESS, abs(nearer(current[CHANGE], width(views.bands, JUMPS) or math.inf)), 12)
    current[REPEATS] = views.means[REPEATS] = 0 if change else views.means[REPEATS] + 1


@inline
def _measure(views: Views, finest: float, signals: np.ndarray) -> None:
    bands, cycle, history, current = views.bands, views.cycle, views.history, views.current
    margin = NOISE_MARGIN * (width(bands, NOISE) + finest)
    # What the stream also did a cycle or a week ago is no news, however rare.
    rise = unusual_rise(cycle, history, current[VALUE], 2 * BLOCK)
    sudden = excess(bands, JUMPS, current) or excess(bands, SPIKES, current)
    step = nearer(unlike_last_week(cycle, history, current[VALUE]), current[UNEXCUSED]) if sudden else 0.0
    for signal, band, news, chance in (
        (EXTREME, RANGE, rise, margin),
        (DRIFT, LEVELS, rise, 0.0),
        (JUMP, JUMPS, step, margin),
        (SPIKE, SPIKES, step, 0.0),
        (CYCLE, CYCLES, math.inf, margin),
    ):
        distance = excess(bands, band, current)
        beyond_chance = abs(nearer(distance, news)) - chance
        signals[signal] = _strength(
            math.copysign(beyond_chance, distance) if beyond_chance > 0 else 0.0, width(bands, band) + finest
        ) * _maturity(views, band)
    signals[DAILY] = _strength(excess(bands, DAYS, current), width(bands, RANGE) + finest) * _maturity(
        views, DAYS
    )
    # There is little room between calm and frozen, so that side is measured against the room.
    roughness = excess(bands, ROUGHNESSES, current)
    room = width(bands, ROUGHNESSES) if roughness > 0 else bands.edges[ROUGHNESSES, LOW]
    signals[VOLATILITY] = _strength(roughness, room + finest) * _maturity(views, ROUGHNESSES)
    if (
        excess(bands, RUNS, current) > 0 and bands.edges[RUNS, HIGH] < BLOCK / 2
    ):  # a stream that hardly ever repeats
        stuck = _strength(excess(bands, RUNS, current), bands.edges[RUNS, HIGH] + 2 * BLOCK)
        signals[VOLATILITY] = min(signals[VOLATILITY], -stuck * _maturity(views, RUNS))

    signals[IRREGULARITY] = views.cycle.now[0]["misfit"]
    evenness = (width(bands, COMMON_CHANGES) + finest) / (width(bands, ALL_CHANGES) + finest)
    signals[EVENNESS] = 1.0 if math.isnan(evenness) else evenness


@inline
def _maturity(views: Views, band: int) -> float:
    """A young band is passed all the time."""
    rows = views.bands.rows[views.bands.track_of[band]] + 1
    return rows / (rows + YOUNG)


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
