"""From what the channels' own detectors say of a row to the verdict on each, and on the system.

Each witness of a channel gives its evidence to the pool: its detector, a relation, its steady level and its
range. The one with the most gives the band and the cause.
"""

import math

from htmdet.alarms.budget import evidence_factor
from htmdet.alarms.stage import RELEASE, decide, is_silenced
from htmdet.baseline.clock import rows_in, tick
from htmdet.baseline.tails import teach_tails
from htmdet.compiled.jit import inline, kernel, stage
from htmdet.models.default import LARGEST
from htmdet.models.multi.chunk import Chunk
from htmdet.models.multi.extremes import beyond_records
from htmdet.models.multi.pool import DETECTOR, LEVEL, RANGE, RELATION, WITNESSES, note_stray, pooled
from htmdet.models.multi.relations.blame import culprit, note_habits, weigh_suspects
from htmdet.models.multi.relations.gaps import (
    CALM,
    follow_break,
    is_trusted,
    learn_gap,
    measure,
    start_afresh,
)
from htmdet.models.multi.relations.window import LONGEST_LAG
from htmdet.models.multi.steady import IN_USE, MEAN, accept_level, follow_level
from htmdet.models.multi.switches import excuse, follow_switches
from htmdet.models.multi.system import System
from htmdet.models.multi.verdict import alarms_of, sum_up
from htmdet.result import NEW_NORMAL, RECOVERED
from htmdet.signals import causes
from htmdet.signals.episode import HOLDING

ABSENT_ROWS = 100  # after which a channel that alone is missing no longer holds an incident open
STAYING_HIGH, STAYING_LOW = (causes.CAUSES.index(words) for words in causes.VIEWS["departure.long"][1:])


@kernel
def judge(system: System, chunk: Chunk, learn: bool) -> None:
    for row in range(len(chunk.values)):
        tick(system.clock[0], chunk.instants[row], 0)
        for channel in range(len(system.evidence)):
            _hear_detector(system, chunk, row, channel)
            if system.evidence[channel] >= 0:
                note_stray(system.pool, channel, system.departures[channel], learn)
                _hear_level(system, chunk, row, channel, learn)
                _hear_range(system, chunk, row, channel, learn)
        _hear_relations(system, chunk, row, learn)
        _hear_switches(system, chunk, row, learn)
        _decide_channels(system, chunk, row, learn)
        sum_up(system.verdicts, chunk, row, system.pool)


@inline
def _value(chunk: Chunk, row: int, channel: int) -> float:
    return min(max(chunk.values[row, channel], -LARGEST), LARGEST)


@inline
def _has_lasted(system: System, rows: int) -> bool:
    settings = system.episode[0]
    return rows >= rows_in(system.clock[0], settings.new_normal, settings.new_normal_rows)


@stage
def _hear_detector(system: System, chunk: Chunk, row: int, channel: int) -> None:
    cell, value = chunk.cells[channel, row], _value(chunk, row, channel)
    alarms = alarms_of(system.verdicts, channel)
    judged = not (cell.missing or cell.warmup or is_silenced(alarms, chunk.instants[row]))
    system.reported[channel] = (alarms.now[0].position + 1 - alarms.now[0].onset_row) * alarms.now[0].open
    cell.ending, chunk.related[channel, row] = NEW_NORMAL * (cell.ending == NEW_NORMAL), -1
    if cell.cause == causes.NO_DATA:  # the channel's alarm stage will say so again
        cell.score, cell.cause = 0.0, 0
    if judged and len(chunk.leftovers) and is_trusted(system.gaps, len(chunk.cells) + channel):
        _hear_context(system, chunk, row, channel)
    evidence = cell.score / max(1 - cell.score, 1e-12) / system.enough
    system.evidence[channel] = evidence if judged else math.nan
    for witness in range(len(WITNESSES)):
        system.pool.evidence[channel, witness] = system.evidence[channel] * (witness == DETECTOR)
    reach = cell.high - cell.expected if value > cell.expected else cell.expected - cell.low
    system.departures[channel] = 0.0 if value == cell.expected else (value - cell.expected) / reach
    if cell.cause == causes.PEAK_MISSING and evidence >= 1:
        system.departures[channel] = -1.0
    if judged:
        note_habits(system.suspects, system.gaps, channel, value, evidence)


