"""A run as *bags* of rows. A bag alarms if any of its rows does, so only its strongest row is judged."""

from typing import NamedTuple

import numpy as np

from htmdet import Config, Detector, replay_alarms
from htmdet.signals.judge import FIRST_CONTEXT, INPUTS
from nab_runner.fitting.lessons import Lesson

BLOCK = 48  # healthy rows in a bag
KEPT_HEALTHY, KEPT_DUE = 3, 16  # rows kept of a bag
DULL = 0.75  # a healthy bag in which no feature reaches this could not alarm under any sane weights


class Bags(NamedTuple):
    due: np.ndarray  # [bag, row, input]
    healthy: np.ndarray


class Harvest(NamedTuple):
    bags: Bags
    scores: np.ndarray
    alarms: np.ndarray
    incident: np.ndarray


def harvest(lesson: Lesson, config: Config) -> Harvest:
    table = Detector(config).signals(lesson.values, lesson.times).to_numpy()
    inputs, evidence = table[:, : len(INPUTS)], table[:, -1].astype(float)
    scores, missing = evidence / (1 + evidence), np.isnan(lesson.values)
    alarms, quiet = replay_alarms(np.where(missing, np.nan, scores), config.alarm)
    warm = np.cumsum(~missing) > config.alarm.warmup
    incident = alarms | (quiet & warm)

    # An open incident raises no further alarm, so only the start of a false one counts against the judge.
    rows = np.arange(len(scores))
    opened = np.maximum.accumulate(np.where(incident & ~np.roll(incident, 1), rows, 0))
    counted = (
        lesson.healthy & warm & (~incident | alarms | (lesson.healthy[opened] & (rows - opened < BLOCK // 4)))
    )
    features = inputs[:, :FIRST_CONTEXT]
    records = np.array([name.endswith((".record", ".gross", ".drift")) for name in INPUTS[:FIRST_CONTEXT]])
    orders = [
        np.where(incident & ~alarms, 0, evidence),
        features @ np.ones(FIRST_CONTEXT, "f4"),
        features @ records.astype("f4"),
    ]

    blocks = np.resize(rows, (-(-len(rows) // BLOCK), BLOCK))
    picks = np.column_stack(
        [blocks[:, 0] + np.where(counted, order, -1)[blocks].argmax(axis=1) for order in orders]
    ) % len(rows)
    picks = picks[counted[picks].all(axis=1)]
    healthy = inputs[picks]
    healthy = healthy[healthy[..., :FIRST_CONTEXT].max(axis=(1, 2), initial=0) > DULL]

    due = np.zeros((len(lesson.due), KEPT_DUE, len(INPUTS)), np.float32)
    for bag, span in zip(due, lesson.due, strict=True):
        # Rows after an alarm owe their size to it, because the baseline had stopped learning.
        first_alarm = np.flatnonzero(alarms[span])[:1]
        own = rows[span][: first_alarm[0] + 1 if len(first_alarm) else None]
        best = np.column_stack([own[np.argsort(-order[own], kind="stable")] for order in orders]).ravel()
        bag[:] = inputs[np.resize(best[np.sort(np.unique(best, return_index=True)[1])], KEPT_DUE)]
    return Harvest(Bags(due, healthy), scores, alarms, incident)
