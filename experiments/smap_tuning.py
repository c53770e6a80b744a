"""How the SMAP settings are chosen, what they owe to hindsight, and the dynamic threshold's floor.

The search is on the telemetry alone. Needs $HTMDET_DATA/smap-msl.zip.
"""

import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from htmdet import Detector, make_config, replay_scores
from htmdet.evaluate import LabelledStream, dynamic_threshold, measure
from nab_runner.smap import benchmark
from nab_runner.smap.benchmark import MERGE_ROWS, SETUPS, SMOOTH_ROWS, Scored, flag
from nab_runner.smap.data import Channel, load_channels

WEIGHTS = list(itertools.product((4, 6, 9), (0, 0.3), (0.5, 1, 2, None)))
SMOOTHINGS = (10, 30, 100)
FLOORS = (0.5, 1.0, 2.5, 4.0, 6.0, 8.0, 10.0)
FOLDS = 40


def dynamic(smooth: int = SMOOTH_ROWS, **settings: float) -> Callable[[Scored], np.ndarray]:
    return lambda part: dynamic_threshold(part.score, smooth=smooth, **settings).alarms


def count(streams: Sequence[LabelledStream], merge: int = MERGE_ROWS) -> np.ndarray:
    """[channel, (caught, wrong)]"""
    return np.array([(each.tp, each.fp + each.fn) for each in (measure([one], merge) for one in streams)])


def f1(counts: np.ndarray, members: np.ndarray) -> float:
    caught, wrong = counts[members].sum(axis=0)
    return 2 * caught / (2 * caught + wrong)


def best(candidates: dict[str, np.ndarray], members: np.ndarray) -> np.ndarray:
    return max(candidates.values(), key=lambda counts: f1(counts, members))


def try_settings(channels: list[Channel]) -> dict[str, np.ndarray]:
    values = [np.append(each.train[:, 0], each.test[:, 0]) for each in channels]
    signals, candidates = [Detector().signals(each) for each in values], {}
    for weights in WEIGHTS:
        config = make_config(**benchmark.telemetry_settings(*weights))
        scored = [
            Scored(
                replay_scores(parts, series, config)[len(each.train) :],
                np.zeros(len(each.test), bool),
                each.events,
            )
            for each, parts, series in zip(channels, signals, values, strict=True)
        ]
        for smooth in SMOOTHINGS:
            candidates[f"{weights}, smooth {smooth}"] = count(flag(scored, dynamic(smooth)))
    return candidates


def main() -> None:
    channels = load_channels(Path(os.environ["HTMDET_DATA"], "smap-msl.zip"))
    names = np.array([each.name for each in channels])
    smap, tuned = np.array([each.spacecraft == "SMAP" for each in channels]), np.zeros(len(channels), bool)
    tuned[smap] = benchmark.tuning_half(list(itertools.compress(channels, smap)))
    groups = {"tuning half": tuned, "other half": smap & ~tuned, "SMAP": smap, "MSL": ~smap}

    candidates = try_settings(channels)
    print("Best on the tuning half:", max(candidates, key=lambda name: f1(candidates[name], tuned)))
    parts = benchmark.score_channels(channels, SETUPS["context"])
    floors = {f"floor {floor}": count(flag(parts, dynamic(floor=floor))) for floor in FLOORS}
    variants = {
        "best on the tuning half": best(candidates, tuned),
        "best on the other half": best(candidates, groups["other half"]),
        "shipped, flags as context": floors["floor 1.0"],
        "seam scored": count(flag(parts, dynamic(), seam=0)),
        "no smoothing": count(flag(parts, dynamic(smooth=1))),
        "no merging": count(flag(parts, dynamic()), merge=0),
        "pruning at 0.13": count(flag(parts, dynamic(prune=0.13))),
        **floors,
    }
    table = {
        group: {name: f1(each, rows) for name, each in variants.items()} for group, rows in groups.items()
    }
    print(pd.DataFrame(table).round(3))

    random, folds = np.random.default_rng(0), []
    for _ in range(FOLDS // 2):
        half = np.isin(names, random.permutation(np.unique(names[smap]))[::2])
        for fitted, held_out in itertools.permutations((half, smap & ~half)):
            picks = best(candidates, fitted), best(floors, fitted), floors["floor 1.0"], floors["floor 2.5"]
            folds.append([f1(pick, held_out) for pick in picks])
    print(f"\nEvent F1 on {FOLDS} random halves of SMAP, after choosing on the rest")
    titles = ["settings chosen", "floor chosen", "floor 1.0", "floor 2.5"]
    print(pd.DataFrame(folds, columns=titles).agg(["mean", "std"]).round(3))


if __name__ == "__main__":
    main()
