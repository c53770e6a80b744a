"""Several detectors on several corpora, each at one threshold throughout."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from htmdet import Config
from htmdet.errors import ConfigError, InputError
from nab_runner.baselines import installed_baselines
from nab_runner.benchmark import run_contender
from nab_runner.contenders import Contender, from_baseline, from_detector, with_seed
from nab_runner.corpus import Corpus, Data, load_corpora
from nab_runner.own_detector import OwnDetector, ScoreFunction, names_own_detector
from nab_runner.settings import configure
from nab_runner.sweeps.statistics import differences
from nab_runner.thresholds import at_threshold, score_alarms, tune_threshold

Entry = str | ScoreFunction | Mapping[str, Any]
_ABOUT = ["detector", "blind", "fitted", "corpus", "profile"]


def compare(
    data: Sequence[Data] | Data = None,
    presets: Sequence[Entry] = ("default",),
    *,
    detectors: Sequence[Entry] = (),
    baselines: bool = True,
    fit: bool = False,
    seed: int = 0,
    seeds: int = 1,
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each detector, corpus and profile.

    Each of `detectors` is a function, `"module:name"`, or a mapping of `detector` and its parameters.
    Presets keep their shipped threshold unless `fit` is set. The others have none, so they get a refractory
    period and the threshold that is best under the standard profile on the first corpus.

    With several `seeds`, counted from `seed`, figures are means, and `difference`, `low` and `high` give the
    score's difference from the first detector's, with its 95% interval.
    """
    if seeds < 1:
        raise ConfigError("seeds must be at least 1")
    entrants = _entrants([*_listed(presets), *_listed(detectors)])
    contenders = [
        (each, from_detector(with_seed(entrant, each))._replace(name=name))
        for name, entrant in entrants.items()
        for each in range(seed, seed + seeds)
    ]
    contenders += [
        (each, from_baseline(name, each))
        for name in installed_baselines()
        if baselines
        for each in range(seed, seed + seeds)
    ]
    corpora = load_corpora(data)
    fits = fit or not all(contender.has_threshold for _, contender in contenders)
    if fits and not any(stream.windows for stream in corpora[0].streams):
        raise InputError(f"thresholds are fitted on the first corpus, but {corpora[0].name} has no windows")
    table = pd.DataFrame(
        [
            row | {"seed": each}
            for each, contender in contenders
            for row in _rows(contender, corpora, fit, jobs)
        ]
    )
    return _over_seeds(table) if seeds > 1 else table.drop(columns="seed", errors="ignore")


def _listed(entries: Any) -> list[Entry]:
    return [entries] if isinstance(entries, str | Mapping) or callable(entries) else list(entries)


def _entrants(entries: list[Entry]) -> dict[str, Config | OwnDetector]:
    """Under distinct names, none of which is a baseline's."""
    entrants: dict[str, Config | OwnDetector] = {}
    for entry in entries:
        settings = (
            dict(entry)
            if isinstance(entry, Mapping)
            else {"detector" if names_own_detector(entry) else "preset": entry}
        )
        if (entrant := configure(settings)) in entrants.values():
            continue
        changes = [
            f"{name}={value}"
            for name, value in settings.items()
            if name not in ("detector", "preset", "blind")
        ]
        name = " ".join([from_detector(entrant).name, *changes])
        while name in entrants or name in installed_baselines():
            name += "'"
        entrants[name] = entrant
    return entrants


def _rows(
    contender: Contender, corpora: list[Corpus], fit: bool, jobs: int | None
) -> Iterator[dict[str, Any]]:
    alarm, fitted = contender.alarm, fit or not contender.has_threshold
    for corpus in corpora:
        run = run_contender(contender, corpus, jobs)
        if fitted and corpus is corpora[0]:
            alarm = at_threshold(alarm, tune_threshold(corpus, run.scores, alarm)["standard"].threshold)
        about = {"detector": run.name, "blind": run.blind, "fitted": fitted, "corpus": corpus.name}
        ranking: dict[Any, float] = corpus.ranking(run.scores).mean().to_dict()
        for profile, score in score_alarms(corpus, run.scores, alarm).items():
            yield {**about, "profile": profile, **score._asdict(), **ranking}


def _over_seeds(table: pd.DataFrame) -> pd.DataFrame:
    means = table.drop(columns="seed").groupby(_ABOUT, sort=False, as_index=False).mean()
    paired = differences(
        table.assign(variant=table["detector"]), "score", ["corpus", "profile"], table["detector"][0]
    )
    return means.merge(paired.drop(columns="score").rename(columns={"variant": "detector"}))
