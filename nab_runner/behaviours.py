"""Made-up streams on which anyone can tell the right answer, at random periods, scales and noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

LEARNT = 3000  # rows by which a pattern must be known
PROMPT = 3  # rows within which a spike or a step must alarm
DAY = 86_400

Span = tuple[int, int]  # first and last row


class Case(NamedTuple):
    values: np.ndarray
    due: tuple[Span, ...] = ()
    """Each must hold an alarm."""
    allowed: tuple[Span, ...] = ()
    """Alarms here, or before `quiet_from`, are not wrong."""
    quiet_from: int = LEARNT
    seconds: int = 300

    def timestamps(self) -> np.ndarray:
        return np.datetime64("2024-01-01", "s") + np.arange(len(self.values)) * self.seconds

    def judged(self) -> np.ndarray:
        """The rows on which an alarm is false."""
        rows = np.arange(len(self.values)) >= self.quiet_from
        for first, last in self.due + self.allowed:
            rows[first : last + 1] = False
        return rows


def _with_noise(rng: Generator, values: np.ndarray) -> np.ndarray:
    return values + rng.choice([0, 0.01, 0.03, 0.05]) * rng.normal(size=len(values))


def _sine(rows: int, period: float) -> np.ndarray:
    return np.sin(2 * np.pi * np.arange(rows) / period)


def _ordinary(rng: Generator, rows: int) -> tuple[np.ndarray, float]:
    """Noise, or a noisy sine; and the noise's standard deviation."""
    if rng.random() < 0.4:
        return rng.normal(size=rows), 1.0
    sigma = float(rng.choice([0.02, 0.05, 0.1]))
    period = float(rng.choice([24, 50, 97.3, 200, 288, 500]))
    return _sine(rows, period) + sigma * rng.normal(size=rows), sigma


def stuck_sine(rng: Generator) -> Case:
    period = float(rng.choice([12, 20, 37.5, 50, 100, 200, 288, 500, 1000]))
    values = _sine(int(4000 + 3 * period), period)
    first = int(np.ceil(2 * (LEARNT + rng.integers(500)) / period) * period / 2)
    last = int(first + period / 2)
    values[first:last] = 0
    return Case(_with_noise(rng, values), ((first, last),), ((first, last + 100),))


