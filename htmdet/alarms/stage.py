"""Scores become alarms: warm-up, threshold, refractory period and the alarm budget.

A score's *evidence* is its odds, `score / (1 - score)`, which has no upper bound.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, kernel, stage
from htmdet.config import AlarmConfig

QUIET, MISSING, WARMING_UP, SUPPRESSED, ALARM = range(5)
SENSITIVITY_SPAN = 16.0  # evidence needed at sensitivity 0 over that needed at 1
RELEASE = 0.5  # share of the evidence for an alarm that keeps its incident going
ONSET = 3  # rows in which growing evidence is still the same alarm's
BUDGET_STEP = 0.35  # least change in the logarithm of the evidence needed, per alarm over or under budget
BUDGET_REACH = 7.0  # how far that logarithm may fall: a quiet stream must not bank alarms for ever


class Alarms(NamedTuple):
    threshold: float
    warmup: int
    refractory: int
    hold: int
    escalation: float
    per_nanosecond: float  # the budget, or 0 for none
    now: np.ndarray


def make_alarms(config: AlarmConfig) -> Alarms:
    return Alarms(
        threshold=_moved.py_func(config.threshold, SENSITIVITY_SPAN ** (0.5 - config.sensitivity)),
        warmup=config.warmup,
        refractory=config.refractory,
        hold=config.hold,
        escalation=config.escalation or math.inf,
        per_nanosecond=(config.per_day or 0.0) / DAY,
        now=record(
            rows=0, quiet_until=0, last_alarm=0, peak=0.0, shift=0.0, budgeted=0.0, paid_until=NO_TIME
        ),
    )


@inline
def _moved(score: float, factor: float) -> float:
    """The score with `factor` times the evidence."""
    return score if factor == 1 else score * factor / (score * factor + (1 - score))


@stage
def judge(alarms: Alarms, score: float, instant: int) -> int:
    """What becomes of the next row that has a value."""
    now = alarms.now[0]
    now["rows"] += 1
    if now["rows"] <= alarms.warmup:
        return WARMING_UP
    threshold = _budget_threshold(alarms, instant) if alarms.per_nanosecond else alarms.threshold
    if now["rows"] <= now["quiet_until"]:
        settled = now["rows"] - now["last_alarm"] >= ONSET
        if not (settled and score > _moved(now["peak"], alarms.escalation)):
            now["peak"] = max(now["peak"], score)
            if score >= _moved(max(threshold, alarms.threshold), RELEASE):
                now["quiet_until"] = max(now["quiet_until"], now["rows"] + alarms.hold)
            return SUPPRESSED
    if score < threshold:
        return QUIET
    now["last_alarm"], now["quiet_until"], now["peak"] = now["rows"], now["rows"] + alarms.refractory, score
    if alarms.per_nanosecond:
        _spend(alarms, 1.0)
    return ALARM


@inline
def _budget_threshold(alarms: Alarms, instant: int) -> float:
    now = alarms.now[0]
    if instant > now["paid_until"]:
        if now["paid_until"] != NO_TIME:
            earned = min(
                (float(instant) - now["paid_until"]) * alarms.per_nanosecond, 1.0
            )  # a pause earns little
            _spend(alarms, -earned)
        now["paid_until"] = instant
    return _moved(alarms.threshold, math.exp(now["shift"]))


@inline
def _spend(alarms: Alarms, count: float) -> None:
    """Steps start large, to find the stream's level within a few alarms."""
    now = alarms.now[0]
    now["budgeted"] += abs(count)
    shift = now["shift"] + count * max(BUDGET_STEP, 8 / (4 + now["budgeted"]))
    now["shift"] = min(max(shift, -BUDGET_REACH), 50.0)


@kernel
def judge_all(alarms: Alarms, scores: np.ndarray, instants: np.ndarray, verdicts: np.ndarray) -> None:
    """The alarm stage alone, on scores from elsewhere. NaN marks a missing row."""
    for row in range(len(scores)):
        verdicts[row] = MISSING if math.isnan(scores[row]) else judge(alarms, scores[row], instants[row])
