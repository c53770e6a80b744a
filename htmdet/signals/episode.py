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
from htmdet.baseline.drift import clear_drift
from htmdet.baseline.levels import CALENDAR, MEDIUM
from htmdet.baseline.regime import Regime, make_regime
from htmdet.baseline.season import WEEK
from htmdet.baseline.tails import MEDIAN, TOP
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.settings import Positive, Settings, Span
from htmdet.state.fields import Shared

# Shares of the evidence for an alarm, on either side of the half that keeps an incident open.
HOLDING, LINGERING = 0.6, 0.4
MOST_EVIDENCE = 1e9
EXCUSED = 0.98
REPEAT_ROWS = 1000
REMEMBERED = 16
ROW, WORST = range(2)


class EpisodeConfig(Settings):
    gross: Positive = Field(
        default=2.5,
        description="A row this many times further out than any healthy one alarms, whatever the judge says.",
    )
    gross_most: Positive = Field(
        default=8, description="What that factor rises to where the tails are heavy."
    )
    gross_least: Positive = Field(
        default=3, description="Healthy rows are taken to reach at least this many spreads."
    )
    gross_youth: Positive = Field(default=25, description="Rows at which a young stream needs twice as much.")
    gross_drift: Positive = Field(default=3, description="The same factor for a mean over minutes or hours.")
    first_week: Span = Field(
        default=1.5, description="Times more that this takes until a week has been seen."
    )
    drift_youth: Positive = Field(
        default=2 * 86_400, description="Seconds of history at which that is doubled."
    )
    abrupt: Positive = Field(default=10, description="Times the noise from which a daily jump is an event.")
    abrupt_share: Positive = Field(
        default=0.7, description="And the share of the range around that time that it spans."
    )
    excuse_rows: Span = Field(default=32, description="Rows after such an event over which its excuse fades.")
    clear: Span = Field(
        default=1.5, description="Reaches of the band from which a departure is beyond doubt."
    )
    worse: Span = Field(
        default=2.5, description="An episode alarms again when it leaps to this many times its worst."
    )
    lull: Span = Field(
        default=24, description="Rows without evidence after which a new fault in it alarms too."
    )
    fatigue: Positive = Field(
        default=3 * 86_400, description="Seconds over which the judge is told of recent episodes."
    )
    fatigue_rows: Span = Field(default=200, description="The least rows in that time.")
    routine: Span = Field(
        default=2, description="Like episodes within a day that make a burst routine, in a new stream."
    )
    routine_days: Positive = Field(
        default=4, description="Days of history for each of which it takes one more."
    )
    routine_weekly: Span = Field(default=2.5, description="Times as many that do so within a week.")
    routine_size: Span = Field(
        default=1.5, description="A burst is like an earlier one up to this many times its size."
    )
    calm: Positive = Field(default=1200, description="Seconds back in the band that end an episode.")
    calm_rows: Span = Field(default=16, description="The most rows that this takes.")
    stuck_chance: Positive = Field(
        default=1e-3,
        description="A run of equal values keeps an episode open if it is less likely than this.",
    )
    new_normal: Positive = Field(
        default=36 * 3600, description="Seconds after which an episode is the new normal."
    )
    new_normal_rows: Span = Field(default=8, description="The least rows that this takes.")
    new_normal_youth: Span = Field(
        default=100,
        description="A young stream takes only as many rows as it has learnt, but at least these.",
    )
    new_normal_cycles: Positive = Field(default=2.25, description="And the least cycles, without timestamps.")


class Episode(NamedTuple):
    settings: Shared
    escalation: float  # the alarm stage's
    hold: int  # likewise
    regime: Regime
    earlier: np.ndarray  # [ring of the latest episodes, ROW | WORST]
    now: np.ndarray


def make_episode(config: Any) -> Episode:
    return Episode(
        settings=constants(config.episode),
        escalation=config.alarm.escalation or 1.0,
        hold=config.alarm.hold,
        regime=make_regime(),
        earlier=np.zeros((REMEMBERED, 2)),
        now=record(
            open=0,
            rows=0,
            calm=0,
            returned=0,
            departed=0,
            worst=0.0,
            peak=0.0,
            lingering=0.0,
            repeats=0.0,
            lull=0,
            count=0,
            closed=0,
            excuse=0.0,
            zeros=0.0,
            run=0,
            fatigue=0.0,
        ),
    )


