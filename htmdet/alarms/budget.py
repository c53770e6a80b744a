"""An alarm budget: the threshold rises after each alarm and sinks as time passes."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline

STEP = 0.35  # least change in the logarithm of the evidence needed, per alarm over or under budget
REACH = 7.0  # how far that logarithm may fall: a quiet stream must not bank alarms for ever


class Budget(NamedTuple):
    per_nanosecond: float  # 0 for no budget
    now: np.ndarray


def make_budget(per_day: float | None) -> Budget:
    return Budget((per_day or 0.0) / DAY, record(shift=0.0, budgeted=0.0, paid_until=NO_TIME))


@inline
def evidence_factor(budget: Budget, instant: int) -> float:
    """By which the evidence that an alarm needs is multiplied at this time."""
    now = budget.now[0]
    if not budget.per_nanosecond:
        return 1.0
    if instant > now.paid_until:
        if now.paid_until != NO_TIME:  # a pause earns little
            spend(budget, -min((float(instant) - now.paid_until) * budget.per_nanosecond, 1.0))
        now.paid_until = instant
    return math.exp(now.shift)


@inline
def spend(budget: Budget, count: float) -> None:
    """Steps start large, to find the stream's level within a few alarms."""
    now = budget.now[0]
    if budget.per_nanosecond:
        now.budgeted += abs(count)
        now.shift = min(max(now.shift + count * max(STEP, 8 / (4 + now.budgeted)), -REACH), 50.0)
