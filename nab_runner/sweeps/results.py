"""A sweep's results as tidy tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from htmdet import Config
from htmdet.evaluate.nab import NabScore
from nab_runner.corpus import Corpus
from nab_runner.settings import flat
from nab_runner.sweeps.cells import PER_FILE
from nab_runner.sweeps.plan import Plan, Variant
from nab_runner.sweeps.statistics import differences
from nab_runner.sweeps.workers import Failure

PLACE = ["variant", "corpus", "seed"]


@dataclass(frozen=True, repr=False)
class SweepResult:
    plan: Plan
    corpora: list[Corpus]
    table: pd.DataFrame  # a row for each variant, corpus, seed and profile
    files: pd.DataFrame  # the same for each file
    failures: pd.DataFrame  # a row for each cell with no result
    runs: int  # passes over a corpus that were not already kept

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each variant's mean score, and its difference from the baseline with a 95% interval."""
        return differences(self.table, "score", ["corpus", "profile"])

    @cached_property
    def moved(self) -> pd.DataFrame:
        """Each file's share of that difference, largest first, and its change in `found` and `fp`."""
        within = ["corpus", "profile", "file"]
        moved = differences(self.files, "points", within).drop(columns="points")
        moved = moved.assign(
            **{count: differences(self.files, count, within)["difference"] for count in ("found", "fp")}
        )
        return moved.sort_values("difference", key=np.abs, ascending=False, kind="stable", ignore_index=True)


def collect(
    plan: Plan, corpora: list[Corpus], cells: Iterable[tuple[tuple[Variant, Corpus, int], Any]], runs: int
) -> SweepResult:
    names = list(
        dict.fromkeys(name for variant in plan.variants for name in variant.settings if name != "blind")
    )
    fixed = [*PLACE, "profile", *NabScore._fields, "blind", "tuned"]
    settings = {variant.name: [_setting(variant, name) for name in names] for variant in plan.variants}
    rows, files, failures = [], [], []
    for (variant, corpus, seed), outcome in cells:
        place = (variant.name, corpus.name, seed)
        if isinstance(outcome, Failure):
            failures.append((*place, outcome.message))
            continue
        for profile, scores in outcome.items():
            figures = [scores[field] for field in NabScore._fields]
            about = (not variant.config.needs_range, variant.tuned, *settings[variant.name])
            rows.append((*place, profile, *figures, *about))
            by_file = zip(corpus.streams, *(scores["files"][field] for field in PER_FILE), strict=True)
            files += [(*place, profile, stream.name, *counts) for stream, *counts in by_file]
    return SweepResult(
        plan,
        corpora,
        pd.DataFrame(rows, columns=fixed + [f"detector.{name}" if name in fixed else name for name in names]),
        pd.DataFrame(files, columns=[*PLACE, "profile", "file", *PER_FILE]),
        pd.DataFrame(failures, columns=[*PLACE, "error"]),
        runs,
    )


def _setting(variant: Variant, name: str) -> Any:
    """The value in force, which the preset may have set."""
    preset = flat(variant.config.model_dump()) if isinstance(variant.config, Config) else {}
    value = variant.settings.get(name, preset.get(name))
    return getattr(value, "__name__", value)
