"""The published presets on NAB, as means over seeds, beside their published scores.

Needs NAB in $HTMDET_DATA/nab. With --htm-core, runs on that engine instead.
"""

import os
import sys
from pathlib import Path

import numpy as np

import nab_runner
from nab_runner import Run

# The seeds to run, and the published scores, which have no refractory period in them.
PRESETS = {
    "first-order": (10, "64.6 / 58.8 / 69.6"),
    "effective-steps": (10, "64.7 / 59.8 / 69.5"),
    "nupic": (10, "64.6 / 56.7 / 69.2"),
}
WAYS = {
    "no refractory period": Run.unsuppressed,
    "refractory, as exported": Run.suppressed,
    "refractory, best threshold": Run.tuned,
    "alarms, shipped threshold": Run.from_alarms,
}


def report(title: str, runs: list[Run]) -> None:
    print(title)
    for way, score in WAYS.items():
        scores = np.array([[profile.score for profile in score(run).values()] for run in runs])
        means = " / ".join(f"{mean:.1f}" for mean in scores.mean(axis=0))
        print(f"  {way:28}{means}   standard from {scores[:, 0].min():.1f} to {scores[:, 0].max():.1f}")


def main() -> None:
    nab = nab_runner.load_corpus(Path(os.environ["HTMDET_DATA"], "nab"))
    if "--htm-core" in sys.argv:
        for preset in ("first-order", "nupic"):
            report(f"{preset} on htm.core, seed 0", [nab_runner.run(preset, nab, engine="htm.core")])
        return
    for preset, (seeds, published) in PRESETS.items():
        runs = [nab_runner.run(preset, nab, seed=seed) for seed in range(seeds)]
        report(f"{preset}, {seeds} seeds, range-given; published {published}", runs)


if __name__ == "__main__":
    main()
