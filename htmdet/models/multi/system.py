"""A row's way through what the channels share. Their own detectors run between `foresee` and `judge`."""

import math
from typing import Any, NamedTuple

import numpy as np

from htmdet.alarms.budget import evidence_factor
from htmdet.alarms.stage import decide, is_silenced
from htmdet.baseline.clock import make_clock, rows_in, tick
from htmdet.baseline.tails import teach_tails
from htmdet.compiled.jit import inline, kernel, stage
from htmdet.compiled.tuning import constants
from htmdet.config import Config
from htmdet.models.default import LARGEST
from htmdet.models.multi.blame import Suspects, culprit, make_suspects, note_habits, weigh_suspects
from htmdet.models.multi.chunk import Chunk
from htmdet.models.multi.context import Context, make_context, read_symbol
from htmdet.models.multi.fit import fit_relations
from htmdet.models.multi.gaps import (
    CALM,
    Gaps,
    follow_break,
    is_trusted,
    learn_gap,
    make_gaps,
    measure,
    start_afresh,
)
from htmdet.models.multi.pool import Pool, make_pool, pooled
from htmdet.models.multi.relations import Relations, make_relations, predict
from htmdet.models.multi.settings import settings_of
from htmdet.models.multi.switches import Switches, excuse, make_switches
from htmdet.models.multi.verdict import Verdicts, alarms_of, make_verdicts, sum_up
from htmdet.models.multi.window import LONGEST_LAG, WINDOW, Window, make_window, put
from htmdet.result import NEW_NORMAL, RECOVERED
from htmdet.signals import causes
from htmdet.signals.episode import HOLDING
from htmdet.state.fields import Scratch, Shared

ABSENT_ROWS = 100  # after which a channel that alone is missing no longer holds an incident open


class System(NamedTuple):
    enough: float  # the evidence for an alarm at default sensitivity; in the kernels here it counts as 1
    episode: Shared
    clock: np.ndarray
    context: Context
    window: Window
    relations: Relations
    gaps: Gaps
    suspects: Suspects
    switches: Switches
    pool: Pool
    verdicts: Verdicts
    columns: Scratch  # [column]: this row, as relations see it
    evidence: Scratch  # [channel]
    departures: Scratch  # [channel]


def make_system(channels: int, context: int, config: Config) -> System:
    relations = channels * (2 if context else 1)
    return System(
        enough=config.alarm.threshold / max(1 - config.alarm.threshold, 1e-12),
        episode=constants(config.episode),
        clock=make_clock(),
        context=make_context(context),
        window=make_window(channels + context),
        relations=make_relations(relations, context),
        gaps=make_gaps(relations, config),
        suspects=make_suspects(channels),
        switches=make_switches(channels, context, settings_of(config).switches),
        pool=make_pool(channels, config),
        verdicts=make_verdicts(channels, config),
        columns=np.zeros(channels + context),
        evidence=np.zeros(channels),
        departures=np.zeros(channels),
    )


def refit(system: System, config: Config) -> None:
    channels, position, episode = len(system.evidence), int(system.window.now["rows"][0]), config.episode
    lasting = rows_in.py_func(system.clock.view(np.recarray)[0], episode.new_normal, episode.new_normal_rows)
    for relation in np.flatnonzero(system.gaps.now["broken"] >= lasting).tolist():
        start_afresh(system.gaps, system.relations, relation, position)
    is_mode = np.append(np.zeros(channels, bool), ~system.context.is_sensor)
    fit_relations(
        system.relations, system.window, system.gaps.kept, is_mode, channels, settings_of(config).relations
    )