def missing_spike(rng: Generator) -> Case:
    period = int(rng.choice([7, 20, 20, 33, 60, 150, 400]))
    values = (np.arange(4500 + period) % period == 3).astype(float)
    row = ((LEARNT + int(rng.integers(500))) // period + 1) * period + 3
    values[row] = 0
    return Case(_with_noise(rng, values), ((row, row + period - 1),), ((row, row + period + 60),))


def missing_daily_peak(rng: Generator) -> Case:
    period = int(rng.choice([24, 96, 144, 288, 1440]))
    day, spread, centre = (
        LEARNT // period + int(rng.integers(1, 4)),
        rng.choice([0.02, 0.05, 0.1]),
        rng.uniform(0.3, 0.7),
    )
    values = np.exp(-0.5 * ((np.arange((day + 3) * period + 300) % period / period - centre) / spread) ** 2)
    if rng.random() < 0.3:
        values = (values > 0.3).astype(float)
    values[day * period : (day + 1) * period] = 0
    peak = int((day + max(centre - 5 * spread, 0)) * period), int((day + centre + 1.5 * spread) * period) + 1
    return Case(
        _with_noise(rng, values), (peak,), ((day * period, (day + 1) * period + 40),), seconds=DAY // period
    )


def quiet_weekends(rng: Generator) -> Case:
    period = int(rng.choice([24, 48, 96, 288, 288, 1440]))
    days = np.arange(35 * period) / period
    shapes = (
        np.maximum(0, -np.cos(2 * np.pi * days)),
        abs(days % 1 - 0.54) < 0.17,
        1.5 + np.sin(2 * np.pi * days),
    )
    weekend = (days.astype(int) + rng.integers(7)) % 7 >= 5
    values = shapes[rng.integers(3)] * np.where(weekend, rng.choice([0, 0.2]), 1)
    return Case(_with_noise(rng, values), quiet_from=21 * period, seconds=DAY // period)


def step_after_constant(rng: Generator) -> Case:
    values = np.full(5600, rng.choice([0, 7.3, -1e6]))
    values[5000:] += rng.choice([-1, 1e-3, 250])
    return Case(values, ((5000, 5000),), quiet_from=0)


def level_shift(rng: Generator) -> Case:
    values, sigma = _ordinary(rng, 6000)
    row = LEARNT + int(rng.integers(1000))
    values[row:] += rng.choice([-1, 1]) * max(10 * sigma, np.ptp(values) * rng.choice([0.5, 1, 3]))
    return Case(values, ((row, row + PROMPT),), ((row, row + 100),))


def outage_twice(rng: Generator) -> Case:
    values, _ = _ordinary(rng, 6500)
    first, length = LEARNT + int(rng.integers(500)), int(rng.choice([1, 5, 20, 50, 100, 200]))
    level, starts = values.min() - np.ptp(values) * rng.choice([0.6, 1, 5]), (first, first + 2000)
    for row in starts:
        values[row : row + length] = level
    return Case(
        values,
        tuple((row, row + PROMPT) for row in starts),
        tuple((row, row + length + 100) for row in starts),
    )


def spike_after_outlier(rng: Generator) -> Case:
    values, sigma = _ordinary(rng, 5500)
    row = LEARNT + int(rng.integers(500))
    values[row] += 100 * np.ptp(values)
    values[row + 1000] += rng.choice([-10, 10]) * sigma
    return Case(values, ((row, row + PROMPT), (row + 1000, row + 1000 + PROMPT)), ((row, row + 100),))


def larger_anomaly_soon_after(rng: Generator) -> Case:
    values, _ = _ordinary(rng, 4000)
    row, size = LEARNT + int(rng.integers(500)), np.ptp(values) * rng.choice([1.3, 3, 10])
    values[row] += size
    values[row + 10] += size * rng.choice([-10, 6, 10, 100])
    return Case(values, ((row, row + PROMPT), (row + 10, row + 10 + PROMPT)), ((row, row + 150),))


def change_of_noise(rng: Generator) -> Case:
    values, row = rng.normal(size=4000), LEARNT + int(rng.integers(500))
    values[row : row + 200] *= rng.choice([0, 4])
    return Case(values, ((row, row + 60),), ((row, row + 260),))


def gaussian_noise(rng: Generator) -> Case:
    return Case(rng.normal(size=20_000), quiet_from=0)


def clean_sine(rng: Generator) -> Case:
    period = float(rng.choice([10, 24, 50, 77.7, 200, 288, 500, 1000, 1440]))
    return Case(_with_noise(rng, _sine(10_000, period)), quiet_from=0)


def steady_ramp(rng: Generator) -> Case:
    return Case(_with_noise(rng, np.arange(10_000) * rng.choice([-1, 0.001, 0.01, 1])), quiet_from=0)


UNEVENTFUL = (gaussian_noise, clean_sine, steady_ramp)
BEHAVIOURS: tuple[Callable[[Generator], Case], ...] = (
    stuck_sine,
    missing_spike,
    missing_daily_peak,
    quiet_weekends,
    step_after_constant,
    level_shift,
    outage_twice,
    spike_after_outlier,
    larger_anomaly_soon_after,
    change_of_noise,
    *UNEVENTFUL,
)


def is_right(case: Case, alarms: np.ndarray, uneventful: bool) -> bool:
    """Every alarm that is due, and no false one; on an uneventful stream, at most one in 5,000 rows."""
    found = all(alarms[first : last + 1].any() for first, last in case.due)
    return found and int((alarms & case.judged()).sum()) <= uneventful * len(alarms) // 5000
