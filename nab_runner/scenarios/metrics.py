"""Kinds whose values are not traffic: latencies, errors, counters, heaps and totals."""

from dataclasses import replace

import numpy as np

from nab_runner.scenarios.case import Case
from nab_runner.scenarios.noise import Noise, log_uniform, unit_noise
from nab_runner.scenarios.scene import END, Scene
from nab_runner.scenarios.world import DAY, HOUR, MINUTE


def spiky_latency(scene: Scene) -> Case:
    """Single slow readings are routine. A stretch of them is not."""
    rng, length = scene.rng, scene.duration(20 * MINUTE, HOUR, 6)
    floor = log_uniform(rng, 0.01, 500) * (1 + rng.uniform(0, 0.4) * scene.activity())
    tail = rng.uniform(0.05, 0.25) * floor.min() * rng.lognormal(0, rng.uniform(0.6, 1.1), len(floor))
    start = scene.moment(length)
    slow = scene.during(start, start + length)
    return scene.case(
        floor + tail.mean(),
        values=(floor + tail) * np.where(slow, rng.uniform(1.8, 3.5), 1),
        sigma=scene.flat(tail.std()),
        faulty=slow,
        due=[(start, start + length)],
        allowed=2,
    )


def latency_noisy_at_night(scene: Scene) -> Case:
    """A mean over requests scatters most when they are few. That must not hide a slow hour by day."""
    rng, length = scene.rng, scene.duration(HOUR / 2, 2 * HOUR, 4)
    requests = rng.uniform(1, 4) + log_uniform(rng, 100, 1000) * scene.activity() ** rng.uniform(1, 2)
    usual, start = scene.flat(log_uniform(rng, 0.01, 500)), scene.moment(length)
    mean = usual * np.where(scene.during(start, start + length), rng.uniform(1.6, 3), 1)
    values, sigma = mean * rng.gamma(requests) / requests, usual / np.sqrt(requests)
    return scene.case(usual, mean, values=values, sigma=sigma, due=[(start, start + length)], allowed=2)


def error_burst(scene: Scene) -> Case:
    """Errors come one at a time, now and then, until many come together."""
    rng, start, length = scene.rng, scene.moment(), scene.duration(5 * MINUTE, HOUR / 2, 3)
    scene.noise = Noise("counts")
    rate = log_uniform(rng, 0.005, 0.3) * scene.load() / scene.world.peak
    mean = rate + log_uniform(rng, 4, 40) * scene.during(start, start + length)
    return scene.case(rate, mean, due=[(start, start + length)], allowed=2)


def success_rate_dips(scene: Scene) -> Case:
    """A share that is at or just under 100% loses a few points."""
    rng, start, length = scene.rng, scene.moment(), scene.duration(5 * MINUTE, HOUR, 3)
    requests = np.ceil(log_uniform(rng, 500, 50_000) * scene.load() / scene.world.peak).astype(int) + 100
    usual = scene.flat(1 - log_uniform(rng, 1e-4, 5e-3))
    mean = usual - rng.uniform(0.03, 0.3) * scene.during(start, start + length)
    values, sigma = rng.binomial(requests, mean) / requests, np.sqrt(1 + requests * (1 - usual)) / requests
    return scene.case(usual, mean, values=values, sigma=sigma, due=[scene.promptly(start)], allowed=2)


