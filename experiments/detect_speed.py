"""Time and memory of `htmdet detect`, beside `Detector.run` on the same rows.

python experiments/detect_speed.py [ROWS [SHAPE...]]
Shapes: csv (the default), newest-first, shuffled, german, tsv, jsonl, parquet, pipe, report, state.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

DETECT = [sys.executable, "-m", "htmdet", "detect"]


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def cost(command: list[str], source: Path | None = None) -> Cost:
    started = time.perf_counter()
    with open(source or os.devnull) as stdin:
        process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def prepare(shape: str, rows: int, path: str) -> None:
    """Runs in a process of its own, because a child's peak memory starts at its parent's."""
    import numpy as np

    from htmdet import Detector

    noise = np.random.default_rng(0).normal(0, 15, rows)
    values = (500 + 200 * np.sin(np.arange(rows) * 2 * np.pi / 1440) + noise).round(2)
    if shape != "run":
        return write_input(shape, values, path)
    times = minutes(rows)
    Detector().run(values[:100], times[:100])
    started = time.process_time()
    Detector().run(values, times)
    Path(path).write_text(str(time.process_time() - started))


def minutes(rows: int) -> Any:
    import pandas as pd

    return pd.date_range("2005-01-01", periods=rows, freq="min", unit="s")


def write_input(shape: str, values: Any, path: str | Path) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv, parquet

    steps = np.arange(len(values))
    orders = {"newest-first": steps[::-1], "shuffled": np.random.default_rng(0).permutation(steps)}
    order = orders.get(shape, steps)
    table = pa.table({"timestamp": minutes(len(values))[order], "value": values[order]})
    if shape == "parquet":
        parquet.write_table(table, path)
    elif shape == "jsonl":
        table.to_pandas().to_json(path, orient="records", lines=True, date_format="iso")
    else:
        if shape == "german":
            commas = pc.replace_substring(table["value"].cast(pa.string()), ".", ",")
            table = pa.table({"Zeit": pc.strftime(table["timestamp"], "%d.%m.%Y %H:%M"), "Wert": commas})
        delimiter = {"german": ";", "tsv": "\t"}.get(shape, ",")
        csv.write_csv(table, path, csv.WriteOptions(delimiter=delimiter, quoting_style="none"))


def main(rows: int, shapes: list[str], folder: Path) -> None:
    path, out = folder / "input", ["--out", str(folder / "scores.csv")]

    def make(shape: str, count: int) -> None:
        cost([sys.executable, __file__, "prepare", shape, str(count), str(path)])

    make("run", rows)
    run = float(path.read_text())
    print(f"{rows:,} rows, start-up included; run takes {1e6 * run / rows:.2f} µs a row")
    print(f"{'':14}{'µs a row':>10}{'over run':>10}{'CPU over run':>14}{'peak MB':>9}")
    for shape in shapes:
        make(shape, rows)
        extra = [f"--{shape}", str(folder / shape)] if shape in ("report", "state") else []
        found = cost([*DETECT, "-" if shape == "pipe" else str(path), *out, *extra], path)
        print(
            f"{shape:14}{1e6 * found.seconds / rows:10.2f}{found.seconds / run:10.2f}"
            f"{found.cpu / run:14.2f}{found.megabytes:9.0f}"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["prepare"]:
        prepare(sys.argv[2], int(sys.argv[3]), sys.argv[4])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000, sys.argv[2:] or ["csv"], Path(scratch))
