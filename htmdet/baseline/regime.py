"""What a stretch of wrong rows does to the baseline: nothing if it ends, and a new normal if it lasts."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline import history as h
from htmdet.baseline.baseline import DOWN, UP, Baseline, reach
from htmdet.baseline.clock import DAY, WEEK
from htmdet.baseline.cycle import rescale_cycle
from htmdet.baseline.drift import clear_drift
from htmdet.baseline.levels import CALENDAR, CYCLE, EXPERTS, FIRST_ROWS, FLAT, HORIZONS, LONG, MEDIUM
from htmdet.baseline.season import KNOWN_DAYS, Season
from htmdet.baseline.tails import drop_open_blocks
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage

LONG_PERIODS = 0.9  # longer than a daily event can be
# An episode this long, at an hour or on a kind of day not seen before, is how such times are.
PART_OF_THE_DAY = DAY / 6
WIDEST_HOUR = 2.0  # the hourly spreads are by then those of the new normal
LEAST_FACTOR = 0.01  # so that a change of scale can be undone
RELEARN_ROWS = 8 * FIRST_ROWS  # the weight that the spreads keep, as a number of rows
MEAN_ERROR = math.sqrt(2 / math.pi)  # of a normal distribution, in standard deviations


class Regime(NamedTuple):
    stretch: np.ndarray  # the open stretch's values against those expected: moments, for a straight line
    change: np.ndarray  # the latest new normal
    former: np.ndarray  # [means | errors, expert, horizon]: the levels before it


def make_regime() -> Regime:
    return Regime(
        stretch=record(
            time=0.0,
            position=0.0,
            rows=0,
            untried=0,
            unseen=0,  # whether it began at a time of day that has not been seen before
            value=0.0,
            expected=0.0,
            values=0.0,
            expecteds=0.0,
            products=0.0,
            changes=0.0,
        ),
        change=record(
            time=0.0, position=0.0, until=-math.inf, offset=0.0, factor=1.0, expert=0, reach=0.0, unseen=0
        ),
        former=np.zeros((2, EXPERTS, HORIZONS)),
    )


@stage
def open_stretch(regime: Regime, baseline: Baseline, clock: Any) -> None:
    stretch, days, turns = regime.stretch[0], baseline.days, baseline.turns
    stretch.time, stretch.position = _start(days, clock.time), _start(turns, float(clock.position))
    stretch.rows, stretch.untried = 0, baseline.now[0].untried
    stretch.unseen = clock.timed and clock.step < DAY / 2 and not days.now[0].days_known
    stretch.value = stretch.expected = stretch.values = stretch.expecteds = stretch.products = (
        stretch.changes
    ) = 0.0
    days.now[0].until, turns.now[0].until = stretch.time, stretch.position
    drop_open_blocks(baseline.healthy)  # which may hold its beginning
    drop_open_blocks(baseline.drift.healthy)


@inline
def _start(season: Season, time: float) -> float:
    """Just before the slot that holds this time."""
    filling = season.history.now[0]
    return (min(filling.time, time) if filling.rows else time) - season.now[0].width / 100


@stage
def extend_stretch(regime: Regime, reading: Any) -> None:
    stretch = regime.stretch[0]
    stretch.rows += 1
    value, expected = reading.value - stretch.value, reading.expected - stretch.expected
    stretch.value += value / stretch.rows
    stretch.expected += expected / stretch.rows
    stretch.values += value * (reading.value - stretch.value)
    stretch.expecteds += expected * (reading.expected - stretch.expected)
    stretch.products += expected * (reading.value - stretch.value)
    stretch.changes += abs(reading.change) * (stretch.rows > 1)


@stage
def close_stretch(regime: Regime, baseline: Baseline, clock: Any) -> None:
    stretch = regime.stretch[0]
    _close(baseline.days, stretch.time, clock.time)
    _close(baseline.turns, stretch.position, float(clock.position))
    if stretch.untried and clock.time - stretch.time > PART_OF_THE_DAY:
        h.set_status(baseline.days.history, stretch.time, clock.time, h.HEALTHY)
    if stretch.unseen and clock.time - stretch.time > PART_OF_THE_DAY:
        accept_stretch(regime, baseline, clock)
        return_to_former(regime, baseline, clock)
    baseline.now[0].lasting = 0.0
    clear_drift(baseline.drift)


@stage
def _close(season: Season, start: float, end: float) -> None:
    now = season.now[0]
    now.until = math.inf
    if now.period and end - start > LONG_PERIODS * now.period:
        h.set_status(season.history, start, end, h.LONG_INCIDENT)


@stage
def accept_stretch(regime: Regime, baseline: Baseline, clock: Any) -> None:
    """Restate the history at the stretch's level and scale, so that no season has to be learnt again."""
    stretch, change, levels = regime.stretch[0], regime.change[0], baseline.levels
    expert, explained = levels.now[0].expert, stretch.products**2 / stretch.expecteds
    noise = stretch.changes / stretch.rows / math.sqrt(2)
    factor, unexplained = 1.0, stretch.values - 2 * stretch.products + stretch.expecteds
    if expert != FLAT and stretch.expecteds > stretch.rows * levels.errors[expert, LONG] ** 2:
        factor = min(max(stretch.products / stretch.expecteds, LEAST_FACTOR), 1 / LEAST_FACTOR)
        unexplained = stretch.values - explained * (stretch.products > 0)
    change.time, change.position, change.until = (
        stretch.time,
        stretch.position,
        clock.time + max(WEEK - 2 * DAY, clock.time - stretch.time),
    )
    change.offset, change.factor, change.expert = stretch.value - factor * stretch.expected, factor, expert
    periods = max(baseline.days.now[0].days_known, baseline.turns.now[0].days_known)
    change.offset *= expert != FLAT or periods >= KNOWN_DAYS
    change.unseen = stretch.unseen
    change.reach = max(reach(baseline, UP, 1.0), reach(baseline, DOWN, 1.0))
    _restate(baseline, stretch.time, stretch.position, change.offset, factor)
    h.set_status(baseline.days.history, stretch.time, math.inf, h.HEALTHY)
    h.set_status(baseline.turns.history, stretch.position, math.inf, h.HEALTHY)

    trust = min(stretch.rows / RELEARN_ROWS, 1.0)
    for each in range(EXPERTS):
        squares = stretch.values if each == FLAT else max(unexplained, 0.0)
        slowest = MEAN_ERROR * math.sqrt(squares / stretch.rows)
        for horizon in range(HORIZONS):
            regime.former[0, each, horizon], regime.former[1, each, horizon] = (
                levels.means[each, horizon],
                levels.errors[each, horizon],
            )
            measured = slowest + (min(noise, slowest) - slowest) * (LONG - horizon) / LONG
            levels.errors[each, horizon] += trust * (measured - levels.errors[each, horizon])
            levels.means[each, horizon] = factor * levels.means[each, LONG]
            if each == FLAT:
                levels.means[FLAT, horizon] = stretch.value if horizon == LONG else baseline.now[0].last
        levels.squares[each] += trust * (squares / stretch.rows - levels.squares[each])
        levels.rows[each] = min(levels.rows[each], RELEARN_ROWS)
    levels.now[0].idle = baseline.now[0].lasting = 0.0
    clear_drift(baseline.drift)