@stage
def excuse_for(episode: Episode, baseline: Baseline, reading: Any) -> float:
    """Nearly 1 during an abrupt event that most earlier days also had at about this time, such as a job."""
    now, settings = episode.now[0], episode.settings[0]
    least, largest = settings.abrupt * reading.noise, max(reading.usual_rise, reading.usual_drop)
    usual = reading.usual_rise if reading.change > 0 else reading.usual_drop
    abrupt = largest > max(least, settings.abrupt_share * reading.envelope)
    inside = reading.outside < largest / 2
    in_time = abrupt and max(usual / 3, least / 2) < abs(reading.change) < 1.5 * usual
    if inside and (in_time or abs(reading.monthly) > least):
        now.excuse = EXCUSED
    elif not inside or abs(reading.change) > max(1.5 * usual, least):
        now.excuse = 0.0
    elif abs(reading.departure) <= 1:
        now.excuse = max(now.excuse - 1 / settings.excuse_rows, 0.0)
    if now.excuse > 0.5:
        clear_drift(baseline.drift)
        reading.drift = 0.0
    # Slots blur an edge, so the expected value may leap a row before or after the stream does.
    blurred = abrupt and inside and abs(reading.change) < largest / 8 < abs(reading.unforeseen_change)
    return EXCUSED if blurred else now.excuse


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
    gross = 0.0 if math.isnan(top) else beyond / (needed * max(top / reading.yardstick, settings.gross_least))
    return (
        max(gross, -reading.departure / settings.clear) if _is_outage(episode, baseline, reading) else gross
    )


@inline
def _is_outage(episode: Episode, baseline: Baseline, reading: Any) -> bool:
    """Nothing at all, where there has always been something."""
    known = baseline.levels.now[0].rows > episode.settings[0].new_normal_youth
    return not reading.value and episode.now[0].zeros < 1 / REPEAT_ROWS and known and reading.below > 0


@stage
def drift_evidence(episode: Episode, baseline: Baseline, clock: Any, reading: Any) -> float:
    """1 where a lasting departure, or the lack of a peak, is gross. Until days and weeks have been seen, it takes more."""
    settings, days = episode.settings[0], baseline.days.now[0]
    needed = settings.gross_drift * (
        1 + (rows_in(clock, settings.drift_youth, settings.gross_youth) / baseline.levels.now[0].rows) ** 3
    )
    if (
        clock.timed
        and clock.step < DAY / 2
        and baseline.levels.now[0].expert == CALENDAR
        and not days.weeks_known
    ):
        needed *= settings.first_week
    lost_peak = reading.shortfall / max(needed * reading.band_down * reading.slow_spread, 2 * reading.swing)
    proved = max(days.days_known, baseline.turns.now[0].days_known) > 2 and not reading.untried
    return max(reading.drift / needed, lost_peak if proved and lost_peak > 0 else 0.0)


