"""Scores become alarms and incidents: warm-up, silences, the threshold, the rules and missing data.

A score's *evidence* is its odds, `score / (1 - score)`, which has no upper bound.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.budget import Budget, evidence_factor, make_budget, spend
from htmdet.alarms.rules import (
    Duration,
    Rules,
    has_lasted,
    make_duration,
    make_rules,
    note_onset,
    permits,
    seconds_between,
)
from htmdet.alarms.settings import AlarmConfig
from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, kernel, stage
from htmdet.result import RECOVERED, SILENCED
from htmdet.signals.causes import NO_DATA
from htmdet.state.fields import Scratch

SENSITIVITY_SPAN = 16.0  # evidence needed at sensitivity 0 over that needed at 1
RELEASE = 0.5  # share of the evidence for an alarm that keeps its incident going
ONSET = 3  # rows in which growing evidence is still the same alarm's
FAINT_ROWS = 64
NO_SILENCES = np.zeros((0, 2), np.int64)


class Alarms(NamedTuple):
    threshold: float
    opening: float  # the evidence from which the stream counts as wrong: no more than at default sensitivity
    release: float  # the score that keeps an incident open
    warmup: int
    refractory: int
    hold: int
    escalation: float
    no_data: Duration
    silences: Scratch  # [silence, first | last instant]; their owner saves them
    rules: Rules
    budget: Budget
    now: np.ndarray


def make_alarms(config: AlarmConfig, silences: np.ndarray = NO_SILENCES) -> Alarms:
    threshold = _moved.py_func(config.threshold, SENSITIVITY_SPAN ** (0.5 - config.sensitivity))
    lower = min(threshold, config.threshold)
    return Alarms(
        threshold=threshold,
        opening=lower / max(1 - lower, 1e-12),
        release=_moved.py_func(lower, RELEASE),
        warmup=config.warmup,
        refractory=config.refractory,
        hold=config.hold,
        escalation=config.escalation or math.inf,
        no_data=make_duration(config.no_data),
        silences=silences,
        rules=make_rules(config),
        budget=make_budget(config.per_day),
        now=record(
            rows=0,  # with a value
            position=0,  # all rows
            open=0,
            quiet_until=0,
            last_alarm=0,
            peak=0.0,
            onset_row=0,
            onset=NO_TIME,
            ending=0,  # how the open incident is going to end, if not by recovery
            ended=0,  # how one was ended between rows
            ended_row=0,  # the first after the last incident, before which no other can have begun
            ended_at=NO_TIME,
            missing=0,
            last_value=NO_TIME,
            starved=0,
        ),
    )


def reconfigured(alarms: Alarms, config: AlarmConfig) -> Alarms:
    """The same state under other settings. A new budget starts from the plain threshold."""
    fresh = make_alarms(config, alarms.silences)
    rules = fresh.rules._replace(accepted=alarms.rules.accepted, now=alarms.rules.now)
    budget = alarms.budget if alarms.budget.per_nanosecond == fresh.budget.per_nanosecond else fresh.budget
    return fresh._replace(rules=rules, budget=budget, now=alarms.now)


def end_incident(alarms: Alarms, ending: int) -> None:
    """Between rows. The next row says how it ended."""
    now = alarms.now[0]
    if now["open"]:
        now["open"], now["quiet_until"], now["ended"], alarms.rules.now["credit"] = 0, 0, ending, 0


@inline
def _moved(score: float, factor: float) -> float:
    """The score with `factor` times the evidence."""
    return score if factor == 1 else score * factor / (score * factor + (1 - score))


@inline
def is_silenced(alarms: Alarms, instant: int) -> bool:
    found = False
    for silence in range(len(alarms.silences)):
        found |= alarms.silences[silence, 0] <= instant <= alarms.silences[silence, 1]
    return found


@stage
def decide(alarms: Alarms, result: Any, value: float, departure: float, instant: int) -> None:
    """Finish a record of ROW that has its `score`, `missing`, `expected`, `cause` and `ending`.

    `departure` is how far the row is out, in reaches of the band, or NaN. An `ending` that comes in says
    how the open incident is about to end.
    """
    now, silenced = alarms.now[0], is_silenced(alarms, instant)
    now.position += 1
    now.rows += not result.missing
    now.ending = result.ending or now.ending
    result.alarm, result.ending, now.ended = False, now.ended, 0
    result.warmup = not result.missing and now.rows <= alarms.warmup
    result.threshold = alarms.threshold
    if not result.warmup and not result.missing:
        result.threshold = _moved(alarms.threshold, evidence_factor(alarms.budget, instant))
        note_onset(alarms.rules, departure, now.position, instant)
    elif alarms.budget.per_nanosecond:
        result.threshold = _moved(alarms.threshold, math.exp(alarms.budget.now[0].shift))

    if silenced:
        result.ending = SILENCED if now.open else result.ending
        now.open = now.quiet_until = now.starved = now.missing = alarms.rules.now[0].credit = 0
        now.last_value = instant
    elif result.missing:
        now.missing += 1
        now.last_value = instant if now.last_value == NO_TIME else now.last_value
        _mind_the_gap(alarms, result, instant)
    else:
        was_starved, now.starved = now.starved, 0
        if not result.warmup:
            _judge(alarms, result, value, departure, instant)
        if now.open and not result.alarm and now.rows > now.quiet_until:
            now.open, result.ending = 0, now.ending or RECOVERED
        if not (was_starved or now.missing or result.alarm):  # the rows themselves were absent
            _mind_the_gap(alarms, result, instant)
        now.missing, now.starved, now.last_value = 0, 0, instant
    if result.ending:
        now.ended_row, now.ended_at = now.position, instant
        if now.open:
            now.onset_row, now.onset = now.position, instant
    result.incident = now.open != 0
    result.onset_rows = now.position - now.onset_row if now.open else 0
    result.onset_seconds = seconds_between(now.onset, instant) if now.open else 0.0


@stage
def _mind_the_gap(alarms: Alarms, result: Any, instant: int) -> None:
    now, limit = alarms.now[0], alarms.no_data
    if not ((limit.rows or limit.seconds) and has_lasted(limit, now.missing, now.last_value, instant)):
        return
    if result.missing or seconds_between(now.last_value, instant) > limit.seconds:
        result.score, result.cause = 1.0, NO_DATA
        if not now.starved:
            now.starved = 1
            _raise(alarms, result, now.position - max(now.missing - 1, 0), now.last_value)


@stage
def _judge(alarms: Alarms, result: Any, value: float, departure: float, instant: int) -> None:
    now, score = alarms.now[0], result.score
    allowed = permits(alarms.rules, result, value, departure, score >= result.threshold, instant)
    if now.rows <= now.quiet_until:
        settled = now.rows - now.last_alarm >= ONSET
        if not (allowed and settled and score > _moved(now.peak, alarms.escalation)):
            now.peak = max(now.peak, score)
            # A budget may lower the threshold so far that only the end of its own rise closes an incident.
            if score >= alarms.release or (
                score >= result.threshold and now.rows - now.last_alarm < FAINT_ROWS
            ):
                now.quiet_until = max(now.quiet_until, now.rows + alarms.hold)
            return
    elif now.open:
        now.open, result.ending = 0, now.ending or RECOVERED
    if allowed:
        now.last_alarm, now.quiet_until, now.peak = now.rows, now.rows + alarms.refractory, score
        _raise(alarms, result, alarms.rules.now[0].onset_row, alarms.rules.now[0].onset)
        spend(alarms.budget, 1.0)


@inline
def _raise(alarms: Alarms, result: Any, onset_row: int, onset: int) -> None:
    now = alarms.now[0]
    if not now.open:
        now.open, now.onset_row, now.onset = 1, max(onset_row, now.ended_row), max(onset, now.ended_at)
    result.alarm, now.ending = True, 0


@kernel
def decide_all(
    alarms: Alarms, results: np.ndarray, values: np.ndarray, departures: np.ndarray, instants: np.ndarray
) -> None:
    """The alarm stage alone, on rows that were scored elsewhere. Pass `alarms` in a `Handle`."""
    for row in range(len(results)):
        decide(alarms, results[row], values[row], departures[row], instants[row])
