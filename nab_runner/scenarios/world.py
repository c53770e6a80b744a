"""A service's healthy load, drawn at random: the shape of its day and its week, its size and its noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from nab_runner.scenarios.noise import Noise, draw_noise, log_uniform

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
HOURS = np.arange(0, 24, 1 / 12)  # at which a day's shape is tabulated
WEEKENDS = ((5, 6), (5, 6), (5, 6), (4, 5), (6,), (0,), (2, 6), (4, 5, 6))  # Monday is 0


def _hours_from(hour: float) -> np.ndarray:
    return np.abs((HOURS - hour + 12) % 24 - 12)


def _hump(hour: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * (_hours_from(hour) / width) ** 2)


def _plateau(rng: Generator, edge_hours: float) -> np.ndarray:
    return np.clip((rng.uniform(4, 6) - _hours_from(rng.uniform(12, 14))) / edge_hours + 0.5, 0, 1)


def _humps(rng: Generator) -> np.ndarray:
    hours = np.linspace(8, 21, rng.integers(2, 5))
    humps = [rng.uniform(0.5, 1) * _hump(rng.normal(hour, 0.5), rng.uniform(0.8, 2)) for hour in hours]
    return np.sum(humps, axis=0)


SHAPES: dict[str, Callable[[Generator], np.ndarray]] = {
    "evening peak": lambda rng: (
        _hump(rng.uniform(19, 21.5), rng.uniform(1.5, 2.5)) + rng.uniform(0.2, 0.6) * _hump(13, 3.5)
    ),
    "square office hours": lambda rng: _plateau(rng, log_uniform(rng, 0.08, 0.7)),
    "office with lunch": lambda rng: _plateau(rng, 2.5) * (1 - rng.uniform(0.1, 0.4) * _hump(12.5, 0.7)),
    "sinusoid": lambda rng: np.cos(np.pi * _hours_from(rng.uniform(11, 18)) / 12),
    "several humps": _humps,
    "peak over midnight": lambda rng: _hump(rng.uniform(-1.5, 1.5), rng.uniform(2, 4)),
}


@dataclass(frozen=True, eq=False)
class World:
    shape: str
    weekday: np.ndarray  # at each of HOURS, from 0 to 1
    weekend: np.ndarray  # likewise, but it may be lower or higher
    weekend_days: tuple[int, ...]  # empty if all days are alike
    day_begins: float  # seconds after midnight at which a weekday becomes a weekend
    night: float  # the least load, as a share of a weekday's peak
    peak: float
    growth: float  # a share of the load, each day
    noise: Noise

    def __str__(self) -> str:
        week = f"weekends {self.weekend_days} at {self.weekend.max():.2f}" if self.weekend_days else "no week"
        share = self.noise.sigma(np.array(self.peak)) / self.peak
        return f"{self.shape}, night {self.night:.2f}, {week}, {self.noise.texture} noise of {share:.1%}"

    def is_weekend(self, seconds: np.ndarray) -> np.ndarray:
        """`seconds` count on the wall clock from a Monday's midnight."""
        return np.isin((seconds - self.day_begins) // DAY % 7, self.weekend_days)

    def activity(self, seconds: np.ndarray, weekend: np.ndarray | None = None) -> np.ndarray:
        """0 at the dead of night, and 1 at a weekday's peak."""
        hours = seconds % DAY / HOUR
        days = [np.interp(hours, HOURS, shape, period=24) for shape in (self.weekend, self.weekday)]
        return np.where(self.is_weekend(seconds) if weekend is None else weekend, *days)


def draw_world(rng: Generator, weekly: bool) -> World:
    shape = str(rng.choice(list(SHAPES)))
    away = rng.integers(len(HOURS)) if rng.random() < 0.25 else 0  # the stamps are not on the users' clock

    def draw_day(name: str) -> np.ndarray:
        day = np.roll(SHAPES[name](rng), away)
        return (day - day.min()) / np.ptp(day)

    weekday = draw_day(shape)
    weekend = weekday if rng.random() < 0.8 else draw_day("sinusoid")
    share = log_uniform(rng, 0.005, 0.08)
    counted = rng.random() < 0.17
    peak = share**-2 if counted else 10 ** rng.uniform(-2, 7)
    return World(
        shape,
        weekday,
        weekend * (rng.uniform(0, 0.85) if rng.random() < 0.75 else rng.uniform(1.15, 1.8)),
        WEEKENDS[rng.integers(len(WEEKENDS))] if weekly else (),
        day_begins=rng.choice([0, HOURS[weekday.argmin()] * HOUR]),
        night=log_uniform(rng, 0.01, 0.1) if rng.random() < 0.25 else rng.uniform(0.1, 0.7),
        peak=peak,
        growth=rng.uniform(-0.002, 0.005) if rng.random() < 0.3 else 0.0,
        noise=Noise("counts") if counted else draw_noise(rng, peak, share),
    )