@stage
def follow(
    episode: Episode,
    baseline: Baseline,
    clock: Any,
    reading: Any,
    evidence: float,
    judged: float,
    needed: float,
) -> tuple[float, bool]:
    """Returns the row's evidence, and whether the episode has just become the new normal."""
    now, settings, distance = episode.now[0], episode.settings[0], abs(reading.departure)
    evidence = min(evidence, MOST_EVIDENCE)
    now.fatigue += (1e-100 - now.fatigue) / rows_in(clock, settings.fatigue, settings.fatigue_rows)
    now.run = 0 if reading.change or reading.interrupted else now.run + 1
    still = reading.usual_rise == 0 and reading.usual_drop == 0  # as earlier days were
    stuck = now.open and now.run > 0 and now.repeats**now.run < settings.stuck_chance and not still
    if stuck and distance < 1:
        reading.departure = math.copysign(1.0, reading.departure)
    wrong = distance >= 1 or stuck

    # Moving means stay high after a fault. What was left when the values came back is no evidence.
    now.lingering = math.inf if now.open and now.departed and wrong else min(now.lingering, evidence)
    if distance < settings.clear and now.lingering < math.inf:
        evidence /= max(now.lingering / (LINGERING * needed), 1.0)

    size = reading.value - reading.expected
    if (
        evidence >= needed
        and not _is_outage(episode, baseline, reading)
        and _is_routine(episode, baseline, clock, size)
    ):
        evidence, judged = (evidence if now.open else LINGERING * needed * evidence / (1 + evidence)), 0.0
    if not now.open:
        if evidence < needed:
            if reading.learn:
                now.zeros = 1.0 if reading.value <= 0 else now.zeros * (1 - 1 / REPEAT_ROWS) + 1e-100
                now.repeats += ((not reading.change) + 1e-100 - now.repeats) / min(
                    baseline.levels.now[0].rows, REPEAT_ROWS
                )
            return evidence, False
        if clock.position > now.closed + episode.hold:  # else the alarm stage still counts it as the last one
            now.worst, now.peak = 0.0, 0.0
        now.open, now.rows, now.calm, now.returned, now.departed, now.lull = 1, 0, 0, 0, 0, 0
        now.fatigue += 1
        if (
            distance < settings.clear and reading.drift > settings.clear
        ):  # the quicker levels have followed it
            baseline.levels.now[0].idle += baseline.levels.spans[MEDIUM]
        r.open_stretch(episode.regime, baseline, clock)
    now.rows += 1
    if reading.learn:
        _remember(episode, clock, size, now.rows == 1)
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
        return evidence, False
    if reading.learn and _has_lasted(episode, baseline, clock):
        r.accept_stretch(episode.regime, baseline, clock)
        now.open, now.lingering = 0, math.inf
        return evidence, True
    if now.departed and distance <= 1:  # the row itself is usual, and what the signals say is an echo
        evidence = 0.0
    return max(evidence, HOLDING * needed), False


@stage
def close(episode: Episode, baseline: Baseline, clock: Any) -> None:
    if episode.now[0].open:
        episode.now[0].open, episode.now[0].closed = 0, clock.position - 1
        r.close_stretch(episode.regime, baseline, clock)


@stage
def _is_routine(episode: Episode, baseline: Baseline, clock: Any, size: float) -> bool:
    """Whether errors about this large have been coming so often that they are how the stream behaves.

    The longer the stream has been known, the more of them that takes.
    """
    settings, day = episode.settings[0], rows_in(clock, DAY, episode.settings[0].gross_youth)
    today = lately = 0
    for earlier in range(REMEMBERED):
        if episode.earlier[earlier, WORST] * size > size * size / settings.routine_size:
            rows_ago = clock.position - episode.earlier[earlier, ROW]
            today += rows_ago < day
            lately += rows_ago < WEEK * day
    needed = settings.routine + min(baseline.levels.now[0].rows / day / settings.routine_days, REMEMBERED / 2)
    return today >= needed or lately >= min(settings.routine_weekly * needed, REMEMBERED)


@inline
def _remember(episode: Episode, clock: Any, size: float, anew: bool) -> None:
    now = episode.now[0]
    now.count += anew
    latest = episode.earlier[now.count % REMEMBERED]
    if anew or abs(size) > abs(latest[WORST]):
        latest[ROW], latest[WORST] = clock.position, size


@inline
def _one_alarm(episode: Episode, reading: Any, evidence: float, judged: float) -> float:
    """Evidence leaps past the alarm stage's escalation when the stream gets far worse, and only then."""
    now, settings = episode.now[0], episode.settings[0]
    size, leap = abs(reading.value - reading.expected) / reading.share, episode.escalation * now.peak
    away = math.copysign(1.0, reading.error)
    band = reading.spread * (reading.band_up if away > 0 else reading.band_down)
    afresh = (
        now.lull >= settings.lull
        and judged >= settings.clear
        and min(away * reading.change, away * reading.unforeseen_change) > settings.clear * band
    )
    now.lull = 0 if judged >= 1 else now.lull + 1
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
    known = max(baseline.levels.now[0].rows, settings.new_normal_youth)  # what has lasted longer is the rule
    if rows < min(rows_in(clock, settings.new_normal, settings.new_normal_rows), known):
        return False
    if clock.timed:  # it may be the first quiet weekend
        return not (
            is_weekend(began + 3600) and is_weekend(clock.time - 3600) and clock.time - began < 3 * DAY
        )
    return rows >= settings.new_normal_cycles * baseline.turns.now[0].period
