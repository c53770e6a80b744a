"""The tables of docs/speed.md: every feature on four made-up streams, at two sizes.

python experiments/timings.py [throughput] [latency] [start-up]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from detect_speed import DETECT, cost, minutes, write_input

import nab_runner
from htmdet import Detector, Fleet, MultiDetector
from htmdet.cli import app
from htmdet.evaluate import budget_threshold, dynamic_threshold, evaluate
from htmdet.evaluate.nab import NabScorer

USUAL, CHANNELS, KEYS = 10_000, 4, 10
STREAMS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "noise": lambda random, rows: random.normal(100, 10, rows),
    "constant": lambda random, rows: np.full(rows, 42.0),
    "heavy tails": lambda random, rows: random.standard_cauchy(rows),
    "steady growth": lambda random, rows: np.arange(rows) + random.normal(0, 1, rows),
}
FORMATS = {
    "csv": "CSV",
    "tsv": "TSV",
    "german": "CSV with decimal commas, day first",
    "shuffled": "shuffled CSV",
    "jsonl": "JSON Lines",
    "parquet": "Parquet",
}


def make_stream(name: str, rows: int) -> np.ndarray:
    return STREAMS[name](np.random.default_rng(0), rows).round(3)


def command(*words: str) -> None:
    """`htmdet` in this process, which leaves start-up out."""
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        app(words, standalone_mode=False)


def detect(source: str, *options: str) -> None:
    command("detect", source, "--out", "scores.csv", *options)


def detect_from_pipe(source: str) -> None:
    with subprocess.Popen(["cat", source], stdout=subprocess.PIPE) as feeder:
        assert feeder.stdout
        detect(f"/dev/fd/{feeder.stdout.fileno()}")


def update_each(update: Callable[..., object], *columns: list) -> None:
    for row in zip(*columns, strict=True):
        update(*row)


def features(values: np.ndarray) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each piece of work to time. What comes between the yields is preparation, and is not timed."""
    rows, times, detector = len(values), minutes(len(values)), Detector()
    numbers, moments = values.tolist(), times.to_pydatetime().tolist()
    yield "`Detector.run`", lambda: Detector().run(values, times)
    yield "`Detector.update`", lambda: update_each(Detector().update, numbers, moments)

    table, multi = values.reshape(CHANNELS, -1).T, partial(MultiDetector, range(CHANNELS))
    records, shared = [dict(enumerate(row)) for row in table.tolist()], slice(len(table))
    yield "`MultiDetector.run`", lambda: multi().run(table, times[shared])
    yield "`MultiDetector.update`", lambda: update_each(multi().update, records, moments[shared])

    keys = [f"host {row % KEYS}" for row in range(rows)]
    yield "`Fleet.run`", lambda: Fleet().run(keys, values, times)
    yield "`Fleet.update`", lambda: update_each(Fleet().update, keys, numbers, moments)

    for shape, title in FORMATS.items():
        write_input(shape, values, shape)
        yield f"`detect`, {title}", partial(detect, shape)
    yield "`detect`, CSV from a pipe", partial(detect_from_pipe, "csv")
    yield "`detect`, JSON Lines from a pipe", partial(detect_from_pipe, "jsonl")
    yield "`detect --report`, CSV", partial(detect, "csv", "--report", "report.html")

    result = detector.run(values, times)
    scores, alarms = result["score"].to_numpy(), result["alarm"].to_numpy()
    events = [(start, start + 50) for start in range(900, rows, 1000)]
    ranges = [f"--range={start}..{end}" for start, end in events]
    yield "`save`, then `load`", lambda: save_and_load(detector)
    yield "`evaluate`", lambda: evaluate(alarms, events, times)
    yield "`htmdet evaluate`", lambda: command("evaluate", "scores.csv", *ranges)
    yield "`budget_threshold`", lambda: budget_threshold(scores, 0.01, merge=5)
    yield "`dynamic_threshold`", lambda: dynamic_threshold(scores)
    yield "`NabScorer.best`", lambda: NabScorer([(rows, events)]).best([scores])

    write_corpus(values, [[str(times[row]) for row in event] for event in events])
    plan = {"seeds": 1, "grid": {"alarm.refractory": [10]}}
    yield "`nab_runner.run`", lambda: nab_runner.run("default", "corpus", jobs=1)["standard"]
    yield "`nab_runner.sweep`, 2 variants", lambda: nab_runner.sweep(plan, "corpus", "sweep", jobs=1)


