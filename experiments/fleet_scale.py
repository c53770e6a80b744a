"""Memory and speed of a large fleet: the figures of docs/scaling.md."""

import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import typer

from htmdet import Fleet

RNG = np.random.default_rng(0)


def metrics(keys: int, start: int, rows: int) -> tuple[np.ndarray, np.ndarray, pd.DatetimeIndex]:
    """Interleaved five-minute samples. Each key has its own daily cycle, under 1% to 100% noise."""
    key, row = np.tile(np.arange(keys), rows), np.repeat(np.arange(start, start + rows), keys)
    values = np.sin(2 * np.pi * row / 288 + key) + RNG.normal(0, np.geomspace(0.01, 1, 10)[key % 10])
    return key, values, pd.to_datetime(row * 300, unit="s", origin="2024-01-01")


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def update_each(fleet: Fleet, *columns: list[Any]) -> None:
    for key, value, timestamp in zip(*columns, strict=True):
        fleet.update(key, value, timestamp)


def show_speedup(keys: int, rows: int) -> None:
    table = metrics(keys, 0, rows)
    pairs = [[seconds(Fleet(threads=threads).run, *table) for threads in (1, 2)] for _ in range(3)]
    one, two = np.min(pairs, axis=0)
    print(
        f"run, {keys:,} new keys of {rows:,} rows: {one:.2f} s, on two threads {two:.2f} s: {one / two:.2f}x"
    )


def main(keys: int = 10_000, rows: int = 2000) -> None:
    Fleet().run(*metrics(1, 0, 100))  # compile or load both kernels
    Fleet().update(0, 0.0)
    show_speedup(100, 2000)
    show_speedup(20, 20_000)

    fleet, chunk = Fleet(max_keys=keys), 250
    learning = sum(
        seconds(fleet.run, *metrics(keys, at, min(chunk, rows - at))) for at in range(0, rows, chunk)
    )
    print(f"learn {rows:,} rows for each of {keys:,} keys: {learning:.1f} s")
    by_run = [seconds(fleet.run, *metrics(keys, rows + step, 1)) for step in range(5)]
    by_update = [
        seconds(update_each, fleet, *(column.tolist() for column in metrics(keys, rows + step, 1)))
        for step in range(5, 10)
    ]
    for name, times in ("run", by_run), ("update", by_update):
        print(f"one row for every key, by {name}: median {median(times):.3f} s, slowest {max(times):.3f} s")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fleet.htm")
        print(f"save: {seconds(fleet.save, path):.1f} s, {path.stat().st_size / 1e6:,.0f} MB")
        print(
            f"peak memory of the process: {peak_gigabytes():.2f} GB; Fleet.nbytes {fleet.nbytes / 1e9:.2f} GB"
        )
        del fleet
        print(f"load: {seconds(Fleet.load, path):.1f} s")


if __name__ == "__main__":
    typer.run(main)
