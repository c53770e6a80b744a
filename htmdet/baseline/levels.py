"""The level that each way of foreseeing leaves over, at four speeds, and which of them to go by.

An *expert* is the calendar, the stream's own cycle, or no season at all. A *horizon* is the speed of a
moving mean. Keeping the error of every pair lets one detector suit both a steady day and a random walk.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline.clock import rows_in
from htmdet.baseline.settings import LevelConfig
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.state.fields import Scratch, Shared

FLAT, CALENDAR, CYCLE = range(3)
EXPERTS = 3
QUICK, SHORT, MEDIUM, LONG = range(4)
HORIZONS = 4
FIRST_ROWS = 9  # whose medians start the levels, so that no wild first value can
PHASES = 24
SHARE, COUNT = range(2)


class Levels(NamedTuple):
    settings: Shared
    first: np.ndarray  # the first values
    means: np.ndarray  # [expert, horizon]
    errors: np.ndarray  # [expert, horizon]: the mean size
    squares: np.ndarray  # [expert]: the mean squared error, which shows who foresees rare peaks
    rows: np.ndarray  # [expert]: how many its errors rest on
    hourly: np.ndarray  # [SHARE | COUNT, phase]: the spread at each hour, as a share of the common one
    spans: Scratch  # [horizon]: in rows
    now: np.ndarray


def make_levels(config: LevelConfig) -> Levels:
    return Levels(
        settings=constants(config),
        first=np.zeros(FIRST_ROWS),
        means=np.zeros((EXPERTS, HORIZONS)),
        errors=np.zeros((EXPERTS, HORIZONS)),
        squares=np.zeros(EXPERTS),
        rows=np.zeros(EXPERTS),
        hourly=np.stack([np.ones(PHASES), np.zeros(PHASES)]),
        spans=np.zeros(HORIZONS),
        now=record(
            rows=0, expert=FLAT, horizon=LONG, idle=0.0, doubts=0, unsettled=0.0, changes=0, resolution=0.0
        ),
    )


@stage
def start_levels(levels: Levels, value: float) -> None:
    now, first = levels.now[0], levels.first
    first[now.rows] = value
    now.rows += 1
    if now.rows == FIRST_ROWS:
        _sort(first)
        middle = first[FIRST_ROWS // 2]
        for row in range(FIRST_ROWS):
            first[row] = abs(first[row] - middle)
        _sort(first)
        for horizon in range(HORIZONS):
            levels.means[FLAT, horizon], levels.errors[FLAT, horizon] = middle, first[FIRST_ROWS // 2 + 1]
        levels.rows[FLAT], levels.squares[FLAT] = FIRST_ROWS, levels.errors[FLAT, LONG] ** 2


@stage
def _sort(numbers: np.ndarray) -> None:
    for end in range(1, len(numbers)):
        for at in range(end, 0, -1):
            numbers[at - 1], numbers[at] = (
                min(numbers[at - 1], numbers[at]),
                max(numbers[at - 1], numbers[at]),
            )


@inline
def note_change(levels: Levels, change: float) -> None:
    """A stream that moves in whole steps cannot be foreseen more finely. Its first step sets no scale."""
    now = levels.now[0]
    if change:
        now.resolution = min(now.resolution, abs(change)) if now.changes else abs(change)
        now.changes += 1


@stage
def set_spans(levels: Levels, clock: Any) -> None:
    settings, spans = levels.settings[0], levels.spans
    spans[QUICK] = settings.quick_rows
    spans[SHORT] = rows_in(clock, settings.short, spans[QUICK] * settings.ratio)
    spans[MEDIUM] = rows_in(clock, settings.medium, spans[SHORT] * settings.ratio)
    spans[LONG] = rows_in(clock, settings.long, spans[MEDIUM] * settings.ratio)
    spans[SHORT] = min(spans[SHORT], math.sqrt(spans[QUICK] * spans[MEDIUM]))


@stage
def horizon_after(levels: Levels, rows: float) -> int:
    """A level says little about a time further off than it reaches back."""
    horizon = levels.now[0].horizon
    while horizon < LONG and rows > levels.spans[horizon]:
        horizon += 1
    return horizon


@inline
def least_spread(levels: Levels, size: float) -> float:
    """`size` is that of the values, below whose rounding nothing can be told."""
    now, settings = levels.now[0], levels.settings[0]
    steps = settings.resolution * now.resolution * (now.changes > 1)
    return max(steps, settings.negligible * levels.errors[FLAT, LONG], 1e-14 * size, 1e-30)


@stage
def yardstick(levels: Levels, expert: int, spread: float, floor: float, slow: bool) -> float:
    """What one spread counts for when errors are compared over weeks.

    The spread itself will not do: it shrinks between bursts, and each burst would be a record. So errors keep
    their own size, scaled up by as much as the season has made them smaller.
    """
    own = flat = math.inf
    for horizon in range(LONG if slow else QUICK, HORIZONS):
        own, flat = min(own, levels.errors[expert, horizon]), min(flat, levels.errors[FLAT, horizon])
    return spread * max(max(flat, floor) / max(own, floor) / levels.settings[0].preference, 1.0)


@stage
def hourly_share(levels: Levels, phase: float) -> float:
    """`phase` is the share of the day, or of the cycle, that has passed; NaN for none."""
    if math.isnan(phase):
        return 1.0
    place = phase * PHASES + PHASES - 0.5
    earlier, shares = int(place), levels.hourly[SHARE]
    return shares[earlier % PHASES] + (shares[(earlier + 1) % PHASES] - shares[earlier % PHASES]) * (
        place - earlier
    )


@stage
def teach_levels(
    levels: Levels, residuals: np.ndarray, phase: float, share: float, floor: float, untried: bool
) -> None:
    """Learn a healthy row: its value less each expert's centre, which is NaN where it has none.

    On a kind of day that is `untried`, the calendar is expected to be wrong, and only its quick levels learn.
    """
    now, settings = levels.now[0], levels.settings[0]
    trusted = horizon_after(levels, now.idle)
    now.rows += 1
    if not (math.isnan(phase) or math.isnan(residuals[now.expert]) or untried):
        error = abs(residuals[now.expert] - levels.means[now.expert, trusted])
        _teach_hour(levels, phase, error / max(levels.errors[now.expert, trusted], floor / 4))
    for expert in range(EXPERTS):
        residual, means, errors = residuals[expert], levels.means[expert], levels.errors[expert]
        if math.isnan(residual):
            continue
        if not levels.rows[expert]:
            levels.squares[expert] = levels.squares[FLAT]
            for horizon in range(HORIZONS):
                means[horizon], errors[horizon] = 0.0, levels.errors[FLAT, horizon]
        rows = levels.rows[expert] = levels.rows[expert] + 1
        rate = _error_rate(levels, expert)
        for horizon in range(MEDIUM if untried and expert == CALENDAR and rows > FIRST_ROWS else HORIZONS):
            if horizon < trusted and now.idle > levels.spans[horizon]:
                # Stale. The quick levels catch up with the rows, and the others start from a slower one.
                means[horizon] = (means[horizon] + residual) / 2 if horizon < MEDIUM else means[trusted]
            error, limit = residual - means[horizon], settings.outlier * max(errors[horizon] * share, floor)
            clipped = min(max(error, -limit), limit)
            means[horizon] += (error if horizon == QUICK else clipped) / min(levels.spans[horizon], rows)
            errors[horizon] += rate * (abs(clipped) + 1e-100 - errors[horizon])
            if horizon == MEDIUM:
                levels.squares[expert] += rate * (
                    min(abs(error), settings.outlier * limit) ** 2 + 1e-200 - levels.squares[expert]
                )
    now.idle = math.floor(now.idle / 2)


@stage
def credit_seasons(levels: Levels, residuals: np.ndarray, share: float, floor: float) -> None:
    """A row of an incident counts in the choice of expert if a season foresaw it.

    Otherwise peaks that always alarm would never show that a season is needed.
    """
    used, outlier, foreseen = levels.now[0].expert, levels.settings[0].outlier, False
    missed = min(_slow_error(levels, residuals, used), _slow_error(levels, residuals, FLAT))
    for expert in range(CALENDAR, EXPERTS):
        foreseen |= outlier * _slow_error(levels, residuals, expert) < missed
    if not (foreseen and missed > max(outlier * levels.errors[used, MEDIUM] * share, floor)):
        return
    for expert in range(EXPERTS):
        error = _slow_error(levels, residuals, expert)
        if levels.rows[expert] and not math.isnan(error):
            square = min(error, outlier * outlier * max(levels.errors[expert, MEDIUM] * share, floor)) ** 2
            levels.squares[expert] += _error_rate(levels, expert) * (square - levels.squares[expert])


@inline
def _slow_error(levels: Levels, residuals: np.ndarray, expert: int) -> float:
    return abs(residuals[expert] - levels.means[expert, LONG])


@inline
def _memory(levels: Levels) -> float:
    return max(2 * levels.spans[LONG], levels.settings[0].spread_rows)


@inline
def _error_rate(levels: Levels, expert: int) -> float:
    """Early errors fade, since they were made knowing less."""
    return max(2 / (levels.rows[expert] + 2), 1 / _memory(levels))


@inline
def _teach_hour(levels: Levels, phase: float, ratio: float) -> None:
    settings, hour = levels.settings[0], min(int(phase * PHASES), PHASES - 1)
    share, count = levels.hourly[SHARE, hour], levels.hourly[COUNT, hour] + 1
    levels.hourly[COUNT, hour] = min(count, 2 * _memory(levels) / PHASES)
    share += (min(ratio, settings.outlier * max(share, 1.0)) - share) / (count + settings.hourly_prior)
    levels.hourly[SHARE, hour] = max(share, settings.hourly_floor)


@inline
def misfit(levels: Levels, expert: int) -> float:
    return (levels.errors[expert, MEDIUM] * levels.squares[expert]) ** (1 / 3)


@stage
def choose(levels: Levels, calendar: bool, cycle: bool, period_rows: float) -> None:
    """Go by the best expert that is ready, and by its slowest level that is nearly its best.

    A slow fault makes the season and the slow levels look wrong. So a season that has served is left, or
    its level quickened, only when that has seemed better for a good part of its period.
    """
    now, settings = levels.now[0], levels.settings[0]
    ready = (True, calendar, cycle)
    best = now.expert if ready[now.expert] else FLAT
    for expert in range(EXPERTS):
        if ready[expert] and misfit(levels, expert) * settings.switch < misfit(levels, best):
            best = expert
    errors, least, horizon = levels.errors[best], math.inf, LONG
    for each in range(HORIZONS):
        least = min(least, errors[each])
    while horizon > QUICK and errors[horizon] > settings.preference * least:
        horizon -= 1
    if best == FLAT and 2 * misfit(levels, now.expert) < misfit(levels, FLAT) and not ready[now.expert]:
        now.unsettled = 2 * period_rows  # what was usual for the signals held only with the season
    now.unsettled = 0.0 if 4 * misfit(levels, best) < misfit(levels, FLAT) else max(now.unsettled - 1, 0.0)
    served = now.expert != FLAT and ready[now.expert] and levels.rows[now.expert] > period_rows
    now.doubts = (
        now.doubts + 1 if served and (best == FLAT or (best == now.expert and horizon < now.horizon)) else 0
    )
    if not 0 < now.doubts < settings.patience * period_rows:
        if now.expert == FLAT != best:  # what the hours showed was mostly the season
            for hour in range(PHASES):
                levels.hourly[SHARE, hour], levels.hourly[COUNT, hour] = (
                    math.sqrt(levels.hourly[SHARE, hour]),
                    0.0,
                )
        now.expert, now.horizon = best, horizon
