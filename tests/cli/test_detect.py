"""`htmdet detect` on files, in this process."""

import csv
import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, MultiDetector
from htmdet.state.lock import owning
from tests.cli.conftest import ROWS, SPIKE


def assert_same(scores, expected):
    for name in ("score", "alarm", "warmup", "missing"):
        assert list(scores[name]) == list(expected[name]), name
    assert list(scores["reason"].astype(object).fillna("")) == list(expected["reason"])


def expected(table, *preset, **settings):
    return Detector(*preset, **settings).run(table["load"], table["when"])


def test_the_command_equals_run(detect, table):
    done = detect(table)
    assert_same(done.scores, expected(table))
    assert list(pd.to_datetime(done.scores["timestamp"])) == list(table["when"])
    np.testing.assert_array_equal(done.scores["value"], table["load"])
    assert "scoring 'load'; time from 'when'" in done.err
    assert f"incident  {table['when'][SPIKE]} to " in done.err


def test_with_out_the_incidents_take_standard_output(detect, table):
    done = detect(table, "--out", "scores.csv")
    assert f"incident  {table['when'][SPIKE]} to " in done.out
    assert len(pd.read_csv("scores.csv")) == ROWS


def test_settings(detect, table):
    options = "--preset first-order --range -5 210 --seed 3 --sensitivity high --alarms-per-day 2"
    settings = {"value_range": (-5, 210), "seed": 3, "sensitivity": "high", "alarms_per_day": 2}
    assert_same(detect(table, *options.split()).scores, expected(table, "first-order", **settings))
    assert_same(detect(table, "--sensitivity", "0.9").scores, expected(table, sensitivity=0.9))


@pytest.mark.parametrize("order", [np.arange(ROWS)[::-1], np.random.default_rng(1).permutation(ROWS)])
def test_rows_are_scored_in_time_order_and_written_in_input_order(detect, table, order):
    assert_same(detect(table.iloc[order]).scores, expected(table).iloc[order])


def test_offsets_and_fractions_are_written_back(detect, table):
    table["when"] = pd.date_range("2024-03-09", periods=ROWS, freq="300.25s", tz="America/St_Johns")
    scores = detect(table).scores
    assert_same(scores, expected(table))
    assert list(scores["timestamp"]) == [time.isoformat(" ", "milliseconds") for time in table["when"]]


def test_a_line_with_no_readable_time_keeps_its_row_and_teaches_nothing(detect, table):
    spoilt = table.astype({"when": str})
    spoilt.loc[900, "when"] = "soon"
    done = detect(spoilt)
    assert "line 902: 'soon' in column 'when' is not a time" in done.err
    assert done.scores["missing"][900] == 1
    assert_same(done.scores.drop(900), expected(table.drop(900)))


def keyed(table):
    return pd.concat([table.assign(host="a"), table.assign(host="007", load=-table["load"])[::2]])


@pytest.mark.parametrize("interleave", [False, True])
def test_each_key_has_its_own_detector(detect, table, interleave):
    table = keyed(table).sort_values("when") if interleave else keyed(table)
    done = detect(table, "--key", "host")
    assert_same(done.scores, Fleet().run(table["host"], table["load"], table["when"]))
    assert ",007," in done.out
    assert "007: " in done.err
    assert "raise --max-keys" in detect(table, "--key", "host", "--max-keys", "1").error


def wide(table):
    volts = 5 + np.random.default_rng(2).normal(0, 0.1, ROWS) - 4 * (table.index == 1400)
    return table.assign(**{"=volts": volts}, label=0, mode=np.where(table.index % 100 < 50, "idle", None))


def test_a_wide_file_is_scored_as_one_system(detect, table):
    table = wide(table)
    done = detect(table)
    assert_same(done.scores, MultiDetector(["load", "=volts"]).run(table, table["when"]))
    assert list(done.scores.columns[:3]) == ["timestamp", "load", "'=volts"]
    assert list(done.scores["channel"][[SPIKE, 1400]]) == ["load", "'=volts"]
    assert "value 200  load: " in done.err
    assert_same(detect(table, "--value", "load").scores, expected(table))


def test_context_is_remembered_with_the_state(detect, table):
    table = wide(table)
    first = detect(
        table[:800], "--value", "load", "--context", "mode", "--context", "=volts", "--state", "state"
    )
    second = detect(table[table.columns[::-1]], "--state", "state")
    whole = MultiDetector(["load"], ["mode", "=volts"]).run(table, table["when"])
    assert_same(pd.concat([first.scores, second.scores]), whole)
    assert "other columns" in detect(table, "--context", "mode", "--state", "state").error


def test_text_from_the_file_stays_text(detect, table):
    names = ["=1+1", "@SUM(A1)", "+x", " -x", 'a,"b"\n=c', "a;=b", "\x1b[2Jx"]
    done = detect(pd.concat(table.assign(host=name) for name in names), "--key", "host")
    keys = list(dict.fromkeys(row["key"] for row in csv.DictReader(io.StringIO(done.out))))
    assert keys == ["'=1+1", "'@SUM(A1)", "'+x", "'-x", 'a,"b"\n\'=c', "a;'=b", "\x1b[2Jx"]
    assert "\\x1b[2Jx" in done.err and "\x1b" not in done.err


