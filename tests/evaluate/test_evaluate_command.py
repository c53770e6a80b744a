import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from htmdet.cli import main

ROWS = np.arange(40)
SCORES = pd.DataFrame(
    {
        "timestamp": pd.date_range("2024-03-13", periods=40, freq="h"),
        "score": np.select([ROWS == 11, ROWS == 20, ROWS == 22], [0.9, 0.7, 0.6], 0.1),
        "alarm": np.isin(ROWS, [11, 20, 22]).astype(int),
    }
)
LABEL = np.isin(ROWS, [10, 11, 12, 30, 31]).astype(int)
PAIRS = [["2024-03-13 10:00", "2024-03-13 12:00"], ["2024-03-14 06:00", "2024-03-14 07:00"]]
LABELLED = SCORES[["timestamp"]].assign(value=1.5, is_anomaly=LABEL)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SCORES.to_csv("scores.csv", index=False)
    SCORES.assign(label=LABEL).to_csv("both.csv", index=False)

    def command(words):
        monkeypatch.setattr(sys, "argv", ["htmdet", *words.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return command


def counts(run, words):
    code, out, _ = run(f"evaluate {words} --json")
    assert code == 0
    return tuple(json.loads(out)["detector"][name] for name in ("tp", "fp", "fn", "delay_seconds"))


def test_the_table(run):
    _, out, _ = run("evaluate both.csv")
    lines = [line.split() for line in out.splitlines()]
    assert ["detector", "0.400", "0.333", "0.500", "1", "1", "2", "7.50%", "0.386"] in lines
    assert ["always", "1.000", "1.000", "1.000", "2", "0", "0", "100.00%", "0.000"] in lines
    assert all(words in out for words in ("random", "NAB", "(inflated)", "always: flags most rows"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "start,end\n" + "\n".join(map(",".join, PAIRS))),
        ("l.csv", "\n".join(map(",".join, PAIRS))),
        (
            "l.csv",
            "What;From;To\r\nfan;13.03.2024 10:00;13.03.2024 12:00\r\npump;14.03.2024 06:00;14.03.2024 07:00",
        ),
        (
            "l.csv",
            "start,end\n2024-03-13T12:00+02:00,2024-03-13T14:00+02:00\n2024-03-14T08:00+02:00,2024-03-14T09:00+02:00",
        ),
        ("l.csv", "start_time,end_time\n1710324000,1710331200\n1710396000,1710399600"),
        ("l.csv", "first_row,last_row\n10,12\n30,31"),
        ("l.json", json.dumps(PAIRS)),
        ("l.json", json.dumps({"cpu/a.csv": PAIRS}, indent=2)),
        ("l.json", json.dumps([{"start": start, "end": end} for start, end in PAIRS])),
        ("l.json", "[[10, 12], [30, 31]]"),
        ("l.csv", LABELLED.to_csv(index=False)),
        ("l.csv", LABELLED[::-1].to_csv(index=False)),
        ("l.csv", LABELLED[5:35].to_csv(index=False)),
        ("l.csv", LABELLED.assign(is_anomaly=LABEL == 1).to_csv(index=False)),
        ("l.csv", LABELLED.assign(is_anomaly=np.where(LABEL, "Attack", "Normal")).to_csv(index=False)),
        ("l.csv", LABELLED.assign(is_anomaly=np.where(LABEL, "1", "")).to_csv(index=False)),
        ("l.txt", "\n".join(map(str, LABEL))),
    ],
    ids=lambda value: "" if len(value) > 6 else value,
)
def test_every_form_of_labels(run, name, text):
    Path(name).write_text(text)
    assert counts(run, f"scores.csv --labels {name}") == (1, 2, 1, 3600)


def test_a_list_of_only_the_anomalous_rows_is_not_one_long_event(run):
    LABELLED[LABEL == 1].to_csv("l.csv", index=False)
    assert counts(run, "scores.csv --labels l.csv") == (1, 2, 1, 3600)


def test_labels_without_a_zone_are_on_the_clock_of_the_scores(run):
    SCORES.assign(timestamp=SCORES.timestamp.dt.tz_localize("Asia/Tokyo")).to_csv("tokyo.csv", index=False)
    pd.DataFrame(PAIRS, columns=["start", "end"]).to_csv("l.csv", index=False)
    assert counts(run, "tokyo.csv --labels l.csv") == (1, 2, 1, 3600)


def test_a_day_is_the_whole_day(run):
    Path("l.csv").write_text("start,end\n2024-03-13,2024-03-13\n")
    assert counts(run, "scores.csv --labels l.csv") == (1, 0, 0, 11 * 3600)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", (1, 2, 1)),
        ("--merge 1", (1, 1, 1)),
        ("--merge 1 --min-rows 2", (0, 1, 2)),
        ("--threshold 0.7", (1, 1, 1)),
        ("--budget 0.025", (1, 0, 1)),
        ("--budget 0.5", (1, 2, 1)),
        ("--dynamic", (1, 0, 1)),
        ("--dynamic --prune 0.5", (0, 0, 2)),
    ],
)
def test_ways_to_flag_rows(run, options, expected):
    assert counts(run, f"both.csv {options}")[:3] == expected


