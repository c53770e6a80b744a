"""An episode: a stretch in which the stream is wrong, whether or not the user's rules make it an incident.

It opens when the evidence is enough for an alarm, and closes when the values are back in the band. While
it lasts the baseline learns nothing, and the evidence is shaped so that it stays one alarm.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from htmdet.baseline import regime as r
from htmdet.baseline.baseline import Baseline
from htmdet.baseline.clock import DAY, HOUR, is_weekend, rows_in
from htmdet.baseline.drift import clear_drift
from htmdet.baseline.levels import MEDIUM
from htmdet.baseline.regime import Regime, make_regime
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Settings, Span
from htmdet.signals.routine import Routine, is_routine, make_routine, remember
from htmdet.state.fields import Shared

# Shares of the evidence for an alarm, on either side of the half that keeps an incident open.
HOLDING, LINGERING = 0.6, 0.4
SHORT_OF_ALARM = 0.95
MOST_EVIDENCE = 1e9
REPEAT_ROWS = 1000


class EpisodeConfig(Settings):
    clear: Span = Field(
        default=1.5, description="Reaches of the band from which a departure is beyond doubt."
    )
    worse: Span = Field(
        default=2.5, description="An episode alarms again when it leaps to this many times its worst."
    )
    lull: Span = Field(
        default=24, description="Rows without evidence after which a new fault in it alarms too."
    )
    echo_rows: Span = Field(
        default=48, description="Rows after an episode in which only a clear departure opens another."
    )
    calm: Positive = Field(default=1200, description="Seconds back in the band that end an episode.")
    calm_rows: Span = Field(
        default=16, description="Most rows back in the band that it takes to end an episode."
    )
    stuck_chance: Positive = Field(
        default=1e-3,
        description="A run of equal values keeps an episode open if it is less likely than this.",
    )
    scaled: Positive = Field(
        default=7200, description="Seconds after which an episode may be a change of scale."
    )
    scaled_rows: Span = Field(
        default=3, description="Least rows after which an episode may be a change of scale."
    )
    scaled_by: Positive = Field(
        default=0.2, description="The least share by which the scale must have changed."
    )
    night: Positive = Field(
        default=0.5,
        description="Share of the episode's usual level below which the band may hide that change.",
    )
    new_normal: Positive = Field(
        default=36 * 3600, description="Seconds after which an episode is the new normal."
    )
    new_normal_rows: Span = Field(
        default=8, description="Least rows after which an episode is the new normal."
    )
    relapse: Positive = Field(
        default=0.1,
        description="Share of its length within which the next episode counts as going on with one.",
    )
    new_normal_youth: Span = Field(
        default=100,
        description="A young stream takes only as many rows as it has learnt, but at least these.",
    )
    new_normal_cycles: Positive = Field(
        default=2.25, description="Without timestamps, least cycles after which an episode is the new normal."
    )


class Episode(NamedTuple):
    settings: Shared
    escalation: float  # the alarm stage's
    hold: int  # likewise
    regime: Regime
    routine: Routine
    now: np.ndarray


def make_episode(config: Any) -> Episode:
    return Episode(
        settings=constants(config.episode),
        escalation=config.alarm.escalation or 1.0,
        hold=config.alarm.hold,
        regime=make_regime(),
        routine=make_routine(config.routine),
        now=record(
            open=0,
            rows=0,
            before=0,  # rows of the episodes that it only just follows
            closed=0,  # the position at which the last one did
            calm=0,  # rows back in the band
            returned=0,  # rows at the normal before the last new one
            departed=0,  # whether it has clearly left the band, rather than only been judged strange
            worst=0.0,  # its greatest error
            peak=0.0,  # and evidence
            lull=0,  # rows since the judge last saw anything
            lingering=0.0,
            run=0,  # of equal values
            repeats=0.0,  # the share of healthy rows that equal the last
        ),
    )


class Evidence(NamedTuple):
    total: float
    judged: float  # the judge's part
    outage: bool  # which never becomes routine
    lasting: bool  # a gross fault that single rows need not show
    needed: float  # to open an episode


@stage
def follow(
    episode: Episode, baseline: Baseline, clock: Any, reading: Any, found: Evidence
) -> tuple[float, bool]:
    """Returns the row's evidence, and whether the episode has just become the new normal."""
    now, settings, needed, distance = (
        episode.now[0],
        episode.settings[0],
        found.needed,
        abs(reading.departure),
    )
    wrong = (
        _is_stuck(episode, reading)
        or distance >= 1
        or _is_still_scaled(episode, baseline, clock, reading.value)
    )
    evidence, judged = min(found.total, MOST_EVIDENCE), found.judged

    # Moving means stay high after a fault. What was left when the values came back is no evidence.
    now.lingering = math.inf if now.open and now.departed and wrong else min(now.lingering, evidence)
    if distance < settings.clear and now.lingering < math.inf:
        echoing = not now.open and now.departed and clock.position - now.closed < settings.echo_rows
        evidence /= max((evidence if echoing else now.lingering) / (LINGERING * needed), 1.0)

    error, rows_learnt = reading.value - reading.expected, baseline.levels.now[0].rows
    plain = error * (distance >= settings.clear)  # near the band, the error says nothing of what was strange
    if evidence >= needed and not found.outage and is_routine(episode.routine, clock, plain, rows_learnt):
        evidence, judged = (evidence if now.open else LINGERING * needed * evidence / (1 + evidence)), 0.0
    if not now.open:
        if evidence < needed:
            now.repeats += (
                reading.learn * ((not reading.change) + 1e-100 - now.repeats) / min(rows_learnt, REPEAT_ROWS)
            )
            return evidence, False
        _open(episode, baseline, clock, reading)
    now.rows += 1
    r.extend_stretch(episode.regime, reading)
    if reading.learn:
        remember(episode.routine, clock, error, now.rows == 1)
    calm_rows = min(rows_in(clock, settings.calm, 1.0), settings.calm_rows)

    returning = now.returned == now.rows - 1 and distance >= 1
    if returning and r.is_at_former(episode.regime, baseline, clock, reading.value):
        now.returned += 1
        if now.returned > calm_rows and reading.learn:
            r.return_to_former(episode.regime, baseline, clock)
            now.open, now.lingering = 0, math.inf
        return min(evidence, LINGERING * needed), False

    evidence = _one_alarm(episode, reading, evidence, judged)
    now.departed |= distance >= settings.clear
    telling = reading.blur < reading.spread  # on an edge of the day, the band may hold a fault
    now.calm = 0 if wrong or evidence >= (HOLDING + LINGERING) / 2 * needed else now.calm + telling
    if now.calm >= calm_rows:
        close(episode, baseline, clock)
        return evidence, False
    if reading.learn and _has_lasted(episode, baseline, clock):
        accept(episode, baseline, clock)
        return evidence, True
    echo = now.departed and distance <= 1 and not found.lasting  # the row itself is usual
    return (HOLDING * needed if echo else max(evidence, HOLDING * needed)), False


