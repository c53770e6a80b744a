"""What the default detector expects, and how its incidents begin and end."""

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, demo_metric
from htmdet.errors import InputError


def traffic(days, step="5min", seed=0, zone=None, start="2024-01-01"):
    """Returns the values and their noise-free means. The noise is 2% of the mean."""
    times = pd.date_range(
        start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=step, tz=zone, inclusive="left"
    )
    hours = (times.hour + times.minute / 60 + times.second / 3600).to_numpy()
    usual = 300 + 700 * np.where(times.day_of_week < 5, 1, 0.55) * np.exp(-(((hours - 13) / 4) ** 2))
    noise = np.random.default_rng(seed).normal(1, 0.02, len(times))
    return pd.Series(usual * noise, times), pd.Series(usual, times)


def alarms(found):
    return [str(time) for time in found.index[found["alarm"]]]


@pytest.mark.parametrize("step", ["15s", "5min", "1h"])
def test_the_band_is_true_and_narrow_after_three_weeks(step):
    values, usual = traffic(28, step)
    found = Detector().run(values)["2024-01-22":]
    values, sigma = values["2024-01-22":], 0.02 * usual["2024-01-22":]
    assert (abs(found["expected"] - values) / sigma).median() <= 1
    assert values.between(found["low"], found["high"]).mean() >= 0.98
    assert ((found["high"] - found["low"]) / sigma).median() <= 12


@pytest.mark.parametrize("step", ["15s", "5min"])
def test_an_outage_is_one_incident_until_recovery_and_teaches_nothing(step):
    values, usual = traffic(32, step)
    for day in ("2024-01-24", "2024-01-31"):
        values[f"{day} 10:00" : f"{day} 15:59"] = 0
    found = Detector().run(values)["2024-01-20":]
    assert alarms(found) == ["2024-01-24 10:00:00", "2024-01-31 10:00:00"]
    assert found["incident"]["2024-01-24 10:00":"2024-01-24 15:59"].all()
    assert not found["incident"]["2024-01-24 17:00":"2024-01-31 09:59"].any()
    assert found["ending"][found["ending"] != ""].tolist() == ["recovered"] * 2
    assert found["expected"]["2024-01-31 13:00"].mean() == pytest.approx(
        usual["2024-01-31 13:00"].mean(), rel=0.05
    )
    low, high = found.loc["2024-01-24 10:00:00", ["low", "high"]]
    assert (
        found["reason"]["2024-01-24 10:00:00"]
        == f"0, where {low:,.0f} to {high:,.0f} is usual on a Wednesday at 10:00"
    )


def test_a_slide_has_its_onset_before_its_alarm():
    values, _ = traffic(24)
    values *= 1 - 0.7 * np.clip((values.index - pd.Timestamp("2024-01-24 11:00")) / pd.Timedelta("4h"), 0, 1)
    found = Detector().run(values)["2024-01-24":]
    first = found[found["alarm"]].iloc[0]
    onset = first.name - pd.Timedelta(seconds=first["onset_seconds"])
    assert pd.Timestamp("2024-01-24 10:45") <= onset < first.name <= pd.Timestamp("2024-01-24 13:00")
    assert first["onset_seconds"] == 300 * first["onset_rows"]


def test_a_lasting_change_becomes_the_new_normal_and_says_so():
    values, usual = traffic(32)
    values["2024-01-23 12:00":] *= 1.6
    found = Detector().run(values)["2024-01-20":]
    assert alarms(found) == ["2024-01-23 12:00:00"]
    assert found["ending"][found["ending"] != ""].tolist() == ["new normal"]
    assert (found["expected"] / usual)["2024-01-26":].median() == pytest.approx(1.6, rel=0.02)


def test_the_end_of_an_outage_of_days_is_no_incident():
    values, usual = traffic(32)
    values["2024-01-23 12:00":"2024-01-25 11:59"] = 0
    found = Detector().run(values)["2024-01-20":]
    assert alarms(found) == ["2024-01-23 12:00:00"]
    assert (found["expected"] / usual)["2024-01-26":].median() == pytest.approx(1, rel=0.02)


def test_an_exactly_periodic_stream_recovers():
    values = 500.0 + np.arange(9000) ** 2 % 11
    values[7210:7220] = 0
    found = Detector().run(values, 1_700_000_000 + np.arange(9000))
    assert found["incident"][7210:7220].all()
    assert not found["incident"][7300:].any()