@stage
def _hear_context(system: System, chunk: Chunk, row: int, channel: int) -> None:
    """Where the context predicts a channel, it is judged by what that leaves over."""
    cell, rest, relation = (
        chunk.cells[channel, row],
        chunk.of_leftovers[channel, row],
        len(chunk.cells) + channel,
    )
    value, predicted, slack = (
        _value(chunk, row, channel),
        chunk.predicted[row, relation],
        chunk.slack[row, relation],
    )
    if rest.score < cell.score and abs(value - predicted - rest.expected) > abs(value - cell.expected):
        return  # it foresaw the value no better, and so explains nothing
    if not math.isnan(rest.expected):
        cell.score, cell.ending = rest.score, NEW_NORMAL * (rest.ending == NEW_NORMAL)
        cell.expected = predicted + rest.expected
        cell.low, cell.high = predicted + rest.low - slack, predicted + rest.high + slack
        cell.cause, chunk.related[channel, row] = causes.OUT_OF_STEP, relation
    elif not math.isnan(predicted):  # by an extrapolation, which the value is near enough to
        cell.score, cell.cause, cell.expected = 0.0, 0, predicted
        cell.low, cell.high = predicted - slack, predicted + slack
    elif system.gaps.now[relation].idle < LONGEST_LAG:  # the context may yet come back
        cell.score, cell.cause = 0.0, 0


@stage
def _hear_level(system: System, chunk: Chunk, row: int, channel: int, learn: bool) -> None:
    steady, cell = system.steady, chunk.cells[channel, row]
    strain = follow_level(steady, channel, _value(chunk, row, channel), system.clock[0], learn)
    if learn and _has_lasted(system, steady.now[channel].shifted):
        accept_level(steady, channel)
        cell.ending = NEW_NORMAL
    evidence = max(strain * strain, HOLDING) * (steady.now[channel].shifted > 0)
    system.pool.evidence[channel, LEVEL] = evidence * (chunk.related[channel, row] < 0)
    if evidence > system.evidence[channel] and chunk.related[channel, row] < 0:
        move = steady.moments[channel, IN_USE, MEAN] - cell.expected
        cell.expected, cell.low, cell.high = cell.expected + move, cell.low + move, cell.high + move
        cell.cause = STAYING_HIGH if strain > 0 else STAYING_LOW
        system.evidence[channel], system.departures[channel] = evidence, strain


@inline
def _hear_range(system: System, chunk: Chunk, row: int, channel: int, learn: bool) -> None:
    """It only bears out the detector, which may know that the channel is meant to grow."""
    evidence, value = system.pool.evidence[channel], _value(chunk, row, channel)
    held, reached = beyond_records(system.extremes, channel, value, evidence[DETECTOR] < RELEASE, learn)
    settings = system.pool.settings[0]
    evidence[RANGE] = min(max(held / settings.beyond, reached / settings.far_beyond), evidence[DETECTOR])


@stage
def _hear_relations(system: System, chunk: Chunk, row: int, learn: bool) -> None:
    gaps, relations, channels, broken = system.gaps, system.relations, len(system.evidence), False
    position = system.verdicts.now[0].position
    for relation in range(len(gaps.now)):
        now, slack = gaps.now[relation], chunk.slack[row, relation]
        channel = relation if relation < channels else relation - channels
        gap = _value(chunk, row, channel) - chunk.predicted[row, relation]
        gap = gap if system.evidence[channel] >= 0 and not now.stale else math.nan
        measure(gaps, relations, relation, gap, slack)
        wrong, calm = abs(now.strain) >= 1, abs(now.strain) < CALM
        if relation >= channels:  # the leftover's detector is the judge of it
            wrong = chunk.related[channel, row] == relation and chunk.of_leftovers[channel, row].incident
            calm = not wrong
        elif not calm and system.evidence[channel] >= 1:  # half a limit is enough with a second witness
            wrong = wrong or _partner_is_well(system, channel)
        follow_break(gaps, relation, gap, wrong, calm, position)
        if learn and now.broken and _has_lasted(system, now.broken):
            start_afresh(gaps, relation, position)
            chunk.cells[channel, row].ending = NEW_NORMAL
        elif learn and not (now.broken or now.idle):
            learn_gap(gaps, relations, relation, gap, slack)
        broken |= relation < channels and now.broken > 0
    if learn:
        teach_tails(gaps.usual, gaps.sizes, system.clock[0])
    if broken:
        weigh_suspects(system.suspects, gaps, relations, system.reported)
        for channel in range(channels):
            if gaps.now[channel].broken:
                blamed = culprit(system.suspects, gaps, relations, channel, system.reported)
                _charge(system, chunk, row, channel, blamed)


