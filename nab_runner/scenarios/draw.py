"""The list of kinds, and how a seed becomes a world, a step and a case."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from htmdet.errors import ConfigError
from nab_runner.scenarios import healthy, jobs, metrics, traffic
from nab_runner.scenarios.case import Case
from nab_runner.scenarios.fairness import first_fair
from nab_runner.scenarios.scene import Scene
from nab_runner.scenarios.world import DAY, HOUR, draw_world

STEPS = (10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, HOUR, DAY)
MAX_ROWS = 100_000
WEEKLY_SHARE = 0.75  # of worlds, where there are rows enough to learn a week
DAYS_TO_LEARN_A_WEEK = 15


class Kind(NamedTuple):
    build: Callable[[Scene], Case]
    days: float  # after the history
    history: tuple[float, float] = (6, 24)  # the fewest days, taken only to save rows, and the most
    steps: tuple[int, int] = (10, HOUR)  # the finest and the coarsest, in seconds
    weekly: bool | None = None  # whether weekends differ; None to draw it


KINDS = {
    kind.build.__name__: kind
    for kind in (
        Kind(healthy.first_days, 3, history=(0, 1), weekly=False),
        Kind(healthy.healthy_weeks, 7, history=(15, 24)),
        Kind(healthy.steady_growth, 5),
        Kind(healthy.collection_pauses, 5),
        Kind(healthy.step_changes, 3, steps=(10, 900)),
        Kind(healthy.values_go_missing, 2),
        Kind(healthy.saturated_at_peak, 4),
        Kind(healthy.slow_fill, 4, steps=(10, 900), weekly=False),
        Kind(healthy.clocks_change_local, 8, history=(21, 28), steps=(60, HOUR)),
        Kind(healthy.clocks_change_utc, 8, history=(21, 28), steps=(60, HOUR)),
        Kind(traffic.spike, 1.2),
        Kind(traffic.spike_after_huge_outlier, 2.2),
        Kind(traffic.outage_a_week_later, 8.2),
        Kind(traffic.outage_on_three_days, 3.2),
        Kind(traffic.relapse, 1.5),
        Kind(traffic.long_outage, 8),
        Kind(traffic.partial_outage, 2),
        Kind(traffic.surge, 2),
        Kind(traffic.slide, 1.4),
        Kind(traffic.lasting_shift, 10),
        Kind(traffic.wrong_kind_of_day, 2, history=(21, 28), weekly=True),
        Kind(traffic.missing_peak, 2),
        Kind(traffic.busy_night, 2.2),
        Kind(traffic.stuck_value, 1.5),
        Kind(traffic.erratic, 1.5),
        Kind(jobs.daily_job_varies, 5, history=(6, 12), steps=(10, 900), weekly=False),
        Kind(jobs.daily_job_skipped, 1.3, history=(9, 24), steps=(10, 900)),
        Kind(jobs.hourly_job_skipped, 1.3, steps=(10, 300)),
        Kind(jobs.weekly_job_skipped, 8.3, history=(22, 35)),
        Kind(jobs.monthly_job_skipped, 3, history=(240, 380), steps=(900, HOUR)),
        Kind(jobs.new_daily_job, 12),
        Kind(metrics.spiky_latency, 1.2, steps=(10, 900)),
        Kind(metrics.latency_noisy_at_night, 1.2, steps=(30, 900)),
        Kind(metrics.error_burst, 1.2, steps=(10, 900)),
        Kind(metrics.success_rate_dips, 1.2),
        Kind(metrics.counter, 2.2, steps=(15, 900)),
        Kind(metrics.heap_leak, 2.5, history=(6, 10), steps=(10, 300), weekly=False),
        Kind(metrics.repeated_crashes, 6, history=(9, 16), steps=(600, HOUR), weekly=False),
        Kind(metrics.constant_changes, 3, weekly=False),
        Kind(metrics.few_daily_totals, 10, history=(30, 100), steps=(DAY, DAY), weekly=False),
    )
}


def make_case(kind: str, seed: int, *, step: int | None = None, max_rows: int = MAX_ROWS) -> Case:
    """A fair case of one of KINDS, in a world that the seed decides.

    `step` is in seconds. By default it is drawn from those that suit the kind and fit within `max_rows`.
    Where fewer than 15 days of history fit, all days of the week are alike.
    """
    if kind not in KINDS:
        raise ConfigError(f"there is no kind {kind!r}; choose from {', '.join(KINDS)}")
    build, days, (fewest, most), (finest, coarsest), weekly = KINDS[kind]
    finest = max(finest, int(np.ceil((fewest + days) * DAY / max_rows)))
    steps = [each for each in (STEPS if step is None else [step]) if finest <= each <= coarsest]
    if not steps:
        raise ConfigError(f"within {max_rows:,} rows, {kind} needs a step from {finest} to {coarsest} s")
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    seconds = int(rng.choice(steps))
    most = min(most, max_rows * seconds / DAY - days)

    def draw() -> Case:
        history = rng.uniform(max(fewest, most - max(0.3 * most, 1)), most)
        drawn = history >= DAYS_TO_LEARN_A_WEEK and rng.random() < WEEKLY_SHARE
        return build(Scene(rng, draw_world(rng, drawn if weekly is None else weekly), seconds, history, days))

    case = first_fair(draw, kind)
    return replace(case, about=f"{kind} {seed}, {case.about}")
