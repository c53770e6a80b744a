"""The default detector's way from a value to a score: baseline, signals, judge and episode."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline.baseline import Baseline, is_ready, make_baseline
from htmdet.baseline.clock import make_clock, tick
from htmdet.baseline.counter import is_ticking, make_counter, note_value, rate_of
from htmdet.baseline.forecast import forecast_rows
from htmdet.baseline.levels import CALENDAR, FIRST_ROWS
from htmdet.baseline.observe import observe
from htmdet.baseline.reading import make_reading
from htmdet.baseline.teach import teach
from htmdet.compiled.arrays import record
from htmdet.compiled.bits import clear, copy
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import inline, stage
from htmdet.config import Config
from htmdet.htm.layer import layer_has_room
from htmdet.result import NEW_NORMAL
from htmdet.signals import causes
from htmdet.signals.context import describe
from htmdet.signals.episode import Episode, Evidence, follow, make_episode, pass_over, room_for_unrest
from htmdet.signals.gross import (
    Gross,
    frozen_evidence,
    make_gross,
    outage_evidence,
    slow_evidence,
    stranded_evidence,
    sudden_evidence,
    teach_gross,
)
from htmdet.signals.judge import (
    ERRORS,
    FIRST_CONTEXT,
    INPUTS,
    SHORTFALLS,
    Judge,
    clear_views,
    evidence_of,
    make_judge,
    rare_of,
    teach_judge,
    weigh,
)
from htmdet.signals.roster import make_states, measure_all
from htmdet.signals.schedule import Schedule, excuse_for, make_schedule
from htmdet.signals.unrest import Unrest, make_unrest, measure_unrest
from htmdet.state.fields import Scratch, with_rows

SIGNAL_NAMES = (*INPUTS, "gross", "evidence")
LARGEST = 1e30  # single precision holds what is worked out from values up to this size
ROOMS, FOREVER = (FIRST_ROWS, 64, 256, 2048), 2**62  # rows for which the arrays grow in turn
COUNTER_STEPS = 2048  # over which a counter's rate is summed in a forecast


class Default(NamedTuple):
    warmup: int
    clock: np.ndarray
    counter: np.ndarray
    baseline: Baseline
    states: Any  # each signal's
    judge: Judge
    schedule: Schedule
    gross: Gross
    episode: Episode
    unrest: Unrest
    reading: Scratch
    signals: Scratch  # [SIGNAL_NAMES]
    now: np.ndarray


def make_default(config: Config) -> Default:
    model = Default(
        warmup=config.alarm.warmup,
        clock=make_clock(),
        counter=make_counter(),
        baseline=make_baseline(config.baseline),
        states=make_states(config),
        judge=make_judge(config),
        schedule=make_schedule(config.schedule),
        gross=make_gross(config.gross),
        episode=make_episode(config),
        unrest=make_unrest(config.unrest),
        reading=make_reading(),
        signals=np.zeros(len(SIGNAL_NAMES), np.float32),
        now=record(
            rows=0,  # with a value
            room=0,  # the rows, missing ones too, that the growing arrays can take
            kind_changed=0,  # from gauge to counter or back, so that learning must start again
            negative=0,
        ),
    )
    return _grown(model)


def make_room(model: Default, config: Config) -> Default:
    """Start afresh if the stream has turned out to be of the other kind, and grow what is full."""
    if model.now["kind_changed"][0]:
        model = _restarted(model, config)
    return _grown(model)


def _grown(model: Default) -> Default:
    rows, room = int(model.clock["position"][0]), int(model.now["room"][0])
    if rows >= room:
        room = next((size for size in ROOMS if size > rows), FOREVER)
        model = with_rows(model, room)
        model.now["room"] = room
    return model


def _restarted(model: Default, config: Config) -> Default:
    fresh = make_default(config)._replace(clock=model.clock, counter=model.counter)
    counter, before, after = fresh.counter[0], model.baseline.levels.now[0], fresh.baseline.levels.now[0]
    counter["active"], counter["latest_turns"] = not counter["active"], 0
    if counter["active"]:  # its steps are known, and the first of them is no news
        after["resolution"], after["changes"] = (
            before["resolution"] / model.clock["step"][0],
            before["changes"],
        )
    else:
        counter["has_turned"], counter["steps"], counter["restarts"] = 1, 0, 0
    fresh.now[["rows", "negative"]] = model.now[["rows", "negative"]]
    return fresh


def forecast(model: Default, rows: np.ndarray) -> np.ndarray:
    """[row, expected | low | high], so many usual steps after the latest row."""
    counter, step, limits = model.counter[0], model.clock["step"][0], _limits.py_func(model)
    if not counter["active"]:
        found = np.full((len(rows), 3), np.nan)
        forecast_rows(Handle(model.baseline), model.clock, rows, found)
        return np.clip(found, *limits)
    edges = np.linspace(0, max(rows.max(initial=0), 1), COUNTER_STEPS + 1)
    rates = np.full((COUNTER_STEPS, 3), np.nan)
    forecast_rows(Handle(model.baseline), model.clock, (edges[:-1] + edges[1:]) / 2, rates)
    totals = np.vstack([np.zeros(3), np.clip(rates, *limits).cumsum(axis=0) * edges[1] * step])
    return counter["last"] + np.column_stack(
        [np.interp(rows, edges, total, left=np.nan) for total in totals.T]
    )


@inline
def has_room(model: Default) -> bool:
    now, uses_layer = model.now[0], is_ready(model.baseline)
    if model.clock[0].position >= now.room or now.kind_changed:
        return False
    return not uses_layer or layer_has_room(model.states.sequence.layer)


@stage
def assess(
    model: Default,
    value: float,
    wall: int,
    bits: np.ndarray,
    learn: bool,
    silenced: bool,
    needed: float,
    result: Any,
) -> float:
    """Set the score, the band and the cause in `result`. Returns the row's departure, for the alarm stage."""
    clock, counter, baseline, reading = model.clock[0], model.counter[0], model.baseline, model.reading[0]
    tick(clock, wall, model.now[0].room)
    clear(model.signals, len(model.signals))
    if silenced:
        pass_over(model.episode, baseline, clock)
    if math.isnan(value):
        return math.nan
    model.now[0].rows += 1
    model.now[0].negative |= value < 0 and learn
    value = min(max(value, -LARGEST), LARGEST)
    start, scale, watched = 0.0, 1.0, value
    if counter.active:
        start, scale = counter.last, max(clock.time - counter.last_time, 0.0) or clock.step
        watched = rate_of(counter, value, scale)
    turned = note_value(counter, value, clock.time)
    model.now[0].kind_changed = turned and learn and baseline.settings[0].counters != 0
    if math.isnan(watched):
        return math.nan

    reading.wall, reading.learn = wall, learn
    observe(baseline, clock, min(max(watched, -LARGEST), LARGEST), abs(value) / scale, reading)
    departure = math.nan
    if is_ready(baseline):
        _score(model, bits, silenced, needed, result)
        _set_band(model, start, scale, result)
        _name_cause(model, value, result)
        departure = reading.departure
    if learn:
        teach(baseline, clock, reading, not model.episode.now[0].open)
    return departure


