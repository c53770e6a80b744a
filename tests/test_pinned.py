"""The default detector's headline figures. A change that lowers one must say why."""

import numpy as np

import nab_runner
from htmdet import Detector
from nab_runner import scenarios


def test_the_nab_score(data_dir):
    run = nab_runner.run("default", data_dir / "nab")
    assert run.from_alarms()["standard"].score >= 72
    assert run["standard"].score > 74.9


def test_the_ranking_of_wrong_shapes(data_dir):
    corpus = nab_runner.load_corpus(data_dir / "shapes.zip")
    assert corpus.ranking(nab_runner.run("default", corpus).scores)["vus_pr"].mean() >= 0.32


def test_the_share_of_scenarios_that_are_wholly_right():
    cases = [
        scenarios.make_case(kind, seed, max_rows=30_000)
        for kind in scenarios.KINDS
        for seed in range(100, 103)
    ]
    right = [not scenarios.shortfalls(case, Detector().run(case.values, case.timestamps)) for case in cases]
    assert np.mean(right) >= 0.9
