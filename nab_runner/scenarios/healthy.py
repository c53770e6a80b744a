"""Kinds in which nothing is wrong, though something may look new."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nab_runner.scenarios.case import Case
from nab_runner.scenarios.fairness import require
from nab_runner.scenarios.noise import log_uniform
from nab_runner.scenarios.scene import END, Scene
from nab_runner.scenarios.world import DAY, HOUR

ZONES = (
    "Europe/London",
    "Europe/Helsinki",
    "America/New_York",
    "America/Los_Angeles",
    "America/Santiago",
    "Australia/Sydney",
    "Pacific/Auckland",
)


def first_days(scene: Scene) -> Case:
    """The first mornings and evenings have no precedent, and are no incident."""
    load = scene.load()
    # With nothing to compare it to, a jump in one row is news to anyone.
    require(np.abs(np.diff(load)).max() < 0.5 * load.max())
    return scene.case(load, quiet=[(-END, END, 0)])


def healthy_weeks(scene: Scene) -> Case:
    """Every part of the week has been seen twice."""
    return scene.case(scene.load())


def steady_growth(scene: Scene) -> Case:
    """The service gains 1 to 2% a day, so that each peak is a record."""
    return scene.case(scene.load() * (1 + scene.rng.uniform(0.01, 0.02) * (scene.time - scene.time[0]) / DAY))


def collection_pauses(scene: Scene) -> Case:
    """No rows come for hours or days, and then healthy ones do."""
    start = scene.moment()
    scene.time = scene.time[~scene.during(start, start + log_uniform(scene.rng, 2 * HOUR, 3 * DAY))]
    return scene.case(scene.load())


def step_changes(scene: Scene) -> Case:
    """The same gauge is read more often, or less."""
    sparse = (scene.time < scene.moment()) == (scene.rng.random() < 0.5)
    scene.time = scene.time[~sparse | (np.arange(len(sparse)) % scene.rng.integers(2, 6) == 0)]
    return scene.case(scene.load())


def values_go_missing(scene: Scene) -> Case:
    """Some rows have a time but no value, singly and for hours."""
    case, start = scene.case(scene.load()), scene.moment()
    absent = scene.during(start, start + scene.duration(HOUR, 9 * HOUR))
    absent |= scene.rng.random(len(absent)) < 0.02
    return replace(case, values=np.where(absent, np.nan, case.values))


def saturated_at_peak(scene: Scene) -> Case:
    """A utilisation that sits at exactly 100% in its busiest hours."""
    case = scene.case(scene.load())
    full = scene.rng.uniform(0.8, 0.95) * scene.world.peak
    values, usual = (100 * np.minimum(each / full, 1) for each in (case.values, case.usual))
    return replace(case, values=values, usual=usual, sigma=100 * case.sigma / full)


def slow_fill(scene: Scene) -> Case:
    """A gauge in whole units, such as a disk's percent used, creeps one way."""
    ends = scene.rng.permutation([scene.rng.uniform(5, 45), scene.rng.uniform(60, 97)])
    level = np.interp(scene.time, scene.time[[0, -1]], ends)
    values = np.round(level + scene.rng.choice([0, 0, 0.05]) * scene.rng.normal(size=len(level)))
    return scene.case(level, values=values, sigma=scene.flat(0.3), quiet=[(-END, END, 3)], allowed=3)


def _clocks_change(scene: Scene, allowed: int, in_utc: bool) -> Case:
    rng, zone = scene.rng, str(scene.rng.choice(ZONES))
    noons = pd.date_range(scene.origin + pd.Timedelta(hours=12), periods=400, freq="D")
    offsets = noons.tz_localize(zone).tz_convert(None) - noons
    scene.origin = noons[int(rng.choice(np.flatnonzero(offsets[1:] != offsets[:-1])))].normalize()
    instants = scene.origin.tz_localize(zone) + pd.to_timedelta(scene.time, "s")
    wall = (instants.tz_localize(None) - scene.origin).total_seconds().to_numpy()
    job = (wall - rng.integers(4, 23) * HOUR) % DAY < HOUR
    load = scene.load(scene.world.activity(scene.in_week(wall)))
    case = scene.case(load + rng.choice([0, 0.3, 0.8]) * scene.world.peak * job, allowed=allowed)
    return replace(
        case, timestamps=instants.tz_convert("UTC" if in_utc else zone), about=f"{case.about}, {zone}"
    )


def clocks_change_local(scene: Scene) -> Case:
    """The clocks go forward or back, and the stamps are in the users' zone."""
    return _clocks_change(scene, allowed=1, in_utc=False)


def clocks_change_utc(scene: Scene) -> Case:
    """The same with stamps in UTC, so that the day seems to move by an hour."""
    return _clocks_change(scene, allowed=2, in_utc=True)