def counter(scene: Scene) -> Case:
    """A total that only rises, and returns to zero at each restart. Its rate surges, and later stalls."""
    rng, length = scene.rng, scene.duration(HOUR, 2 * HOUR, 4)
    scene.noise = Noise("counts")
    rate = log_uniform(rng, 50, 50_000) * scene.load() / scene.world.peak
    surge, stall = rng.permutation([0, DAY]) + scene.moment(length)
    factor = np.where(scene.during(surge, surge + length), rng.uniform(3, 8), 1)
    mean = rate * factor * ~scene.during(stall, stall + length)
    case = scene.case(rate, mean, due=[(surge, surge + length), (stall, stall + length)])
    total = np.cumsum(np.round(case.values * np.diff(scene.time, prepend=scene.time[0]) / scene.step))
    restarts = (scene.time < -HOUR) & (rng.random(len(total)) < scene.step / log_uniform(rng, DAY, 6 * DAY))
    values = total - np.maximum.accumulate(np.where(restarts, total, -rng.choice([0, 1e9])))
    return replace(case, values=values, usual=scene.flat(np.nan), sigma=scene.flat(np.nan))


def heap_leak(scene: Scene) -> Case:
    """Memory saws up and down between collections, and then its floor begins to climb."""
    rng, start = scene.rng, scene.moment()
    tooth, unevenness = max(log_uniform(rng, 600, 5400), 5 * scene.step), rng.uniform(0.05, 0.4)
    lives = tooth * (1 + unevenness * rng.uniform(-1, 1, int(2 * np.ptp(scene.time) / tooth)))
    collected = scene.time[0] - rng.uniform(0, tooth) + np.append(0, np.cumsum(lives))
    latest = np.searchsorted(collected, scene.time, side="right") - 1
    height = 10 ** rng.uniform(1, 9)
    usual = scene.flat(height * rng.uniform(1, 3))
    mean = usual + rng.uniform(0.8, 3) * height * np.maximum(scene.time - start, 0) / DAY
    filled = (scene.time - collected[latest]) / lives[latest]
    values = mean + height * (filled - 0.5 + rng.uniform(0, 0.03) * rng.normal(size=len(mean)))
    scene.settled = scene.time[0] + 3 * DAY
    return scene.case(usual, mean, values=values, sigma=scene.flat(0.3 * height), due=[(start, start + DAY)])


def repeated_crashes(scene: Scene) -> Case:
    """Bursts come half a day apart. Each is an incident, though the first was the largest."""
    rng, usual = scene.rng, scene.flat(log_uniform(scene.rng, 0.01, 1000))
    spread, length = rng.uniform(0.2, 0.6), scene.duration(HOUR, 3 * HOUR, 2)
    values = usual * np.abs(1 + spread * unit_noise(rng, "skewed", scene.time))
    starts = np.cumsum(rng.uniform(9, 22, rng.integers(3, 7))) * HOUR
    sizes = log_uniform(rng, 30, 300) * np.append(1, rng.uniform(0.3, 1, len(starts) - 1))
    added = usual * (sizes @ np.array([scene.during(start, start + length) for start in starts]))
    due = [(start, start + length) for start in starts]
    return scene.case(usual, usual + added, values=values + added, sigma=spread * usual, due=due, allowed=2)


def constant_changes(scene: Scene) -> Case:
    """A count of replicas, say, that has never moved."""
    level, start = float(scene.rng.choice([0, 1, 3, 12, 100, 4096])), scene.moment()
    other = (
        0 if level and scene.rng.random() < 0.3 else level + np.ceil(scene.rng.uniform(0.2, 1) * level + 1)
    )
    values = np.where(scene.time < start, level, other)
    return scene.case(
        scene.flat(level),
        values,
        values=values,
        sigma=scene.flat(1e-9),
        due=[scene.promptly(start)],
        quiet=[(-END, start, 0), (start, END, 1)],
    )


def few_daily_totals(scene: Scene) -> Case:
    """Only weeks of daily rows have been seen when one is several times the usual."""
    rng, usual = scene.rng, scene.flat(scene.world.peak)
    scene.noise = Noise("gaussian", relative=rng.uniform(0.02, 0.13))
    start = scene.time[rng.integers(25, len(scene.time) - 3)]
    mean = usual * np.where(scene.time == start, rng.uniform(2.8, 5), 1)
    return scene.case(usual, mean, due=[(start, start + DAY)], quiet=[(-END, END, 1)])