def save_and_load(detector: Detector) -> None:
    detector.save("state.htm")
    Detector.load("state.htm")


def write_corpus(values: np.ndarray, windows: list[list[str]]) -> None:
    for folder in "corpus/data/made", "corpus/labels":
        os.makedirs(folder)
    write_input("csv", values, "corpus/data/made/up.csv")
    Path("corpus/labels/combined_windows.json").write_text(json.dumps({"made/up.csv": windows}))


def microseconds_each(values: np.ndarray) -> dict[str, float]:
    figures = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, work in features(values):
            started = time.process_time()
            work()
            figures[name] = 1e6 * (time.process_time() - started) / len(values)
    return figures


def show_table(header: list[str], rows: list[list[str]]) -> None:
    print(*(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), "", sep="\n")


def throughput() -> None:
    microseconds_each(make_stream("noise", 2000))  # imports, and compiles or loads the kernels
    sizes = [[microseconds_each(make_stream(name, rows)) for rows in (USUAL, 10 * USUAL)] for name in STREAMS]
    show_table(
        [f"µs a value, of {USUAL:,} / {10 * USUAL:,}", *STREAMS],
        [[name, *(f"{few[name]:.2f} / {many[name]:.2f}" for few, many in sizes)] for name in sizes[0][0]],
    )


def update_waits(values: np.ndarray) -> np.ndarray:
    detector, waits = Detector(), np.empty(len(values))
    for row, (value, moment) in enumerate(zip(values, minutes(len(values)).to_pydatetime(), strict=True)):
        started = time.thread_time()
        detector.update(value, moment)
        waits[row] = time.thread_time() - started
    return waits


def latency() -> None:
    Detector().update(0.0)
    waits = [1e6 * update_waits(make_stream(name, 1_000_000)) for name in STREAMS]
    shares = {"median": 0.5, "99.9th percentile": 0.999, "slowest": 1.0}
    show_table(
        ["µs for one `update`, of a million", *STREAMS],
        [[name, *(f"{np.quantile(each, share):,.0f}" for each in waits)] for name, share in shares.items()],
    )


def answer_time(path: Path) -> float:
    header, first, *lines = path.read_bytes().splitlines(keepends=True)
    waits = []
    with subprocess.Popen(
        [*DETECT, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdin and process.stdout
        for text in (header + first, b"", *lines):
            started = time.perf_counter()
            process.stdin.write(text)
            process.stdin.flush()
            process.stdout.readline()
            waits.append(time.perf_counter() - started)
    return sorted(waits)[len(waits) // 2]


def start_up() -> None:
    def seconds(words: list[str], runs: int = 3) -> str:
        return f"{median(cost(words).seconds for _ in range(runs)):.1f} s"

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.csv")
        write_input("csv", make_stream("noise", USUAL), path)
        detect_file = ["env", f"NUMBA_CACHE_DIR={folder}", *DETECT, str(path)]
        rows = [
            [f"the first `htmdet detect` of {USUAL:,} rows, which compiles", seconds(detect_file, runs=1)],
            ["each later one", seconds(detect_file)],
            ["importing numba and pandas alone", seconds([sys.executable, "-c", "import numba, pandas"])],
            ["`htmdet detect --help`", seconds([*DETECT, "--help"])],
        ]
        write_input("csv", make_stream("noise", 1000), path)
        rows.append(["from a line in a live pipe to its answer", f"{1e3 * answer_time(path):.1f} ms"])
    show_table(["waiting for", "median"], rows)


if __name__ == "__main__":
    TABLES = {"throughput": throughput, "latency": latency, "start-up": start_up}
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
