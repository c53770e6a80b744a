"""MultiDetector's `incident`, row by row, on SKAB's runs of a water pump, in $HTMDET_DATA/pumps.zip.

With `--choose`, it also chooses the steady level's settings without each run, and scores them on that run.
"""

import itertools
import os
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from htmdet import MultiDetector

LEARNT = 400  # first rows of each run, which SKAB does not score
LABELS = ["anomaly", "changepoint"]
CANDIDATES = {"reach": (4.5, 5.5, 6.5), "rows": (6, 10), "delay": (32, 64)}


def count(runs: list[pd.DataFrame], **settings: Any) -> np.ndarray:
    """[run, normal | faulty, unmarked | marked]"""
    counts = np.zeros((len(runs), 2, 2))
    for place, run in enumerate(runs):
        marked = MultiDetector(**settings).run(run.drop(columns=LABELS))["incident"]
        np.add.at(counts[place], (run["anomaly"][LEARNT:].astype(int), marked[LEARNT:].astype(int)), 1)
    return counts


def figures(counts: np.ndarray) -> dict[str, float]:
    (quiet, false), (missed, caught) = counts.sum(axis=0)
    return {
        "F1": 2 * caught / (2 * caught + false + missed),
        "normal rows marked": false / (quiet + false),
        "faulty rows marked": caught / (caught + missed),
    }


def main() -> None:
    with zipfile.ZipFile(Path(os.environ["HTMDET_DATA"], "pumps.zip")) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".csv"))
        runs = [pd.read_csv(archive.open(name), sep=";", index_col=0, parse_dates=True) for name in names]
    rows = {"defaults": count(runs), "no steady levels": count(runs, channels={"steady.wander": 0})}
    if "--choose" in sys.argv:
        choices = [
            dict(zip(CANDIDATES, each, strict=True)) for each in itertools.product(*CANDIDATES.values())
        ]
        tried = {str(steady): count(runs, channels={"steady": steady}) for steady in choices}
        left_out = [
            max(tried.values(), key=lambda counts: figures(np.delete(counts, run, axis=0))["F1"])[run]
            for run in range(len(runs))
        ]
        rows |= {**tried, "each run left out of the choice": np.array(left_out)}
    print(pd.DataFrame({name: figures(counts) for name, counts in rows.items()}).T.round(3).to_string())


if __name__ == "__main__":
    main()
