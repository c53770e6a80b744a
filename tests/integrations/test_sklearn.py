import importlib.util
import pickle

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector
from htmdet.errors import InputError

FAULT = slice(200, 230)


@pytest.fixture(scope="module")
def integration(needs):
    needs(importlib.util.find_spec("sklearn"), "needs scikit-learn")
    return importlib.import_module("htmdet.integrations.sklearn")


@pytest.fixture
def rows():
    """A history of two daily waves, and later rows in which one of them has a fault."""
    index = pd.date_range("2024-01-01", periods=3500, freq="10min")
    noise = np.random.default_rng(0).normal(0, 1, (3500, 2))
    table = pd.DataFrame(
        100 + 30 * np.sin(np.arange(3500) * 2 * np.pi / 144)[:, None] + noise, index, ["a", "b"]
    )
    history, later = table[:3000], table[3000:].copy()
    later.iloc[FAULT, 0] += 100
    return history, later


@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_it_flags_the_rows_of_a_fault_and_learns_nothing_from_them(integration, rows, columns):
    history, later = (each[columns] for each in rows)
    estimator = integration.HTMOutlierDetector().fit(history)
    before = pickle.dumps(estimator)
    verdicts, decisions = estimator.predict(later), estimator.decision_function(later)
    assert (verdicts[FAULT] == -1).all()
    assert (np.delete(verdicts, FAULT) == 1).mean() > 0.97
    assert ((decisions < 0) == (verdicts == -1)).all()
    assert estimator.score_samples(later) - estimator.offset_ == pytest.approx(decisions)
    assert pickle.dumps(estimator) == before


def test_its_scores_are_the_detectors(integration, rows):
    history, later = (each["a"] for each in rows)
    detector = Detector(sensitivity="low")
    learnt, found = detector.run(history), detector.run(later, learn=False)
    estimator = integration.HTMOutlierDetector(sensitivity="low")
    assert ((estimator.fit_predict(history) == -1) <= learnt["incident"]).all()
    assert -estimator.score_samples(later) == pytest.approx(found["score"].to_numpy())
    estimator.fit(history.reset_index())
    assert -estimator.score_samples(later.reset_index()) == pytest.approx(found["score"].to_numpy())
    with pytest.raises(InputError, match="with both"):
        estimator.predict(later.reset_index(drop=True))


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_it_clones_and_keeps_its_rules_in_a_pipeline(integration, rows, output):
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    history, later = (each[["a"]] for each in rows)
    pipeline = make_pipeline(StandardScaler().set_output(transform=output), integration.HTMOutlierDetector())
    assert (clone(pipeline).fit(history).predict(later)[FAULT] == -1).all()
    pipeline.set_params(htmoutlierdetector__direction="down")
    assert (clone(pipeline).fit(history).predict(later)[FAULT] == 1).all()


def test_it_passes_every_estimator_check_but_those_of_unordered_rows(integration):
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(integration.HTMOutlierDetector(), on_fail=None, on_skip=None)
    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    assert sum(each["status"] == "passed" for each in results) > 30
    assert {
        name: error for name, error in failed.items() if name not in integration.CHECKS_OF_UNORDERED_ROWS
    } == {}