@pytest.mark.parametrize("seed", range(5))
def test_a_tripled_value_on_row_25_alarms(seed):
    values = np.random.default_rng(seed).uniform(90, 110, 40)
    values[24] = 300
    assert np.flatnonzero(Detector().run(values)["alarm"]).tolist() == [24]


@pytest.mark.parametrize("seed", range(3))
def test_the_demo_alarms_on_each_incident_and_on_nothing_else(seed):
    demo = demo_metric(seed)
    assert set(demo["incident"][Detector().run(demo["value"])["alarm"]]) == set(demo["incident"]) - {""}


def test_a_reason_is_true_to_the_band():
    values = np.random.default_rng(0).standard_t(2, 20_000)
    found = Detector(sensitivity="high").run(values).assign(value=values)
    assert (found["alarm"] == (found["reason"] != "")).all()
    assert ((found["cause"] == "too high") == (found["value"] > found["high"])).all()
    assert ((found["cause"] == "too low") == (found["value"] < found["low"])).all()
    assert found["alarm"].any()


def test_timezone_puts_utc_stamps_on_the_local_clock():
    values, _ = traffic(35, "15min", zone="Europe/Berlin", start="2024-03-04")
    in_utc = Detector(timezone="Europe/Berlin").run(values.tz_convert("UTC"))
    pd.testing.assert_frame_equal(
        in_utc.tz_convert("Europe/Berlin"), Detector().run(values), check_freq=False
    )
    one_by_one = Detector(timezone="Europe/Berlin")
    assert [
        one_by_one.update(value, time).score for time, value in values.tz_convert("UTC").items()
    ] == in_utc["score"].tolist()


def test_a_day_that_moves_by_an_hour_is_followed():
    values, usual = traffic(35, "15min", zone="Europe/Berlin", start="2024-03-04")
    found = Detector().run(values.tz_convert("UTC"))
    assert abs(found["expected"] / usual - 1)["2024-04-03":].median() < 0.015


def test_a_forecast_holds_the_weeks_to_come():
    values, usual = traffic(42, "15min")
    detector = Detector()
    detector.run(values[:"2024-01-28"])
    ahead = detector.forecast(values["2024-01-29":].index)
    assert abs(ahead["expected"] / usual - 1).max() < 0.08
    assert values["2024-01-29":].between(ahead["low"], ahead["high"]).mean() > 0.97
    assert ahead["expected"].iloc[0] == pytest.approx(detector.update(300, ahead.index[0]).expected, rel=0.01)


def test_a_forecast_without_timestamps_goes_by_rows():
    wave = np.sin(2 * np.pi * np.arange(3100) / 50)
    detector = Detector()
    assert detector.forecast(3).isna().all(axis=None)
    detector.run(wave[:3000] + np.random.default_rng(0).normal(0, 0.02, 3000))
    np.testing.assert_allclose(detector.forecast(100)["expected"], wave[3000:], atol=0.06)
    with pytest.raises(InputError, match="no timestamps"):
        detector.forecast(["2024-01-01"])


def test_published_presets_foresee_nothing():
    detector = Detector("first-order", value_range=(0, 1200))
    assert detector.run(traffic(1)[0])[["expected", "low", "high"]].isna().all(axis=None)
    assert detector.forecast(["2024-01-03"]).isna().all(axis=None)


def test_without_learning_the_stream_moves_on_and_the_baseline_stays():
    values, _ = traffic(40, "15min")
    detector = Detector()
    detector.run(values[:"2024-01-28"])
    later = pd.date_range("2024-03-01", periods=200, freq="h")
    before = detector.forecast(later)
    frozen = detector.run(3 * values["2024-01-29":"2024-02-05"], learn=False)
    assert frozen["incident"].all()
    assert detector.seen[0] == pd.Timestamp("2024-02-05 23:45").value
    pd.testing.assert_frame_equal(detector.forecast(later), before, rtol=0.01)
    assert not detector.run(values["2024-02-06":])["alarm"].any()


@pytest.mark.parametrize("step", ["1s", "1D"])
def test_memory_is_bounded_at_any_step(step):
    detector = Detector()
    detector.run(
        np.random.default_rng(0).standard_t(2, 60_000), pd.date_range("1990-01-01", periods=60_000, freq=step)
    )
    assert detector.nbytes < 1_000_000