@kernel
def foresee(system: System, chunk: Chunk, learn: bool) -> None:
    """Note the rows, read their context, and predict each channel from the other columns."""
    window, relations, context, columns = system.window, system.relations, system.context, system.columns
    channels = len(system.evidence)
    for row in range(len(chunk.values)):
        slot = window.now[0].rows % WINDOW
        window.now[0].rows += 1
        window.instants[slot] = chunk.instants[row]
        for column in range(len(columns)):
            value, at = chunk.values[row, column], column - channels
            if at >= 0:
                was_sensor = context.is_sensor[at]
                value, chunk.codes[row, at] = read_symbol(context, at, value)
                chunk.modes[row, at] = context.mode[at]
                for earlier in range(WINDOW * (context.is_sensor[at] != was_sensor)):
                    window.usable[column, earlier] = False
            elif is_silenced(alarms_of(system.verdicts, column), chunk.instants[row]):
                value = math.nan
            put(window, column, slot, value, learn)
            columns[column] = value
        for relation in range(len(relations.offset)):
            predicted = predict(relations, relation, window, context, columns, slot)
            predicted = predicted if abs(predicted) < LARGEST else math.nan
            beyond = max(predicted - relations.highest[relation], relations.lowest[relation] - predicted, 0.0)
            slack = system.gaps.settings[0].slack * beyond
            chunk.predicted[row, relation], chunk.slack[row, relation] = predicted, slack
            if relation >= channels:
                gap = columns[relation - channels] - predicted
                leftover = math.copysign(max(abs(gap) - slack, 0.0), gap)
                chunk.leftovers[relation - channels, row] = gap if math.isnan(gap) else leftover


@kernel
def judge(system: System, chunk: Chunk, learn: bool) -> None:
    for row in range(len(chunk.values)):
        position = system.verdicts.now[0].position
        tick(system.clock[0], chunk.instants[row])
        for channel in range(len(system.evidence)):
            _hear_channel(system, chunk, row, channel)
        _hear_relations(system, chunk, row, learn)
        excuse(system.switches, chunk.modes[row], system.evidence, position, learn)
        _decide_channels(system, chunk, row, pooled(system.pool, system.evidence, system.clock[0], learn))
        sum_up(system.verdicts, chunk, row, system.pool.alone)


@stage
def _hear_channel(system: System, chunk: Chunk, row: int, channel: int) -> None:
    """Where the context predicts a channel, it is judged by what that leaves over."""
    cell, value, relation = chunk.cells[channel, row], chunk.values[row, channel], len(chunk.cells) + channel
    judged = not (cell.missing or cell.warmup)
    judged = judged and not is_silenced(alarms_of(system.verdicts, channel), chunk.instants[row])
    cell.ending, chunk.related[channel, row] = NEW_NORMAL * (cell.ending == NEW_NORMAL), -1
    if cell.cause == causes.NO_DATA:  # the channel's alarm stage will say so again
        cell.score, cell.cause = 0.0, 0
    if judged and len(chunk.leftovers) and is_trusted(system.gaps, relation):
        rest, predicted, slack = (
            chunk.of_leftovers[channel, row],
            chunk.predicted[row, relation],
            chunk.slack[row, relation],
        )
        if not math.isnan(rest.expected):
            cell.score, cell.ending = rest.score, NEW_NORMAL * (rest.ending == NEW_NORMAL)
            cell.expected = predicted + rest.expected
            cell.low, cell.high = predicted + rest.low - slack, predicted + rest.high + slack
            cell.cause, chunk.related[channel, row] = causes.OUT_OF_STEP, relation
        elif math.isnan(predicted) and system.gaps.now[relation].idle < LONGEST_LAG:
            cell.score, cell.cause = 0.0, 0  # the context may yet come back
    evidence = cell.score / max(1 - cell.score, 1e-12) / system.enough
    system.evidence[channel] = evidence if judged else math.nan
    reach = cell.high - cell.expected if value > cell.expected else cell.expected - cell.low
    system.departures[channel] = 0.0 if value == cell.expected else (value - cell.expected) / reach
    if cell.cause == causes.PEAK_MISSING and evidence >= 1:
        system.departures[channel] = -1.0
    if judged:
        note_habits(system.suspects, system.gaps, channel, min(max(value, -LARGEST), LARGEST), evidence)


