import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nab_runner
from htmdet import Detector, make_config
from htmdet.errors import ConfigError, InputError
from htmdet.evaluate.nab import PROFILES
from htmdet.presets import PRESETS
from nab_runner.contenders import give_range
from nab_runner.thresholds import REFRACTORY_ONLY, at_threshold, replay, score_alarms, tune_threshold


def peer_scores(data_dir, nab, name):
    files = pd.read_parquet(data_dir / f"nab-peers/{name}.parquet").groupby("file", observed=True)
    return [files.get_group(stream.name)["anomaly_score"].to_numpy() for stream in nab.streams]


def test_published_runs_score_as_in_nabs_own_sweeper(data_dir, nab):
    expected = json.loads((data_dir / "nab-peers/expected.json").read_text())
    assert len(expected) == 7
    for name, profiles in expected.items():
        best = nab.scorer.best(peer_scores(data_dir, nab, name))
        for profile, want in profiles.items():
            got = best[profile]
            assert (got.threshold, got.tp, got.fp) == (want["threshold"], want["tp"], want["fp"])
            assert (got.score, got.raw) == pytest.approx((want["normalized"], want["raw"]), abs=1e-6)


def test_the_posts_own_scores_gain_three_points_from_the_refractory_period(data_dir, nab):
    scores = peer_scores(data_dir, nab, "comportexDepth1GlobalFrac16Stim18")
    tuned = tune_threshold(nab, scores, REFRACTORY_ONLY)
    assert [score.score for score in tuned.values()] == pytest.approx([67.7, 63.6, 72.2], abs=0.15)


@pytest.mark.parametrize("refractory", [0, 40])
def test_tuning_finds_the_best_of_all_thresholds(corpus, refractory):
    rng = np.random.default_rng(0)
    scores = [
        np.round((s.values + rng.normal(0, 8, len(s.values))) / 150, 2).clip(0, 1) for s in corpus.streams
    ]
    alarm = REFRACTORY_ONLY.model_copy(update={"refractory": refractory, "warmup": 760})
    every = [score_alarms(corpus, scores, at_threshold(alarm, t)) for t in np.unique(np.concatenate(scores))]
    for name, tuned in tune_threshold(corpus, scores, alarm).items():
        assert 0 < tuned.score == pytest.approx(max(each[name].score for each in every))


@pytest.mark.parametrize("preset", PRESETS)
def test_scores_and_alarms_are_the_detectors_own(corpus, preset):
    holed = [replace(s, values=np.where(np.arange(1500) % 7, s.values, np.nan)) for s in corpus.streams]
    corpus = replace(corpus, streams=holed)
    run = nab_runner.run(preset, corpus, seed=3, suppress=False)
    config = make_config(preset, seed=3)
    own = [Detector(give_range(config, s.values)).run(s.values, s.times) for s in corpus.streams]
    assert any(frame["alarm"].any() for frame in own)
    for frame, scores, alarms in zip(
        own, run.exported, replay(corpus, run.scores, run.alarm)[0], strict=True
    ):
        np.testing.assert_array_equal(scores, frame["score"])
        np.testing.assert_array_equal(alarms, frame["alarm"])
    assert run.blind == (preset == "default")


@pytest.mark.parametrize(
    ("preset", "values", "expected"),
    [
        ("first-order", [2, np.nan, 5], (1, 6)),
        ("nupic", [2, 5], (2, 5)),
        ("nupic", [2, 2], (1, 3)),
        ("first-order", [np.nan], (-1, 1)),
        ("first-order", [1e18], (1e18 - 1e9, 1e18 + 1e9)),
        ("default", [2, 5], None),
    ],
)
def test_the_range_given(preset, values, expected):
    assert give_range(make_config(preset), np.array(values, float)).value_range == expected


def test_first_order_is_near_its_published_score(nab):
    run = nab_runner.run("first-order", nab)
    assert run.unsuppressed()["standard"].score == pytest.approx(64.6, abs=2)
    assert run["standard"].score > run.unsuppressed()["standard"].score + 2


def test_exported_rows_after_an_alarm_are_zero(corpus):
    run = nab_runner.run("first-order", corpus)
    scores, exported = run.scores[0], run.exported[0]
    first = 740 + np.argmax(scores[740:] >= run.alarm.threshold)
    assert exported[first] == scores[first] >= run.alarm.threshold
    assert scores[first + 1 : first + 41].any()
    assert not exported[first + 1 : first + 41].any()


def test_a_function_is_scored_and_cannot_change_the_corpus(corpus):
    def jump(values, timestamps):
        assert timestamps[0] == pd.Timestamp("2024-01-01")
        scores = pd.Series(values).diff().abs()
        values[:] = 0
        return scores

    run = nab_runner.run(jump, corpus)
    assert run["standard"].found >= 2
    assert (run.name, run.blind) == ("jump", False)
    assert corpus.streams[0].values.all()
    assert nab_runner.run(lambda values, _: values, corpus, blind=True).blind


@pytest.mark.parametrize(
    ("returned", "message"), [([1.0], r"shape \(1,\)"), (None, "shape"), ("x", "numbers")]
)
def test_a_function_must_return_a_score_for_each_row(corpus, returned, message):
    with pytest.raises(InputError, match=message):
        nab_runner.run(lambda *_: returned, corpus)


def test_settings_are_not_silently_ignored(corpus):
    with pytest.raises(ConfigError, match="seed"):
        nab_runner.run(lambda values, _: values, corpus, seed=1)
    with pytest.raises(ConfigError, match="blind"):
        nab_runner.run("first-order", corpus, blind=True)


def test_the_parts_add_up(corpus):
    run = nab_runner.run("first-order", corpus)
    for parts in (run.by_file(), run.by_category()):
        sums = parts.groupby("profile")[["points", "raw", "fp"]].sum()
        for name in PROFILES:
            assert sums.loc[name].tolist() == pytest.approx([run[name].score, run[name].raw, run[name].fp])
    assert run.by_category()["category"].unique().tolist() == ["cpu", "disk"]


def test_the_threshold_shown_is_the_one_in_force(corpus):
    run = nab_runner.run("first-order", corpus, sensitivity="high")
    shown = run.from_alarms()["standard"].threshold
    assert shown < run.alarm.threshold
    assert score_alarms(corpus, run.scores, at_threshold(run.alarm, shown)) == run.from_alarms()
