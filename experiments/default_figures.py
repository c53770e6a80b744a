"""The default detector's figures, as docs/figures.md gives them. Needs the corpora in $HTMDET_DATA."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import nab_runner
from htmdet import Detector
from nab_runner import behaviours, scenarios
from nab_runner.fitting.lessons import MAX_ROWS, load_corpora

CORPORA = load_corpora(Path(os.environ["HTMDET_DATA"]))
SEEDS = range(5)
FRESH = 9000  # the first seed of made-up streams; the fit and the design used smaller ones


def each_of(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return joblib.Parallel(-1, prefer="threads")(map(joblib.delayed(work), items))


def corpus_row(name: str, **settings: Any) -> dict[str, float]:
    run = nab_runner.run("default", CORPORA[name], **settings)
    if name == "shapes":
        return {"VUS-PR": CORPORA[name].ranking(run.scores)["vus_pr"].mean()}
    live = run.from_alarms()["standard"]
    row = {"score": live.score, "caught": live.found, "windows": live.windows, "false": live.fp}
    return row | {
        f"exported {profile}": each.score for profile, each in run.profiles.items() if name == "nab"
    }


def scenario_is_right(job: tuple[str, int]) -> bool:
    case = scenarios.make_case(*job, max_rows=MAX_ROWS)
    return not scenarios.shortfalls(case, Detector().run(case.values, case.timestamps))


def behaviour_is_right(job: tuple[Any, int]) -> bool:
    behaviour, seed = job
    case = behaviour(np.random.default_rng(seed))
    alarms = Detector().run(case.values, case.timestamps() if seed % 2 else None)["alarm"].to_numpy()
    return behaviours.is_right(case, alarms, behaviour in behaviours.UNEVENTFUL)


def fault_is_caught(job: tuple[str, str, int]) -> bool:
    case = scenarios.inject(CORPORA[job[0]], *job[1:])
    return "missed" not in scenarios.shortfalls(case, Detector().run(case.values, case.timestamps))


def band_row(seed: int) -> dict[str, float]:
    case = scenarios.make_case("healthy_weeks", seed, max_rows=MAX_ROWS)
    found, last = Detector().run(case.values, case.timestamps), slice(len(case.values) * 4 // 5, None)
    values, sigma, (expected, low, high) = (
        case.values[last],
        case.sigma[last],
        found[["expected", "low", "high"]].to_numpy()[last].T,
    )
    return {
        "median error, sigma": float(np.nanmedian(abs(expected - values) / sigma)),
        "inside the band": float(np.mean((low <= values) & (values <= high))),
        "median width, sigma": float(np.nanmedian((high - low) / sigma)),
    }


def shares(work: Callable[[Any], bool], jobs: list[Any], names: list[str]) -> None:
    right = pd.Series(each_of(work, jobs), names).groupby(level=0, sort=False).mean() * 100
    print(right.round().astype(int).to_dict(), f"mean {right.mean():.1f}\n", flush=True)


if __name__ == "__main__":
    pd.set_option("display.width", 200, "display.max_columns", 20)
    table = pd.DataFrame({(name, seed): corpus_row(name, seed=seed) for name in CORPORA for seed in SEEDS}).T
    print(table.groupby(level=0, sort=False).mean().round(3), table.loc["nab"].round(1), sep="\n", flush=True)
    levels = {
        (level, name): corpus_row(name, sensitivity=level)
        for level in ("low", "default", "high")
        for name in ("nab", "cloud", "kpi", "servers")
    }
    print(pd.DataFrame(levels).T[["score", "caught", "false"]].round(1), flush=True)

    kinds = [(kind, FRESH + seed) for kind in scenarios.KINDS for seed in range(20)]
    shares(scenario_is_right, kinds, [kind for kind, _ in kinds])
    cases = [(behaviour, FRESH + seed) for behaviour in behaviours.BEHAVIOURS for seed in range(100)]
    shares(behaviour_is_right, cases, [behaviour.__name__ for behaviour, _ in cases])
    faults = [
        (name, fault, FRESH + seed)
        for fault in scenarios.FAULTS
        for name in ("nab", "kpi", "servers", "web")
        for seed in range(8)
    ]
    shares(fault_is_caught, faults, [fault for _, fault, _ in faults])
    print(pd.DataFrame(each_of(band_row, range(FRESH, FRESH + 30))).quantile([0.1, 0.5, 0.9]).round(3))
