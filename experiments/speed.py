"""CPU time per record on NAB's files, side by side with river's HalfSpaceTrees and, if present, htm.core.

Needs NAB in $HTMDET_DATA/nab. Every time includes making the detector. The contenders take turns on each
file, so a change in the machine's load falls on all alike. htm.core is compared on every eighth file or,
with --all, which takes minutes, on all of them.
"""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import anomaly, preprocessing

import nab_runner
from htmdet import Detector, make_config
from nab_runner import htm_core

DEEP: dict[str, Any] = {"memory": {"cells_per_column": 32}}
SLOW_STRIDE = 1 if "--all" in sys.argv else 8


class File(NamedTuple):
    corpus: nab_runner.Corpus
    values: np.ndarray
    times: pd.DatetimeIndex
    rows: list[tuple[float, datetime]]


def make_detector(preset: str, file: File, **settings: Any) -> Detector:
    if make_config(preset).needs_range:
        settings["value_range"] = (file.values.min() - 1, file.values.max() + 1)
    return Detector(preset, **settings)


def through_run(preset: str, file: File, **settings: Any) -> None:
    make_detector(preset, file, **settings).run(file.values, file.times)


def through_update(preset: str, file: File) -> None:
    detector = make_detector(preset, file)
    for value, timestamp in file.rows:
        detector.update(value, timestamp)


def half_space_trees(file: File) -> None:
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    for value, _ in file.rows:
        features = {"value": value}
        model.score_one(features)
        model.learn_one(features)


def through_htm_core(file: File, **settings: Any) -> None:
    nab_runner.run("first-order", file.corpus, engine="htm.core", jobs=1, **settings)


CONTENDERS: dict[str, Callable[[File], None]] = {
    "HalfSpaceTrees": half_space_trees,
    "first-order, run": partial(through_run, "first-order"),
    "first-order, update": partial(through_update, "first-order"),
    "32 cells, run": partial(through_run, "first-order", **DEEP),
    "default, run": partial(through_run, "default"),
    "default, update": partial(through_update, "default"),
}
REFERENCES: dict[str, Callable[[File], None]] = {
    "first-order, run": through_htm_core,
    "32 cells, run": partial(through_htm_core, **DEEP),
}


def seconds(work: Callable[[File], None], file: File) -> float:
    start = time.process_time()
    work(file)
    return time.process_time() - start


def load_files() -> list[File]:
    nab = nab_runner.load_corpus(Path(os.environ["HTMDET_DATA"], "nab"))
    files = []
    for stream in nab.streams:
        index = pd.to_datetime(stream.times.wall)
        rows = list(zip(stream.values.tolist(), index.to_pydatetime(), strict=True))
        files.append(File(replace(nab, streams=[stream]), stream.values, index, rows))
    return files


def main() -> None:
    files = load_files()
    references = REFERENCES if htm_core.installed() else {}
    for work in [*CONTENDERS.values(), *references.values()]:
        work(min(files, key=lambda file: len(file.rows)))  # compiles, or loads what is compiled

    ours, theirs = {}, {}
    for number, file in enumerate(files):
        ours[number] = {name: seconds(work, file) for name, work in CONTENDERS.items()}
        if number % SLOW_STRIDE == 0:
            theirs[number] = {name: seconds(work, file) for name, work in references.items()}
    rows = pd.Series([len(file.rows) for file in files])
    spent, slow = pd.DataFrame(ours).T * 1e6, pd.DataFrame(theirs).T * 1e6

    print(f"{rows.sum():,} rows{'µs a row':>20}  of HalfSpaceTrees  on files under 5,000 rows")
    short = spent[rows < 5000].sum()
    for name, each in spent.items():
        share = each.sum() / spent["HalfSpaceTrees"].sum()
        short_share = short[str(name)] / short["HalfSpaceTrees"]
        print(f"{name:24}{each.sum() / rows.sum():8.1f}{share:19.2f}{short_share:27.2f}")
    if not references:
        print("htm.core is not installed")
    for name, each in slow.items():
        count, own = rows[slow.index].sum(), spent[name][slow.index].sum()
        print(
            f"{name}, on {count:,} rows: {own / count:.1f} µs, htm.core {each.sum() / count:.0f} µs, "
            f"{each.sum() / own:.1f} times faster"
        )


if __name__ == "__main__":
    main()
