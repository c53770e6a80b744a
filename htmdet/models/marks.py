"""What a user's verdict on a past stretch does to a default detector."""

import math

import numpy as np

from htmdet.alarms import rules
from htmdet.alarms.stage import Alarms
from htmdet.baseline import history as h
from htmdet.baseline.calendar import HOURS
from htmdet.baseline.clock import HOUR, rows_in
from htmdet.baseline.forecast import expect
from htmdet.baseline.regime import return_to_former
from htmdet.baseline.tails import BLOCK_ROWS, BLOCK_SECONDS, BLOCKS, Tails, drop_open_blocks, replace_block
from htmdet.compiled.jit import inline, kernel, stage
from htmdet.models.default import Default
from htmdet.signals.episode import accept, close

LIKE_SIZE, LIKE_LENGTH = 1.25, 2.0  # how much larger and longer a fault may be, and still be like one marked


@kernel
def mark_rows(model: Default, alarms: Alarms, start: float, end: float, normal: bool) -> None:
    """`start` and `end` are how many rows ago, which with timestamps is how many usual steps."""
    clock, baseline, episode = model.clock[0], model.baseline, model.episode
    early, late = start + 0.5, end - 0.5
    times = clock.time - early * clock.step, clock.time - late * clock.step
    positions = clock.position - early, clock.position - late
    if normal:
        _accept_its_like(model, alarms.rules.accepted, times if clock.timed else positions)
        if episode.now[0].open and times[1] >= clock.time - episode.now[0].rows * clock.step:
            if episode.now[0].calm:
                close(episode, baseline, clock)
            else:  # it is still going on, so this is what to expect now
                accept(episode, baseline, clock)
    else:
        change = episode.regime.change[0]
        if (
            change.until > -math.inf
            and positions[0] - baseline.turns.now[0].width - 1 <= change.position <= positions[1]
        ):
            close(episode, baseline, clock)
            return_to_former(episode.regime, baseline, clock)
        block = rows_in(clock, BLOCK_SECONDS, BLOCK_ROWS) * clock.step
        for tails in (baseline.healthy, baseline.drift.healthy, model.judge.usual):
            _forget_blocks(tails, times[0], times[1] + 2 * block, clock.time)
        last = math.floor((times[1] - clock.offset) / HOUR)
        for hour in range(max(math.floor((times[0] - clock.offset) / HOUR), last - HOURS), last + 1):
            if clock.wall / HOUR - len(baseline.calendar.hours) < hour <= clock.wall / HOUR:
                baseline.calendar.hours[hour % HOURS] = math.nan
    for season, (first, final) in ((baseline.days, times), (baseline.turns, positions)):
        margin = season.now[0].width / 2 if not normal else 0.0
        h.set_status(season.history, first - margin, final + margin, h.HEALTHY if normal else h.EXCLUDED)
        season.now[0].knots = 0


@stage
def _accept_its_like(model: Default, accepted: np.ndarray, span: tuple[float, float]) -> None:
    clock, baseline = model.clock[0], model.baseline
    season = baseline.days if clock.timed else baseline.turns
    history, width, now = season.history, season.now[0].width, season.history.now[0]
    first, stop = h.slot_after(history, span[0] - width / 2, 0), h.slot_after(history, span[1] + width / 2, 0)
    row_length = clock.step if clock.timed else 1.0
    per_row, rows_above, rows_below = clock.step if model.counter[0].active else 1.0, 0.0, 0.0
    for slot in range(first, stop + (now.rows > 0 and span[0] - width / 2 < now.time <= span[1] + width / 2)):
        time, high, low = now.time, now.high, now.low
        if slot < stop:
            centre, extent = history.centres[slot & (h.SLOTS - 1)], history.extents[slot & (h.SLOTS - 1)]
            time, high, low = (
                centre[h.TIME],
                centre[h.MEAN] + extent[h.ABOVE],
                centre[h.MEAN] - extent[h.BELOW],
            )
        expected, least, most = expect(
            baseline, clock, (time - (clock.time if clock.timed else clock.position)) / row_length
        )
        if high > most:
            rows_above += max(width / row_length, 1.0)
            _widen(accepted[rules.UP], (high - expected) * per_row, rows_above)
        if low < least:
            rows_below += max(width / row_length, 1.0)
            _widen(accepted[rules.DOWN], (expected - low) * per_row, rows_below)


@inline
def _widen(accepted: np.ndarray, size: float, rows: float) -> None:
    accepted[rules.SIZE] = max(accepted[rules.SIZE], LIKE_SIZE * size)
    accepted[rules.ROWS] = max(accepted[rules.ROWS], LIKE_LENGTH * rows + rules.STRAY_ROWS)


@stage
def _forget_blocks(tails: Tails, start: float, end: float, time: float) -> None:
    for slot in range(min(tails.now[0].blocks, BLOCKS)):
        if start <= tails.times[slot] <= end:
            for track in range(len(tails.counts)):
                replace_block(tails, track, slot, -math.inf, True)
    if end >= time:
        drop_open_blocks(tails)
