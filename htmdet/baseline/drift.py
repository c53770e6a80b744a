"""Departures that last: the mean error from the slowest level, over minutes and over hours.

The level that gives `expected` may be quick enough to follow a slow fault. These means are not.
"""

from typing import Any, NamedTuple

import numpy as np

from htmdet.baseline.clock import rows_in
from htmdet.baseline.settings import DriftConfig
from htmdet.baseline.tails import RARE, TOP, Tails, make_tails, teach_tails
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.state.fields import Scratch, Shared

SHORT, LONG = range(2)
WHOLE, BEYOND = range(2)  # all of the error, and what lies beyond the season's envelope


class Drift(NamedTuple):
    settings: Shared
    means: np.ndarray  # [SHORT | LONG, WHOLE | BEYOND], in yardsticks
    healthy: Tails  # of the whole means: a track for each span's upper side, then its lower
    sided: Scratch
    now: np.ndarray


def make_drift(config: DriftConfig, rarity: float) -> Drift:
    return Drift(constants(config), np.zeros((2, 2)), make_tails(4, rarity), np.zeros(4), record(rows=0))


@stage
def measure_drift(drift: Drift, clock: Any, reading: Any) -> None:
    """Set `reading.drift` to the furthest of the means, in its healthy reaches, once it has persisted."""
    settings, means = drift.settings[0], drift.means
    up, down = settings.clip * reading.band_up, settings.clip * reading.band_down
    spans = (
        rows_in(clock, settings.short, settings.short_rows),
        rows_in(clock, settings.long, settings.long_rows),
    )
    reading.drift, furthest = 0.0, 0.0
    for span in range(len(spans)):
        errors = reading.slow_error, max(reading.mean_above, 0.0) - max(reading.mean_below, 0.0)
        yardstick, bands = reading.slow_yardstick, (reading.band_up, reading.band_down)
        if span == LONG and reading.period < spans[LONG]:  # so brief a cycle would follow the fault
            errors, yardstick = (reading.height, reading.height), reading.swing
            bands = settings.cycle_band, settings.cycle_band
        for part in range(len(errors)):
            error = min(max(errors[part], -down), up) * yardstick + 1e-100
            means[span, part] += (error - means[span, part]) / spans[span]
            means[span, part] *= not reading.untried  # nothing is known of such a day
        drift.sided[2 * span], drift.sided[2 * span + 1] = means[span, WHOLE], -means[span, WHOLE]
        beyond = means[span, BEYOND]
        band = bands[0] if beyond > 0 else bands[1]
        marks = drift.healthy.marks[2 * span + (beyond < 0)]
        usual = max(marks[RARE], marks[TOP] * settings.top_share, settings.least * band * yardstick)
        # The mean counts only as far as the row bears it out, so that recovery shows at once.
        borne = min(abs(beyond), errors[WHOLE] * yardstick * (1 if beyond > 0 else -1))
        if borne / usual > reading.drift:
            reading.drift = borne / usual
        if abs(beyond) / usual > furthest:
            furthest = abs(beyond) / usual
    rows = drift.now[0].rows = drift.now[0].rows + 1 if furthest > 1 else 0
    reading.drift *= min(rows / rows_in(clock, settings.persists, settings.persists_rows), 1.0) ** 2
    reading.short_mean, reading.long_mean, reading.short_beyond = (
        means[SHORT, WHOLE],
        means[LONG, WHOLE],
        means[SHORT, BEYOND],
    )


@inline
def teach_drift(drift: Drift, clock: Any) -> None:
    teach_tails(drift.healthy, drift.sided, clock)


@inline
def clear_drift(drift: Drift) -> None:
    for span in range(len(drift.means)):
        drift.means[span, WHOLE] = drift.means[span, BEYOND] = 0.0
