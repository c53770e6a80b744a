"""The default detector's NAB figures as exported, its behaviours, and how well it keeps to a budget.

Needs the corpora nab, kpi and servers in $HTMDET_DATA.
"""

import os
from pathlib import Path

import numpy as np

import nab_runner
from htmdet import Detector
from htmdet.check.timestamps import DAY
from nab_runner.behaviours import BEHAVIOURS, UNEVENTFUL, is_right

DATA = Path(os.environ["HTMDET_DATA"])
CASES = 100


def nab_as_exported() -> None:
    corpus = nab_runner.load_corpus(DATA / "nab")
    runs = [nab_runner.run("default", corpus, seed=seed) for seed in range(5)]
    figures = np.array([[profile.score for profile in run.profiles.values()] for run in runs])
    print("NAB as exported, mean", figures.mean(axis=0).round(2), "by seed", figures.round(1).tolist())


def behaviours() -> None:
    for behaviour in BEHAVIOURS:
        found = right = 0
        for number in range(CASES):
            case = behaviour(np.random.default_rng(5000 + number))
            alarms = (
                Detector().run(case.values, case.timestamps() if number % 2 else None)["alarm"].to_numpy()
            )
            found += all(alarms[first : last + 1].any() for first, last in case.due)
            right += is_right(case, alarms, uneventful=behaviour in UNEVENTFUL)
        print(f"{behaviour.__name__:28} found {found:3}, wholly right {right:3} of {CASES}")


def budgets() -> None:
    streams = [
        each for name in ("nab", "kpi", "servers") for each in nab_runner.load_corpus(DATA / name).streams
    ]
    for per_day in (0.25, 1, 4):
        rates = []
        for stream in streams:
            days = np.ptp(stream.times.instant) / DAY
            if days >= 10 and len(stream.values) >= 288 * days * 0.9 and np.ptp(stream.values):
                alarms = Detector(alarms_per_day=per_day).run(stream.values, stream.times)["alarm"]
                rates.append([half.sum() / (days / 2) for half in np.array_split(alarms.to_numpy(), 2)])
        first, second = np.quantile(rates, [0.1, 0.5, 0.9], axis=0).T.round(2)
        print(f"asked {per_day} a day of {len(rates)} streams; centiles 10, 50, 90 by half:", first, second)


if __name__ == "__main__":
    nab_as_exported()
    behaviours()
    budgets()
