"""Faults put into quiet stretches of real series."""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.errors import ConfigError
from nab_runner.corpus import Corpus, Stream
from nab_runner.scenarios.case import OPEN_SHARE, Case
from nab_runner.scenarios.fairness import first_fair, require, stand_out
from nab_runner.scenarios.noise import log_uniform
from nab_runner.scenarios.scene import PROMPT

EARLIER_DAYS = 5  # whose median at the same time stands for the usual value
LEAST_HISTORY = 500  # rows
CALM = 0.995  # a stretch is quiet if it is no odder than this quantile of the unlabelled rows


class Fault(NamedTuple):
    # From the generator, the healthy values of the stretch, and the series' typical size.
    change: Callable[[Generator, np.ndarray, float], np.ndarray]
    hours: tuple[float, float]
    least_rows: int
    sudden: bool = True
    recovers: bool = True


def _either_way(rng: Generator) -> float:
    return rng.uniform(0.1, 0.5) if rng.random() < 0.5 else rng.uniform(1.6, 4)


def _slide(rng: Generator, values: np.ndarray, size: float) -> np.ndarray:
    return values * (1 + (_either_way(rng) - 1) * np.minimum(np.linspace(0, 2, len(values)), 1))


FAULTS = {
    "outage": Fault(lambda rng, values, size: 0 * values, (0.25, 6), 4),
    "surge": Fault(lambda rng, values, size: values + log_uniform(rng, 0.5, 5) * size, (0.25, 4), 4),
    "slide": Fault(_slide, (2, 8), 8, sudden=False, recovers=False),
    "stuck": Fault(lambda rng, values, size: np.full_like(values, values[0]), (3, 10), 12, sudden=False),
    "shift": Fault(lambda rng, values, size: values * _either_way(rng), (6, 24), 12, recovers=False),
    "spike": Fault(lambda rng, values, size: values + log_uniform(rng, 1, 10) * size, (0, 0), 1),
}


def inject(corpus: Corpus, fault: str, seed: int) -> Case:
    """A series of the corpus, up to a little past one of FAULTS that is plain to see in it.

    The series' own windows count as `faulty` too. It may hold oddities that nobody labelled, so the case
    has no `quiet` spans.
    """
    if fault not in FAULTS:
        raise ConfigError(f"there is no fault {fault!r}; choose from {', '.join(FAULTS)}")
    rng = np.random.default_rng([seed, zlib.crc32(fault.encode())])
    return first_fair(
        lambda: _draw(rng, corpus.streams[rng.integers(len(corpus.streams))], fault),
        f"{fault} in {corpus.name}",
    )


def _draw(rng: Generator, stream: Stream, name: str) -> Case:
    fault, (usual, day) = FAULTS[name], _usual(stream)
    length = max(round(rng.uniform(*fault.hours) * day / 24), fault.least_rows)
    settling = max(day // 24, PROMPT)
    tail = 3 * settling if fault.recovers else 0
    earliest, latest = max(LEAST_HISTORY, 3 * day, len(usual) // 3), len(usual) - length - tail
    require(earliest < latest)
    start = int(rng.integers(earliest, latest))
    end, rows = start + length, start + length + tail
    values, faulty, usual = stream.values[:rows].copy(), stream.labels[:rows], usual[:rows]
    around = slice(start - 3 * settling, rows)
    require(not faulty[around].any() and not np.isnan(values[around] + usual[around]).any())
    healthy = ~faulty & ~np.isnan(values + usual)
    oddity = np.abs(values - usual)
    bar = np.quantile(oddity[healthy], CALM)
    require(oddity[around].max() <= bar)

    size = max(np.ptp(np.quantile(values[healthy], [0.01, 0.99])), abs(values[start]))
    values[start:end] = fault.change(rng, values[start:end], size)
    faulty[start:end], healthy[start:end] = True, False
    due = slice(start, min(start + PROMPT, end) if fault.sudden else end)
    require(stand_out(values - usual, healthy, [due]))
    held = slice(start + PROMPT - 1, min(end, start + day // 4))
    stays_wrong = fault.sudden and held.start < held.stop
    stays_wrong = stays_wrong and np.mean(np.abs(values - usual)[held] > 2 * bar) >= OPEN_SHARE
    wall = stream.times.wall[:rows]
    return Case(
        f"{name} at row {start} of {stream.name}",
        values,
        None if wall[0] == NO_TIME else pd.DatetimeIndex(wall.view("M8[ns]")),
        faulty,
        usual=np.full(rows, np.nan),
        sigma=np.full(rows, np.nan),
        due=(due,),
        open=(held,) if stays_wrong else (),
        closed=(slice(end + settling, rows),) if fault.recovers else (),
    )


@lru_cache(256)
def _usual(stream: Stream) -> tuple[np.ndarray, int]:
    """What a reader of the chart would expect of each row, and the rows in a day."""
    wall, series = stream.times.wall, pd.Series(stream.values)
    step = np.median(np.diff(wall)) if wall[0] != NO_TIME and len(wall) > 1 else 0
    if step <= 0:  # then faults last as many rows as they would at five-minute steps
        return np.full(len(series), series.median()), 288
    day = max(round(DAY / step), 1)
    earlier = pd.concat([series.shift(day * back) for back in range(1, EARLIER_DAYS + 1)], axis=1)
    return earlier.median(axis=1).to_numpy(), day
