import pickle
from datetime import datetime, timedelta
from importlib.util import find_spec

import numpy as np
import pytest

from htmdet import Detector
from htmdet.errors import InputError

SPIKE = 2500
VALUES = np.sin(np.arange(3000) / 10) + np.random.default_rng(0).normal(0, 0.02, 3000)
VALUES[SPIKE] = 20
TIMES = [datetime(2024, 1, 1) + timedelta(minutes=5 * row) for row in range(len(VALUES))]


@pytest.fixture
def HTMDetector(needs):
    needs(find_spec("river"), 'install the "river" extra')
    from htmdet.integrations.river import HTMDetector

    return HTMDetector


def score_then_learn(model, rows):
    return [(model.score_one(x), model.learn_one(x))[0] for x in rows]


def test_scores_are_the_highest_of_one_detector_per_feature(HTMDetector):
    rows = [{"when": t, "a": a, "b": b} for t, a, b in zip(TIMES, VALUES, VALUES[::-1], strict=True)]
    expected = np.maximum(
        *(Detector(seed=1).run(values, TIMES)["score"] for values in (VALUES, VALUES[::-1]))
    )
    assert score_then_learn(HTMDetector(seed=1), rows) == expected.tolist()


def test_settings_and_a_named_time_survive_cloning(HTMDetector):
    settings = {"preset": "effective-steps", "value_range": (-2, 20)}
    rows = [{"t": t.isoformat(), "a": a} for t, a in zip(TIMES, VALUES, strict=True)]
    expected = Detector(**settings).run(VALUES, TIMES)["score"]
    assert score_then_learn(HTMDetector("t", **settings).clone(), rows) == expected.tolist()


def test_scoring_and_refused_rows_change_nothing(HTMDetector):
    model = HTMDetector()
    for values in [], VALUES[:SPIKE]:
        score_then_learn(model, [{"a": value} for value in values])
        before = pickle.dumps(model)
        assert all(0 <= model.score_one(x) <= 1 for x in ({"a": 1e9}, {"new": 1}, {"a": None}, {}))
        with pytest.raises(InputError, match="feature 'host'"):
            model.learn_one({"a": 1, "host": "web"})
        assert pickle.dumps(model) == before


def test_it_flags_a_spike_inside_a_pipeline_and_a_filter(HTMDetector):
    from river import anomaly, compose

    flag = anomaly.QuantileFilter(HTMDetector(), q=0.99, protect_anomaly_detector=False)
    scores = score_then_learn(compose.Select("a") | flag, [{"a": value, "host": "web"} for value in VALUES])
    assert scores == Detector().run(VALUES)["score"].tolist()
    assert flag.classify(scores[SPIKE])


def test_a_filter_keeps_a_spike_from_a_later_step(HTMDetector):
    from river import anomaly, dummy, stats

    detector = HTMDetector()
    score_then_learn(detector, [{"a": value} for value in VALUES[: SPIKE - 50]])
    highest = dummy.StatisticRegressor(stats.Max())
    pipeline = anomaly.ThresholdFilter(detector, threshold=Detector().config.alarm.threshold) | highest
    for value in VALUES[SPIKE - 50 :]:
        pipeline.learn_one({"a": value}, value)
    assert 1 < highest.predict_one({}) < 2


def test_rivers_own_checks_all_pass(HTMDetector, needs, monkeypatch):
    needs(find_spec("sklearn"), "river's checks need scikit-learn")
    from river import checks

    def generated(model, scale=1):
        """In place of CreditCard, which must be downloaded and is not a time series."""
        rows = np.arange(1000 * scale)
        spikes = (rows > 700) & (rows % 97 == 0)
        values = np.sin(rows[:, None] / [7, 11, 13, 17]) + (spikes * rows / 50)[:, None]
        yield [(dict(zip("abcd", x, strict=True)), y) for x, y in zip(values.tolist(), spikes, strict=True)]

    monkeypatch.setattr(checks, "_yield_datasets", generated)
    assert not HTMDetector()._unit_test_skips()
    assert "check_roc_auc" in {check.__name__ for check in checks.yield_checks(HTMDetector())}
    checks.check_estimator(HTMDetector())
