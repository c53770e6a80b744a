"""One row in every view."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.config import Config
from htmdet.signals.bands import HIGH, LOW, Band, Bands, make_bands, teach_bands, width
from htmdet.signals.cycle import LONGEST, Cycle, cycle_residual, is_daily, make_cycle, teach_cycle
from htmdet.signals.history import (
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
from htmdet.state.fields import Scratch

VALUE = 0
LEVEL = 1  # the moving mean
CHANGE = 2  # from the last row
OFF_CYCLE = 3  # from the same point of earlier cycles
UNEXCUSED = 4  # what no earlier cycle or day accounts for
UNFORESEEN = 5  # from the nearest of the last row, the level and the earlier cycles and days
OFF_DAY = 6  # from the same time on earlier days, as a moving mean
ROUGHNESS = 7  # the moving mean size of the change
REPEATS = 8  # equal values in a row
BURSTING = 9  # the moving mean share of the layer's columns

_BANDS: list[Band] = []


def _band(view: int, rarity: float, rows: int = 8192) -> int:
    _BANDS.append(Band(view, rows, rarity))
    return len(_BANDS) - 1


RANGE, TRIMMED_RANGE, COMMON_RANGE = _band(VALUE, 0), _band(VALUE, 0.01), _band(VALUE, 0.04)
LEVELS = _band(LEVEL, 0.01)
ALL_CHANGES, COMMON_CHANGES, JUMPS = _band(CHANGE, 0), _band(CHANGE, 0.15), _band(CHANGE, 0.04, rows=2048)
SPIKES, NOISE = _band(UNFORESEEN, 0.01), _band(UNFORESEEN, 0.5)
CYCLES, DAYS = _band(OFF_CYCLE, 0.01), _band(OFF_DAY, 0.01)
ROUGHNESSES, RUNS = _band(ROUGHNESS, 0.01), _band(REPEATS, 0)

RESOLUTION = 0.01  # of the common range
LARGEST = 1e300
FURTHEST = 1000.0  # times the range, in one row


class Views(NamedTuple):
    history: History
    cycle: Cycle
    bands: Bands
    current: Scratch  # [view]; NaN where a view has nothing to say
    carried: np.ndarray  # [view], for those that build on their last value
    now: np.ndarray


def make_views(config: Config) -> Views:
    return Views(
        history=make_history(HISTORY * config.blind),
        cycle=make_cycle(LONGEST * config.blind),
        bands=make_bands(_BANDS if config.blind else ()),
        current=np.zeros(BURSTING + 1),
        carried=np.zeros(BURSTING + 1),
        now=record(rows=0, missing=0, interrupted=0, first_change=0.0, moved_at=0),
    )


@inline
def note_missing(views: Views, wall: int) -> None:
    views.now[0]["missing"] += views.now[0]["rows"] > 0
    _tick(views, wall)


@stage
def look(views: Views, value: float, wall: int) -> None:
    """Put the next row in `current`, in every view but the layer's."""
    history, current, now = views.history, views.current, views.now[0]
    now["interrupted"] = now["missing"] > 0 or now["rows"] == 0
    _stand_in_for_missing(views)
    now["interrupted"] |= _tick(views, wall)
    now["rows"] += 1
    value = _tamed(views, value)

    change = value - rows_ago(history, 1) if now["rows"] > 1 else 0.0
    if now["first_change"] == 0:
        now["first_change"] = abs(change)
    off_cycle, unexcused = cycle_residual(views.cycle, history, value)
    off_day = off_cycle
    # Earlier days are no guide to a cycle that is not daily, nor just after a pause has put it out of step.
    if knows_days(history, wall) and not (views.cycle.now[0]["period"] and math.isnan(off_cycle)):
        by_day, unexcused_by_day = daily_residual(history, value)
        unexcused = nearer(unexcused_by_day, unexcused)
        if math.isnan(off_cycle) or is_daily(views.cycle, history):
            off_day = nearer(by_day, off_cycle)

    current[VALUE], current[OFF_CYCLE], current[UNEXCUSED] = value, off_cycle, unexcused
    current[CHANGE] = math.nan if now["interrupted"] else change
    current[UNFORESEEN] = nearer(nearer(current[CHANGE], unexcused), value - views.carried[LEVEL])
    smooth(views, LEVEL, value, 16)
    smooth(views, OFF_DAY, off_day, 16)
    # One large step is a jump, and does not make a stream rough.
    smooth(views, ROUGHNESS, abs(nearer(current[CHANGE], width(views.bands, JUMPS) or math.inf)), 12)
    current[REPEATS] = views.carried[REPEATS] = 0 if change else views.carried[REPEATS] + 1


@stage
def learn_views(views: Views) -> None:
    """Make the current row part of what is usual."""
    scale = width(views.bands, TRIMMED_RANGE) + finest(views)
    if not math.isnan(scale):
        teach_cycle(views.cycle, views.history, views.current[VALUE], scale)
    teach_bands(views.bands, views.current)
    append(views.history, views.current[VALUE])


@inline
def smooth(views: Views, view: int, number: float, rows: int) -> None:
    views.current[view] = number
    if not math.isnan(number):
        mean = views.carried[view] + (number - views.carried[view]) / min(rows, views.now[0]["rows"])
        views.current[view] = views.carried[view] = mean if abs(mean) > 1e-300 else 0.0  # denormals are slow


@inline
def finest(views: Views) -> float:
    """The least difference that matters: a little of the stream's spread, and more than rounding."""
    spread = width(views.bands, COMMON_RANGE)
    if not spread > 0:
        spread = width(views.bands, RANGE)
    if not spread > 0:
        spread = views.now[0]["first_change"]
    return max(RESOLUTION * spread, 1e-14 * abs(views.current[VALUE]), 1e-300)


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
