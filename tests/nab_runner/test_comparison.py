import zipfile
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import nab_runner
from htmdet import make_config
from nab_runner.baselines import BASELINES, new_extreme, rolling_z_score


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_never_looks_ahead(name, needs):
    needs(name != "half-space-trees" or find_spec("river"), "needs river")
    values = np.random.default_rng(0).normal(size=700).cumsum()
    values[[0, 300]] = np.nan
    scores = BASELINES[name](values, 1)
    np.testing.assert_array_equal(BASELINES[name](values[:500], 1), scores[:500])
    assert ((scores >= 0) & (scores <= 1)).all()
    assert scores.any() == (name != "no-alarms")


def test_known_values():
    assert new_extreme(np.array([1, 1, 2, np.nan, 1.5, 2, 0]), 0).tolist() == [0, 0, 1, 0, 0, 0, 1]
    assert rolling_z_score(np.array([1.0, 2, 3, 5]), 0)[3] == pytest.approx(3 / 4)
    assert rolling_z_score(np.array([7.0, 7, 7, 8]), 0).tolist() == [0, 0, 0, 1]


def test_each_detector_keeps_one_threshold(corpus, tmp_path, write_corpus):
    other = write_corpus(tmp_path / "other", seed=1)
    table = nab_runner.compare([corpus, other], ["default", "first-order"], jobs=1)
    assert (table.groupby("detector")["threshold"].nunique() == 1).all()
    standard = table[table["profile"] == "standard"].set_index(["detector", "corpus"])
    assert standard.loc["no-alarms", "score"].tolist() == [0, 0]
    assert standard.loc[("rolling-z-score", "other"), "score"] > 50
    default = standard.loc[("htmdet-default", "other")]
    assert (default["threshold"], default["fitted"]) == (make_config().alarm.threshold, False)
    assert default["score"] == nab_runner.run("default", other).from_alarms()["standard"].score


def test_fitting_uses_the_first_corpus_alone(corpus, tmp_path, write_corpus):
    other = write_corpus(tmp_path / "other", seed=1)
    table = nab_runner.compare([corpus, other], ["first-order"], baselines=False, fit=True)
    assert set(table["threshold"]) == {nab_runner.run("first-order", corpus).tuned()["standard"].threshold}


def test_a_zip_of_values_and_labels_is_compared_exported_and_scored(corpus, tmp_path, command):
    with zipfile.ZipFile(tmp_path / "plain.zip", "w") as archive:
        for stream in corpus.streams:
            table = pd.DataFrame({"value": stream.values, "label": stream.labels.astype(int)})
            archive.writestr(stream.name, table.to_csv(index=False))
    plain = nab_runner.load_corpus(tmp_path / "plain.zip")
    code, printed = command("compare", "--data", plain.folder, "--preset", "first-order", "--no-baselines")
    run = nab_runner.run("first-order", plain)
    assert code == 0 and f"{plain.ranking(run.scores)['vus_pr'].mean():.3f}" in printed
    assert nab_runner.score(run.export(tmp_path), plain).profiles == run.profiles
