"""An episode: a stretch in which the stream is wrong, whether or not the user's rules make it an incident.

It opens when the evidence is enough for an alarm, and closes when the values are back in the band. While
it lasts the baseline learns nothing, and the evidence is shaped so that it stays one alarm.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.baseline import regime as r
from htmdet.baseline.baseline import DOWN, UP, Baseline
from htmdet.baseline.clock import DAY, is_weekend, rows_in
from htmdet.baseline.regime import Regime, make_regime
from htmdet.baseline.tails import MEDIAN, TOP, WAITING, close_block
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Settings, Span
from htmdet.state.fields import Shared

# Shares of the evidence for an alarm, on either side of the half that keeps an incident open.
HOLDING, LINGERING = 0.6, 0.4
MOST_EVIDENCE = 1e9
REPEAT_ROWS = 1000
REMEMBERED = 16
TIME, WORST = range(2)


class EpisodeConfig(Settings):
    gross: Positive = Field(
        default=2.5,
        description="A row this many times further out than any healthy one alarms, whatever the judge says.",
    )
    gross_most: Positive = Field(default=8, description="What that factor rises to where the tails are heavy.")
    gross_least: Positive = Field(
        default=3, description="Healthy rows are taken to reach at least this many spreads."
    )
    gross_youth: Positive = Field(default=25, description="Rows at which a young stream needs twice as much.")
    clear: Span = Field(
        default=1.5, description="Reaches of the band from which a departure is beyond doubt."
    )
    worse: Span = Field(
        default=2.5, description="An episode alarms again when it leaps to this many times its worst."
    )
    lull: Span = Field(default=24, description="Rows without evidence after which a new fault in it alarms too.")
    fatigue: Positive = Field(default=3 * 86_400, description="Seconds over which the judge is told of recent episodes.")
    fatigue_rows: Span = Field(default=200, description="The least rows in that time.")
    routine: Span = Field(default=5, description="Earlier episodes of its size after which a burst is routine.")
    routine_within: Positive = Field(default=12 * 86_400, description="Seconds for which those count.")
    calm: Positive = Field(default=1200, description="Seconds back in the band that end an episode.")
    calm_rows: Span = Field(default=16, description="The most rows that this takes.")
    rare_repeats: Positive = Field(
        default=0.2,
        description="A stream in which a smaller share of rows repeat is not well while it repeats.",
    )
    new_normal: Positive = Field(
        default=36 * 3600, description="Seconds after which an episode is the new normal."
    )
    new_normal_rows: Span = Field(default=8, description="The least rows that this takes.")
    new_normal_cycles: Positive = Field(default=2.25, description="And the least cycles, without timestamps.")


class Episode(NamedTuple):
    settings: Shared
    escalation: float  # the alarm stage's
    hold: int  # likewise
    regime: Regime
    earlier: np.ndarray  # [ring of the latest episodes, TIME | WORST]
    now: np.ndarray


def make_episode(config: Any) -> Episode:
    return Episode(
        settings=constants(config.episode),
        escalation=config.alarm.escalation or 1.0,
        hold=config.alarm.hold,
        regime=make_regime(),
        earlier=np.zeros((REMEMBERED, 2)),
        now=record(
            open=0, rows=0, calm=0, returned=0, departed=0, worst=0.0, peak=0.0, lingering=0.0, repeats=0.0, lull=0, furthest=0.0, count=0, closed=0, fatigue=0.0
        ),
    )


@stage
def gross_evidence(episode: Episode, baseline: Baseline, reading: Any) -> float:
    """1 where a row is as far outside what earlier days reached as counts as gross."""
    settings, marks = episode.settings[0], baseline.healthy.marks[UP if reading.error > 0 else DOWN]
    top = marks[TOP]
    # The further the healthy top lies beyond the usual, the further the next healthy row may go.
    tail = min(top / max(marks[MEDIAN], reading.yardstick), settings.gross_most)
    needed = max(settings.gross, tail) * (1 + settings.gross_youth / baseline.levels.now[0].rows)
    beyond = max(reading.above, reading.below, 0.0)
    if baseline.now[0].untried:  # a first weekend may be anything, but it does not come all at once
        beyond = min(beyond, abs(reading.change) / reading.spread)
    return 0.0 if math.isnan(top) else beyond / (needed * max(top / reading.yardstick, settings.gross_least))


@stage
def follow(
    episode: Episode, baseline: Baseline, clock: Any, reading: Any, evidence: float, judged: float, needed: float
) -> tuple[float, bool]:
    """Returns the row's evidence, and whether the episode has just become the new normal."""
    now, settings, distance = episode.now[0], episode.settings[0], abs(reading.departure)
    evidence = min(evidence, MOST_EVIDENCE)
    now.fatigue += (1e-100 - now.fatigue) / rows_in(clock, settings.fatigue, settings.fatigue_rows)
    stuck = (
        now.open and not reading.change and not reading.interrupted and now.repeats < settings.rare_repeats
    )
    if stuck and distance < 1:
        reading.departure = math.copysign(1.0, reading.departure)
    wrong = distance >= 1 or stuck

    # Moving means stay high after a fault. What was left when the values came back is no evidence.
    now.lingering = math.inf if now.open and now.departed and wrong else min(now.lingering, evidence)
    if distance < settings.clear and now.lingering < math.inf:
        evidence /= max(now.lingering / (LINGERING * needed), 1.0)

    if not now.open:
        if evidence < needed:
            if reading.learn:
                now.repeats += ((not reading.change) + 1e-100 - now.repeats) / min(
                    baseline.levels.now[0].rows, REPEAT_ROWS
                )
            return evidence, False
        if clock.position > now.closed + episode.hold:  # else the alarm stage still counts it as the last one
            now.worst, now.peak = 0.0, 0.0
        now.open, now.rows, now.calm, now.returned, now.departed, now.lull, now.furthest = 1, 0, 0, 0, 0, 0, 0.0
        now.fatigue += 1
        r.open_stretch(episode.regime, baseline, clock)
    now.rows += 1
    r.extend_stretch(episode.regime, reading)
    calm_rows = min(rows_in(clock, settings.calm, 1.0), settings.calm_rows)

    if (
        now.returned == now.rows - 1
        and distance >= 1
        and r.is_at_former(episode.regime, baseline, clock, reading.value)
    ):
        now.returned += 1
        if now.returned > calm_rows and reading.learn:
            r.return_to_former(episode.regime, baseline, clock)
            now.open, now.lingering = 0, evidence
        return min(evidence, LINGERING * needed), False

    evidence = _one_alarm(episode, reading, evidence, judged)
    now.departed |= distance >= settings.clear
    now.calm = 0 if wrong or evidence > LINGERING * needed * 1.01 else now.calm + 1
    if now.calm >= calm_rows:
        close(episode, baseline, clock)
        if reading.learn:
            _note_recurrence(episode, baseline, clock)
        return evidence, False
    if reading.learn and _has_lasted(episode, baseline, clock):
        r.accept_stretch(episode.regime, baseline, clock)
        now.open, now.lingering = 0, math.inf
        return evidence, True
    return max(evidence, HOLDING * needed), False


