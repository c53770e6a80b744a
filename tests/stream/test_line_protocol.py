"""Line protocol out, through `htmdet detect`."""

import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from tests.integrations.harness import (
    HTMDET,
    eventually,
    export_from_victoria,
    htmdet,
    running,
    victoria_metrics,
    write_to_victoria,
)

TIMES = pd.date_range("2024-01-01", periods=1200, freq="5min", unit="ns")
KEYS = ["a b,c=d", "東京", 'back\\,slash "q"']


@pytest.fixture(autouse=True)
def parse(needs, tmp_path, monkeypatch):
    needs(find_spec("influxdb_client") and find_spec("line_protocol_parser"), 'install the "influx" extra')
    from line_protocol_parser import parse_line

    monkeypatch.chdir(tmp_path)
    return lambda path: list(map(parse_line, path.read_text("utf-8").splitlines()))


def load(seed=0):
    values = np.random.default_rng(seed).normal(500, 5, len(TIMES)).round(1)
    values[1000:1010], values[50] = 0, np.nan
    return values


def test_victoria_metrics_takes_the_output_and_holds_what_the_csv_does(needs, tmp_path):
    needs(shutil.which("victoria-metrics"), "install victoria-metrics")
    tables = [pd.DataFrame({"time": TIMES, "host": key, "load": load(seed)}) for seed, key in enumerate(KEYS)]
    pd.concat(tables).sort_values("time", kind="stable").to_csv("in.csv", index=False)
    for out in "out.lp", "out.csv":
        assert htmdet("detect", "in.csv", "--key", "host", "--out", out).returncode == 0
    scores = pd.read_csv("out.csv", parse_dates=["timestamp"]).query("missing == 0")
    assert scores["alarm"].sum() >= len(KEYS)
    with victoria_metrics(tmp_path) as url:
        write_to_victoria(url, (tmp_path / "out.lp").read_bytes())
        for field in "value", "score", "alarm", "incident", "expected", "low", "high":
            wanted = scores.dropna(subset=field)
            stored = export_from_victoria(url, f"htmdet_{field}", len(wanted))
            assert {each["metric"]["host"] for each in stored} == set(KEYS)
            for each in stored:
                own = wanted[wanted["key"] == each["metric"]["host"]]
                assert each["metric"]["htmdet_metric"] == "load"
                assert pd.to_datetime(each["timestamps"], unit="ms").tolist() == own["timestamp"].tolist()
                assert each["values"] == pytest.approx(own[field].tolist(), rel=1e-6, abs=1e-9)


def test_as_telegrafs_processor_it_answers_each_line_at_once_and_drops_none(tmp_path, parse):
    lines = [
        'log,host=a message="only text" 1704067200000000000',
        'cpu,host=a\\ b idle=90.5,cores=4i,state="ok" 1704067200000000000',
        "mem used=1e3 1704067200000000000",
        "disk,path=/ full=false 1704067210000000000",
        'log,host=a message="only text" 1704067210000000000',
        "mem used=1001 1704067220000000000",
    ]
    for some in lines[:3], lines[3:]:
        with running(tmp_path, *HTMDET, "detect", "-", "--state", "state", stdin=subprocess.PIPE) as process:
            for line in some:
                process.stdin.write(f"{line}\n".encode())
                process.stdin.flush()
                eventually(lambda line=line: line in (tmp_path / "out").read_text().splitlines(), 60)
            process.stdin.close()
            assert process.wait(60) == 0
    assert [line for line in (tmp_path / "out").read_text().splitlines() if line[:6] != "htmdet"] == lines
    added = [point for point in parse(tmp_path / "out") if point["measurement"] == "htmdet"]
    assert [(point["tags"], point["fields"]["value"], point["time"] // 10**9 % 100) for point in added] == [
        ({"host": "a b", "htmdet_metric": "cpu_cores"}, 4, 0),
        ({"host": "a b", "htmdet_metric": "cpu_idle"}, 90.5, 0),
        ({"htmdet_metric": "mem_used"}, 1000, 0),
        ({"path": "/", "htmdet_metric": "disk_full"}, 0, 10),
        ({"htmdet_metric": "mem_used"}, 1001, 20),
    ]


def test_with_a_state_the_file_continues_and_holds_each_point_once(tmp_path, parse):
    table, state = pd.DataFrame({"time": TIMES, "load": load()}), tmp_path / "state"

    def detect(rows, *options):
        table[:rows].to_csv("in.csv", index=False)
        assert htmdet("detect", "in.csv", *options).returncode == 0

    detect(500, "--state", state, "--out", "out.lp")
    saved = state.read_bytes()
    detect(800, "--state", state, "--out", "out.lp")
    state.write_bytes(saved)  # as if killed before saving
    detect(1200, "--state", state, "--out", "out.lp")
    detect(1200, "--out", "whole.lp")
    points = parse(tmp_path / "out.lp")
    assert points == parse(tmp_path / "whole.lp") and len(points) == 1199
    assert all(("reason" in point["fields"]) == point["fields"]["alarm"] for point in points)


def test_each_channel_gets_a_point_beside_the_rows_own(tmp_path, parse):
    pd.DataFrame({"time": TIMES, "in let": load(1), "outlet": load(2)}).to_csv("in.csv", index=False)
    htmdet("detect", "in.csv", "--value", "in let", "--value", "outlet", "--out", "out.lp")
    row, inlet, outlet = parse(tmp_path / "out.lp")[-3:]
    assert [each["tags"].get("htmdet_metric") for each in (row, inlet, outlet)] == [None, "in let", "outlet"]
    assert "score" in row["fields"] and outlet["fields"]["value"] == load(2)[-1]
    assert inlet["fields"]["low"] < inlet["fields"]["expected"] < inlet["fields"]["high"]


def test_rows_without_timestamps_are_refused(tmp_path):
    (tmp_path / "in.csv").write_text("value\n1\n2\n")
    assert "needs timestamps" in htmdet("detect", "in.csv", "--out", "out.lp").stderr
    assert not (tmp_path / "out.lp").exists()