@stage
def _restate(baseline: Baseline, time: float, position: float, offset: float, factor: float) -> None:
    h.rescale(baseline.days.history, time, offset, factor)
    h.rescale(baseline.turns.history, position, offset, factor)
    if baseline.levels.now[0].expert == CYCLE:  # otherwise the cycle has been learning the stretch
        rescale_cycle(baseline.cycle, offset, factor)
    for season in (baseline.days, baseline.turns):
        season.now[0].until, season.now[0].knots = math.inf, 0


@stage
def is_at_former(regime: Regime, baseline: Baseline, clock: Any, value: float) -> bool:
    """Whether a stream that has left a recent new normal is back at the one before."""
    change = regime.change[0]
    if clock.time > change.until:
        return False
    spread = regime.former[1, change.expert, LONG] * max(baseline.now[0].share, WIDEST_HOUR)
    margin, level = change.reach * max(spread, 1e-14 * abs(value)), regime.former[0, change.expert, LONG]
    if change.expert == FLAT:
        return abs(value - level) <= margin
    season, time, began, step = baseline.days, clock.time, change.time, clock.step
    if change.expert == CYCLE:
        season, time, began, step = baseline.turns, float(clock.position), change.position, 1.0
    # The median is by now partly the new normal's, so any echo of the week before it will do.
    period, found = season.now[0].period, False
    for echo in range(7 if period else 0):
        then = time - (math.floor((time - began) / period) + 1 + echo) * period
        near = 1.5 * max(step, season.now[0].width)
        earlier = h.value_at(season.history, then, h.slot_after(season.history, then, 0), near)[0]
        found |= abs(value - (earlier - change.offset) / change.factor - level) <= margin
    return found


@stage
def return_to_former(regime: Regime, baseline: Baseline, clock: Any) -> None:
    """The new normal was a long outage after all or, on the first day, the other part of the day."""
    change, levels = regime.change[0], baseline.levels
    _restate(baseline, change.time, change.position, -change.offset / change.factor, 1 / change.factor)
    _close(baseline.days, change.time, clock.time)
    _close(baseline.turns, change.position, float(clock.position))
    kept = 0.5 * (change.unseen and PART_OF_THE_DAY < clock.time - change.time < LONG_PERIODS * DAY)
    for each in (FLAT, CALENDAR, CYCLE):
        gap = kept * (levels.means[each, LONG] - regime.former[0, each, LONG])
        for horizon in range(HORIZONS):
            error = kept * levels.errors[each, horizon] + (1 - kept) * regime.former[1, each, horizon]
            levels.means[each, horizon] = regime.former[0, each, LONG] + gap * (horizon == LONG)
            levels.errors[each, horizon] = max(error, abs(gap) * horizon / LONG * (horizon >= MEDIUM))
        levels.squares[each] = (levels.errors[each, LONG] / MEAN_ERROR) ** 2
    levels.now[0].expert, change.until = change.expert, -math.inf
    levels.now[0].idle = baseline.now[0].lasting = 0.0
    clear_drift(baseline.drift)