@pytest.mark.parametrize("option", ["--out", "--report", "--state"])
@pytest.mark.parametrize("link", [os.link, os.symlink, None])
def test_an_output_never_overwrites_the_input(detect, table, option, link):
    table.to_csv("in.csv", index=False)
    if link:
        link("in.csv", "other.csv")
    assert "would overwrite the input" in detect(None, option, "other.csv" if link else "./in.csv").error
    assert len(pd.read_csv("in.csv")) == ROWS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out a --state a", "--state would overwrite --out"),
        ("--out nowhere/a.csv", "nowhere/a.csv"),
        ("--report nowhere/a.html", "nowhere/a.html"),
        ("--state nowhere/a", "folder does not exist"),
        ("--preset first-order", "needs --range"),
        ("--preset best", "no preset 'best'"),
        ("--sensitivity very", "sensitivity"),
        ("--value when", "holds no numbers"),
        ("--value load --key load", "more than once"),
        ("--time none --alarms-per-day 1", "needs timestamps"),
        ("--time-format %Q", "--time-format"),
        ("--encoding klingon", "no encoding"),
        ("--decimal x", "--decimal"),
    ],
)
def test_errors_name_the_cause(detect, table, options, cause):
    assert cause in detect(table, *options.split()).error


def test_a_failed_run_leaves_the_old_output(detect, table, tmp_path):
    (tmp_path / "old.csv").write_text("old")
    assert detect(keyed(table), "--key", "host", "--max-keys", "1", "--out", "old.csv").error
    assert (tmp_path / "old.csv").read_text() == "old"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_nothing_counts_as_seen_if_its_scores_could_not_be_written(detect, table):
    assert "No space left" in detect(table, "--out", "/dev/full", "--state", "state").error
    assert not os.path.exists("state")


@pytest.mark.parametrize("way", [1, -1])
def test_overlapping_exports_equal_one_run(detect, table, way):
    table["when"] = table["when"].dt.floor("15min")  # three rows a timestamp, so the cuts fall among equals
    parts = [
        detect(table[start:stop][::way], "--state", "state")
        for start, stop in [(0, 500), (300, 1000), (0, ROWS)]
    ]
    assert_same(pd.concat(part.scores[::way] for part in parts), expected(table))
    assert "skipped 200 rows already seen" in parts[1].err
    whole = Detector()
    whole.run(table["load"], table["when"])
    assert Detector.load("state").to_bytes() == whole.to_bytes()
    again = detect(table, "--state", "state")
    assert again.scores.empty and not again.error


def test_each_key_skips_what_it_has_seen(detect, table):
    table = keyed(table).reset_index(drop=True)
    first = table[(table.index < 400) | table.index.isin(range(ROWS, ROWS + 600))]
    detect(first, "--key", "host", "--state", "state")
    scores = detect(table, "--key", "host", "--state", "state").scores
    assert_same(scores, Fleet().run(table["host"], table["load"], table["when"]).drop(first.index))
    assert len(Fleet.load("state")) == 2


def test_rows_without_timestamps_are_never_skipped(detect, table):
    parts = [detect(table[["load"]], "--state", "state").scores for _ in range(2)]
    assert_same(pd.concat(parts), Detector().run([*table["load"]] * 2))


def test_a_state_keeps_its_settings(detect, table):
    detect(table[:500], "--state", "state", "--seed", "4")
    assert_same(detect(table, "--state", "state").scores, expected(table, seed=4)[500:])
    assert not detect(table, "--state", "state", "--seed", "4").error
    assert "another --seed" in detect(table, "--state", "state", "--seed", "5").error
    assert "has learnt one column" in detect(keyed(table), "--state", "state", "--key", "host").error


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: b"", lambda data: b"time,value\n"])
def test_a_damaged_state_is_never_replaced(detect, table, tmp_path, spoil):
    (tmp_path / "state").write_bytes(damaged := spoil(Detector().to_bytes()))
    assert "cannot load" in detect(table, "--state", "state").error
    assert (tmp_path / "state").read_bytes() == damaged


def test_a_state_in_use_is_refused(detect, table):
    with owning("state"):
        assert "in use" in detect(table, "--state", "state").error


def test_help_loads_nothing_heavy():
    code = "import sys, htmdet.cli; print({'numpy', 'pyarrow', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("option", ["--out", "--report"])
def test_a_full_disk_is_named_with_its_file(detect, table, option):
    assert detect(table, option, "/dev/full").error == "htmdet: error: /dev/full: No space left on device"


def test_running_out_of_memory_is_named_with_the_input(detect, table, monkeypatch):
    monkeypatch.setattr(Detector, "score", lambda *_: np.empty(2**62, np.uint8))
    assert detect(table).error == "htmdet: error: in.csv: out of memory"
