"""What a stream did at this point of earlier periods: days of the calendar, or turns of its own cycle.

Each earlier period gives an *echo*. The *centre* is the median of the last seven, plus whatever sets this
day of the week apart. The *envelope* is how far most of them went at about this time.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.baseline import history as h
from htmdet.baseline.history import History, make_history
from htmdet.baseline.settings import SeasonConfig
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.state.fields import Scratch, Shared

SLOTS_A_PERIOD = 144
WEEK, WEEKS = 7, 4
ECHOES = WEEK * WEEKS
MOST_DAYS = 5  # of a week: enough that a weekend cannot move their median
KNOWN_DAYS = 3  # or cycles, after which what they lacked is no longer taken for a part of the pattern
KNOTS = 32
# Of the envelope. Lows are negated, so that each is a maximum.
HIGH, LOW, MEAN_HIGH, MEAN_LOW, RISE, DROP, MOTION, PEAK = range(8)
# Of a knot: a moment at which the centre was worked out, and the rows since the one before.
TIME, CENTRE, DUE, GREATEST, TOTAL, ROWS = range(6)


class Season(NamedTuple):
    settings: Shared
    history: History
    envelope: np.ndarray  # [HIGH | ... | PEAK]
    knots: np.ndarray  # [ring, TIME | ... | ROWS]
    cursors: np.ndarray  # [echo]: the slot after it
    echoes: Scratch  # [value | status, echo]
    weeks: Scratch  # [week]: the median of its echoes
    reaches: Scratch  # [HIGH | ... | PEAK, echo]
    sorting: Scratch
    now: np.ndarray


def make_season(config: SeasonConfig) -> Season:
    return Season(
        settings=constants(config),
        history=make_history(),
        envelope=np.full(PEAK + 1, np.nan),
        knots=np.zeros((KNOTS, ROWS + 1)),
        cursors=np.zeros(ECHOES, np.int64),
        echoes=np.zeros((2, ECHOES)),
        weeks=np.zeros(WEEKS),
        reaches=np.zeros((PEAK + 1, WEEK)),
        sorting=np.zeros(WEEK + 1),
        now=record(
            period=0.0,  # 0 for none
            width=1.0,  # of a slot
            since=-math.inf,  # echoes come from between these times
            until=math.inf,
            knots=0,
            earlier=math.nan,  # the centre one slot before the latest knot
            shortfall=math.nan,  # of the peak that was due
            doubtful=0.0,  # the part of the centre that only one week has shown
            unborne=0.0,  # as much of it as the latest row lacked
            blur=0.0,
            weeks_known=0,
            days_known=0,
        ),
    )


@stage
def set_period(season: Season, period: float) -> None:
    now = season.now[0]
    if abs(period - now.period) > season.settings[0].peak_width * period:
        now.knots = 0
    now.period = period


@stage
def foresee(season: Season, time: float, step: float) -> float:
    """The centre at the next row's time, or NaN."""
    now = season.now[0]
    h.close_slot(season.history, time)
    if not now.period or step > 1.5 * now.period:
        return math.nan
    knot = season.knots[(now.knots - 1) % KNOTS]
    if not now.knots or time > knot[TIME]:
        # Finer rows share knots, and lie on the line between two.
        middle, ahead = (now.width - step) / 2 + time % step, time  # the mean time of a slot's rows
        if step <= 0.75 * now.width:
            after = max(time, knot[TIME] + now.width / 2) if now.knots else time
            ahead = math.ceil((after - middle) / now.width) * now.width + middle
        follows = now.knots and ahead - knot[TIME] < 1.5 * now.width
        now.earlier = (
            knot[CENTRE] if follows or ahead == time else centre_at(season, ahead - now.width, step, False)
        )
        now.shortfall = _shortfall(season, step)
        knot = season.knots[now.knots % KNOTS]
        now.knots += 1
        knot[TIME], knot[CENTRE] = ahead, centre_at(season, ahead, step, True)
        knot[DUE], knot[GREATEST], knot[TOTAL], knot[ROWS] = season.envelope[PEAK], -math.inf, 0.0, 0.0
        now.blur = _blur(season) if step <= 0.75 * now.width else 0.0
    if math.isnan(now.earlier):
        return knot[CENTRE]
    return knot[CENTRE] + (now.earlier - knot[CENTRE]) * min((knot[TIME] - time) / now.width, 1.0)


@stage
def _blur(season: Season) -> float:
    """How far rows may lie from the line between the latest two knots, since slots round off corners."""
    now, knots = season.now[0], season.knots
    stride = later = knots[(now.knots - 1) % KNOTS, CENTRE] - now.earlier
    bend = 0.0 if now.knots > 3 else math.inf
    for back in range(2, 4 * (now.knots > 3)):
        earlier = knots[(now.knots - back) % KNOTS, CENTRE] - knots[(now.knots - back - 1) % KNOTS, CENTRE]
        bend, later = max(bend, abs(later - earlier)), earlier
    return min(abs(stride), bend) if abs(stride) > 0 else 0.0


