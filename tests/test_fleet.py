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

from htmdet import Detector, Fleet, MultiDetector
from htmdet.errors import ConfigError, InputError, InputTypeError, StateError
from htmdet.models.fleet import KeyLimitError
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
        (lambda f: f.run(np.ones(2)), InputTypeError, "keys and values, or a wide table"),
        (lambda f: f.run("host", pd.DataFrame({"x": [1]})), InputError, "no column 'host'"),
        (lambda f: f.configure(direction="sideways"), ConfigError, "direction"),
        (lambda f: f.configure(direction="sideways", key="b"), ConfigError, "direction"),
        (lambda f: f.mark("2024-01-01", "2024-01-02", "normal", key="b"), InputError, "no key 'b'"),
        (lambda f: Fleet(context_channels=["mode"]), ConfigError, "needs score_channels"),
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


def wide_table(rows=600):
    noise = np.random.default_rng(0).normal(0, 0.1, (rows, 3))
    table = pd.DataFrame(20 + noise, pd.date_range("2024-01-01", periods=rows, freq="5min"), ["a", "b", "c"])
    table.iloc[-5:, 1] += 15
    table.iloc[7, 2] = np.nan
    return table


def test_a_wide_table_gives_each_field_in_its_own_shape():
    table = wide_table()
    found = Fleet().run(table)
    assert found["alarm"].any().to_dict() == {"a": False, "b": True, "c": False}
    for name, column in table.items():
        alone = Detector().run(column).astype({"cause": object, "ending": object})
        pd.testing.assert_frame_equal(found.xs(name, axis=1, level=1), alone, check_exact=True)
    named = Fleet().run(table.reset_index(names="at"), timestamps="at")
    pd.testing.assert_frame_equal(named, found.reset_index(drop=True))
    assert Fleet().run(table[:0]).shape == (0, found.shape[1])


def test_a_wide_table_may_have_several_levels_of_names():
    table, fleet = wide_table(), Fleet()
    table.columns = pd.MultiIndex.from_tuples([("web", 1), ("web", 2), ("db", 1)])
    assert fleet.run(table)["alarm"].any().tolist() == [False, True, False]
    assert list(fleet) == list(table)


def test_a_long_table_names_its_columns():
    wide = wide_table()
    long = wide.melt(var_name="host", value_name="load", ignore_index=False).reset_index(names="at")
    found = Fleet().run("host", long, "at")
    pd.testing.assert_frame_equal(found, Fleet().run(long["host"], long["load"], long["at"]))
    with pytest.raises(InputTypeError, match=r"column 'host'.*run\('host', table\)"):
        Fleet().run(long)


@pytest.mark.parametrize("order", [np.arange(3000)[::-1], np.random.default_rng(0).permutation(3000)])
def test_rows_are_scored_oldest_first_and_returned_in_input_order(order):
    keys, values, times = mixed_rows(3000, ["a", "b", "c"])
    found = Fleet().run(np.array(keys)[order], values[order], times[order])
    expected = Fleet().run(keys, values, times).iloc[order].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_million_keys_stop_at_the_limit_before_any_is_made():
    fleet = Fleet()
    with pytest.raises(KeyLimitError) as refusal:
        fleet.run(np.arange(10**6), np.ones(10**6))
    assert len(fleet) == 0
    problem = "that would make 1,000,000 keys (with 999999), over the limit of 20,000"
    assert pickle.loads(pickle.dumps(refusal.value)).problem == problem
    assert Fleet(score_channels=range(50)).max_keys == 400


def alarming(fleet, table):
    return [key for key, alarms in fleet.run(table)["alarm"].items() if alarms.any()]


def test_rules_hold_for_one_key_or_for_all_present_and_future():
    table, fleet = wide_table(), Fleet()
    table = pd.DataFrame(dict.fromkeys(["old", "own", "new"], table["b"]))
    fleet.run(table[["old", "own"]][:1])
    fleet.configure(direction="down")
    fleet.configure(direction="up", key="own")
    assert alarming(Fleet.from_bytes(fleet.to_bytes()), table[1:]) == ["own"]


def test_silences_hold_for_one_key_or_for_all_present_and_future():
    table, fleet = wide_table(), Fleet()
    table = pd.DataFrame(dict.fromkeys(["old", "own", "new"], table["b"]))
    stretch = table.index[-10], table.index[-1] + pd.Timedelta("1h")
    fleet.silence(*stretch, key="own")
    fleet.add("old")
    assert alarming(fleet.copy(), table) == ["old", "new"]
    fleet.silence(*stretch)
    fleet.unsilence(*stretch, key="own")
    assert alarming(Fleet.from_bytes(fleet.to_bytes()), table) == ["own"]


def test_marks_forecasts_and_not_learning_are_those_of_each_key_alone():
    table, fleet, alone = wide_table(), Fleet(), Detector()
    ahead = pd.date_range(table.index[-1], periods=4, freq="5min")[1:]
    fleet.run(table[:-20])
    fleet.run(table[-20:-10], learn=False)
    alone.run(table["b"][:-20])
    alone.run(table["b"][-20:-10], learn=False)
    for time, value in table["b"][-10:].items():
        fleet.update("b", value, time, learn=time != table.index[-8])
        alone.update(value, time, learn=time != table.index[-8])
    before = fleet["a"].to_bytes()
    fleet.mark(table.index[-5], table.index[-1], "normal", key="b")
    alone.mark(table.index[-5], table.index[-1], "normal")
    assert (fleet["a"].to_bytes(), fleet["b"].to_bytes()) == (before, alone.to_bytes())
    pd.testing.assert_frame_equal(fleet.forecast(ahead, key="b"), alone.forecast(ahead))
    pd.testing.assert_frame_equal(fleet.forecast(ahead).loc["b"], alone.forecast(ahead), check_freq=False)
    assert len(Fleet().forecast(ahead)) == 0


def test_a_budget_of_one_key_refuses_its_untimed_rows_before_any_key_is_scored():
    fleet = Fleet()
    fleet.configure(alarms_per_day=1, key="b")
    before = fleet.to_bytes()
    with pytest.raises(InputError, match="needs a timestamp"):
        fleet.run(["a", "b"], [1, 2])
    assert fleet.to_bytes() == before
    assert len(fleet.run(["a", "b"], [1, None])) == 2


def test_each_key_may_have_several_channels():
    channels = {"score_channels": ["a", "b"], "context_channels": ["mode"]}
    table = wide_table(1200).assign(host=["x", "y"] * 600, mode=["on", "on", "off"] * 400)
    fleet = Fleet(**channels)
    first = fleet.run("host", table[:700])
    fleet = Fleet.from_bytes(fleet.to_bytes())
    found = pd.concat([first, fleet.run(table["host"][700:-1], table[700:-1])])
    assert found["alarm"].any()
    for host, rows in table[:-1].groupby("host"):
        alone = MultiDetector(**channels)
        pd.testing.assert_frame_equal(found.loc[rows.index], alone.run(rows), check_exact=True)
        assert fleet[host].to_bytes() == alone.to_bytes()
    row = table.iloc[-1], table.index[-1]
    assert fleet.peek("y", *row).score == fleet.update("y", *row).score == alone.update(*row).score


@pytest.mark.filterwarnings("error")
def test_a_forecast_takes_keys_of_any_shapes():
    fleet, keys = Fleet(), [("a", 1), ("b",), "c"]
    for key in keys:
        fleet.update(key, 1.0)
    assert fleet.forecast(2).index.tolist() == [(key, ahead) for key in keys for ahead in (1, 2)]
