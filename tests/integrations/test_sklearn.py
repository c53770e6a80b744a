import importlib.util
import pickle

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector
from htmdet.errors import ConfigError, InputError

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


def test_the_history_itself_gets_the_scores_that_it_got_as_it_arrived(integration, rows):
    table = pd.concat(rows)[["a"]]
    estimator = integration.HTMOutlierDetector().fit(table)
    assert -estimator.score_samples(table) == pytest.approx(Detector().run(table["a"])["score"].to_numpy())
    assert (estimator.predict(table)[3000:][FAULT][:5] == -1).all()


def test_contamination_is_the_share_of_the_history_that_is_flagged(integration, rows):
    history, later = rows
    estimator = integration.HTMOutlierDetector(contamination=0.02)
    assert (estimator.fit_predict(history) == -1).sum() == 60
    assert (estimator.predict(later)[FAULT] == -1).all()
    for wrong in {"contamination": 0.7}, {"contamination": "most"}, {"contamination": 0.1, "direction": "up"}:
        with pytest.raises(ConfigError, match="contamination"):
            integration.HTMOutlierDetector(**wrong).fit(history)


def failed_checks(estimator):
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 30
    return {each["check_name"] for each in results if each["status"] == "failed"}


def test_it_passes_every_estimator_check_but_those_of_unordered_rows(integration):
    unordered = set(integration.CHECKS_OF_UNORDERED_ROWS)
    assert failed_checks(integration.HTMOutlierDetector(contamination=0.1)) <= unordered
    need_outliers_in_noise = {"check_outliers_train", "check_outliers_fit_predict"}
    assert failed_checks(integration.HTMOutlierDetector()) <= unordered | need_outliers_in_noise
