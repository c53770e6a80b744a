import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet import Detector, replay_alarms
from htmdet.config import AlarmConfig
from htmdet.errors import InputError


def alarms(scores, **settings):
    return np.flatnonzero(replay_alarms(scores, AlarmConfig(**{"warmup": 0, **settings}))[0]).tolist()


@given(
    st.lists(st.sampled_from([0, 0.59, 0.6, 1, None]), max_size=200), st.integers(0, 40), st.integers(0, 9)
)
def test_the_refractory_period_equals_a_plain_loop(scores, refractory, warmup):
    expected, last = [], -np.inf
    present = [(row, score) for row, score in enumerate(scores) if score is not None]
    for count, (row, score) in enumerate(present):
        if count >= warmup and score >= 0.6 and count - last > refractory:
            expected.append(row)
            last = count
    assert alarms(scores, refractory=refractory, warmup=warmup) == expected


def test_only_a_sudden_rise_well_past_the_peak_escalates():
    settings = {"threshold": 0.5, "escalation": 2.5}
    assert alarms([0.5, 0, 0, 0, 0.75], **settings) == [0, 4]  # evidence 1, then 3
    assert alarms([0.5, 0, 0, 0, 0.7], **settings) == [0]
    assert alarms([0.5, 0.9, 0, 0, 0.95], **settings) == [0]  # the first alarm's own onset
    assert alarms([0.5, 0, 0, 0.66, 0.8, 0.9], **settings) == [0]


def test_an_incident_lasts_while_the_score_stays_up():
    settings = {"threshold": 0.5, "refractory": 5, "hold": 3}
    assert alarms([0.6] + [0.4] * 20 + [0.6], **settings) == [0]
    assert alarms([0.6] + [0.4] * 20 + [0.1] * 3 + [0.6], **settings) == [0, 24]


def test_sensitivity_moves_the_number_of_alarms():
    values = np.random.default_rng(0).standard_t(3, 150_000)
    low, default, high = (
        Detector(sensitivity=s).run(values)["alarm"].sum() for s in ("low", "default", "high")
    )
    assert 0 < low < default < high


@pytest.mark.parametrize("per_day", [0.2, 1, 3])
@pytest.mark.parametrize("tails", [2, 50])
def test_a_budget_is_met(per_day, tails):
    times = pd.date_range("2024-01-01", periods=288 * 300, freq="5min")
    frame = Detector(alarms_per_day=per_day).run(
        np.random.default_rng(0).standard_t(tails, len(times)), times
    )
    assert frame["alarm"][288 * 30 :].sum() / 270 == pytest.approx(per_day, rel=0.2)


def test_a_budget_needs_timestamps_and_never_alarms_on_nothing():
    with pytest.raises(InputError, match="timestamp"):
        Detector(alarms_per_day=1).update(1.0)
    times = pd.date_range("2024-01-01", periods=20_000, freq="h")
    assert not Detector(alarms_per_day=5).run(np.ones(len(times)), times)["alarm"].any()
