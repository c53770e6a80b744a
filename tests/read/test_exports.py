"""Tables as common tools print and save them."""

import io
import json

import numpy as np
import pandas as pd
import pytest

TIMES = pd.date_range("2024-03-13", periods=60, freq="5min", unit="ns", name="time")
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"cpu": RANDOM.normal(40, 3, 60).round(2), "mem": RANDOM.integers(800, 999, 60)}, TIMES)


def printed(head, row, tail="", again=""):
    rows = [row.format(t=t, cpu=cpu, mem=mem) + "\n" for t, cpu, mem in FRAME.itertuples()]
    return head + "".join(rows[:22]) + again + "".join(rows[22:]) + tail


def assert_frame(rows, timed=True):
    assert rows.attrs["values"] == ["cpu", "mem"] and rows["usable"].all()
    np.testing.assert_array_equal(rows[["value0", "value1"]], FRAME)
    assert not timed or list(rows["instant"]) == list(TIMES.asi8)


BOX = "+------+-----+-----+\n"
VMSTAT = "procs ---memory--- ---timestamp---\n cpu mem UTC\n"
TIMED = {
    "psql": printed(" time | cpu | mem\n------+-----+----\n", " {t}+00 | {cpu} | {mem}", "(60 rows)\n\n"),
    "mysql": printed(
        f"{BOX}| time | cpu | mem |\n{BOX}", "| {t} | {cpu} | {mem} |", f"{BOX}60 rows in set\n"
    ),
    "markdown": printed("| time | cpu | mem |\n|---|--:|--:|\n", "| {t} | {cpu} | {mem} |"),
    "influx shell": printed("name: load\ntime cpu mem\n---- --- ---\n", "{t.value} {cpu} {mem}"),
    "vmstat": printed(VMSTAT, " {cpu} {mem} {t}", again=VMSTAT),
    "files joined by cat": printed("\ufefftime,cpu,mem\n", "{t},{cpu},{mem}", again="\ufefftime,cpu,mem\n"),
    "a printed frame": FRAME.to_string(),
    **{way: FRAME.to_json(orient=way, date_format="iso") for way in ("columns", "index", "split")},
    "columns with a time column": FRAME.reset_index().to_json(date_format="iso"),
}
UNTIMED = {
    "numpy": printed("# cpu mem\n", "{cpu} {mem}"),
    "iostat": printed("avg-cpu: cpu mem\n", "  {cpu}  {mem}\n", again="avg-cpu: cpu mem\n"),
    "sar": printed("00:00:01 CPU cpu mem\n", "{t:%T} all {cpu} {mem}", again="\n01:45:00 CPU cpu mem\n"),
}


@pytest.mark.parametrize("name", [*TIMED, *UNTIMED])
def test_export(read, name):
    assert_frame(read((TIMED | UNTIMED)[name]), name in TIMED)


def test_vmstats_idle_column_is_no_key(read):
    busy = RANDOM.choice([0, 1, 50], 60)
    rows = read(pd.DataFrame({"us": busy, "sy": busy // 9, "id": 100 - busy}).to_string(index=False))
    assert rows.attrs["keys"] == [] and list(rows["value0"]) == list(busy)


@pytest.mark.parametrize("offset", [0, 2])
def test_a_merged_cell_names_all_its_rows(read, offset):
    both = pd.concat({"a": FRAME, "b": FRAME}, names=["host"])
    both.to_excel(file := io.BytesIO(), startrow=offset, startcol=offset)
    rows = read(file.getvalue())
    assert rows.attrs["keys"] == ["host"]
    assert_frame(rows[rows["key"] == "b"])


def test_a_json_field_may_change_its_type(read, trickle):
    cells = [1, 2.5, "3.5", None, 2**70, "n/a", True, 4]
    content = "".join(json.dumps({"time": str(t), "v": v}) + "\n" for t, v in zip(TIMES, cells, strict=False))
    for rows in (read(content), trickle(content)):
        np.testing.assert_array_equal(rows["value0"], [1, 2.5, 3.5, np.nan, 2.0**70, np.nan, 1, 4])


def test_a_minus_sign_after_the_number(read):
    assert list(read("t;v\n2024-01-01;1.234,50-\n2024-01-02;7,25\n")["value0"]) == [-1234.5, 7.25]
