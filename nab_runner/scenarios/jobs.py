"""Kinds with work that runs on a schedule."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from nab_runner.scenarios.case import Case
from nab_runner.scenarios.fairness import require
from nab_runner.scenarios.noise import log_uniform
from nab_runner.scenarios.scene import END, Scene
from nab_runner.scenarios.world import DAY, HOUR, MINUTE, WEEK


def _background(scene: Scene) -> np.ndarray:
    return scene.load() if scene.rng.random() < 0.5 else scene.flat(scene.world.peak)


def _runs(scene: Scene, starts: Iterable[float], length: float) -> np.ndarray:
    """The load that each run adds: much the same every time."""
    added, size = scene.flat(0.0), log_uniform(scene.rng, 1, 10) * scene.world.peak
    unevenness = scene.rng.choice([0, 0.03, 0.08])
    for start in starts:
        added[scene.rows(start, start + length)] = size * (1 + unevenness * scene.rng.uniform(-1, 1))
    return added


def _schedule(scene: Scene, first: float, every: float, lateness: float) -> np.ndarray:
    """Starts throughout the stream, one of them at `first` or up to `lateness` after it."""
    earliest, latest = (scene.time[[0, -1]] - first) // every
    starts = first + every * np.arange(earliest, latest + 1)
    return starts + scene.rng.uniform(0, lateness, len(starts))


def _skipped(scene: Scene, background: np.ndarray, runs: np.ndarray, start: float, end: float) -> Case:
    mean = background + runs * ~scene.during(start, end)
    return scene.case(
        background + runs, mean, due=[(start, end)], allowed=1 + (np.ptp(scene.time) > 99 * DAY)
    )


def daily_job_varies(scene: Scene) -> Case:
    """A nightly job starts when the one before it ends, so never at quite the same time."""
    starts = _schedule(scene, scene.rng.uniform(0, DAY), DAY, scene.rng.uniform(10, 45) * MINUTE)
    return scene.case(_background(scene) + _runs(scene, starts, scene.duration(5 * MINUTE, HOUR, 2)))


def daily_job_skipped(scene: Scene) -> Case:
    first, length = scene.rng.uniform(0, DAY), scene.duration(10 * MINUTE, HOUR, 2)
    runs = _runs(scene, _schedule(scene, first, DAY, scene.rng.uniform(0, 40) * MINUTE), length)
    return _skipped(scene, _background(scene), runs, first, first + length + 3 * HOUR)


def hourly_job_skipped(scene: Scene) -> Case:
    """The alarm is due before the next run."""
    every, first = int(scene.rng.choice([1, 1, 2, 4])) * HOUR, int(scene.rng.integers(288)) * 5 * MINUTE
    runs = _runs(scene, _schedule(scene, first, every, 0), scene.duration(2 * MINUTE, 15 * MINUTE, 2))
    return _skipped(scene, _background(scene), runs, first, first + every)


def weekly_job_skipped(scene: Scene) -> Case:
    first, length = WEEK + int(scene.rng.integers(20)) * HOUR, scene.duration(HOUR, 4 * HOUR, 2)
    scene.settled = scene.time[0] + 3 * WEEK
    runs = _runs(scene, _schedule(scene, first, WEEK, 0), length)
    return _skipped(scene, _background(scene), runs, first, first + length + 3 * HOUR)


def monthly_job_skipped(scene: Scene) -> Case:
    """Billing runs on the same day of each month, or on the last."""
    rng, day = scene.rng, int(scene.rng.choice([0, 0, 0, 14, 24, -1]))
    months = pd.date_range(end=scene.origin.replace(day=1), periods=14, freq="MS") + pd.Timedelta(days=day)
    scene.origin, scene.settled = months[-1], scene.time[0] + 160 * DAY
    first, length = int(rng.integers(16)) * HOUR, int(rng.integers(3, 9)) * HOUR
    runs = _runs(scene, first + (months - scene.origin).total_seconds(), length)
    return _skipped(scene, scene.load(), runs, first, first + length + 6 * HOUR)


def new_daily_job(scene: Scene) -> Case:
    """Its first run is news. After a week of runs it is not."""
    first, background = scene.rng.uniform(0, DAY), _background(scene)
    starts = first + DAY * np.arange(14)
    mean = background + _runs(scene, starts, scene.duration(15 * MINUTE, 2 * HOUR, 2))
    require(scene.time[-1] > first + WEEK + DAY)
    return scene.case(background, mean, due=[scene.promptly(first)], quiet=[(first + WEEK, END, 1)])
