"""No column is dropped, and no two series are merged, without a word."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from htmdet.errors import InputError
from htmdet.read import text

ROWS = 300
TIMES = pd.date_range("2024-05-01", periods=ROWS, freq="5min", unit="ns")
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(40, 2, ROWS).round(2)
PICKS = RANDOM.integers(0, 2, ROWS)
EVENTS = TIMES[0] + pd.to_timedelta(RANDOM.exponential(600, ROWS).cumsum().round(), "s")


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


NAMES = [
    "load",
    "target",
    "fault",
    "label",
    "outlier_count",
    "record",
    "day",
    "hour",
    "index",
    "user_id",
    "t",
    "date",
    "value",
    "rx_bytes",
    "host",
]
CONTENTS = {
    "readings": NOISE,
    "flags": PICKS,
    "counter": np.arange(ROWS),
    "bytes": 1_600_000_000 + RANDOM.integers(900, 1100, ROWS).cumsum(),
}
COLUMN = st.tuples(
    st.sampled_from(list(CONTENTS)),
    st.sampled_from([0, 0, 150, 290]),
    st.sampled_from([1, 1, 3]),
    st.sampled_from([None, "No data", "offline"]),
)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(NAMES), COLUMN, min_size=1, max_size=4), st.booleans(), st.booleans())
def test_each_numeric_column_is_scored_or_named(read, monkeypatch, columns, timed, as_json):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4000)
    frame = pd.DataFrame({"timestamp": TIMES.astype(str), "base": NOISE}).iloc[:, int(not timed) :]
    for name, (content, start, step, gap) in columns.items():
        frame[name] = pd.Series(CONTENTS[content], dtype=object)[start::step].reindex(
            frame.index, fill_value=gap
        )
    records = (
        {name: cell for name, cell in row.items() if cell is not None and cell == cell}
        for row in frame.to_dict("records")
    )
    try:
        rows = read("\n".join(map(json.dumps, records)) if as_json else frame.to_csv(index=False))
    except InputError as error:
        assert ("value" in columns and "rows cannot be read" in str(error)) or "--" in str(error)
        return
    assert len(rows) == ROWS
    for name in columns:
        assert repr(name) in rows.attrs["remarks"].splitlines()[0]
        if name in rows.attrs["values"]:
            found = rows.sort_values("row")[f"value{rows.attrs['values'].index(name)}"]
            np.testing.assert_array_equal(found, pd.to_numeric(frame[name], errors="coerce"))
        elif columns[name][0] == "readings" and name not in ("t", "date"):
            assert "value" in columns


def test_a_name_leaves_a_column_out_only_if_its_cells_agree(read):
    failures = np.where(np.arange(ROWS) == 250, 9999, 0)
    content = csv(
        time=TIMES, target=NOISE, day=NOISE, failure=failures, fault=PICKS, hour=TIMES.hour, note="x"
    )
    rows = read(content)
    assert rows.attrs["values"] == ["target", "day", "failure"]
    assert "left out 'fault' (labels), 'hour' (part of a date), 'note' (text)" in rows.attrs["remarks"]


def test_a_rising_counter_is_no_clock(read):
    assert read(csv(cpu=NOISE, sent=CONTENTS["bytes"])).attrs["values"] == ["cpu", "sent"]


def two_series(offset, times=TIMES, names=("api", "db"), column="where"):
    parts = [
        pd.DataFrame({"time": times + pd.Timedelta(offset) * at, column: name, "load": NOISE})
        for at, name in enumerate(names)
    ]
    return pd.concat(parts)


@pytest.mark.parametrize(
    "arrange", [lambda f: f, lambda f: f.sort_values("time"), lambda f: f.sample(frac=1, random_state=0)]
)
@pytest.mark.parametrize("offset", ["0s", "7s"])
@pytest.mark.parametrize("names", [("api", "db"), (1, 2, 3)])
def test_series_are_told_apart_by_their_clocks(read, arrange, offset, names):
    frame = two_series(offset, names=names).assign(
        status=np.resize(np.where(PICKS[:-1], "ok", "slow"), ROWS * len(names))
    )
    rows = read(arrange(frame).to_csv(index=False))
    assert (rows.attrs["keys"], rows.attrs["values"]) == (["where"], ["load"])
    assert list(rows["value0"][rows["key"] == str(names[1])]) == list(NOISE)


def test_irregular_series_one_under_another(read):
    assert read(two_series("7s", EVENTS).to_csv(index=False)).attrs["keys"] == ["where"]


def test_without_timestamps_only_a_name_like_host_makes_a_key(read):
    for name, keys in (("host", ["host"]), ("phase", [])):
        assert read(two_series("0s", column=name).drop(columns="time").to_csv()).attrs["keys"] == keys


def test_a_key_of_two_columns_with_several_values(read):
    frame = pd.concat(two_series("3s").assign(disk=disk, free=np.tile(NOISE, 2)) for disk in ("a", "b"))
    rows = read(frame.sort_values("time").to_csv(index=False))
    assert set(rows["key"]) == {"api/a", "api/b", "db/a", "db/b"}
    assert rows.attrs["values"] == ["load", "free"]


@pytest.mark.parametrize(
    "columns",
    [
        {"time": TIMES, "status": np.where(PICKS, "ok", "slow")},
        {"time": EVENTS, "status": np.where(PICKS, "ok", "slow")},
        {"time": TIMES, "mode": np.where(np.arange(ROWS) // 40 % 2, "idle", "busy")},
        {"time": (days := pd.bdate_range("2023-01-02", periods=ROWS)), "tag": days.day_name()},
        {"time": np.roll(TIMES, 150), "export": np.repeat(["late", "early"], 150)},
        {"time": TIMES.floor("15min"), "count": RANDOM.integers(0, 60, ROWS)},
    ],
    ids=lambda columns: list(columns)[1],
)
def test_what_describes_one_series_is_no_key(read, columns):
    assert read(csv(**columns, load=NOISE)).attrs["keys"] == []


def test_a_doubtful_key_is_asked_about(read):
    content = csv(time=EVENTS, path=np.where(PICKS, "/a", "/b"), latency=NOISE + 500 * PICKS)
    with pytest.raises(InputError, match="--key 'path' if so, or --key none"):
        read(content)
    assert "key" not in read(content, keys=["none"])


def test_keys_are_neither_split_by_spelling_nor_merged_by_joining(read):
    assert set(read("k,v\nS\u00fcd,1\n Su\u0308d ,2\n", keys=["k"])["key"]) == {"Süd"}
    assert set(read("k,v\nweb one,1\nweb\xa0one,2\n", keys=["k"])["key"]) == {"web one"}
    with pytest.raises(InputError, match="both be called 'a/b/c'"):
        read("x,y,v\na/b,c,1\na,b/c,2\n", keys=["x", "y"])


def test_a_slow_pipe_reports_series_and_fields_that_show_late(trickle):
    rows = trickle(two_series("0s").sort_values("time")[:120].to_csv(index=False))
    assert "a series for each 'where'" in rows.attrs["remarks"]
    records = [
        {"time": str(time), "cpu": 1.5} | ({"errors": at} if at > 5 else {})
        for at, time in enumerate(TIMES[:9])
    ]
    content = "\n".join(map(json.dumps, records))
    assert "'errors' begin late, and are not scored" in trickle(content, values=["cpu"]).attrs["remarks"]
    assert list(trickle(content, values=["cpu", "errors"])["value1"][6:]) == [6, 7, 8]
    rows = trickle(content)
    assert rows.attrs["late"] == ["errors"] and list(rows["late0"][6:]) == [6, 7, 8]