@stage
def _hear_relations(system: System, chunk: Chunk, row: int, learn: bool) -> None:
    gaps, relations, channels, broken = system.gaps, system.relations, len(system.evidence), False
    for relation in range(len(gaps.now)):
        now, channel, slack = gaps.now[relation], relation % channels, chunk.slack[row, relation]
        gap = min(max(chunk.values[row, channel], -LARGEST), LARGEST) - chunk.predicted[row, relation]
        gap = math.nan if math.isnan(system.evidence[channel]) else gap
        measure(gaps, relations, relation, gap, slack)
        wrong, calm = abs(now.strain) >= 1, abs(now.strain) < CALM
        if relation >= channels:  # the leftover's detector is the judge of it
            wrong = chunk.related[channel, row] == relation and chunk.of_leftovers[channel, row].incident
            calm = not wrong
        follow_break(gaps, relation, gap, wrong, calm, system.verdicts.now[0].position)
        if learn and not (now.broken or now.idle):
            learn_gap(gaps, relations, relation, gap, slack)
        broken |= relation < channels and now.broken > 0
    if learn:
        teach_tails(gaps.usual, gaps.sizes, system.clock[0])
    if broken:
        weigh_suspects(system.suspects, gaps, relations)
        for channel in range(channels):
            if gaps.now[channel].broken and not math.isnan(system.evidence[channel]):
                _charge(system, chunk, row, channel, culprit(system.suspects, gaps, relations, channel))


@stage
def _charge(system: System, chunk: Chunk, row: int, broken: int, channel: int) -> None:
    """Lay the break of one channel's relation on that channel or a partner."""
    own, cell = system.gaps.now[channel], chunk.cells[channel, row]
    evidence = max(system.gaps.now[broken].strain ** 2, HOLDING)
    if own.strain and (evidence > system.evidence[channel] or abs(own.strain) >= 1):
        cell.expected, cell.cause = chunk.predicted[row, channel], causes.OUT_OF_STEP
        cell.low, cell.high = cell.expected - own.limit, cell.expected + own.limit
        system.departures[channel], chunk.related[channel, row] = own.strain, channel
    if evidence > system.evidence[channel]:
        system.evidence[channel] = evidence


@stage
def _decide_channels(system: System, chunk: Chunk, row: int, together: float) -> None:
    """The channel that stands out most has the system's evidence; others have no more than their own."""
    instant, most, present = chunk.instants[row], 0.0, False
    factor = evidence_factor(system.verdicts.budget, instant)
    for channel in range(len(system.evidence)):
        most, present = (
            max(most, system.pool.alone[channel]),
            present or not chunk.cells[channel, row].missing,
        )
    for channel in range(len(system.evidence)):
        cell, alarms = chunk.cells[channel, row], alarms_of(system.verdicts, channel)
        now, alone = alarms.now[0], system.pool.alone[channel]
        own = system.evidence[channel] if alone else 0.0
        evidence = together if alone == most > 0 else min(own, together)
        held = min(own, HOLDING) * now.open
        if now.open and present and cell.missing and now.missing >= ABSENT_ROWS and not now.starved:
            now.open, now.quiet_until, now.ended = 0, 0, RECOVERED
        system.pool.alone[channel] = 1.0 if now.open or cell.missing else alone / factor / alarms.opening
        cell.score = _score(max(evidence / factor, held) * system.enough)
        decide(alarms, cell, chunk.values[row, channel], system.departures[channel], instant)
        if factor != 1:  # a budget moves the threshold, and not the score
            cell.threshold = _score(factor * cell.threshold / max(1 - cell.threshold, 1e-12))
            cell.score = 1.0 if cell.cause == causes.NO_DATA else _score(max(evidence, held) * system.enough)


@inline
def _score(evidence: Any) -> float:
    return evidence / (1 + evidence)
