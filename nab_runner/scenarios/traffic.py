"""Kinds in which something goes wrong with a load that follows the day and the week."""

from collections.abc import Sequence

import numpy as np

from nab_runner.scenarios.case import Case
from nab_runner.scenarios.fairness import require
from nab_runner.scenarios.noise import log_uniform
from nab_runner.scenarios.scene import END, Scene
from nab_runner.scenarios.world import DAY, HOUR, HOURS, MINUTE, WEEK


def _sudden(scene: Scene, starts: Sequence[float], length: float, factors: Sequence[float]) -> Case:
    load = scene.load()
    mean = load.copy()
    for start, factor in zip(starts, factors, strict=True):
        mean[scene.during(start, start + length)] *= factor
    return scene.case(load, mean, due=[scene.promptly(start) for start in starts])


def _until_recovery(scene: Scene, length: float, factor: float) -> Case:
    load, start = scene.load(), scene.moment(length)
    end = start + length
    return scene.case(
        load,
        load * np.where(scene.during(start, end), factor, 1),
        due=[scene.promptly(start)],
        open=[(scene.after(start, 2), end)],
        quiet=[(end, end + 2 * HOUR, 0), (end, END, 1)],
        closed=[(scene.recovered(end), END)],
    )


def _either_way(scene: Scene) -> float:
    return scene.rng.uniform(0.2, 0.65) if scene.rng.random() < 0.5 else scene.rng.uniform(1.4, 3)


def spike(scene: Scene) -> Case:
    """One or two rows far above the rest."""
    start, rows = scene.moment(), int(scene.rng.integers(1, 3))
    return _sudden(scene, [start], rows * scene.step, [scene.rng.uniform(2, 6)])


def spike_after_huge_outlier(scene: Scene) -> Case:
    """One absurd value does not blunt the detector."""
    start, factors = scene.moment(), [log_uniform(scene.rng, 100, 1e6), scene.rng.uniform(2, 4)]
    return _sudden(scene, [start, start + scene.duration(4 * HOUR, DAY, 12)], scene.step, factors)


def outage_a_week_later(scene: Scene) -> Case:
    """Last week's outage does not excuse this week's."""
    start = scene.moment()
    return _sudden(scene, [start, start + WEEK], scene.duration(10 * MINUTE, HOUR), [0, 0])


def outage_on_three_days(scene: Scene) -> Case:
    """Nor do yesterday's and the day before's."""
    start = scene.moment()
    return _sudden(scene, [start, start + DAY, start + 2 * DAY], scene.duration(600, HOUR), [0, 0, 0])


def relapse(scene: Scene) -> Case:
    """A second outage soon after recovery is a second incident."""
    start, length = scene.moment(3 * HOUR), scene.duration(10 * MINUTE, HOUR, 2)
    return _sudden(scene, [start, start + length + scene.duration(1.2 * HOUR, 3 * HOUR, 5)], length, [0, 0])


def long_outage(scene: Scene) -> Case:
    """Hours at zero are one incident, and what follows is not another."""
    return _until_recovery(scene, scene.duration(3 * HOUR, 10 * HOUR, 4), 0)


def partial_outage(scene: Scene) -> Case:
    """Part of the traffic is lost, which leaves values that other hours have."""
    return _until_recovery(scene, scene.duration(HOUR / 2, 5 * HOUR, 4), scene.rng.uniform(0.2, 0.6))


def surge(scene: Scene) -> Case:
    return _until_recovery(scene, scene.duration(HOUR / 2, 5 * HOUR, 4), scene.rng.uniform(1.5, 5))


def slide(scene: Scene) -> Case:
    """Traffic drains away, or swells, with no one step that stands out."""
    length = scene.duration(HOUR, 4 * HOUR, 2)
    load, start = scene.load(), scene.moment(length + 3 * HOUR)
    end = start + length
    change = -scene.rng.uniform(0.5, 0.9) if scene.rng.random() < 0.7 else scene.rng.uniform(1, 2)
    mean = load * (1 + change * scene.ramp(start, end))
    return scene.case(load, mean, due=[(start, end + scene.step)], open=[(end + HOUR, end + 3 * HOUR)])


def lasting_shift(scene: Scene) -> Case:
    """A release changes the level for good: one incident, and then the new normal."""
    load, start = scene.load(), scene.moment()
    mean = load * np.where(scene.time >= start, _either_way(scene), 1)
    return scene.case(
        load, mean, due=[scene.promptly(start)], quiet=[(start, END, 2)], closed=[(start + 2 * DAY, END)]
    )


def wrong_kind_of_day(scene: Scene) -> Case:
    """A weekday has a weekend's traffic."""
    world, load = scene.world, scene.load()
    week, start = scene.in_week(scene.time), world.day_begins
    require(
        not world.is_weekend(scene.in_week(np.array(start + HOUR))) and abs(world.weekend.max() - 1) > 0.35
    )
    mean = scene.load(world.activity(week, world.is_weekend(week) | scene.during(start, start + DAY)))
    plainest = scene.time[np.abs(mean - load).argmax()]
    require(np.abs(mean / load - 1).max() > 0.25)
    return scene.case(load, mean, due=[(start, plainest + 2 * HOUR)])


def missing_peak(scene: Scene) -> Case:
    """The morning's rise never comes."""
    load, start = scene.load(), HOURS[scene.world.weekday.argmin()] * HOUR
    activity = scene.activity()
    mean = scene.load(np.where(scene.during(start, start + DAY), np.minimum(activity, 0.1), activity))
    require((mean / load).min() < 0.65)
    return scene.case(load, mean, due=[(start, scene.time[(load - mean).argmax()] + 2 * HOUR)])


def busy_night(scene: Scene) -> Case:
    """The quietest hours creep up to a level that the day has too."""
    world, load, hours = scene.world, scene.load(), scene.duration(HOUR, 2 * HOUR)
    middle = DAY + HOURS[world.weekday.argmin()] * HOUR
    rise = scene.ramp(middle - 1.5 * hours, middle - hours / 2) - scene.ramp(middle + HOUR, middle + 3 * HOUR)
    mean = load + scene.rng.uniform(0.45, 0.9) * (1 - world.night) * world.peak * rise
    require((mean / load).max() > 1.4)
    return scene.case(load, mean, due=[(middle - 1.5 * hours, middle + HOUR)])


def stuck_value(scene: Scene) -> Case:
    """The collector repeats its last reading while the day moves on."""
    load, start = scene.load(), scene.rng.uniform(0, DAY)
    end = start + scene.duration(3 * HOUR, 10 * HOUR, 6)
    values, stuck = scene.measure(load), scene.during(start, end)
    values[stuck] = values[stuck.argmax() - 1]
    require(np.abs(values - load)[stuck].max(initial=0) > 0.25 * scene.world.peak)
    return scene.case(load, values=values, faulty=stuck, due=[(start, end)])


def erratic(scene: Scene) -> Case:
    """The level is right, but the scatter is many times the usual."""
    length = scene.duration(HOUR / 2, 3 * HOUR, 10)
    load, start = scene.load(), scene.moment(length)
    shaken = scene.during(start, start + length)
    extra = scene.rng.uniform(6, 12) * scene.noise.sigma(load) * scene.rng.normal(size=len(load))
    mean = np.where(shaken, np.abs(load + extra), load)
    return scene.case(load, mean, due=[(start, start + length)])
