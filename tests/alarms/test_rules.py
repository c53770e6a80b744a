from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector
from htmdet.errors import ConfigError, InputError

TIMES = pd.date_range("2024-01-01", periods=6000, freq="5min")


def stream(**faults):
    """About 100, with faults given as rowN=(length, change)."""
    values = np.random.default_rng(0).uniform(99, 101, len(TIMES))
    for name, (length, change) in faults.items():
        values[int(name[3:]) : int(name[3:]) + length] += change
    return pd.Series(values, TIMES)


def alarms(values, detector=None, **rules):
    found = (detector or Detector(**rules)).run(values)
    return [TIMES.get_loc(time) for time in found.index[found["alarm"]]]


def test_an_ignored_dip_opens_no_incident_and_hides_no_rise():
    values = stream(row4000=(1, -40), row4007=(1, 30), row5000=(30, -40))
    assert alarms(values, direction="up") == [4007]
    assert alarms(values, direction="down") == [4000, 5000]
    assert not Detector(direction="up").run(values)["incident"].iloc[4100:].any()


@pytest.mark.parametrize("least", [20, "20%", "20"])
def test_min_change_holds_back_a_small_change_only(least):
    assert alarms(stream(row4000=(1, 15), row4007=(1, 25)), min_change=least) == [4007]


@pytest.mark.parametrize(
    ("duration", "row"), [(2, 5001), (4, 5003), ("20min", 5004), (timedelta(hours=1), 5012)]
)
def test_min_duration_holds_back_a_blip(duration, row):
    values = stream(row3000=(1, 80), row3500=(1, -80), row4000=(1, 500), row5000=(30, 40))
    assert alarms(values, min_duration=duration) == [row]
    assert Detector(min_duration=duration).run(values)["onset_rows"].iloc[row] == row - 5000


def test_rules_change_no_score():
    values = stream(row4000=(20, -40), row5000=(3, 30))
    ruled = Detector(direction="up", min_change=5, min_duration=2).run(values)
    assert ruled["score"].equals(Detector().run(values)["score"])


@pytest.mark.parametrize("preset", ["default", "first-order"])
def test_no_data_is_an_incident_until_values_return(preset):
    values = pd.Series(100.0, TIMES)
    values.iloc[3000:3003] = values.iloc[4000:4020] = np.nan
    found = Detector(preset, no_data="30min", value_range=None if preset == "default" else (0, 200)).run(
        values
    )
    assert np.flatnonzero(found["alarm"][1000:]).tolist() == [4005 - 1000]
    assert np.flatnonzero(found["incident"][1000:]).tolist() == list(range(3005, 3020))
    assert (found["reason"].iloc[4005], found["ending"].iloc[4020]) == ("no data", "recovered")


def test_no_data_notices_rows_that_never_came():
    assert alarms(stream().drop(TIMES[4000:4020]), no_data="30min") == [4020]


def test_configure_keeps_what_was_learnt():
    values, detector = stream(row4500=(1, -30), row5000=(1, 30)), Detector()
    detector.run(values[:4000])
    detector.configure(direction="up", sensitivity="low")
    detector = Detector.from_bytes(detector.to_bytes())
    found = detector.run(values[4000:])
    assert found["expected"].equals(Detector().run(values)["expected"][4000:])
    assert np.flatnonzero(found["alarm"]).tolist() == [1000]


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ({"direction": "sideways"}, "'both', 'up' or 'down'"),
        ({"min_change": -1}, "from 0 up"),
        ({"min_change": "ten"}, "percentage"),
        ({"min_duration": "20 parsecs"}, "such as '20min'"),
        ({"min_duration": 2.5}, "whole number of rows"),
        ({"no_data": 0}, "longer than zero"),
        ({"timezone": "Mars/Olympus"}, "unknown time zone"),
        ({"seed": 1}, "cannot be changed"),
    ],
)
def test_a_wrong_rule_is_refused_and_changes_nothing(rules, reason):
    detector = Detector()
    with pytest.raises(ConfigError, match=reason):
        detector.configure(sensitivity="low", **rules)
    assert detector.config == Detector().config


def test_a_rule_in_time_needs_timestamps():
    with pytest.raises(InputError, match="min_duration='20min' needs a timestamp"):
        Detector(min_duration="20min").run([1.0])


@pytest.mark.parametrize("timed", [True, False])
def test_what_is_marked_normal_stays_quiet_and_a_far_larger_fault_does_not(timed):
    values = stream(row3000=(6, 30), row4000=(6, 28), row5000=(6, 120))
    values, span = (values, TIMES[[3000, 3005]]) if timed else (values.reset_index(drop=True), (3000, 3005))
    detector = Detector()
    assert detector.run(values[:3007])["incident"].iloc[-1]
    detector.mark(*span, "normal")
    found = Detector.from_bytes(detector.to_bytes()).run(values[3007:])
    assert found["ending"].iloc[0] == "marked normal"
    assert (np.flatnonzero(found["alarm"]) + 3007).tolist() == [5000]


def test_marking_an_open_shift_normal_makes_it_the_baseline():
    values, detector = stream(row4000=(2000, 30)), Detector()
    detector.run(values[:4030])
    detector.mark(TIMES[4000], TIMES[4029], "normal")
    found = detector.run(values[4030:])
    assert not found["incident"].any()
    assert found["expected"].between(128, 132).all()


def test_marking_an_incident_takes_it_out_of_the_baseline():
    values, marked, unmarked = stream(row3000=(700, 30)), Detector(), Detector()
    for detector in (marked, unmarked):
        detector.run(values[:3700])
    marked.mark(TIMES[3000], TIMES[3699], "incident")
    assert unmarked.forecast(TIMES[3700:3701])["expected"].item() == pytest.approx(130, abs=1)
    assert marked.forecast(TIMES[3700:3701])["expected"].item() == pytest.approx(100, abs=1)


def test_a_silence_raises_no_alarm_and_teaches_nothing():
    values, detector = stream(row3000=(700, 30), row5000=(1, 30)), Detector()
    detector.silence(TIMES[3000], TIMES[3699])
    detector = Detector.from_bytes(detector.to_bytes())
    found = detector.run(values)
    assert np.flatnonzero(found["alarm"]).tolist() == [5000]
    assert found["expected"][3000:4500].between(99, 101).all()


def test_a_silence_ends_an_open_incident_and_can_be_withdrawn():
    values, detector = stream(row4000=(100, 30)), Detector()
    for start, end in (TIMES[[4010, 4200]], TIMES[[3990, 4005]]):
        detector.silence(start, end)
    detector.unsilence(*TIMES[[3990, 4005]])
    found = detector.run(values)
    assert np.flatnonzero(found["incident"]).tolist() == list(range(4000, 4010))
    assert found["ending"].iloc[4010] == "silenced"
    with pytest.raises(InputError, match="before the start"):
        detector.silence(TIMES[1], TIMES[0])


def test_a_time_without_a_zone_is_on_the_detectors_clock():
    detector = Detector(timezone="Asia/Tokyo")
    detector.silence("2024-01-01 09:00", "2024-01-01T01:00Z")
    assert detector.silences == [(TIMES[0].value, TIMES[12].value)]