@inline
def note_row(season: Season, value: float) -> None:
    """Whether or not it is learnt."""
    knot = season.knots[(season.now[0].knots - 1) % KNOTS]
    knot[GREATEST] = max(knot[GREATEST], value)
    knot[TOTAL] += value
    knot[ROWS] += 1


@stage
def _shortfall(season: Season, step: float) -> float:
    """How far the rows around a moment a while ago stayed below the peak that earlier periods had then."""
    now, knots = season.now[0], season.knots
    spacing = max(now.width, step)
    wait = int(season.settings[0].peak_wait * now.period / spacing + 0.5)
    if now.knots <= 2 * wait or 2 * wait >= KNOTS:
        return math.nan
    last, greatest, least = now.knots - 1, -math.inf, math.inf
    if knots[last % KNOTS, TIME] - knots[(last - 2 * wait) % KNOTS, TIME] > (2 * wait + 1.5) * spacing:
        return math.nan  # the peak may have come in the gap
    for back in range(2 * wait + 1):
        knot = knots[(last - back) % KNOTS]
        if not knot[ROWS]:
            return math.nan
        greatest, least = max(greatest, knot[GREATEST]), min(least, knot[TOTAL] / knot[ROWS])
    shortfall = knots[(last - wait) % KNOTS, DUE] - greatest
    # A peak that came, and was only a little lower, is not missing.
    return shortfall * shortfall / (shortfall + greatest - least) if shortfall > 0 else shortfall


@stage
def centre_at(season: Season, time: float, step: float, with_envelope: bool) -> float:
    now, values, sorting = season.now[0], season.echoes[0], season.sorting
    time = _gather_echoes(season, time, step)
    base, days, most = 0, 0, 0
    for week in range(WEEKS):
        count, present = _usable(season, week * WEEK, 1, WEEK, h.INCIDENT), 0
        season.weeks[week] = _median(sorting, count) if count >= MOST_DAYS else math.nan
        for echo in range(week * WEEK, (week + 1) * WEEK):
            present += season.echoes[1, echo] <= h.INCIDENT
        if count and present > most and most < MOST_DAYS:
            base, days, most = week, count, present
    if with_envelope:
        now.days_known, now.weeks_known, now.doubtful = most, 0, 0.0
        for side in range(PEAK + 1):
            season.envelope[side] = math.nan
    if not days:
        return math.nan
    daily = _median(sorting, _usable(season, base * WEEK, 1, WEEK, h.INCIDENT))
    for day in range(days):
        sorting[day] = abs(sorting[day] - daily)
    scatter = _median(sorting, days)

    # Each weekly echo is measured from its own week, so that growth is not taken for a weekday's effect.
    for week in range(WEEKS):
        season.weeks[week] = 0.0 if math.isnan(season.weeks[week]) else daily - season.weeks[week]
        values[week * WEEK + WEEK - 1] += season.weeks[week] - daily
    weeks = _usable(season, WEEK - 1, WEEK, WEEKS, h.LONG_INCIDENT)
    sorting[weeks] = 0.0  # which an even number of weeks must outvote
    effect = _median(sorting, weeks | 1)
    if effect:
        effect /= 1 + (season.settings[0].weekly_evidence * scatter / effect) ** 4 / weeks**2
    if with_envelope:
        now.weeks_known, now.doubtful = weeks, effect * (weeks == 1)
        _find_envelope(season, time, step, base, effect)
    return daily + effect


@stage
def _gather_echoes(season: Season, time: float, step: float) -> float:
    """Returns the time that they echo, which is whole weeks earlier if `time` is far past the history."""
    now, history = season.now[0], season.history
    slots, near = history.now[0].slots, 1.5 * max(step, now.width)
    oldest, newest = math.inf, -math.inf
    if slots:
        oldest = max(h.time_of(history, h.first_slot(history)) - near, now.since)
        newest = min(h.time_of(history, slots - 1) + near / 2, now.until)
        week = WEEK * now.period
        time -= max(math.ceil((time - newest) / week) - 1, 0) * week
    for echo in range(ECHOES):
        then = time - (echo + 1) * now.period
        value, status = math.nan, h.EXCLUDED
        if oldest <= then <= newest:
            season.cursors[echo] = after = h.slot_after(history, then, season.cursors[echo])
            value, status = h.value_at(history, then, after, near)
        season.echoes[0, echo], season.echoes[1, echo] = value, status
    return time


