"""The stream's own cycle, found from the values alone.

For every lag it keeps the mean squared difference between rows that far apart. As in the YIN pitch
detector (de Cheveigné and Kawahara 2002), a lag's *misfit* is that over the mean of all shorter lags,
so a slow drift does not pass for a short cycle.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from htmdet.baseline.season import WEEK
from htmdet.baseline.settings import CycleConfig
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.state.fields import Grows, Shared

LAGS = 2560
LONGEST = 2048
REVIEW_EVERY = 64
SUMS, ROWS, MISFITS = range(3)


class Cycle(NamedTuple):
    settings: Shared
    values: Annotated[np.ndarray, Grows(LAGS, backwards=True)]  # a ring written backwards, less `origin`
    lags: Annotated[np.ndarray, Grows(LAGS)]  # [SUMS | ROWS | MISFITS, lag - 1]
    now: np.ndarray


def make_cycle(config: CycleConfig) -> Cycle:
    return Cycle(
        settings=constants(config),
        values=np.zeros(0, np.float32),
        lags=np.zeros((MISFITS + 1, 0), np.float32),
        now=record(
            rows=0,
            since_review=0,
            lag=0,
            period=0.0,
            estimate=0.0,
            best=1.0,
            misfit=1.0,
            sharp=0,  # whether it is one of spikes, which miss each other at the next lag
            origin=0.0,
            scale=0.0,
            height=0.0,
            first_height=0.0,
            second_height=0.0,
        ),
    )


@stage
def pass_rows(cycle: Cycle, count: int) -> None:
    """Rows that were missing keep their places, filled from a cycle earlier."""
    now, values = cycle.now[0], cycle.values
    for _ in range(min(count, LAGS) if now.rows else 0):
        at = len(values) - 1 - now.rows % LAGS
        values[at] = values[(at + max(now.lag, 1)) % len(values)]
        now.rows += 1


@stage
def teach_cycle(cycle: Cycle, value: float, height: float, least_scale: float, in_use: bool) -> None:
    """`height` is its distance from the mean. Differences count up to what has been reached twice of late."""
    now, values, sums = cycle.now[0], cycle.values, cycle.lags[SUMS]
    if not now.rows:
        now.origin = value
    now.height = max(now.height, height)
    scale = max(2 * now.second_height, least_scale)
    if not now.scale / 1.5 < scale < now.scale * 1.5:
        for lag in range(len(sums) if scale > now.scale else 0):
            sums[lag] *= max(now.scale / scale, 1e-6) ** 2
        now.scale = scale
    at, lags = len(values) - 1 - now.rows % LAGS, min(now.rows, LAGS - 1)
    latest, per_scale = np.float32(value - now.origin), np.float32(1 / max(now.scale, 1e-30))
    unwrapped = min(lags, len(values) - 1 - at)
    _accumulate(sums[:unwrapped], values[at + 1 :], latest, per_scale)
    _accumulate(sums[unwrapped:lags], values, latest, per_scale)
    values[at] = latest
    now.rows += 1
    now.since_review += 1
    if now.since_review >= REVIEW_EVERY:
        _review(cycle, lags, in_use)
        for row in range(len(values)):  # so that single precision keeps up with a ramp
            values[row] -= latest
        now.origin += latest


@stage
def rescale_cycle(cycle: Cycle, offset: float, factor: float) -> None:
    """Restate the values as `offset + factor * value`."""
    cycle.now[0].origin = offset + factor * cycle.now[0].origin
    for row in range(len(cycle.values)):
        cycle.values[row] *= factor


@inline
def _accumulate(sums: np.ndarray, earlier: np.ndarray, value: float, per_scale: float) -> None:
    for lag in range(len(sums)):
        difference = min(abs(value - earlier[lag]) * per_scale, np.float32(1))
        sums[lag] += difference * difference


@stage
def _review(cycle: Cycle, lags: int, in_use: bool) -> None:
    now, settings, total = cycle.now[0], cycle.settings[0], 0.0
    sums, rows, misfits = cycle.lags[SUMS], cycle.lags[ROWS], cycle.lags[MISFITS]
    fade = math.exp(-REVIEW_EVERY / settings.rows)
    for lag in range(lags):
        rows[lag] = (rows[lag] + min(now.since_review, now.rows - 1 - lag)) * fade
        sums[lag] = (sums[lag] + 1e-9) * fade  # the floor makes a constant stream misfit by 1
        misfits[lag] = sums[lag] / rows[lag] + 1e-9
    for lag in range(lags):
        total += misfits[lag]
        misfits[lag] *= (lag + 1) / total
    now.second_height = max(now.second_height, min(now.height, now.first_height)) * fade
    now.first_height = max(now.first_height, now.height) * fade
    now.since_review, now.height = 0, 0.0

    lag, found = now.lag, _shortest_good_lag(cycle, min(now.rows // 2, LONGEST))
    weekly = in_use and abs(found - WEEK * lag) <= 2.5 * lag  # the season itself knows weeks
    if not lag or (found and not weekly and _should_move(cycle, lag, found)):
        lag = found
    if in_use and now.lag and abs(lag - now.lag) <= now.lag // 8:
        # It is kept for as long as it foresees best. A fault or a weekend pulls the dip aside for a while.
        now.lag, now.misfit = lag, min(misfits[lag - 1], 1.0)
        estimate, misfit = _exact_period(cycle, lag, lags)
        now.best = min(now.best / fade**0.1, misfit + 0.005)
        if misfit < min(settings.clean_misfit, settings.near_best * now.best):
            now.estimate += settings.settling * (estimate - now.estimate)
    elif lag and _is_a_cycle(cycle, lag, lags):
        now.lag, now.misfit = lag, misfits[lag - 1]
        now.estimate, misfit = _exact_period(cycle, lag, lags)
        now.best = misfit + 0.005
    else:
        now.lag, now.estimate, now.misfit = 0, 0.0, 1.0
    whole = math.floor(now.estimate + 0.5)
    now.period = whole if abs(now.estimate - whole) < max(0.02, whole / 1500) else now.estimate


@inline
def _mean(cycle: Cycle, lag: int) -> float:
    return cycle.lags[SUMS, lag - 1] / cycle.lags[ROWS, lag - 1]


@stage
def _shortest_good_lag(cycle: Cycle, longest: int) -> int:
    """Multiples of a period fit about as well: take the floor of the first dip that is nearly the best."""
    misfits, best = cycle.lags[MISFITS], np.float32(math.inf)
    for at in range(1, longest):
        best = min(best, misfits[at])
    for first in range(1, longest):
        if misfits[first] <= cycle.settings[0].near_best * best + 0.003:
            found = first
            for at in range(first, min(first + first // 3 + 1, longest)):
                if misfits[at] < misfits[found]:
                    found = at
            return found + 1 if found + 1 < longest else 0  # at the end it may still be falling
    return 0


@stage
def _is_a_cycle(cycle: Cycle, period: int, lags: int) -> bool:
    """A cycle makes a dip. An anomaly makes a step, at the lag that reaches back to it."""
    settings, rows = cycle.settings[0], cycle.lags[ROWS, period - 1]
    if not cycle.lags[MISFITS, period - 1] < min(
        settings.worst_misfit, 1 - settings.chance / math.sqrt(rows)
    ):
        return False
    for lag in range(period + 1, min(period + period // 2, lags) + 1):
        if settings.worst_misfit * _mean(cycle, lag) > _mean(cycle, period):
            return True
    return False


@inline
def _should_move(cycle: Cycle, lag: int, found: int) -> bool:
    present, offered = cycle.lags[MISFITS, lag - 1], cycle.lags[MISFITS, found - 1]
    if abs(found - lag) <= lag // 8:
        return offered < present
    # One anomaly spoils a short lag twice, and a lag that has not yet reached back to it only once.
    return offered < (
        cycle.settings[0].near_best * present + 0.002 if found < lag else cycle.settings[0].takeover * present
    )


@stage
def _exact_period(cycle: Cycle, lag: int, lags: int) -> tuple[float, float]:
    """The floor of the dip, and the least misfit. Later dips pin it down, as a week of periods must be."""
    period, width, misfit = float(lag), max(lag // 16, 1), cycle.lags[MISFITS, lag - 1]
    for turns in (1, 2, 4, WEEK):
        centre = near = int(period * turns + 0.5)
        if near + 2 * width + 1 >= min(lags, cycle.now[0].rows - lag // 2) and turns > 1:
            break
        for other in range(near - width, (near + width + 1) * (turns > 1 and width > 1)):
            centre = other if _mean(cycle, other) < _mean(cycle, centre) else centre
        if not width < centre <= lags - width:
            break
        before, at, after = _mean(cycle, centre - width), _mean(cycle, centre), _mean(cycle, centre + width)
        if not at < min(before, after):
            break
        if turns == 1:
            nearest = min(_mean(cycle, centre - 1), _mean(cycle, centre + 1))
            cycle.now[0].sharp = width > 1 and 4 * (nearest - at) > min(before, after) - at
        offset = 0.0 if cycle.now[0].sharp else width * (before - after) / (2 * (before + after - 2 * at))
        period, misfit = (centre + offset) / turns, min(misfit, cycle.lags[MISFITS, centre - 1])
    return period, misfit
