"""Several detectors on several corpora, each at one threshold throughout."""

from collections.abc import Sequence

import pandas as pd

from htmdet import make_config
from htmdet.errors import InputError
from nab_runner.baselines import installed_baselines
from nab_runner.benchmark import run_contender
from nab_runner.contenders import from_baseline, from_config
from nab_runner.corpus import Data, load_corpora
from nab_runner.thresholds import REFRACTORY_ONLY, at_threshold, score_alarms


def compare(
    data: Sequence[Data] | Data = None,
    presets: Sequence[str] = ("default",),
    *,
    baselines: bool = True,
    fit: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each detector, corpus and profile.

    Presets keep their shipped threshold unless `fit` is set. Baselines have none, so they get a refractory
    period and the threshold that is best under the standard profile on the first corpus.
    """
    contenders = [from_config(make_config(preset, seed=seed)) for preset in dict.fromkeys(presets)]
    contenders += [from_baseline(name, seed) for name in installed_baselines() if baselines]
    corpora = load_corpora(data)
    if (fit or baselines) and not any(stream.windows for stream in corpora[0].streams):
        raise InputError(f"thresholds are fitted on the first corpus, but {corpora[0].name} has no windows")
    rows = []
    for contender in contenders:
        alarm, fitted = contender.alarm or REFRACTORY_ONLY, fit or contender.alarm is None
        for corpus in corpora:
            run = run_contender(contender, corpus, jobs)
            if fitted and corpus is corpora[0]:
                alarm = at_threshold(alarm, run.tuned()["standard"].threshold)
            about = {"detector": run.name, "blind": run.blind, "fitted": fitted, "corpus": corpus.name}
            profiles = score_alarms(corpus, run.scores, alarm)
            rows += [{**about, "profile": name, **score._asdict()} for name, score in profiles.items()]
    return pd.DataFrame(rows)
