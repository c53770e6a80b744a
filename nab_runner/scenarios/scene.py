"""What a kind of case is built from: a world, a clock, and the means to state the right result.

Times are seconds from the midnight that ends the history, so faults come at positive times.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from nab_runner.scenarios.case import OPEN_SHARE, Case, Quiet
from nab_runner.scenarios.fairness import largest_mean, require, stand_out
from nab_runner.scenarios.world import DAY, HOUR, World

Period = tuple[float, float]  # from, and up to but not including
END = np.inf
PROMPT = 3  # rows within which a sudden fault must alarm
WEEKLY_SETTLING, DAILY_SETTLING = 15 * DAY, 5 * DAY  # after which a healthy stream must be quiet
ORDINARY_SIGMAS, ORDINARY_EXCESS = 5.0, 1.4  # noise in a quiet span stays within these, or this of its record
WRONG_SIGMAS = 3.0  # an open incident's rows lie further than this from the usual


class Scene:
    def __init__(self, rng: Generator, world: World, step: int, history: float, days: float) -> None:
        self.rng, self.world, self.step = rng, world, step
        self.noise = world.noise
        self.origin = pd.Timestamp("2019-01-01") + pd.Timedelta(days=int(rng.integers(2200)))
        self.time = np.arange(-(history * DAY // step), days * DAY / step) * step
        self.time += rng.integers(step) if rng.random() < 0.3 else 0
        if rng.random() < 0.25:
            self.time = self.time[rng.random(len(self.time)) > rng.uniform(0.002, 0.05)]
        self.jitter = min(rng.uniform(0.01, 0.2) * step, 30) if rng.random() < 0.25 else 0.0
        self.settled = self.time[0] + (WEEKLY_SETTLING if world.weekend_days else DAILY_SETTLING)

    def in_week(self, time: np.ndarray) -> np.ndarray:
        return time + self.origin.day_of_week * DAY

    def activity(self) -> np.ndarray:
        return self.world.activity(self.in_week(self.time))

    def load(self, activity: np.ndarray | None = None) -> np.ndarray:
        """The healthy mean of each row."""
        world = self.world
        growth = np.exp(world.growth * self.time / DAY * min(1, 60 * DAY / np.ptp(self.time)))
        activity = self.activity() if activity is None else activity
        return world.peak * growth * (world.night + (1 - world.night) * activity)

    def flat(self, level: float) -> np.ndarray:
        return np.full(len(self.time), level)

    def during(self, start: float, end: float) -> np.ndarray:
        return (self.time >= start) & (self.time < end)

    def ramp(self, start: float, end: float) -> np.ndarray:
        return np.clip((self.time - start) / (end - start), 0, 1)

    def duration(self, least: float, most: float, rows: int = 1) -> float:
        return max(self.rng.uniform(least, most), rows * self.step)

    def moment(self, length: float = 0) -> float:
        """A time on the first day after the history; mostly one from which the service stays busy."""
        starts = self.rng.uniform(0, DAY, self.rng.choice([1, 3, 12]))
        stretches = starts[:, None] + np.linspace(0, length, 9)
        return starts[self.world.activity(self.in_week(stretches)).min(axis=1).argmax()]

    def after(self, time: float, rows: int) -> float:
        """The time by which so many more rows have come."""
        row = np.searchsorted(self.time, time) + rows
        return self.time[row] if row < len(self.time) else END

    def promptly(self, time: float) -> Period:
        return time, self.after(time, PROMPT)

    def recovered(self, time: float) -> float:
        """By when an incident whose fault ends at `time` must have closed."""
        return max(time + HOUR, self.after(time, PROMPT))

    def measure(self, mean: np.ndarray) -> np.ndarray:
        return self.noise.measure(self.rng, mean, self.time)

    def rows(self, start: float, end: float) -> slice:
        first, stop = np.searchsorted(self.time, [start, end]).tolist()
        return slice(first, stop)

    def case(
        self,
        usual: np.ndarray,
        mean: np.ndarray | None = None,
        *,
        values: np.ndarray | None = None,
        sigma: np.ndarray | None = None,
        faulty: np.ndarray | None = None,
        due: Sequence[Period] = (),
        quiet: Sequence[tuple[float, float, int]] = (),
        open: Sequence[Period] = (),
        closed: Sequence[Period] = (),
        allowed: int = 1,
    ) -> Case:
        """Values scatter about `mean`, which is `usual` with the faults put in.

        From the time that it has settled to its first fault, the stream may raise `allowed` alarms.
        """
        mean = usual if mean is None else mean
        faulty = mean != usual if faulty is None else faulty
        quiet = [*quiet, (self.settled, self.time[faulty].min(initial=END), allowed)]
        stamps = self.time + self.jitter * self.rng.uniform(-1, 1, len(self.time))
        case = Case(
            f"every {self.step} s, {self.world}",
            self.measure(mean) if values is None else values,
            self.origin + pd.TimedeltaIndex((stamps * 1000).astype("m8[ms]")).as_unit("ns"),
            faulty,
            usual,
            self.noise.sigma(usual) if sigma is None else sigma,
            due=tuple(self.rows(*period) for period in due),
            quiet=tuple(Quiet(self.rows(start, end), most) for start, end, most in quiet if start < end),
            open=tuple(self.rows(*period) for period in open),
            closed=tuple(self.rows(*period) for period in closed),
        )
        _require_fair(case)
        return case


def _require_fair(case: Case) -> None:
    require(all(rows.start < rows.stop for rows in (*case.due, *case.open, *case.closed)))
    residuals = (case.values - case.usual) / case.sigma
    noise = np.where(case.faulty, 0, residuals)
    for rows, _ in case.quiet:
        record = largest_mean(noise[: rows.start], 1)
        require(largest_mean(noise[rows], 1) <= max(ORDINARY_SIGMAS, ORDINARY_EXCESS * record))
    require(all(np.mean(np.abs(residuals[rows]) > WRONG_SIGMAS) >= OPEN_SHARE for rows in case.open))
    require(stand_out(residuals, ~case.faulty, case.due))