@stage
def _score(model: Default, bits: np.ndarray, silenced: bool, needed: float, result: Any) -> None:
    clock, baseline, judge, reading = model.clock[0], model.baseline, model.judge, model.reading[0]
    copy(bits, model.states.sequence.context, len(bits))
    clear_views(judge)
    measure_all(model.states, judge.enabled, reading, judge.views)
    excuse = excuse_for(model.schedule, reading)
    reading.drift *= excuse < 0.5
    describe(baseline, clock, reading, excuse, rare_of(judge, ERRORS), judge.inputs[FIRST_CONTEXT:])
    outage, slow = (
        outage_evidence(model.gross, baseline, reading),
        slow_evidence(model.gross, baseline, clock, reading, rare_of(judge, SHORTFALLS)),
    )
    sudden = max(sudden_evidence(model.gross, baseline, reading) * (excuse < 0.5), outage)
    log_odds, decisive, result.cause = weigh(judge, reading, sudden, slow)
    slow = max(slow, frozen_evidence(model.gross, baseline, clock, model.states.volatility.now[0].repeats))
    slow = max(slow, stranded_evidence(model.gross, baseline, clock, reading, excuse))
    judged, gross = evidence_of(judge, log_odds), max(sudden, slow)
    if not reading.shortfall > reading.usual_rise / 2:
        judged *= 1 - excuse
    if baseline.levels.now[0].unsettled:
        judged, slow, gross = 0.0, 0.0, sudden
    if is_ticking(model.counter[0]):
        judged = slow = gross = 0.0
    if reading.learn:
        teach_judge(judge, clock, not model.episode.now[0].open)

    # Short of its limit a gross departure is left to the judge, so its own evidence falls away steeply.
    evidence = max(judged, gross * min(gross, 1.0) ** 3, decisive)
    unrest = measure_unrest(model.unrest, judge.views, reading.learn, baseline.levels.now[0].rows)
    if min(model.now[0].rows, baseline.levels.now[0].rows + 1) <= model.warmup:
        evidence = unrest = 0.0
    if not silenced:
        found = Evidence(evidence, judged, outage >= 1, slow >= 1, needed)
        evidence, accepted = follow(model.episode, baseline, clock, reading, found)
        result.ending = NEW_NORMAL if accepted else 0
    if reading.learn and not model.episode.now[0].open:
        teach_gross(model.gross, reading)
    evidence = max(evidence, unrest * needed * room_for_unrest(model.episode, clock))
    evidence = np.float32(evidence)  # as `signals` gives it
    result.score = evidence / (1.0 + evidence)
    copy(judge.inputs, model.signals, len(judge.inputs))
    model.signals[len(judge.inputs)], model.signals[len(judge.inputs) + 1] = gross, evidence


@stage
def _set_band(model: Default, start: float, scale: float, result: Any) -> None:
    """In the values' own unit: a counter's rate is `start` plus `scale` seconds of it."""
    reading = model.reading[0]
    expected, (least, most) = reading.foreseen, _limits(model)
    low = expected - reading.doubt_down - reading.band_down * reading.spread
    high = expected + reading.doubt_up + reading.band_up * reading.spread
    result.expected = start + scale * min(max(expected, least), most)
    result.low = start + scale * min(max(low, least), most)
    result.high = start + scale * min(max(high, least), most)


@inline
def _limits(model: Default) -> tuple[float, float]:
    """Of what can be expected: a counter never turns back, and a positive stream stays so."""
    if model.counter[0]["active"]:
        return (0.0, math.inf) if model.counter[0]["direction"] > 0 else (-math.inf, 0.0)
    return -math.inf if model.now[0]["negative"] else 0.0, math.inf


@inline
def _name_cause(model: Default, value: float, result: Any) -> None:
    """A value outside its band speaks for itself."""
    by_weekday = model.baseline.levels.now[0].expert == CALENDAR and model.baseline.days.now[0].weeks_known
    if value > result.high or value < result.low:
        first = causes.HIGH_FOR_TIME if by_weekday else causes.HIGH
        growing = model.counter[0].active and model.counter[0].direction > 0
        result.cause = (causes.FASTER if growing else first) + (value < result.low)
    elif result.cause == causes.PEAK_MISSING:
        model.reading[0].departure = -max(abs(model.reading[0].departure), 1.0 * (result.score >= 0.5))
