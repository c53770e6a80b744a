"""Patterns that the default detector must learn though they alarm at first, and faults that hide in them."""

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector

MONDAY = pd.Timestamp("2024-01-01")


def clock(days, minutes):
    """Days since a Monday's midnight, and their timestamps."""
    times = pd.date_range(MONDAY, periods=days * 1440 // minutes, freq=f"{minutes}min")
    return np.arange(len(times)) * minutes / 1440, times


def noisy(values, share, seed=0):
    return values * (1 + share * np.random.default_rng(seed).normal(size=len(values)))


def office(days, night=0.05, edge_hours=0.4):
    return night + np.clip((5 - abs(days % 1 * 24 - 13.05)) / edge_hours, 0, 1)


def alarm_days(values, days, times):
    return days[Detector().run(values, times)["alarm"].to_numpy()]


@pytest.mark.parametrize(("minutes", "learnt_after"), [(1, 1), (5, 1), (30, 2)])
@pytest.mark.parametrize("edge_hours", [0.01, 0.4])
def test_office_hours_are_learnt_in_a_day_or_two(minutes, learnt_after, edge_hours):
    days, times = clock(12, minutes)
    assert (alarm_days(noisy(office(days, edge_hours=edge_hours), 0.01), days, times) < learnt_after).all()


@pytest.mark.parametrize("minutes", [1, 5])
def test_a_holiday_in_the_first_week_is_not_expected_again(minutes):
    days, times = clock(16, minutes)
    load = 1 + np.sin(np.pi * days) ** 2 * np.where(days // 1 == 0, 0.3, 1)
    assert not np.isin(alarm_days(noisy(load, 0.02), days, times) // 1, (7, 14)).any()


def test_a_change_of_scale_is_one_incident_though_the_nights_hide_it():
    days, times = clock(30, 5)
    found = Detector().run(noisy(office(days), 0.03) * np.where(days >= 22.5, 1.6, 1), times)
    assert days[found["alarm"] & (days > 7)].tolist() == [22.5]
    assert found["incident"][(days >= 22.5) & (days < 23.9)].all()
    assert not found["incident"][days > 24.5].any()


@pytest.mark.parametrize("day", [5, 9])
def test_a_frozen_value_alarms_within_about_an_hour(day):
    days, times = clock(11, 1)
    values = noisy(2 + np.sin(2 * np.pi * days), 0.02)
    start = day * 1440 + 300
    values[start : start + 300] = values[start]
    (alarm,) = alarm_days(values, days, times) * 1440
    assert start < alarm < start + 65


def test_a_metric_that_saturates_every_day_is_not_stuck():
    days, times = clock(14, 5)
    values = np.minimum(noisy(60 + 50 * np.sin(2 * np.pi * days), 0.03), 100)
    assert not (alarm_days(values, days, times) > 2).any()


@pytest.mark.parametrize("seed", range(3))
def test_a_leak_under_a_sawtooth_that_never_dips_between_collections(seed):
    days, times = clock(8, 1)
    lives = np.random.default_rng(seed).integers(60, 90, 200)
    teeth = np.concatenate([np.arange(life) / life for life in lives])[: len(days)]
    alarms = alarm_days(200 + 200 * teeth + 300 * np.maximum(days - 6, 0), days, times)
    assert 6 < alarms[alarms > 1].min() < 7


def test_free_space_that_runs_down_is_judged_by_its_rate():
    used = np.random.default_rng(0).poisson(50, 6000)
    used[5500:5520] *= 3
    values = 1e6 - np.cumsum(used)
    found = Detector().run(values)
    assert [row for row in np.flatnonzero(found["alarm"]) if row > 1000] == [5500]
    assert found["expected"][4000] - values[3999] == pytest.approx(-50, abs=3)


def test_rows_that_are_absent_count_as_missing():
    days, times = clock(12, 2)
    values = noisy(10 + 20.0 * (np.arange(len(days)) % 30 < 2), 0.01)
    kept = (np.arange(len(days)) % 47 != 40) | (days < 3)
    absent, missing = (
        Detector().run(values[kept], times[kept]),
        Detector().run(np.where(kept, values, np.nan), times),
    )
    np.testing.assert_allclose(absent["expected"], missing["expected"][kept], rtol=1e-6)
    assert abs(absent["expected"].to_numpy() - values[kept])[-1000:].max() < 2


def test_a_spike_begins_on_its_own_row():
    values = np.random.default_rng(0).uniform(20, 30, 200)
    values[149:151] = 29.5, 48
    found = Detector().run(values)
    assert found["alarm"][150] and found["onset_rows"][150] == 0


@pytest.mark.parametrize("rules", [{"alarms_per_day": 1}, {"alarms_per_day": 20}, {"sensitivity": 1.0}])
def test_no_incident_begins_before_the_last_has_ended(rules):
    days, times = clock(20, 5)
    values = (
        noisy(2 + np.sin(2 * np.pi * days), 0.02) + np.random.default_rng(1).standard_t(2, len(days)) / 50
    )
    found = Detector(**rules).run(values, times).reset_index(drop=True)
    opened = found.index[
        found["incident"] & (~found["incident"].shift(fill_value=False) | (found["ending"] != ""))
    ]
    assert len(opened) > 3
    for row in opened:
        assert not found["incident"][row - found["onset_rows"][row] : row].any()


@pytest.mark.parametrize("seed", range(4))
def test_single_errors_page_nobody(seed):
    days, times = clock(29, 5)
    errors = np.random.default_rng(seed).poisson(0.02 * office(days, night=0.25))
    assert (alarm_days(errors, days, times) > 14).sum() <= 2


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("hours_a_step", [2.3, 7.1, 20.5])
def test_a_disk_in_whole_percents_is_quiet_until_it_fills_faster(direction, hours_a_step):
    days, times = clock(9, 1)
    used, fault = (days + 0.1 * np.sin(days)) * 24 / hours_a_step, int(8.3 * 1440)
    known = int(5 * hours_a_step * 60)  # a counter is recognised by its first steps
    faster = np.clip(np.arange(len(days)) - fault, 0, 120) / 2
    for extra, due in (faster, 5), (8 * (faster > 0), 1):
        alarms = np.flatnonzero(Detector().run(200 + direction * np.floor(used + extra), times)["alarm"])
        assert fault < alarms[alarms > known][0] <= fault + due


@pytest.mark.parametrize("minutes", [1, 5, 30])
def test_a_slow_counter_that_stops_alarms_when_its_step_is_due(minutes):
    _, times = clock(12, minutes)
    gap, rows = 120 // minutes, np.arange(len(times))
    alarms = np.flatnonzero(Detector().run(np.minimum(rows // gap, 120), times)["alarm"])
    assert 121 * gap <= alarms[alarms > 12 * gap][0] < 122 * gap
