"""What holds for every preset."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import Detector, make_config, replay_alarms, replay_scores
from htmdet.errors import ConfigError, InputError
from htmdet.presets import PRESETS

presets = pytest.mark.parametrize("preset", PRESETS)
few = settings(max_examples=10)


def make(preset, **overrides):
    return Detector(preset, **({} if preset == "default" else {"value_range": (-5, 5)}), **overrides)


def stream(seed, rows=900):
    """A cycle with heavy-tailed noise, a step, missing values and a pause."""
    rng = np.random.default_rng(seed)
    values = (
        np.sin(np.arange(rows) / 4)
        + 0.1 * rng.standard_t(2, rows)
        + 3 * (np.arange(rows) > rng.integers(rows))
    )
    values[rng.random(rows) < 0.02] = np.nan
    minutes = np.cumsum(rng.choice([30, 0, 3000], rows, p=[0.98, 0.015, 0.005]))
    return values, pd.Timestamp("2024-03-25", tz="Europe/Berlin") + pd.to_timedelta(minutes, unit="min")


@presets
@few
@given(st.integers(0, 99), st.booleans())
def test_update_peek_and_run_agree_exactly(preset, seed, timed):
    values, times = stream(seed)
    expected = make(preset).run(values, times if timed else None).itertuples(index=False)
    detector = make(preset)
    for row, (value, result) in enumerate(zip(values, expected, strict=True)):
        time = times[row] if timed else None
        if row % 30 == 0:
            detector.peek(1e3, time)
        if row % 30 < 5:
            np.testing.assert_equal(tuple(detector.peek(value, time)), tuple(result))
        np.testing.assert_equal(tuple(detector.update(value, time)), tuple(result))


@presets
@few
@given(st.integers(0, 99), st.integers(0, 900))
def test_changing_or_cutting_later_rows_never_changes_earlier_output(preset, seed, cut):
    values, times = stream(seed)
    whole = make(preset).run(values, times)[:cut]
    pd.testing.assert_frame_equal(make(preset).run(values[:cut], times[:cut]), whole, check_exact=True)
    values[cut:] = 1e6 * stream(seed + 1)[0][cut:]
    pd.testing.assert_frame_equal(make(preset).run(values, times)[:cut], whole, check_exact=True)


RESUMES = (
    copy.deepcopy,
    lambda d: pickle.loads(pickle.dumps(d)),
    lambda d: Detector.from_bytes(d.to_bytes()),
)


@presets
@few
@given(st.integers(0, 99), st.lists(st.integers(0, 900), max_size=12), st.sampled_from(RESUMES))
def test_resuming_anywhere_is_the_same_as_never_stopping(preset, seed, stops, resume):
    series = pd.Series(*stream(seed))
    detector, unbroken, pieces = make(preset), make(preset), []
    for start, stop in zip([0, *sorted(stops)], [*sorted(stops), None], strict=True):
        pieces.append(detector.run(series.iloc[start:stop]))
        detector = resume(detector)
    pd.testing.assert_frame_equal(pd.concat(pieces), unbroken.run(series), check_exact=True)
    assert detector.seen == unbroken.seen


def test_resuming_during_an_incident():
    values = np.random.default_rng(0).normal(size=3200) + 30 * (np.arange(3200) > 3000)
    detector, scores = Detector(), []
    detector.run(values[:3000])
    for value in values[3000:]:
        detector = Detector.from_bytes(detector.to_bytes())
        scores.append(detector.update(value).score)
    assert scores == Detector().run(values)["score"][3000:].tolist()


@presets
def test_the_last_stages_can_be_replayed(preset):
    values, times = stream(0)
    detector = make(preset)
    frame = make(preset).run(values, times)
    scores = replay_scores(detector.signals(values, times), values, detector.config)
    assert scores.tolist() == frame["score"].tolist()
    alarms = replay_alarms(np.where(frame["missing"], np.nan, scores), detector.config.alarm)[0]
    assert alarms.tolist() == frame["alarm"].tolist()
    assert alarms.any()


@presets
@given(
    st.lists(st.floats() | st.sampled_from([1.7e308, -1.7e308, 5e-324, 0.0]), min_size=1), st.integers(0, 9)
)
def test_any_numbers_give_scores_from_0_to_1(preset, numbers, seed):
    values = np.repeat(np.random.default_rng(seed).choice(numbers, 120), 1 + seed)
    frame = make(preset).run(values)
    assert frame["score"].between(0, 1).all()
    assert frame["missing"].tolist() == (~np.isfinite(values)).tolist()
    assert not (frame["alarm"] & (frame["missing"] | frame["warmup"])).any()
    assert frame["warmup"].sum() == min(make(preset).config.alarm.warmup, np.isfinite(values).sum())


@presets
def test_bad_input_changes_nothing(preset):
    detector = make(preset)
    detector.run(*stream(0))
    before = detector.to_bytes()
    for call in (
        lambda: detector.update("high"),
        lambda: detector.update(1.0, "noon"),
        lambda: detector.run([1.0, 2.0, "x"]),
        lambda: detector.run([1.0, 2.0], ["2024-01-01"]),
    ):
        with pytest.raises(InputError):
            call()
    assert detector.to_bytes() == before


def test_the_seed_decides_the_scores_and_the_host_zone_does_not():
    program = (
        "import sys, numpy, pandas, htmdet;"
        "times = pandas.date_range('2024-03-30', periods=500, freq='17min').to_pydatetime();"
        "detector = htmdet.Detector('first-order', value_range=(-1, 1), seed=int(sys.argv[1]));"
        "print([detector.update(numpy.sin(row), time).score for row, time in enumerate(times)])"
    )

    def scores(seed, zone):
        return subprocess.check_output([sys.executable, "-c", program, seed], env={**os.environ, "TZ": zone})

    assert scores("1", "UTC") == scores("1", "Asia/Kathmandu") != scores("2", "UTC")


@presets
def test_a_newest_first_series_is_scored_oldest_first(preset):
    series = pd.Series(stream(0)[0], pd.date_range("2024-01-01", periods=900, freq="h"))
    pd.testing.assert_frame_equal(make(preset).run(series[::-1]), make(preset).run(series)[::-1])


@presets
def test_equal_results_compare_equal(preset):
    assert make(preset).update(1.0) == make(preset).update(1.0)


def test_peek_follows_run():
    detector, values = Detector(), np.random.default_rng(0).normal(size=500)
    detector.peek(0.0)
    detector.update(0.0)
    detector.run(values)
    assert detector.peek(3.0) == detector.update(3.0)


def test_threads_that_share_a_detector_leave_it_whole():
    detector, values = Detector(), np.random.default_rng(0).normal(size=(8, 3000))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(detector.run, values))
    assert "24000 rows" in repr(Detector.from_bytes(detector.to_bytes()))


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[1] / "docs" / "settings.md").read_text("utf-8")
    names = pd.json_normalize(make_config().model_dump()).columns
    assert [name for name in names if f"`{name}`" not in page] == []


def test_seen_is_the_latest_time_with_a_value():
    detector = Detector()
    assert detector.seen == (None, 0)
    for value, second in zip([1, None, 2, 3, None], [5, 7, 7, 6, 9], strict=True):
        detector.update(value, pd.Timestamp(second, unit="s"))
    assert detector.seen == (7 * 10**9, 2)


def test_a_state_saved_by_the_first_release_opens_and_goes_on():
    detector = Detector.load(Path(__file__).with_name("state") / "v1" / "hourly-peak.htmdet")
    assert detector.seen == (pd.Timestamp("2024-01-25 23:00").value, 1)
    times = pd.date_range("2024-01-26", periods=48, freq="h")
    frame = detector.run((times.hour == 12) & (times.day == 26), times)
    assert times[frame["alarm"]].tolist() == [pd.Timestamp("2024-01-27 12:00")]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"memory": {"threshold": 32}}, "never be reached with new_synapses 31"),
        ({"memory": {"threshold": 59, "new_synapses": 60}}, "never be reached by 58 active sources"),
        ({"memory": {"treshold": 3}}, "nearest is 'memory.threshold'"),
        ({"memory": {"increment": 0.00001}}, "multiple of 0.0001"),
        ({"memory": {"cells_per_column": 1000}}, "limit"),
        ({"pooler": {"active": 1000, "columns": 1000}}, "cannot tell values apart"),
        ({"pooler": {"potential": 0.0001}}, "no synapse"),
        ({"pooler": {"connected": 0.3}}, "no synapse starts connected"),
        ({"value_range": (1, 1)}, "low < high"),
        ({"value_range": (0, float("inf"))}, "finite"),
        ({"value_range": None}, "needs value_range"),
        ({"sensitivity": "extreme"}, "low, default, high"),
        ({"seed": -1}, "seed"),
        ({"direction": "up"}, "expected value"),
    ],
)
def test_an_impossible_configuration_is_refused_with_the_reason(settings, reason):
    with pytest.raises(ConfigError, match=reason):
        Detector("first-order", **{"value_range": (0, 1), **settings})


def test_presets_are_named_in_errors():
    with pytest.raises(ConfigError, match="choose from default, first-order"):
        make_config("firstorder")
    with pytest.raises(ConfigError, match="finds the range itself"):
        Detector(value_range=(0, 1))
