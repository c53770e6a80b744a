"""Size of the default detector's state, and whether it slows with age: the figures of docs/state.md.

With $HTMDET_DATA set, it also measures every stream of the corpora there.
"""

import os
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from htmdet import Detector
from nab_runner import load_corpus

BLOCK, BLOCKS = 100_000, 10


def show_corpus(folder: Path) -> None:
    sizes = []
    for stream in load_corpus(folder).streams:
        detector = Detector()
        detector.run(stream.values, stream.times)
        sizes.append(len(detector.to_bytes()) / 1000)
    print(f"{folder.name} ({len(sizes)}): median {np.median(sizes):.0f} kB, most {max(sizes):.0f} kB")


def show_million(name: str, values: np.ndarray) -> None:
    detector, seconds = Detector(), []
    times = pd.date_range("2020-01-01", periods=len(values), freq="min")
    for start in range(0, len(values), BLOCK):
        began = time.process_time()
        detector.run(values[start : start + BLOCK], times[start : start + BLOCK])
        seconds.append(time.process_time() - began)
    data = detector.to_bytes()
    saving = min(timeit.repeat(detector.to_bytes, number=1, repeat=9))
    loading = min(timeit.repeat(lambda: Detector.from_bytes(data), number=1, repeat=9))
    print(
        f"{name}, {len(values):,} rows: {len(data) / 1000:.0f} kB saved, "
        f"{detector.nbytes / 1000:.0f} kB in memory; last / second block {seconds[-1] / seconds[1]:.2f}; "
        f"to_bytes {saving * 1000:.1f} ms, from_bytes {loading * 1000:.1f} ms"
    )


def main() -> None:
    rng, rows = np.random.default_rng(0), BLOCK * BLOCKS
    show_million("Gaussian noise", rng.normal(size=rows))
    show_million("uniform noise", rng.random(rows))
    show_million("a random walk", rng.normal(size=rows).cumsum())
    if data := os.environ.get("HTMDET_DATA"):
        for corpus in "nab", "cloud", "kpi", "servers":
            show_corpus(Path(data, corpus))


if __name__ == "__main__":
    main()
