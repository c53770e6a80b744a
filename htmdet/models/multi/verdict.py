"""Each channel's alarm stage says whether it is wrong. The system has an incident while any channel has."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.budget import Budget, make_budget, spend
from htmdet.alarms.rules import seconds_between
from htmdet.alarms.stage import Alarms, make_alarms
from htmdet.check.timestamps import NO_TIME
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, intrinsic, stage
from htmdet.config import Config
from htmdet.models.multi.chunk import Chunk
from htmdet.models.multi.pool import Pool
from htmdet.result import RECOVERED
from htmdet.signals.causes import NO_DATA
from htmdet.state.fields import Scratch, Shared


class Verdicts(NamedTuple):
    like: Any  # an alarm stage, which gives the channels' their type
    addresses: Shared  # [channel] of the blocks of their `Handle`s
    is_news: Scratch  # [channel]: whether its evidence would be enough with no other's
    budget: Budget
    now: np.ndarray


def make_verdicts(channels: int, config: Config) -> Verdicts:
    return Verdicts(
        like=(make_alarms(config.alarm),),  # in a plain tuple, which is not saved
        addresses=np.zeros(channels, np.int64),
        is_news=np.zeros(channels, bool),
        budget=make_budget(config.alarm.per_day),
        now=record(open=0, position=0, last_alarm=0, onset_row=0, onset=NO_TIME),
    )


@intrinsic
def _stage_at(typing: Any, like: Any, address: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], args[0].type)

    return like(like, address), cast


@inline
def alarms_of(verdicts: Verdicts, channel: int) -> Alarms:
    return _stage_at(verdicts.like[0], verdicts.addresses[channel])


@stage
def sum_up(verdicts: Verdicts, chunk: Chunk, row: int, pool: Pool) -> None:
    """The system's result. An open incident alarms again only for a channel that would alone."""
    now, result, instant = verdicts.now[0], chunk.results[row], chunk.instants[row]
    now.position += 1
    settled = now.position - now.last_alarm >= pool.settings[0].settle
    blamed, best, score, present, ready = -1, 0.0, 0.0, False, False
    alarm, carried_on, ending, first = False, False, RECOVERED, -1
    for channel in range(len(chunk.cells)):
        cell, own = chunk.cells[channel, row], alarms_of(verdicts, channel).now[0]
        alarms = cell.alarm and (
            not now.open or cell.cause == NO_DATA or (settled and verdicts.is_news[channel])
        )
        rank = pool.alone[channel] / (1 + pool.alone[channel]) + cell.incident + 2 * alarms
        if rank > best:
            blamed, best = channel, rank
        if cell.incident and (first < 0 or own.onset_row < alarms_of(verdicts, first).now[0].onset_row):
            first = channel
        score, alarm, ending = max(score, cell.score), alarm or alarms, max(ending, cell.ending)
        present, ready = present or not cell.missing, ready or not (cell.missing or cell.warmup)
        carried_on |= cell.incident

    shown = chunk.cells[max(blamed, 0), row]
    result.score, result.alarm = score, alarm
    result.missing, result.warmup = not present, present and not ready
    result.ending, result.incident = ending if now.open and not carried_on else 0, carried_on
    result.expected, result.low, result.high = shown.expected, shown.low, shown.high
    result.cause, result.threshold, chunk.blamed[row] = shown.cause, shown.threshold, blamed
    if blamed < 0:
        result.cause, result.expected, result.low, result.high = 0, math.nan, math.nan, math.nan
    if carried_on and not now.open:
        earliest = alarms_of(verdicts, first).now[0]
        now.onset_row, now.onset = earliest.onset_row, earliest.onset
    now.open = carried_on
    result.onset_rows = now.position - now.onset_row if now.open else 0
    result.onset_seconds = seconds_between(now.onset, instant) if now.open else 0.0
    if alarm:
        now.last_alarm = now.position
        spend(verdicts.budget, 1.0)