@inline
def room_for_unrest(episode: Episode, clock: Any) -> float:
    """The share of an alarm's evidence that a row can get without opening or prolonging an incident."""
    now = episode.now[0]
    return LINGERING if not now.open and clock.position <= now.closed + episode.hold + 2 else SHORT_OF_ALARM


@inline
def _is_stuck(episode: Episode, reading: Any) -> bool:
    """An outage is not over when night falls and 0 enters the band. Such a row counts as on its edge."""
    now = episode.now[0]
    now.run = 0 if reading.change or reading.interrupted else now.run + 1
    still = reading.usual_motion == 0  # as earlier days were
    if not (now.open and now.run) or still or now.repeats**now.run >= episode.settings[0].stuck_chance:
        return False
    reading.departure = math.copysign(max(abs(reading.departure), 1.0), reading.departure)
    return True


@stage
def _is_still_scaled(episode: Episode, baseline: Baseline, clock: Any, value: float) -> bool:
    """Nor is a change of scale, when night makes it too small to leave the band."""
    now, settings, stretch = episode.now[0], episode.settings[0], episode.regime.stretch[0]
    centre, factor = baseline.centres[baseline.levels.now[0].expert], stretch.value / stretch.expected
    lasted = now.open and now.departed and now.rows > rows_in(clock, settings.scaled, settings.scaled_rows)
    scaled = (
        lasted and abs(factor - 1) > settings.scaled_by and 0 < centre < settings.night * stretch.expected
    )
    return scaled and abs(value - factor * centre) < abs(value - centre)


