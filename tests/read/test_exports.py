"""Tables as common tools print and save them."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from htmdet.errors import InputError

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


def test_a_long_note_is_one_cell_but_two_stray_quotes_far_apart_swallow_nothing(read):
    notes = ["ok"] * 300
    notes[5], notes[20], notes[250] = f'"{"x" * 200_000}"', '"big', '12"'
    rows = read("load,note\n" + "".join(f"{at}.5,{note}\n" for at, note in enumerate(notes)))
    assert list(rows["row"][~rows["usable"]]) == [21] and len(rows) == 300
    assert "line 22: its quotes do not match" in rows.attrs["remarks"]


@pytest.mark.parametrize("note", ["a\tb", "\\ud83d"])
def test_a_note_that_is_not_quite_json_costs_no_row(read, note):
    assert_frame(read(printed("", '{{"time": "{t}", "cpu": {cpu}, "mem": {mem}, "note": "' + note + '"}}')))


def test_a_dotted_name_does_not_hide_a_nested_field(read):
    rows = read('{"a.b": 1.5, "a": {"b": 2.5}}\n' * 3)
    assert list(rows["value0"]) == [1.5] * 3 and list(rows["value1"]) == [2.5] * 3


@pytest.mark.parametrize("depth", [300, 900, 5000])
@pytest.mark.parametrize("lines", [1, 3])
def test_deep_json_is_refused_plainly(read, depth, lines):
    with pytest.raises(InputError):
        read(('{"a": ' * depth + "[]" + "}" * depth + "\n") * lines)
