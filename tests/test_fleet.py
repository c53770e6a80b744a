import copy
import enum
import pickle
import threading
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import Detector, Fleet
from htmdet.errors import ConfigError, InputError, InputTypeError, StateError
from htmdet.models.keyed import share_out

KEYS = ["a", "a\0b", "", "1", 1, 2.5, 2**70, ("host", 1), ("host", ("disk", 2))]


def mixed_rows(rows, keys=KEYS, seed=0):
    """Keys of very different frequency, with spikes and missing values."""
    rng = np.random.default_rng(seed)
    places = np.minimum(rng.geometric(0.5, rows), len(keys)) - 1
    values = np.sin(np.arange(rows) / 20) + places + rng.normal(0, 0.02, rows)
    values[rng.random(rows) < 0.003] += 30
    values[rng.random(rows) < 0.01] = np.nan
    times = pd.date_range("2024-03-25", periods=rows, freq="5min", tz="Europe/Berlin")
    return [keys[place] for place in places], values, times


def separately(keys, values, times, **options):
    frames = []
    for key in dict.fromkeys(keys):
        rows = [row for row, other in enumerate(keys) if other == key]
        frames.append(Detector(**options).run(values[rows], times[rows]).set_axis(rows))
    return pd.concat(frames).sort_index().reset_index(drop=True)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", [{}, {"preset": "first-order", "value_range": (-2, 40), "seed": 3}])
def test_run_equals_separate_detectors(threads, options):
    rows = mixed_rows(5000)
    expected = separately(*rows, **options)
    assert expected["alarm"].any() and expected["missing"].any()
    pd.testing.assert_frame_equal(Fleet(threads=threads, **options).run(*rows), expected, check_exact=True)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 400), st.sampled_from(["run", "update", "resume"])), max_size=6))
def test_any_mixture_of_run_update_and_resuming_is_one_stream(steps):
    keys, values, times = mixed_rows(sum(rows for rows, _ in steps))
    fleet, whole, scores, start = Fleet(), Fleet(), [], 0
    for rows, how in steps:
        chunk = keys[start : start + rows], values[start : start + rows], times[start : start + rows]
        start += rows
        if how == "resume":
            fleet = Fleet.from_bytes(fleet.to_bytes())
        if how == "update":
            scores += [fleet.update(*row).score for row in zip(*chunk, strict=True)]
        else:
            scores += fleet.run(*chunk)["score"].tolist()
    np.testing.assert_array_equal(scores, whole.run(keys, values, times)["score"])
    assert fleet.to_bytes() == whole.to_bytes()


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kathmandu", "America/St_Johns"])
def test_a_row_or_two_a_call_equals_one_long_run(zone):
    keys, values, times = mixed_rows(1500, ["a"], seed=1)
    times = (times.tz_convert(zone) + pd.Timedelta(7, "ns")).where(np.arange(1500) % 100 > 0)
    fleet, whole = Fleet(), Detector()
    frames = [
        fleet.run(keys[at : at + 2], values[at : at + 2], times[at : at + 2]) for at in range(0, 1500, 2)
    ]
    expected = whole.run(values, times)
    assert expected["alarm"].any()
    pd.testing.assert_frame_equal(pd.concat(frames, ignore_index=True), expected, check_exact=True)
    assert fleet["a"].to_bytes() == whole.to_bytes()


