"""The stream's own cycle, found from the values alone.

For every lag it keeps the mean squared difference between rows that far apart. As in the YIN pitch
detector (de Cheveigné and Kawahara 2002), a lag's *misfit* is that over the mean of all shorter lags,
so a slow drift does not pass for a short cycle.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY
from htmdet.compiled.arrays import record, zeros
from htmdet.compiled.jit import inline, stage
from htmdet.signals.history import ECHOES, HISTORY, History, agreed_residual, rows_ago
from htmdet.state.fields import Scratch

LONGEST = 2048  # a week of five-minute rows fits
REVIEW_EVERY = 64
FADE = math.exp(-REVIEW_EVERY / 4000)
WORST_MISFIT = 0.8
CHANCE = 6.0  # over the root of its rows: how far below 1 the best misfit in pure noise may fall


class Cycle(NamedTuple):
    """`differences` runs from the longest lag to the shortest, as the history does."""

    differences: np.ndarray
    rows: np.ndarray  # [lag]: the weight of the rows in its sum
    misfits: Scratch  # [lag]
    now: np.ndarray


def make_cycle(lags: int) -> Cycle:
    return Cycle(
        differences=zeros((lags,), np.float64),
        rows=np.zeros(lags + 1),
        misfits=np.ones(lags + 1),
        now=record(period=0, misfit=1.0, taught=0, steady_since=0, scale=0.0),
    )


@stage
def cycle_residual(cycle: Cycle, history: History, value: float) -> tuple[float, float]:
    """The value less those at this point of the latest cycles; NaN with no cycle to go by."""
    period, rows = cycle.now[0]["period"], history.now[0]["rows"]
    reach = min(rows - cycle.now[0]["steady_since"], HISTORY)
    for echo in range(ECHOES):
        lag = (echo + 1) * period
        history.residuals[echo] = value - rows_ago(history, lag) if 0 < lag <= reach else math.nan
    return agreed_residual(history.residuals)


@inline
def is_daily(cycle: Cycle, history: History) -> bool:
    """Whether the period is a whole number of days."""
    days = cycle.now[0]["period"] * history.now[0]["usual_wait"] / DAY
    return days > 0.5 and abs(days / round(days) - 1) < 0.05


@inline
def unusual_rise(cycle: Cycle, history: History, value: float, rows: int) -> float:
    """The change over the last `rows` rows, less the same a cycle ago; NaN with no cycle."""
    period = cycle.now[0]["period"]
    if not 0 < period <= history.now[0]["rows"] - rows:
        return math.nan
    return (value - rows_ago(history, rows)) - (rows_ago(history, period) - rows_ago(history, period + rows))


@inline
def unlike_last_week(cycle: Cycle, history: History, value: float) -> float:
    """How far this step is from the likest near the seventh echo, where a period's error is sevenfold."""
    period, last, least = cycle.now[0]["period"], rows_ago(history, 1), math.inf
    slack = period * period // 5600  # long periods are found less exactly
    for lag in range(ECHOES * period - slack, ECHOES * period + slack + 1):
        if 0 < lag < min(history.now[0]["rows"], HISTORY):
            least = min(
                least, max(abs(value - rows_ago(history, lag)), abs(last - rows_ago(history, lag + 1)))
            )
    return least


@stage
def teach_cycle(cycle: Cycle, history: History, value: float, scale: float) -> None:
    """Take a row that is not yet in the history. Differences count up to `scale`, for outliers' sake."""
    rows, now = history.now[0]["rows"], cycle.now[0]
    lags, end = min(rows, LONGEST), rows % HISTORY
    if not now["scale"] / 1.5 < scale < now["scale"] * 1.5:
        for lag in range(LONGEST if scale > now["scale"] else 0):
            cycle.differences[lag] *= max(now["scale"] / scale, 1e-6) ** 2
        now["scale"] = scale
    scale, unwrapped = now["scale"], min(lags, end)
    wrapped = cycle.differences[LONGEST - lags : LONGEST - unwrapped]
    _accumulate(wrapped, history.values[HISTORY - len(wrapped) :], value, 1 / scale)
    _accumulate(cycle.differences[LONGEST - unwrapped :], history.values[end - unwrapped :], value, 1 / scale)
    cycle.rows[0] += 1
    if lags < LONGEST and rows:
        cycle.rows[lags] = 1 - cycle.rows[0]  # the review adds the rows since the last to every lag
    now["taught"] += 1
    if now["taught"] % REVIEW_EVERY == 0:
        _review(cycle, min(rows // 2, LONGEST), lags)


@inline
def _accumulate(sums: np.ndarray, earlier: np.ndarray, value: float, per_scale: float) -> None:
    for lag in range(len(sums)):
        difference = abs(value - earlier[lag]) * per_scale
        sums[lag] += difference * difference if difference < 1 else 1.0


@inline
def _review(cycle: Cycle, longest: int, lags: int) -> None:
    now, misfits, total = cycle.now[0], cycle.misfits, 0.0
    for lag in range(1, lags + 1):
        rows = cycle.rows[lag] + cycle.rows[0]
        mean = (
            cycle.differences[LONGEST - lag] / rows + 1e-12
        )  # the floor makes a constant stream misfit by 1
        total += mean
        misfits[lag] = mean * lag / total
        cycle.rows[lag] = rows * FADE
        cycle.differences[LONGEST - lag] = mean * rows * FADE
    cycle.rows[0] = 0

    period, found = now["period"], _shortest_good_lag(misfits, longest)
    if not period or (found and _should_move(misfits, period, found)):
        period = found
    fits = period > 0 and misfits[period] < min(WORST_MISFIT, 1 - CHANCE / math.sqrt(cycle.rows[period]))
    fits = fits and _rises_after(cycle, period, lags)
    now["period"], now["misfit"] = (period, misfits[period]) if fits else (0, 1.0)


@inline
def _shortest_good_lag(misfits: np.ndarray, longest: int) -> int:
    """Multiples of a period fit about as well: take the floor of the first dip that is nearly the best."""
    best = math.inf
    for lag in range(2, longest + 1):
        best = min(best, misfits[lag])
    for first in range(2, longest + 1):
        if misfits[first] <= 1.15 * best + 0.003:
            found = first
            for lag in range(first, min(first + first // 3, longest) + 1):
                if misfits[lag] < misfits[found]:
                    found = lag
            return found if found < longest else 0  # at the end it may still be falling
    return 0


@inline
def _rises_after(cycle: Cycle, period: int, lags: int) -> bool:
    """A cycle makes a dip. An anomaly makes a step, at the lag that reaches back to it."""
    at_period = cycle.differences[LONGEST - period] / cycle.rows[period]
    for lag in range(period + 1, min(period + period // 2, lags) + 1):
        if WORST_MISFIT * cycle.differences[LONGEST - lag] / cycle.rows[lag] > at_period:
            return True
    return False


@inline
def _should_move(misfits: np.ndarray, period: int, found: int) -> bool:
    if abs(found - period) <= period // 8:
        return misfits[found] < 0.97 * misfits[period]
    # One anomaly spoils a short lag twice, and a lag that has not yet reached back to it only once.
    return misfits[found] < (1.1 * misfits[period] + 0.002 if found < period else 0.45 * misfits[period])
