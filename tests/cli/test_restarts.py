"""`htmdet detect --state`, one run after another."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from htmdet import Detector, Fleet, MultiDetector
from tests.cli.conftest import ROWS, SPIKE, read_scores
from tests.state.v1.streams import LEARNT, hosts, traffic

V1 = Path(__file__).parents[1] / "state" / "v1"
KEPT = ("--state", "state", "--out", "out.csv")


def whole(detect, table, *options):
    assert not detect(table, "--out", "whole.csv", *options).error
    return Path("whole.csv").read_text()


def pieces(detect, *exports):
    for export in exports:
        assert not detect(export, *KEPT).error
    return Path("out.csv").read_text()


def test_a_rerun_leaves_the_scores_and_the_report_alone(detect, table):
    detect(table, *KEPT, "--report", "report.html")
    before = [Path(name).read_bytes() for name in ("out.csv", "report.html")]
    assert "skipped 1,500 rows" in detect(None, *KEPT, "--report", "report.html").err
    assert [Path(name).read_bytes() for name in ("out.csv", "report.html")] == before


def test_an_incident_outlives_a_restart(detect, table):
    table.loc[SPIKE : SPIKE + 3, "load"] = 200
    [line] = [each for each in detect(table).err.splitlines() if str(table["when"][SPIKE]) in each]
    assert "still open" in detect(table[: SPIKE + 2], *KEPT).out
    assert line in detect(table, *KEPT, "--report", "report.html").out


def test_lines_that_cannot_be_read_are_written_once(detect, table):
    lines = table.to_csv(index=False).splitlines(keepends=True)
    lines[300] = lines[600] = lines[601] = "garbage\n"
    lines[400] = ",55\n"
    exports = ["".join(lines[:stop]) for stop in (601, 601, 602, None, None)]
    assert pieces(detect, *exports) == whole(detect, exports[-1])


def test_a_missing_last_value_is_written_once_and_may_be_filled_in(detect, table):
    assert pieces(detect, table[:701], table[:701], table[:710]) == whole(detect, table[:710])
    table.loc[710, "load"] = np.nan
    detect(table[:711], *KEPT)
    table.loc[710, "load"] = 51
    assert detect(table[:712], "--state", "state").scores["value"].tolist() == [51, table["load"][711]]


def test_a_revised_last_value_is_not_learnt_twice(detect, table):
    detect(table[:500], *KEPT)
    table.loc[499, "load"] += 1
    assert len(detect(table[:510], "--state", "state").scores) == 10


@pytest.mark.parametrize("row", [0, 150, 199])
def test_a_row_dated_far_in_the_future_is_reported_and_moves_nothing(detect, table, row):
    table.loc[row, "when"] = pd.Timestamp("2199-03-04")
    assert f"row {row + 1} is dated 2199-03-04" in detect(table[:200], *KEPT).err
    assert Detector.load("state").seen[0] < table["when"][200].value
    pieces(detect, table[:200], table[200:])
    scores = read_scores("out.csv")
    assert len(scores) == ROWS and scores["missing"][row] and scores["alarm"][SPIKE]


@pytest.mark.parametrize("ahead", ["8h", "30D", "366D"])
def test_a_last_row_that_leaps_ahead_hides_no_later_one(detect, table, ahead):
    table.loc[199, "when"] += pd.Timedelta(ahead) + pd.Timedelta("1s")
    pieces(detect, table[:200], table[:200], table[200:250], table[200:])
    assert sorted(read_scores("out.csv")["timestamp"]) == sorted(table["when"].astype(str))


def test_a_made_up_series_may_run_into_the_future(detect, table):
    table["when"] = pd.date_range("2020-01-01", periods=ROWS, freq="30D")
    assert detect(table, "--state", "state").scores["missing"].sum() == 1


def test_rows_after_a_clock_reset_are_new_once(detect, table):
    table.loc[600:629, "when"] = pd.date_range("1970-01-01", periods=30, freq="5min")
    pieces(detect, table[:500], table[400:], table)
    assert len(read_scores("out.csv")) == ROWS


@pytest.mark.parametrize(("zone", "day"), [("America/Denver", "2024-11-03"), ("Europe/Berlin", "2023-10-29")])
@pytest.mark.parametrize("overlap", [0, 3, 100])
def test_the_repeated_autumn_hour_in_local_time(detect, zone, day, overlap):
    when = pd.date_range(day, periods=30, freq="10min", tz=zone).tz_localize(None)
    table = pd.DataFrame({"when": when, "load": np.arange(30) * 1.5})
    stops = (7, 9, 12, 15, 18, 21, 24, 30)
    exports = [table[max(0, start - overlap) : stop] for start, stop in zip((0, *stops), stops, strict=False)]
    assert pieces(detect, *exports, table) == whole(detect, table)


@pytest.mark.parametrize("lost", [1, 4, 16, 20, 28])
def test_a_half_written_last_line_gives_way_to_the_whole_one(detect, table, lost):
    assert pieces(detect, table[:900].to_csv(index=False)[:-lost], table[850:]) == whole(detect, table)


def test_a_last_line_with_no_line_end_is_not_lost(detect, table):
    exports = [table[start : start + 500].to_csv(index=False).rstrip() for start in (0, 0, 500)]
    assert pieces(detect, *exports, table[1000:]) == whole(detect, table)


def test_a_state_knows_its_columns(detect):
    table = hosts().assign(other=1.5).rename(columns={"value": "load"})
    detect(table[:400], "--state", "state", "--value", "load")
    assert detect(table[400:402], "--state", "state").scores["key"].tolist() == ["a", "b"]
    refused = detect(table.assign(zone="a"), "--state", "state", "--key", "zone")
    assert "a series for each 'host'" in refused.error


def test_a_state_of_prometheus_is_refused_and_left_alone(detect):
    shutil.copy(V1 / "prometheus.htmdet", "state")
    assert "belongs to `htmdet prometheus`" in detect(hosts(), "--state", "state").error
    assert Path("state").read_bytes() == (V1 / "prometheus.htmdet").read_bytes()


@pytest.mark.parametrize("name", ["detect", "detect-keyed"])
def test_a_state_and_an_output_of_format_1_go_on(detect, name):
    table, key = (hosts(), "key,") if "keyed" in name else (traffic().reset_index(), "")
    shutil.copy(V1 / f"{name}.htmdet", "state")
    old = f"timestamp,{key}value,score,alarm,reason,warmup,missing\n"
    old += f"2024-01-01 00:00:00,{'a,' * bool(key)}1,0,0,,1,0\n"
    Path("out.csv").write_text(old)
    learnt = LEARNT * (2 if key else 1)
    assert f"skipped {learnt:,} rows" in detect(table, *KEPT).err
    new = read_scores("out.csv")[1:]
    assert Path("out.csv").read_text().startswith(old) and len(new) == len(table) - learnt
    assert not new["warmup"].any() and new["alarm"][new["value"] == 0].any()


def test_an_output_with_other_scores_is_never_replaced(detect, table):
    detect(table[:10], *KEPT)
    detect(hosts()[:400], "--out", "out.csv")
    assert "other columns" in detect(table, *KEPT).error
    assert len(read_scores("out.csv")) == 400


def test_states_pass_between_python_and_the_command(detect, table):
    table = table.assign(id=7, volts=-table["load"])
    for model, learn, options in [
        (Detector(), lambda model, rows: model.run(rows["load"], rows["when"]), ["--value", "load"]),
        (MultiDetector(["load", "volts"]), lambda model, rows: model.run(rows, rows["when"]), []),
        (
            Fleet(),
            lambda model, rows: model.run(rows["id"], rows["load"], rows["when"]),
            ["--value", "load", "--key", "id"],
        ),
    ]:
        learn(model, table[:400])
        model.save("state")
        scores = detect(table[:800], "--state", "state", *options).scores
        assert scores["score"].tolist() == learn(model, table[400:800])["score"].tolist()
        assert type(model).load("state").to_bytes() == model.to_bytes()


def test_show_and_rewind(detect, htmdet):
    table = hosts()[:600]
    written = pieces(detect, table)
    shown = json.loads(htmdet("state", "show", "state", "--json").out)
    assert (shown["source"], shown["key_columns"]) == ("detect", ["host"])
    assert shown["position"] == str(table["timestamp"].max())
    assert "series b" in htmdet("state", "show", "state").out

    assert "give a time" in htmdet("state", "rewind", "state").err
    assert not htmdet("state", "rewind", "state", table["timestamp"][579], "--key", "b").error
    assert "skipped 590 rows" in detect(table, *KEPT).err
    assert Path("out.csv").read_text() == written


def test_a_position_in_the_future_is_an_error_that_rewind_repairs(detect, htmdet, table):
    blind = Detector()
    blind.run(table["load"][:800], table["when"][:800])
    blind.update(50, "2199-01-01")
    blind.save("state")
    assert "state rewind" in detect(table[800:], *KEPT).error
    assert not htmdet("state", "rewind", "state").error
    pieces(detect, table[800:], table[800:])
    assert len(scores := read_scores("out.csv")) == 700 and scores["alarm"][SPIKE - 800]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("show absent", "absent"),
        ("rewind absent", "absent"),
        ("rewind state soon", "'soon'"),
        ("rewind state 2024-01-01 --key a", "no key"),
        ("configure state", "name a rule"),
        ("configure state --sensitivity very", "sensitivity"),
        ("mark state 2024-01-02 2024-01-01 normal", "before"),
        ("silence state 2024-01-01 2024-01-02 --channel a", "no channel"),
    ],
)
def test_a_refused_change_leaves_the_state_alone(detect, htmdet, table, words, cause):
    detect(table[:50], *KEPT)
    before = Path("state").read_bytes()
    assert cause in htmdet("state", *words.split()).error
    assert Path("state").read_bytes() == before and not Path("absent.lock").exists()


def test_a_state_of_prometheus_is_shown_and_rewound(htmdet):
    shutil.copy(V1 / "prometheus.htmdet", "state")
    assert "2 series" in htmdet("state", "rewind", "state", "--to", "2024-01-10T00:07").err
    shown = json.loads(htmdet("state", "show", "state", "--json").out)
    assert (shown["query"], shown["position"]) == ("requests", "2024-01-10 00:00:00")
    assert shown["rules"]["timezone"] == "Europe/Berlin"


def test_a_column_that_a_later_export_adds_is_scored_and_kept(detect, htmdet, table):
    table = table.assign(other=table["load"].shift(1, fill_value=50.0).clip(upper=70))
    errors = np.where(np.isin(np.arange(len(table)), (1010, 1410)), 9999, np.arange(len(table)) % 3)
    detect(table[:300], "--state", "state")
    table = table.assign(errors=errors)
    assert "scoring 'errors' on its own" in detect(table[:1000], "--state", "state").err
    htmdet("state", "silence", "state", table["when"][1400], table["when"][1420])
    scores = detect(table, "--state", "state").scores
    assert list(scores.index[scores["reason"].str.startswith("errors", na=False)]) == [10]
