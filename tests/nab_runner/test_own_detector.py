import json
import sys

import numpy as np
import pandas as pd
import pytest

import nab_runner
from htmdet.errors import ConfigError

SOURCE = """
import numpy as np
from helper_of_mine import SCALE

def jump(values, timestamps, lag=1, noise=0.0, threshold=0, seed=0):
    change = np.abs(values - np.roll(values, lag)) * (np.arange(len(values)) >= lag) * SCALE
    return change + np.random.default_rng(seed).normal(0, noise, len(values))
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "helper_of_mine.py").write_text("SCALE = 1")
    return tmp_path


def noisy(values, timestamps, noise, seed):
    return np.abs(np.diff(values, prepend=values[0])) + np.random.default_rng(seed).normal(
        0, noise, len(values)
    )


def standard(table):
    return table[table["profile"] == "standard"]


def test_a_sweep_gives_a_function_its_parameters_and_paired_seeds(corpus):
    plan = {
        "seeds": 3,
        "baseline": {"detector": noisy, "noise": 1, "blind": True},
        "variants": {"same": {"noise": 1.0}, "ours": {"preset": "first-order"}},
        "grid": {"noise": [200]},
    }
    result = nab_runner.sweep(plan, corpus, jobs=1)
    table, summary = standard(result.table), standard(result.summary).set_index("variant")
    alone = [
        nab_runner.run(noisy, corpus, noise=200, seed=seed).tuned()["standard"].score for seed in range(3)
    ]
    assert table[table["variant"] == "noise=200"]["score"].tolist() == alone
    assert summary.loc["same", ["low", "high"]].tolist() == [0, 0]
    assert summary.loc["noise=200", "low"] < summary.loc["noise=200", "difference"] < -30
    assert table.groupby("variant")["blind"].all().to_dict() == {
        "baseline": True,
        "same": True,
        "noise=200": True,
        "ours": False,
    }
    assert nab_runner.sweep(plan, corpus, jobs=1).runs == 9  # only the preset's cells are kept


def test_a_named_function_is_run_again_when_its_code_changes(mine, folder, command):
    (mine / "s.toml").write_text('seeds = 1\n[baseline]\ndetector = "mine:jump"\n[grid]\nthreshold = [3]\n')

    def sweep():
        code, printed = command("sweep", "s.toml", "--data", folder, "--jobs", 2)
        assert code == 0
        return printed, standard(pd.read_csv("s-results/results.csv"))

    printed, first = sweep()
    assert "Runs made: 2" in printed and first["detector.threshold"].iloc[1] == 3
    assert "your detector jump" in (mine / "s-results/report.html").read_text("utf-8")
    assert "Runs made: 0" in sweep()[0]
    (mine / "helper_of_mine.py").write_text("SCALE = 100")
    assert sweep()[1]["threshold"].tolist() == pytest.approx(first["threshold"] * 100)


def test_compare_takes_functions_and_gives_intervals(corpus):
    own = [{"detector": noisy, "noise": noise} for noise in (1, 200)]
    table = standard(nab_runner.compare(corpus, [], detectors=own, baselines=False, seeds=3))
    assert table["detector"].tolist() == ["noisy noise=1", "noisy noise=200"]
    each = [
        standard(nab_runner.compare(corpus, own, baselines=False, seed=seed))["score"] for seed in range(3)
    ]
    assert table["score"].tolist() == pytest.approx(np.mean(each, axis=0))
    worse = table.iloc[1]
    assert worse["low"] < worse["difference"] == pytest.approx(np.diff(table["score"])[0])


def test_the_commands_take_a_named_function(mine, folder, command):
    words = "--data", folder, "--detector", "mine:jump", "--set", "lag=2"
    printed = json.loads(command("run", *words, "--json")[1])
    assert printed["standard"]["score"] == nab_runner.run("mine:jump", folder, lag=2)["standard"].score > 0
    code, printed = command("compare", *words, "--preset", "first-order", "--no-baselines", "--seeds", 2)
    assert code == 0 and printed.count("jump lag=2") == 3 and "95% intervals over 2 seeds" in printed


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"baseline": {"detector": "mine:jump", "lagg": 2}}, "unexpected keyword argument 'lagg'"),
        ({"baseline": {"detector": noisy}}, "missing a required argument: 'noise'"),
        ({"baseline": {"detector": "mine:absent"}}, "cannot import mine:absent"),
        ({"baseline": {"detector": "nowhere:jump"}}, "No module named 'nowhere'"),
        ({"baseline": {"detector": "mine:SCALE"}}, "not a function"),
        ({"baseline": {"detector": "mine"}}, "module:name"),
        ({"baseline": {"detector": "mine:jump", "preset": "nupic"}}, "not both"),
        ({"baseline": {"detector": "mine:jump"}, "thresholds": "shipped"}, "set alarm.threshold"),
    ],
)
def test_mistakes_are_named_before_any_work(mine, plan, message):
    with pytest.raises(ConfigError, match=message):
        nab_runner.sweep(plan, mine / "no corpus")