def test_scores_without_alarms_get_the_dynamic_threshold(run):
    pd.DataFrame({"anomaly_score": SCORES.score, "label": LABEL}).to_csv("nab.csv", index=False)
    assert counts(run, "nab.csv") == (1, 0, 1, None)
    assert "--dynamic" in run("evaluate nab.csv")[2]


def test_scores_in_warm_up_take_no_part_in_a_threshold(run):
    SCORES.assign(label=LABEL, warmup=(ROWS < 15) * 1).to_csv("warm.csv", index=False)
    assert counts(run, "warm.csv --threshold 0.7")[:3] == (0, 1, 2)


def test_ranges_on_the_command_line_and_one_outside(run):
    words = "scores.csv --range 2024-03-13T10:00..2024-03-13T12:00 --range 30..31 --range 500..600"
    assert counts(run, words) == (1, 2, 1, 3600)
    assert "left out 1 of 3" in run(f"evaluate {words}")[2]


def test_interleaved_series_are_counted_apart(run):
    hosts = pd.concat([SCORES.assign(host="a", label=LABEL), SCORES.assign(host="b", label=0)]).sort_index(
        kind="stable"
    )
    hosts.to_csv("hosts.csv", index=False)
    Path("l.csv").write_text("host,start,end\na,10,12\na,30,31\n")
    assert "pass --key 'host'" in run("evaluate hosts.csv")[0]
    assert counts(run, "hosts.csv --key host") == (1, 5, 1, 3600)
    assert counts(run, "hosts.csv --key host --labels l.csv") == (1, 5, 1, 3600)


def test_it_reads_what_detect_writes(run):
    spike = np.arange(2000) == 1500
    pd.DataFrame({"cpu": 1.0 + 9 * spike, "disk": 2.0, "label": spike * 1}).to_csv("data.csv", index=False)
    assert run("detect data.csv --out out.csv")[0] == 0
    assert counts(run, "out.csv --labels data.csv") == (1, 0, 0, None)


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        ("scores.csv", "", "scores.csv: it has no label column"),
        ("both.csv --label score", "", "must be true or false"),
        ("both.csv --budget 0.1 --dynamic", "", "only one of --budget and --dynamic"),
        ("both.csv --score score", "", "--score needs"),
        ("scores.csv --range 5", "", "START..END"),
        ("l.json", "output,label\n0.1,0\n", "pass --alarm COL"),
        ("scores.csv --labels l.json", "label\n0\n1\n", "2 labels cannot be matched"),
        ("scores.csv --labels l.json", "label,anomaly\n0,1\n", "choose one of"),
        (
            "scores.csv --labels l.json",
            "start,end\n2024-03-13 10:00,\n2024-03-13 11:00,2024-03-13 12:00\n",
            "a start and an end",
        ),
        ("scores.csv --labels l.json", '{"a": [], "b": []}', "ranges for 2 series"),
        ("scores.csv --labels l.json", "start,end\n2020-01-01,2020-01-02\n", "no labelled range lies within"),
        ("scores.csv --labels absent.csv", "", "absent.csv"),
    ],
)
def test_faults_end_in_one_line(run, words, text, message):
    Path("l.json").write_text(text)
    code, out, _ = run(f"evaluate {words}")
    assert message in code and "\n" not in code and not out
