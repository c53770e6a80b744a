import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.errors import ConfigError
from htmdet.evaluate import budget_threshold, dynamic_threshold, merge_runs

tied_scores = st.lists(st.integers(0, 6).map(float), max_size=60).map(np.array)


def flagged(threshold):
    return np.flatnonzero(threshold.alarms).tolist()


@given(tied_scores, st.integers(0, 100), st.integers(0, 3))
def test_the_budget_is_never_passed_and_no_lower_level_fits(scores, percent, merge):
    level, alarms = budget_threshold(scores, percent / 100, merge=merge)
    allowed = percent * len(scores) // 100
    assert np.array_equal(alarms, scores >= level)
    assert merge_runs(alarms, merge).sum() <= allowed
    if not alarms.all():
        assert merge_runs(scores >= scores[~alarms].max(), merge).sum() > allowed


@pytest.mark.parametrize("percent", [0, 1, 29, 57, 100])
def test_distinct_scores_spend_the_whole_budget(percent):
    assert budget_threshold(np.arange(100), percent / 100).alarms.sum() == percent


def test_missing_scores_neither_alarm_nor_add_to_the_budget():
    assert flagged(budget_threshold([1, None, 3, np.nan, 2, 0], 0.5)) == [2, 4]


def test_the_dynamic_threshold_on_paper():
    # Mean 1.5, deviation 3.2. Flagging the 10 alone takes 63% + 51% off for a cost of 1 + 1; with the 5,
    # 100% + 100% for 2 + 4 where they lie apart, and for 2 + 1 where they touch.
    assert flagged(dynamic_threshold([0, 0, 10, 0, 0, 5, 0, 0, 0, 0])) == [2]
    touching = [0, 0, 10, 5, 0, 0, 0, 0, 0, 0]
    assert flagged(dynamic_threshold(touching)) == [2, 3]
    assert dynamic_threshold(touching).level == 5
    assert flagged(dynamic_threshold(touching, floor=2.5)) == [2]


def test_pruning_is_off_and_drops_runs_that_barely_stand_out():
    scores = np.tile([1.0, 1.02], 50)
    scores[40] = 1.1
    assert flagged(dynamic_threshold(scores)) == [40]
    assert flagged(dynamic_threshold(scores, prune=0.05)) == [40]
    assert flagged(dynamic_threshold(scores, prune=0.13)) == []


@pytest.mark.parametrize("scores", [[], [0.1] * 30, [0.0] * 5, [np.nan] * 5])
def test_flat_scores_flag_nothing(scores):
    assert dynamic_threshold(scores, floor=0).level == np.inf
    assert budget_threshold(scores, 0.5).level == np.inf


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e300, 0), (1e-300, 0), (1, -50)])
def test_the_dynamic_threshold_at_any_scale(scale, shift):
    scores = np.random.default_rng(0).random(2000)
    scores[[500, 501, 1500]], scores[7] = 20, np.nan
    assert flagged(dynamic_threshold(scores * scale + shift)) == [500, 501, 1500]


@pytest.mark.parametrize("share", [-0.1, 5, np.nan, "1%"])
def test_a_budget_is_a_share(share):
    with pytest.raises(ConfigError, match="share must be a number from 0 to 1"):
        budget_threshold([1, 2], share)


def test_smoothing_prefers_a_lasting_rise_to_one_high_row():
    scores = np.zeros(1000)
    scores[200], scores[600:630], scores[615] = 1, 0.5, np.nan
    assert flagged(dynamic_threshold(scores)) == [200]
    smoothed = set(flagged(dynamic_threshold(scores, smooth=10)))
    assert smoothed and smoothed <= set(range(600, 630)) - {615}