@stage
def close(episode: Episode, baseline: Baseline, clock: Any) -> None:
    if episode.now[0].open:
        episode.now[0].open, episode.now[0].closed = 0, clock.position - 1
        r.close_stretch(episode.regime, baseline, clock)


@stage
def _note_recurrence(episode: Episode, baseline: Baseline, clock: Any) -> None:
    """A burst that keeps coming is how the stream behaves, and from then on counts among the healthy rows."""
    now, settings, alike = episode.now[0], episode.settings[0], 0
    within = rows_in(clock, settings.routine_within, REPEAT_ROWS / 4)
    for earlier in range(REMEMBERED):
        recent = clock.time - episode.earlier[earlier, TIME] < within * clock.step
        alike += recent and episode.earlier[earlier, WORST] / now.furthest > 1 / settings.gross
    episode.earlier[now.count % REMEMBERED, TIME], episode.earlier[now.count % REMEMBERED, WORST] = clock.time, now.furthest
    now.count += 1
    # A young stream has had no time to show that it can do without.
    if alike >= min(max(settings.routine * baseline.levels.now[0].rows / within, 2), settings.routine):
        side = UP if now.furthest > 0 else DOWN
        baseline.healthy.open[WAITING, side] = min(abs(now.furthest), 1e30)
        close_block(baseline.healthy, clock)


@inline
def _one_alarm(episode: Episode, reading: Any, evidence: float, judged: float) -> float:
    """Evidence leaps past the alarm stage's escalation when the stream gets far worse, and only then."""
    now, settings = episode.now[0], episode.settings[0]
    size, leap = abs(reading.value - reading.expected) / reading.share, episode.escalation * now.peak
    away = math.copysign(1.0, reading.error)
    band = reading.spread * (reading.band_up if away > 0 else reading.band_down)
    afresh = now.lull >= settings.lull and judged >= settings.clear and min(away * reading.change, away * reading.unforeseen_change) > settings.clear * band
    now.lull = 0 if judged >= 1 else now.lull + 1
    if abs(reading.error * reading.yardstick) > abs(now.furthest):
        now.furthest = reading.error * reading.yardstick
    worse = now.peak > 0 and size > settings.worse * now.worst and evidence >= 1
    if (worse or afresh) and abs(reading.departure) >= settings.clear:
        evidence = min(max(evidence, 1.1 * leap), MOST_EVIDENCE)
        now.fatigue += afresh
    elif now.peak:
        evidence = min(evidence, max(0.9 * leap, now.peak))
    now.worst, now.peak = max(now.worst, size), max(now.peak, evidence)
    return evidence


@inline
def _has_lasted(episode: Episode, baseline: Baseline, clock: Any) -> bool:
    settings, rows, began = episode.settings[0], episode.now[0].rows, episode.regime.stretch[0].time
    if rows < rows_in(clock, settings.new_normal, settings.new_normal_rows):
        return False
    if clock.timed:  # it may be the first quiet weekend
        return not (
            is_weekend(began + 3600) and is_weekend(clock.time - 3600) and clock.time - began < 3 * DAY
        )
    return rows >= settings.new_normal_cycles * baseline.turns.now[0].period
