"""How MultiDetector's false alarms, time and state grow with the number of channels. CPU time, one core."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from htmdet import Detector, MultiDetector

ROWS, UPDATES, COUNTED_ROWS = 3000, 512, 10_000
random = np.random.default_rng(0)


def waves(rows: int, channels: int, periods: Any) -> np.ndarray:
    return np.sin(np.arange(rows)[:, None] / periods) + random.normal(0, 0.1, (rows, channels))


STREAMS: dict[str, Callable[[int, int], np.ndarray]] = {
    "noise": lambda rows, channels: random.normal(size=(rows, channels)),
    "heavy tails": lambda rows, channels: random.standard_t(3, (rows, channels)),
    "own waves": lambda rows, channels: waves(rows, channels, random.uniform(5, 50, channels)),
    "one wave": lambda rows, channels: waves(rows, channels, 40),
}
MOST_COUNTED = 64  # channels for which alarms are counted on every kind of stream


def microseconds(call: Callable[..., Any], arguments: list[Any]) -> float:
    started = time.process_time()
    for argument in arguments:
        call(argument)
    return (time.process_time() - started) * 1e6


def timings(channels: int) -> dict[str, float]:
    """On "one wave", where every channel has a relation to fit. The best of a few, where that is quick."""
    table, tries = STREAMS["one wave"](ROWS + UPDATES, channels), []
    rows, column = [dict(enumerate(row)) for row in table[ROWS:].tolist()], table[:, 0]
    for _ in range(min(5, max(1, 128 // channels))):
        multi, single = MultiDetector(range(channels)), Detector()
        tries.append(
            {
                "run, us a value": microseconds(multi.run, [table[:ROWS]]) / ROWS / channels,
                "Detector.run": microseconds(single.run, [column[:ROWS]]) / ROWS,
                "update, us a value": microseconds(multi.update, rows) / UPDATES / channels,
                "Detector.update": microseconds(single.update, column[ROWS:].tolist()) / UPDATES,
                "memory, kB a channel": multi.nbytes / channels / 1000,
            }
        )
    return {name: min(each[name] for each in tries) for name in tries[0]}


def false_alarms(channels: int) -> dict[str, float]:
    repeats = max(1, 16 // channels)
    return {
        f"alarms in 10,000 rows: {name}": float(
            np.mean(
                [MultiDetector().run(make(COUNTED_ROWS, channels))["alarm"].sum() for _ in range(repeats)]
            )
        )
        for name, make in STREAMS.items()
        if channels <= MOST_COUNTED
    }


def main() -> None:
    warm = MultiDetector()
    warm.run(STREAMS["one wave"](ROWS, 2))  # compile
    warm.update({0: 1.0})
    counts = [int(each) for each in sys.argv[1:]] or [1, 4, 16, 64, 2000]
    print(
        pd.DataFrame({channels: false_alarms(channels) | timings(channels) for channels in counts}).round(1)
    )


if __name__ == "__main__":
    main()
