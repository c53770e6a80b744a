"""The default detector on streams with a known right answer. The fit uses other seeds."""

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector
from nab_runner import behaviours
from nab_runner.behaviours import BEHAVIOURS, UNEVENTFUL, is_right

CASES = 20
# Noise now and then passes a threshold, so of these streams of thousands of rows a few may hold an alarm.
MAY_ERR = {behaviours.quiet_weekends: 2}


def alarm_rows(values, timestamps=None, **settings):
    return np.flatnonzero(Detector(**settings).run(values, timestamps)["alarm"]).tolist()


def noisy_sine(rows, period, seed=0, noise=0.02):
    return np.sin(2 * np.pi * np.arange(rows) / period) + noise * np.random.default_rng(seed).normal(
        size=rows
    )


@pytest.mark.parametrize("behaviour", BEHAVIOURS, ids=lambda behaviour: behaviour.__name__)
def test_behaviour(behaviour):
    wrong = []
    for number in range(CASES):
        rng = np.random.default_rng(1000 + number)
        case = behaviour(rng)
        values = case.values * 10.0 ** rng.integers(-6, 7)
        alarms = Detector().run(values, case.timestamps() if number % 2 else None)["alarm"].to_numpy()
        assert all(alarms[first : last + 1].any() for first, last in case.due), number
        if not is_right(case, alarms, uneventful=behaviour in UNEVENTFUL):
            wrong.append(number)
    assert len(wrong) <= MAY_ERR.get(behaviour, 0), wrong


@pytest.mark.parametrize(
    "behaviour", [behaviours.outage_twice, behaviours.stuck_sine, behaviours.missing_spike]
)
@pytest.mark.parametrize("seed", range(4))
def test_units_and_offset_do_not_matter(behaviour, seed):
    values = behaviour(np.random.default_rng(seed)).values
    values = values + 0.01 * np.random.default_rng(seed).normal(size=len(values))
    assert alarm_rows(values) == alarm_rows(1e-9 * values) == alarm_rows(1e9 + values) != []


def clocks(rows):
    rng, steady = np.random.default_rng(0), np.arange(rows) * 300.0
    return {
        "jitter": steady + rng.uniform(-140, 140, rows),
        "out of order": steady + rng.uniform(-600, 600, rows),
        "repeats": steady // 900 * 900,
        "pauses": steady + np.cumsum(np.isin(np.arange(rows), [3500, 4200, 5100])) * 3.37 * 86_400,
        "dropped rows": np.cumsum(rng.choice([300.0, 600.0], rows, p=[0.98, 0.02])),
        "reset": steady - (np.arange(rows) > 4000) * 40.3 * 86_400,
        "100 Hz": np.arange(rows) / 100,
    }


@pytest.mark.parametrize("clock", clocks(10))
@pytest.mark.parametrize("period", [50, 288])
def test_the_clock_alone_raises_no_alarm(clock, period):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(clocks(6000)[clock], unit="s")
    values, detector = noisy_sine(6000, period), Detector()
    if clock == "dropped rows":  # which take their values with them
        values = noisy_sine(7000, period)[(clocks(6000)[clock] // 300).astype(int)]
    alarms = [detector.update(*row).alarm for row in zip(values, times, strict=True)]  # `run` would sort them
    assert [row for row in np.flatnonzero(alarms) if row > 3000] == []


@pytest.mark.parametrize("period", [50, 288])
@pytest.mark.parametrize("gap", [1, 7, 1000])
def test_a_cycle_that_goes_on_through_a_gap_raises_no_alarm(period, gap):
    values, times = noisy_sine(7000, period), pd.date_range("2024-01-01", periods=7000, freq="5min")
    kept = ~np.isin(np.arange(7000), np.arange(4000, 4000 + gap))
    assert [row for row in alarm_rows(values[kept], times[kept]) if row > 3000] == []
    assert [row for row in alarm_rows(np.where(kept, values, np.nan)) if row > 3000] == []


def test_a_missing_spike_is_noticed_among_missing_values():
    values = (np.arange(4000) % 20 == 0).astype(float)
    values[3505::-137], values[3520] = np.nan, 0
    (row,) = (row for row in alarm_rows(values) if row > 3000)
    assert 3520 <= row <= 3521  # a spike is given a row in which to be late


@pytest.mark.parametrize("sentinel", [1e308, -1e308, 65535.0])
def test_one_garbage_value_does_not_blind_it(sentinel):
    values = noisy_sine(5000, 100)
    values[3000], values[4000] = sentinel, values[4000] + 0.5
    assert {3000, 4000} <= set(alarm_rows(values))


def test_a_counter_is_judged_by_its_rate():
    steps = np.random.default_rng(0).poisson(50, 6000)
    steps[5500:5520] = 0
    values = np.cumsum(steps).astype(float)
    values[5000:] -= values[5000]  # a restart is routine
    found = Detector().run(values)
    assert [row for row in np.flatnonzero(found["alarm"]) if row > 1000] == [5500]
    assert found["reason"][5500].startswith("growing slower than usual")
    assert found["expected"][4000] - values[3999] == pytest.approx(50, abs=3)


def test_a_shift_within_the_noise_is_found():
    streams = np.random.default_rng(0).normal(size=(20, 3100)) + 2.5 * (np.arange(3100) >= 3000)
    assert sum(any(row >= 3000 for row in alarm_rows(values)) for values in streams) == 20


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("period", [None, 100])
def test_a_level_shift_does_not_alarm_again_while_it_is_learnt(period, timed):
    values = noisy_sine(4300, period) if period else np.random.default_rng(0).normal(size=4300) / 6
    values[4000:] += 3
    times = pd.date_range("2024-01-01", periods=4300, freq="5min") if timed else None
    assert [row for row in alarm_rows(values, times) if row > 3000] == [4000]