@inline
def _partner_is_well(system: System, channel: int) -> bool:
    """By its own detector. If it is not, it is no guide to what the channel should be."""
    partner = system.relations.partners[channel, 0]
    return not 0 <= partner < len(system.evidence) or system.suspects.now[partner].surprise < 1


@stage
def _charge(system: System, chunk: Chunk, row: int, broken: int, channel: int) -> None:
    """Lay the break of one channel's relation on that channel or a partner."""
    own, cell = system.gaps.now[channel], chunk.cells[channel, row]
    evidence = max(system.gaps.now[broken].strain ** 2, HOLDING)
    is_telling = abs(own.strain) >= CALM and _partner_is_well(system, channel)
    if own.strain and (evidence > system.evidence[channel] or is_telling):
        cell.expected, cell.cause = chunk.predicted[row, channel], causes.OUT_OF_STEP
        cell.low, cell.high = cell.expected - own.limit, cell.expected + own.limit
        system.departures[channel], chunk.related[channel, row] = own.strain, channel
    if evidence > system.evidence[channel]:
        system.evidence[channel] = evidence
    if evidence > system.pool.evidence[channel, RELATION]:
        system.pool.evidence[channel, RELATION] = evidence


@stage
def _hear_switches(system: System, chunk: Chunk, row: int, learn: bool) -> None:
    follow_switches(system.switches, chunk.modes[row], system.verdicts.now[0].position)
    for channel in range(len(system.evidence)):
        usual = excuse(system.switches, channel, system.evidence[channel], system.reported[channel], learn)
        system.evidence[channel] /= usual
        for witness in range(len(WITNESSES)):
            system.pool.evidence[channel, witness] /= usual


@stage
def _decide_channels(system: System, chunk: Chunk, row: int, learn: bool) -> None:
    """The channel that stands out most has the system's evidence; others have no more than their own.

    Only surprises that begin together can open an incident together. Once it is open, all count in its score.
    """
    instant, most, present = chunk.instants[row], 0.0, False
    total, together = pooled(system.pool, learn)
    factor = evidence_factor(system.verdicts.budget, instant)
    for channel in range(len(system.evidence)):
        most = max(most, system.pool.alone[channel])
        present |= not chunk.cells[channel, row].missing
    for channel in range(len(system.evidence)):
        cell, alarms = chunk.cells[channel, row], alarms_of(system.verdicts, channel)
        now, alone = alarms.now[0], system.pool.alone[channel]
        own = system.evidence[channel] if alone else 0.0
        evidence = (total if now.open else together) if alone == most > 0 else min(own, together)
        held = min(own, HOLDING) * now.open
        if now.open and present and cell.missing and now.missing >= ABSENT_ROWS and not now.starved:
            now.open, now.quiet_until, now.ended = 0, 0, RECOVERED
        system.verdicts.is_news[channel] = alone * system.enough >= factor * alarms.opening
        # A lowered threshold opens more incidents, but holds none open for longer.
        cell.score = _score(max(evidence / (max(factor, 1.0) if now.open else factor), held) * system.enough)
        decide(alarms, cell, chunk.values[row, channel], system.departures[channel], instant)
        if factor != 1:  # a budget moves the threshold, and not the score
            cell.threshold = _score(factor * cell.threshold / max(1 - cell.threshold, 1e-12))
            cell.score = 1.0 if cell.cause == causes.NO_DATA else _score(max(evidence, held) * system.enough)


@inline
def _score(evidence: float) -> float:
    return evidence / (1 + evidence)
