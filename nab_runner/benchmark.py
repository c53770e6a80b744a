"""One detector on one corpus."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import joblib
import numpy as np
import pandas as pd

from htmdet import Config, make_config
from htmdet.config import AlarmConfig
from htmdet.errors import ConfigError
from htmdet.evaluate.nab import PROFILES, NabScore
from nab_runner.breakdown import by_category, by_file
from nab_runner.contenders import Contender, from_config, from_detector
from nab_runner.corpus import Corpus, Data, load_corpus
from nab_runner.own_detector import ScoreFunction, make_own_detector, names_own_detector
from nab_runner.progress import track
from nab_runner.result_files import read_results, write_results
from nab_runner.settings import flat
from nab_runner.thresholds import REFRACTORY_ONLY, Profiles, replay, score_alarms, tune_threshold


@dataclass(frozen=True, repr=False)
class Run:
    """A detector's scores on a corpus. `run["standard"].score` is its figure by NAB's own procedure."""

    name: str
    corpus: Corpus
    scores: list[np.ndarray]  # for each stream, before any suppression
    blind: bool | None = None  # result files do not tell
    alarm: AlarmConfig | None = None
    suppress: bool = True

    def __getitem__(self, profile: str) -> NabScore:
        return self.profiles[profile]

    def __repr__(self) -> str:
        figures = " / ".join(f"{self[name].score:.1f}" for name in PROFILES)
        return f"<Run of {self.name} on {self.corpus.name}: {figures}>"

    @cached_property
    def exported(self) -> list[np.ndarray]:
        return self._as_written(self.suppress)

    @cached_property
    def profiles(self) -> Profiles:
        """What NAB's scorer makes of the exported files."""
        return self.corpus.scorer.best(self.exported)

    def unsuppressed(self) -> Profiles:
        return self.corpus.scorer.best(self._as_written(suppress=False))

    def suppressed(self) -> Profiles:
        """With 0 on the rows that the detector keeps silent at its own threshold."""
        return self.corpus.scorer.best(self._as_written(suppress=True))

    def from_alarms(self) -> Profiles:
        """The `alarm` column, with no threshold tuned."""
        if self.alarm is None:
            raise ConfigError(f"{self.name} has no threshold of its own")
        return score_alarms(self.corpus, self.scores, self.alarm)

    def tuned(self) -> Profiles:
        """With a refractory period, at the best threshold for each profile."""
        return tune_threshold(self.corpus, self.scores, self.alarm or REFRACTORY_ONLY)

    def by_file(self) -> pd.DataFrame:
        return pd.concat(
            [by_file(self.corpus, self.exported, self[name].threshold, name) for name in PROFILES],
            ignore_index=True,
        )

    def by_category(self) -> pd.DataFrame:
        return by_category(self.by_file())

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Write NAB's result layout, as `folder/NAME`, and return that path."""
        return write_results(Path(folder), self.name, self.corpus, self.exported)

    def _as_written(self, suppress: bool) -> list[np.ndarray]:
        least = min(np.nanmin(scores, initial=0.0) for scores in self.scores)
        filled = [np.where(np.isnan(scores), least, scores) for scores in self.scores]  # NAB cannot sort NaN
        if self.alarm is not None and suppress:
            for scores, silent in zip(filled, replay(self.corpus, self.scores, self.alarm)[1], strict=True):
                scores[silent] = 0
        return filled


def run(
    detector: str | Config | ScoreFunction = "default",
    data: Data = None,
    *,
    jobs: int | None = None,
    suppress: bool = True,
    engine: str = "htmdet",
    blind: bool = False,
    **overrides: Any,
) -> Run:
    """Run a preset, a `Config` or your own detector on a corpus, by default NAB's.

    For a preset, `overrides` are those of `Detector`. Your own is a function or `"module:name"`. It is
    called as `detector(values, timestamps, **overrides)` for each stream and returns a score for each row.
    As it sees whole streams, its run counts as range-given unless you pass `blind=True`. It runs in this
    process unless you set `jobs`.
    """
    if isinstance(detector, Config) or not names_own_detector(detector):
        contender = from_config(make_config(cast(str | Config, detector), **overrides), engine)
        if blind and not contender.blind:
            raise ConfigError(f"{contender.name} needs each file's range, so its run cannot be blind")
    elif engine != "htmdet":
        raise ConfigError("engine cannot be set for a function")
    else:
        own = make_own_detector(flat({**overrides, "detector": detector, "blind": blind}))
        contender = from_detector(own)
        if "seed" in overrides.keys() - own.keywords().keys():
            raise ConfigError(f"{own.name} has no parameter named seed")
        if contender.alarm != REFRACTORY_ONLY and not contender.has_threshold:
            raise ConfigError("alarm settings need alarm.threshold too: the score from which a row alarms")
    return run_contender(contender, load_corpus(data), jobs, suppress)


def run_contender(contender: Contender, corpus: Corpus, jobs: int | None, suppress: bool = True) -> Run:
    prefer = "threads" if contender.releases_gil else "processes"
    pool = joblib.Parallel(
        jobs or contender.default_jobs, prefer=prefer, return_as="generator", max_nbytes=None
    )
    scores = pool(joblib.delayed(contender.detect)(stream.values, stream.times) for stream in corpus.streams)
    shown = track(scores, f"{contender.name} on {corpus.name}", len(corpus.streams))
    alarm = contender.alarm if contender.has_threshold else None
    return Run(contender.name, corpus, list(shown), contender.blind, alarm, suppress)


def score(results: str | os.PathLike[str], data: Data = None) -> Run:
    """Score a folder in NAB's result layout."""
    corpus = load_corpus(data)
    name, scores = read_results(Path(results), corpus)
    return Run(name, corpus, scores)
