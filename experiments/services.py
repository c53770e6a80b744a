"""MultiDetector on generated services of 2 to 200 metrics, against a Detector on each metric alone.

It counts alarms while the service is healthy, and then the faults caught in one metric. A number on the
command line gives other services.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet import Detector, MultiDetector

WIDTHS = (2, 2, 3, 3, 4, 4, 6, 6, 8, 8, 12, 12, 20, 20, 32, 64, 200)
STEPS = ("5min", "15min", "2min", "1h", "5min", "10min")
ROWS, LEARNT, FAULT_ROWS, FAULTS_EACH = 5000, 1500, 30, 6
Random = np.random.Generator


class Service(NamedTuple):
    random: Random
    hours: np.ndarray  # since a Monday's midnight
    load: np.ndarray  # about 1 at the daily peak


def wander(random: Random, rows: float) -> np.ndarray:
    """Of unit variance, and forgetting in about so many rows."""
    noise = pd.Series(np.append(0, random.normal(size=ROWS - 1)))
    return noise.ewm(alpha=1 / rows, adjust=False).mean().to_numpy() * np.sqrt(2 * rows - 1)


def counter(service: Service) -> np.ndarray:
    total, restart = METRICS["requests"](service).cumsum(), int(service.random.integers(2 * ROWS))
    return total - total[min(restart, ROWS - 1)] * (np.arange(ROWS) > restart)


METRICS: dict[str, Callable[[Service], np.ndarray]] = {
    "requests": lambda s: s.random.poisson(s.load * 10 ** s.random.uniform(1.5, 4)),
    "bytes": lambda s: 1e6 * s.load * s.random.lognormal(0, s.random.uniform(0.02, 0.2), ROWS),
    "cpu": lambda s: 5 + 80 * np.tanh(s.load) + s.random.normal(0, s.random.uniform(0.5, 3), ROWS),
    "queue": lambda s: s.random.poisson(1 + 20 * np.roll(s.load, 2) ** 3),
    "latency": lambda s: (50 + 30 * s.load) * s.random.lognormal(0, s.random.uniform(0.05, 0.5), ROWS),
    "slowest": lambda s: 100 + 20 * s.random.pareto(s.random.uniform(2, 4), ROWS),
    "errors": lambda s: s.random.poisson(s.load * 10 ** s.random.uniform(-2, 0.5)),
    "retries": lambda s: (s.random.random(ROWS) < 0.02) * s.random.geometric(0.2, ROWS),
    "counter": counter,
    "heap": lambda s: 200 + (s.load + 1).cumsum() % s.random.uniform(30, 300) + s.random.normal(size=ROWS),
    "temperature": lambda s: np.round(40 + wander(s.random, 100) + s.random.normal(0, 0.2, ROWS), 1),
    "offset": lambda s: s.random.standard_t(s.random.choice([3, 5, 30]), ROWS),
    "backup": lambda s: 30 * ((s.hours - s.random.integers(24)) % 24 < 1) + s.random.gamma(4, 0.5, ROWS),
    "replicas": lambda s: np.full(ROWS, 3),
}
# From the metric's next rows and the range that holds nearly all its earlier ones, to the faulty rows.
FAULTS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "spike": lambda rows, width: rows + 3 * width * (np.arange(len(rows)) < 2),
    "step": lambda rows, width: rows + width,
    "small step": lambda rows, width: rows + width / 3,
    "stuck at 0": lambda rows, _: 0 * rows,
}


def make_service(width: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng([width, seed])
    times = pd.date_range("2024-01-01", periods=ROWS, freq=STEPS[seed % len(STEPS)])
    hours = np.asarray((times - times[0]) / pd.Timedelta("1h"))
    day = np.exp(random.uniform(0.3, 1.2) * (np.cos((hours - random.uniform(11, 16)) * np.pi / 12) - 1))
    week = np.where(times.day_of_week >= 5, random.choice([1, 0.8, 0.5]), 1)
    service = Service(random, hours, day * week * np.exp(random.uniform(0.01, 0.08) * wander(random, 20)))
    kinds = random.choice([*METRICS, *["requests", "bytes", "cpu"] * 2], width)
    table = pd.DataFrame({f"{kind} {at}": METRICS[kind](service) for at, kind in enumerate(kinds)}, times)
    starts = random.integers(ROWS // 2, size=width) * (random.random(width) < 0.1)
    return table.mask((np.arange(ROWS)[:, None] < starts) | (random.random(table.shape) < 0.002))


def faults(table: pd.DataFrame, seed: int) -> Iterator[tuple[int, str, dict[str, pd.DataFrame]]]:
    """The row, the metric and, for each kind of fault, the rows from there."""
    random = np.random.default_rng(seed)
    for start in np.sort(random.integers(ROWS * 3 // 5, ROWS - FAULT_ROWS, FAULTS_EACH)):
        rows, metric = table[start : start + FAULT_ROWS], random.choice(table.columns)
        width = np.ptp(table[metric][:start].quantile([0.001, 0.999]).to_numpy()) or 1.0
        wrong = {name: fault(rows[metric].to_numpy(), width) for name, fault in FAULTS.items()}
        yield start, metric, {name: rows.assign(**{metric: values}) for name, values in wrong.items()}


def trial(table: pd.DataFrame, seed: int) -> dict[tuple[str, str], Any]:
    multi, found, learnt, caught = MultiDetector(table.columns), [], 0, []
    for start, metric, kinds in faults(table, seed):
        found.append(multi.run(table[learnt:start])["alarm"])
        learnt, single = start, Detector()
        single.run(table[metric][:start])
        for rows in kinds.values():
            blamed = multi.copy().run(rows).query("alarm")["channel"]
            caught.append((metric in set(blamed), single.copy().run(rows[metric])["alarm"].any()))
    by_all, by_one = 100 * np.array(caught).mean(axis=0)
    together = pd.concat([*found, multi.run(table[learnt:])["alarm"]])[LEARNT:]
    alone = np.array([Detector().run(table[metric])["alarm"][LEARNT:].mean() for metric in table]) * 1e4
    return {
        ("alarms in 10,000 rows", "together"): together.mean() * 1e4,
        ("alarms in 10,000 rows", "one metric"): alone.mean(),
        ("alarms in 10,000 rows", "all apart"): alone.sum(),
        ("% of faults caught", "together"): by_all,
        ("% of faults caught", "alone"): by_one,
    }


def main() -> None:
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    trials = [trial(make_service(width, seed), seed) for seed, width in enumerate(WIDTHS, first)]
    table = pd.DataFrame(trials, WIDTHS, pd.MultiIndex.from_tuples(trials[0]))
    sizes = pd.cut(
        table.index.to_series(), [1, 4, 12, 32, 200], labels=["2 to 4", "6 to 12", "20 to 32", "64, 200"]
    )
    print(table.groupby(sizes, observed=True).mean().round(1).to_string())


if __name__ == "__main__":
    main()