def test_more_keys_than_fit_a_byte():
    keys = np.tile(np.arange(300), 2)
    fleet = Fleet()
    fleet.run(keys, np.ones(600), 1.7e9 + np.arange(600))
    assert [fleet.seen(key)[0] // 10**9 - 1_700_000_000 for key in fleet] == list(range(300, 600))


def test_saving_keeps_keys_settings_and_the_limit(tmp_path):
    fleet = Fleet(seed=5, max_keys=50)
    fleet.run(KEYS, np.ones(len(KEYS)))
    fleet.save(tmp_path / "fleet")
    for other in Fleet.load(tmp_path / "fleet"), pickle.loads(pickle.dumps(fleet)), copy.deepcopy(fleet):
        assert [(type(key), key) for key in other] == [(type(key), key) for key in KEYS]
        assert (other.config, other.max_keys) == (fleet.config, 50)
    with pytest.raises(StateError, match="'Fleet', not a 'Detector'"):
        Detector.load(tmp_path / "fleet")


@pytest.mark.parametrize("keys", [["a"], ["a", "a"], ["a", "b", "c"], ["a", None], ["a", {}]])
def test_a_state_whose_keys_do_not_match_its_detectors_is_refused(monkeypatch, keys):
    fleet = Fleet()
    fleet.run(["a", "b"], [1, 2])
    snapshot = fleet.snapshot()
    snapshot.meta["keys"] = keys
    monkeypatch.setattr(fleet, "snapshot", lambda: snapshot)
    with pytest.raises(StateError):
        Fleet.from_bytes(fleet.to_bytes())


def test_keys_as_pandas_and_numpy_hold_them():
    table = pd.DataFrame({"host": ["a", "b"], "disk": [1, 2], "value": [0.5, 0.6]}, index=[7, 3])
    fleet = Fleet()
    for keys in (
        table["host"],
        table["host"].astype("category"),
        np.array(["a", "b"]),
        table["disk"].to_numpy(),
    ):
        assert fleet.run(keys, table["value"]).index.tolist() == [7, 3]
    fleet.run(table[["host", "disk"]], table["value"])
    fleet.run(pd.MultiIndex.from_frame(table[["host", "disk"]]), table["value"])
    fleet.update(np.int32(1), 0)
    fleet.update(enum.StrEnum("Host", "a").a, 0)
    assert list(Fleet.from_bytes(fleet.to_bytes())) == ["a", "b", 1, 2, ("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda f: f.run(["a", None], [1, 2]), InputError, "missing.*position 1"),
        (lambda f: f.run(pd.Series(["a", None], dtype="string"), [1, 2]), InputError, "missing"),
        (lambda f: f.run(np.array([1, np.nan]), [1, 2]), InputError, "missing"),
        (lambda f: f.run(["a", ["b"]], [1, 2]), InputTypeError, "not list.*position 1"),
        (lambda f: f.run("ab", [1, 2]), InputTypeError, "keys must be a list"),
        (lambda f: f.run(["a"], [1, 2]), InputError, "2 values but 1 keys"),
        (lambda f: f.run(["a", "b"], [1, "x"]), InputTypeError, "must be a number"),
        (lambda f: f.run(["a", "b", "c", "d"], [1, 2, 3, 4]), InputError, "4 keys.*limit of 3"),
        (lambda f: f.update("b", "x"), InputTypeError, "must be a number"),
        (lambda f: f.update(b"b", 1), InputTypeError, "not bytes"),
        (lambda f: f.drop_idle(), ConfigError, "either"),
        (lambda f: Fleet(max_keys=0), ConfigError, "max_keys"),
        (lambda f: Fleet("defualt"), ConfigError, "default"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(call, error, cause):
    fleet = Fleet(max_keys=3)
    fleet.update("a", 1.0)
    before = fleet.to_bytes()
    with pytest.raises(error, match=cause):
        call(fleet)
    assert fleet.to_bytes() == before


def test_a_row_with_no_time_under_an_alarm_budget_stops_every_key():
    fleet = Fleet(alarms_per_day=1)
    with pytest.raises(InputError, match="needs a timestamp"):
        fleet.run(["a", "a", "b"], [1, 2, 3], ["2024-01-01", "2024-01-02", None])
    assert len(fleet) == 0


def test_a_full_fleet_serves_its_keys_and_takes_more_after_a_drop():
    fleet = Fleet(max_keys=2)
    fleet.run(["a", "b"], [1, 2])
    with pytest.raises(InputError, match=r"'c'.*limit of 2"):
        fleet.update("c", 1)
    fleet.update("b", 3)
    fleet.drop("a")
    fleet.update("c", 1)
    assert list(fleet) == ["b", "c"]


def test_idle_keys_are_dropped_by_time_or_by_rows():
    fleet = Fleet()
    fleet.run(["untimed", "old", "new"], [1, 2, 3], [None, "2024-01-01", "2024-01-09"])
    fleet.update("last", 4, "2024-01-10")
    fleet = copy.deepcopy(fleet)
    assert fleet.drop_idle(before=datetime(2024, 1, 9)) == ["old"]
    assert fleet.drop_idle(rows=2) == ["untimed"]
    assert list(fleet) == ["new", "last"]
    assert fleet.seen("old") == (None, 0)


def test_peek_foretells_update_and_adds_no_key():
    fleet = Fleet()
    fleet.run(*mixed_rows(3000, ["a"]))
    for key in "a", "new":
        before = fleet.to_bytes()
        foretold = fleet.peek(key, 99.0)
        assert fleet.to_bytes() == before
        np.testing.assert_equal(fleet.update(key, 99.0), foretold)  # NaN equals NaN


def test_work_is_shared_between_threads_and_their_errors_surface():
    both = threading.Barrier(2, timeout=20)
    done = []
    share_out(lambda item: done.append((both.wait(), item)[1]), [0, 1, 2, 3], 2)
    assert sorted(done) == [0, 1, 2, 3]
    with pytest.raises(ZeroDivisionError):
        share_out(lambda item: 1 / item, [2, 1, 0], 2)
