"""How MultiDetector's false alarms, time and state grow with the number of channels. CPU time, one core."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from htmdet import Detector, MultiDetector

ROWS = 10_000
random = np.random.default_rng(0)
CLOCK = np.arange(ROWS)[:, None]
STREAMS: dict[str, Callable[[int], np.ndarray]] = {
    "noise": lambda channels: random.normal(size=(ROWS, channels)),
    "heavy tails": lambda channels: random.standard_t(3, (ROWS, channels)),
    "own waves": lambda channels: (
        np.sin(CLOCK / random.uniform(5, 50, channels)) + 0.1 * STREAMS["noise"](channels)
    ),
    "one wave": lambda channels: np.sin(CLOCK / 40) + 0.1 * STREAMS["noise"](channels),
}


def measure(channels: int) -> dict[str, float]:
    figures, seconds = {}, {"run": 0.0, "Detector": 0.0}
    repeats = max(1, 8 // channels)
    for name, make in STREAMS.items():
        alarms = 0
        for _ in range(repeats):
            table, detector = make(channels), MultiDetector(range(channels))
            started = time.process_time()
            alarms += detector.run(table)["alarm"].sum()
            between = time.process_time()
            Detector().run(table[:, 0])
            seconds["run"] += (between - started) / channels
            seconds["Detector"] += time.process_time() - between
        figures[f"alarms: {name}"] = alarms / repeats
    figures |= {f"{name} us": each / (ROWS * repeats * len(STREAMS)) * 1e6 for name, each in seconds.items()}
    rows = [dict(enumerate(row)) for row in table[:512].tolist()]
    started = time.process_time()
    for row in rows:
        detector.update(row)
    figures["update us"] = (time.process_time() - started) / len(rows) / channels * 1e6
    return figures | {"saved kB": len(detector.to_bytes()) / channels / 1000}


def main() -> None:
    MultiDetector([0, 1]).run(STREAMS["one wave"](2))  # compile
    MultiDetector([0]).update({0: 1.0})
    print(f"Alarms in {ROWS:,} rows; time for each row of each channel; state for each channel")
    print(pd.DataFrame({channels: measure(channels) for channels in (1, 4, 16, 64)}).round(1))


if __name__ == "__main__":
    main()
