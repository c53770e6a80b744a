"""A sweep as one page: each variant's difference from the baseline, and which files moved."""

import shlex
from typing import Any

import numpy as np
import pandas as pd

from htmdet import Config
from htmdet.report.render import render_page
from nab_runner.corpus import Corpus
from nab_runner.file_view import describe_settings
from nab_runner.scoreboard import PROFILE_TITLES
from nab_runner.settings import to_options
from nab_runner.sweeps.plan import BASELINE, Variant
from nab_runner.sweeps.results import SweepResult
from nab_runner.sweeps.statistics import verdict, with_interval

LEAST_MOVE = 0.05  # points; less would show as 0.0


def render(result: SweepResult) -> bytes:
    return render_page(
        "nab_runner",
        "sweep.html",
        title="Differences from the baseline",
        baseline=BASELINE,
        baseline_settings=_describe(result.plan.variants[0]),
        seeds=result.plan.seeds,
        profiles=list(PROFILE_TITLES.values()),
        failures=result.failures.to_dict("records"),
        corpora=[_corpus_section(result, corpus) for corpus in result.corpora],
        with_interval=with_interval,
        in_words=_in_words,
    )


def _describe(variant: Variant) -> str:
    if isinstance(variant.config, Config):
        return describe_settings(variant.config)
    parameters = ", ".join(f"{name}={value}" for name, value in variant.config.parameters.items())
    return f"your detector {variant.config.name}" + (f" with {parameters}" if parameters else "")


def _in_words(row: dict[str, Any]) -> str:
    if np.isnan(row["difference"]):
        return "no baseline to compare with"
    if row["seeds"] == 1:
        return f"{verdict(row['difference'], row['difference'])} on one seed"
    return verdict(row["low"], row["high"])


def _corpus_section(result: SweepResult, corpus: Corpus) -> dict[str, Any]:
    def by_variant(table: pd.DataFrame, profiles: list[str]) -> dict[Any, pd.DataFrame]:
        return dict(
            list(table[(table["corpus"] == corpus.name) & table["profile"].isin(profiles)].groupby("variant"))
        )

    summaries = by_variant(result.summary, list(PROFILE_TITLES))
    cells, files = by_variant(result.table, ["standard"]), by_variant(result.moved, ["standard"])
    variants = []
    for variant in (variant for variant in result.plan.variants if variant.name in summaries):
        moved = files[variant.name][files[variant.name]["difference"].abs() >= LEAST_MOVE]
        variants.append(
            {
                "name": variant.name,
                "blind": not variant.config.needs_range,
                "tuned": variant.tuned,
                "profiles": summaries[variant.name].to_dict("records"),
                "moved": moved.to_dict("records"),
                "reach": _reach(moved),
                "look": len(moved)
                and isinstance(variant.config, Config)
                and _look(variant, corpus, moved["file"].iloc[0], cells[variant.name].iloc[0]),
            }
        )
    reach = _reach(result.summary[result.summary["corpus"] == corpus.name])
    return {"name": corpus.name, "variants": variants, "reach": reach}


def _reach(table: pd.DataFrame) -> float:
    return np.nanmax(np.abs(table[["low", "difference", "high"]].to_numpy(float)), initial=LEAST_MOVE)


def _look(variant: Variant, corpus: Corpus, file: str, cell: pd.Series) -> str:
    settings = variant.settings | {"seed": int(cell["seed"])}
    if variant.tuned:
        settings["alarm.threshold"] = min(cell["threshold"], 1.0)
    return shlex.join(["nab-runner", "look", file, "--data", str(corpus.folder), *to_options(settings)])