@stage
def _open(episode: Episode, baseline: Baseline, clock: Any, reading: Any) -> None:
    now, levels = episode.now[0], baseline.levels
    if clock.position > now.closed + episode.hold:  # else the alarm stage still counts it as the last one
        now.worst, now.peak = 0.0, 0.0
    length = now.before + now.rows
    now.before = length * (clock.position - now.closed < episode.settings[0].relapse * length)
    now.open, now.rows, now.calm, now.returned, now.departed, now.lull = 1, 0, 0, 0, 0, 0
    if abs(reading.departure) < episode.settings[0].clear < reading.drift:
        levels.now[0].idle += levels.spans[MEDIUM]  # the quicker levels have followed the fault
    r.open_stretch(episode.regime, baseline, clock)


@stage
def accept(episode: Episode, baseline: Baseline, clock: Any) -> None:
    """Make the open episode the new normal."""
    r.accept_stretch(episode.regime, baseline, clock)
    now = episode.now[0]
    now.open, now.closed, now.lingering, now.rows, now.before = 0, clock.position - 1, math.inf, 0, 0


@stage
def pass_over(episode: Episode, baseline: Baseline, clock: Any) -> None:
    """A silenced row ends an episode, and leaves no evidence behind."""
    close(episode, baseline, clock)
    clear_drift(baseline.drift)
    episode.now[0].lingering = math.inf


@stage
def close(episode: Episode, baseline: Baseline, clock: Any) -> None:
    if episode.now[0].open:
        episode.now[0].open, episode.now[0].closed = 0, clock.position - 1
        baseline.now[0].recovered = episode.now[0].departed
        r.close_stretch(episode.regime, baseline, clock)


@inline
def _one_alarm(episode: Episode, reading: Any, evidence: float, judged: float) -> float:
    """Evidence leaps past the alarm stage's escalation when the stream gets far worse, and only then."""
    now, settings = episode.now[0], episode.settings[0]
    size, leap = abs(reading.value - reading.expected) / reading.share, episode.escalation * now.peak
    away = math.copysign(1.0, reading.error)
    width = reading.spread * (reading.band_up + reading.band_down)  # by which two usual rows may differ
    afresh = (
        now.lull >= settings.lull
        and judged >= settings.clear
        and min(away * reading.change, away * reading.unforeseen_change) > settings.clear * width
    )
    now.lull = 0 if judged >= 1 else now.lull + 1
    worse = now.peak > 0 and size > settings.worse * now.worst and evidence >= 1
    if (worse or afresh) and abs(reading.departure) >= settings.clear:
        evidence = min(max(evidence, 1.1 * leap), MOST_EVIDENCE)
    elif now.peak:
        evidence = min(evidence, max(0.9 * leap, now.peak))
    now.worst, now.peak = max(now.worst, size), max(now.peak, evidence)
    return evidence


@inline
def _has_lasted(episode: Episode, baseline: Baseline, clock: Any) -> bool:
    now, settings, began = episode.now[0], episode.settings[0], episode.regime.stretch[0].time
    rows = now.rows + min(now.before, now.rows)
    known = max(baseline.levels.now[0].rows, settings.new_normal_youth)  # what has lasted longer is the rule
    if rows < min(rows_in(clock, settings.new_normal, settings.new_normal_rows), known):
        return False
    if clock.timed:  # it may be the first quiet weekend
        return not (
            is_weekend(began + HOUR) and is_weekend(clock.time - HOUR) and clock.time - began < 3 * DAY
        )
    return rows >= settings.new_normal_cycles * baseline.turns.now[0].period