@stage
def _usable(season: Season, first: int, stride: int, count: int, worst: int) -> int:
    """Put some echoes' values in `sorting`: the healthy ones, and the others if they are the rule."""
    statuses, healthy, others = season.echoes[1], 0, 0
    for echo in range(first, first + stride * count, stride):
        healthy += statuses[echo] == h.HEALTHY
        others += h.HEALTHY < statuses[echo] <= worst
    if others <= healthy or others < 2:
        worst = h.HEALTHY
    found = 0
    for echo in range(first, first + stride * count, stride):
        if statuses[echo] <= worst:
            season.sorting[found] = season.echoes[0, echo]
            found += 1
    return found


@stage
def _find_envelope(season: Season, time: float, step: float, base: int, effect: float) -> None:
    envelope = season.envelope
    days = _reaches(season, time, base * WEEK, 1, WEEK, h.INCIDENT)
    if days == 1:
        days = _reaches(season, time, base * WEEK, 1, WEEK, h.HEALTHY)
    for side in range(PEAK + 1 if days else 0):
        moves = effect * _sign(side), (effect - season.now[0].doubtful) * _sign(side)
        move = min(moves[0], moves[1]) if side == PEAK else max(moves[0], moves[1])
        envelope[side] = _lower_median(season.reaches[side], days) + move
    weeks = _reaches(season, time, WEEK - 1, WEEK, WEEKS, h.LONG_INCIDENT)
    if weeks == 1:
        weeks = _reaches(season, time, WEEK - 1, WEEK, WEEKS, h.HEALTHY)
    for side in range(PEAK + 1 if weeks else 0):
        weekly = _lower_median(season.reaches[side], weeks)
        envelope[side] = min(envelope[side], weekly) if side >= MOTION else max(envelope[side], weekly)


@inline
def _sign(side: int) -> float:
    """How a side of the envelope moves when the level does."""
    return -1.0 if side == LOW or side == MEAN_LOW else 0.0 if RISE <= side <= MOTION else 1.0  # noqa: SIM109


@stage
def _reaches(season: Season, time: float, first: int, stride: int, count: int, worst: int) -> int:
    """Fill `reaches` with how far some echoes went around their time. Returns how many there are."""
    history, now, settings, found = season.history, season.now[0], season.settings[0], 0
    reach = settings.tolerance * now.period
    for echo in range(first, first + stride * count, stride):
        if season.echoes[1, echo] > worst:
            continue
        then, start, stop = time - (echo + 1) * now.period, season.cursors[echo], season.cursors[echo]
        while start > h.first_slot(history) and h.time_of(history, start - 1) >= then - reach:
            start -= 1
        while stop < history.now[0].slots and h.time_of(history, stop) <= min(then + reach, now.until):
            stop += 1
        if start == stop:  # the slots are wider than the tolerance
            start, stop = max(start - 1, h.first_slot(history)), min(stop + 1, history.now[0].slots)
        high = low = mean_high = mean_low = peak = -math.inf
        rise = drop = 0.0
        for slot in range(start, stop):
            centre, extent = history.centres[slot & (h.SLOTS - 1)], history.extents[slot & (h.SLOTS - 1)]
            if history.statuses[slot & (h.SLOTS - 1)] <= worst:
                mean = centre[h.MEAN]
                high, low = max(high, mean + extent[h.ABOVE]), max(low, extent[h.BELOW] - mean)
                mean_high, mean_low = max(mean_high, mean), max(mean_low, -mean)
                rise, drop = max(rise, extent[h.RISE]), max(drop, extent[h.DROP])
                if abs(centre[h.TIME] - then) <= max(settings.peak_width * now.period, now.width / 2):
                    peak = max(peak, mean + extent[h.ABOVE])
        moved, reaches = season.weeks[echo // WEEK] if stride > 1 else 0.0, season.reaches
        reaches[HIGH, found], reaches[MEAN_HIGH, found], reaches[PEAK, found] = (
            high + moved,
            mean_high + moved,
            peak + moved,
        )
        reaches[LOW, found], reaches[MEAN_LOW, found] = low - moved, mean_low - moved
        reaches[RISE, found], reaches[DROP, found], reaches[MOTION, found] = rise, drop, rise + drop
        found += 1
    return found


@stage
def _lower_median(numbers: np.ndarray, count: int) -> float:
    """It sorts them."""
    for end in range(1, count):
        for at in range(end, 0, -1):
            first, second = numbers[at - 1], numbers[at]
            numbers[at - 1], numbers[at] = min(first, second), max(first, second)
    return numbers[(count - 1) // 2]


@inline
def _median(numbers: np.ndarray, count: int) -> float:
    return (_lower_median(numbers, count) + numbers[count // 2]) / 2
