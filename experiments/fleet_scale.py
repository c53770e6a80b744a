"""Memory and speed of a large fleet: the figures of docs/scaling.md."""

import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import psutil
import typer

from htmdet import Fleet

RNG = np.random.default_rng(0)


def metrics(keys: int, start: int, rows: int) -> tuple[np.ndarray, np.ndarray, pd.DatetimeIndex]:
    """Interleaved five-minute samples. Each key has its own daily cycle, under 1% to 100% noise."""
    key, row = np.tile(np.arange(keys), rows), np.repeat(np.arange(start, start + rows), keys)
    values = np.sin(2 * np.pi * row / 288 + key) + RNG.normal(0, np.geomspace(0.01, 1, 10)[key % 10])
    return key, values, pd.to_datetime(row * 300, unit="s", origin="2024-01-01")


def seconds(
    work: Callable[..., object], *arguments: object, clock: Callable[[], float] = time.process_time
) -> float:
    began = clock()
    work(*arguments)
    return clock() - began


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def update_each(fleet: Fleet, *columns: list[Any]) -> None:
    for key, value, timestamp in zip(*columns, strict=True):
        fleet.update(key, value, timestamp)


def show_speedup(keys: int, rows: int) -> None:
    table = metrics(keys, 0, rows)
    pairs = [
        [seconds(Fleet(threads=threads).run, *table, clock=time.perf_counter) for threads in (1, 2)]
        for _ in range(3)
    ]
    one, two = np.min(pairs, axis=0)
    print(
        f"run, {keys:,} new keys of {rows:,} rows: {one:.2f} s, on two threads {two:.2f} s: {one / two:.2f}x"
    )


def show_young(keys: int) -> Fleet:
    fleet, table, before = Fleet(max_keys=keys), metrics(keys, 0, 5), resident_bytes()
    taken = seconds(fleet.run, *table)
    print(f"a key of 5 rows: {(resident_bytes() - before) / keys / 1e3:.0f} kB, {taken / keys * 1e3:.2f} ms")
    return fleet


def show_memory(keys: int, ages: list[int]) -> Fleet:
    fleet, before, chunk = Fleet(max_keys=keys), resident_bytes(), 20  # a call's own memory is then small
    for start, stop in itertools.pairwise([0, *ages]):
        for at in range(start, stop, chunk):
            fleet.run(*metrics(keys, at, min(chunk, stop - at)))
        print(
            f"a key of {stop:,} rows: {(resident_bytes() - before) / keys / 1e3:.0f} kB, "
            f"of which {fleet.nbytes / keys / 1e3:.0f} kB are its arrays"
        )
    return fleet


def main(keys: int = 500, rows: int = 6000, threads: bool = True) -> None:
    """Every figure is for one key, so it scales to any number. Times are CPU times but for the threads'."""
    Fleet().run(*metrics(1, 0, 100))  # compile or load the kernels
    Fleet().update(0, 0.0)
    young = show_young(10_000)
    fleet = show_memory(keys, [rows // 3, rows])
    del young  # only now, or the others would fill its place unseen
    by_run = [seconds(fleet.run, *metrics(keys, rows + step, 1)) for step in range(5)]
    by_update = [
        seconds(update_each, fleet, *(column.tolist() for column in metrics(keys, rows + step, 1)))
        for step in range(5, 10)
    ]
    for name, times in ("run", by_run), ("update", by_update):
        print(f"one row for every key, by {name}: {median(times) / keys * 1e6:.1f} us a key")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fleet.htm")
        saving = seconds(fleet.save, path)
        del fleet
        print(
            f"saved: {path.stat().st_size / keys / 1e3:.0f} kB a key, {saving / keys * 1e3:.1f} ms to save, "
            f"{seconds(Fleet.load, path) / keys * 1e3:.1f} ms to load"
        )
    if threads:
        show_speedup(100, 2000)
        show_speedup(20, 20_000)


if __name__ == "__main__":
    typer.run(main)
