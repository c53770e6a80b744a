"""One series, saved in many ways. Each must read as the same numbers and times, or say why not."""

import gzip
import json
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError
from htmdet.read import text as text_module

TIMES = pd.date_range("2024-01-09", periods=120, freq="90min", unit="ns")
VALUES = np.round(1000 + 900 * np.sin(np.arange(120) * 1.7), 2)
BERLIN = pd.date_range("2024-10-26 20:00", periods=120, freq="15min", tz="Europe/Berlin", unit="ns")


def lines(row="{t},{v}", head="timestamp,value\n", tail="", number=str, times=TIMES, values=VALUES):
    rows = (
        row.format(t=t, v=number(v), n=n, s=t.value // 10**9)
        for n, (t, v) in enumerate(zip(times, values, strict=True))
    )
    return head + "".join(f"{row}\n" for row in rows) + tail


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def comma(value):
    return str(value).replace(".", ",")


def assert_clean(rows, times=TIMES):
    assert len(rows.attrs["values"]) == 1
    assert list(rows["value0"]) == list(VALUES)
    if times is None:
        assert (rows["instant"] == NO_TIME).all()
    else:
        assert list(rows["instant"]) == list(times.asi8)
        assert list(rows["wall"]) == list(times.tz_localize(None).asi8)


CLEAN = lines()
TIMED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "latin-1 header": lines(head="Zeit,Temperatur °C\n").encode("latin-1"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n,\n,\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": lines("{s}   {v}", "time value\n"),
    "blanks in the time": lines("{t} {v}", ""),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": lines('"{t}", "{v}"', '"Time", "CPU, total"\n'),
    "all quoted": lines('"{t}","{v}"', '"timestamp","value"\n'),
    "trailing separator": lines("{t},{v},", "t,v\n"),
    "trailing separator in the header": lines(head="t,v,\n"),
    "sep line": lines("{t};{v}", "\ufeffsep=;\nTime;Load\n", number=comma),
    "title": lines(head="Boiler room\n\nwhen,how much\n"),
    "padded title": lines(head="Boiler room,\n,\nwhen,how much\n"),
    "title with commas": lines("{t};{v}", "Export, January, hall 2\nwann;wie viel\n"),
    "details": lines(head="Exported,2024-02-01 10:00:00\nInterval,90\nSerial,12345\n\nStamp,Load\n"),
    "dated title": lines(head="2024-02-01\nStamp,Load\n"),
    "title and no header": lines(head="Boiler room\n"),
    "comments": lines(head="# made by a logger\n# time,load\n", tail="# end\n"),
    "units": lines(head="Stamp,Load\n[UTC],[kW]\n"),
    "total": lines(tail="Total,123456.7\n"),
    "total under names": lines("web,{t},{v}", "host,t,load\n", tail="Total,,123456.7\n"),
    "names like comments": lines("#web,{t},{v}", "host,t,load\n").replace("#", "", 60),
    "line breaks in names": lines(head='"Time\n(UTC)","Load\n(kW)"\n'),
    "no-break spaces in latin-1": lines(
        "{t};{v}", "t;v\n", number=lambda v: german(v).replace(".", "\xa0")
    ).encode("cp1252"),
    "header twice": CLEAN.replace("\n2024-01-12 00", "\ntimestamp,value\n2024-01-12 00"),
    "no header": lines(head=""),
    "no header, epochs": lines("{s},{v}", ""),
    "value first": lines("{v},{t}", "b,a\n"),
    "epoch of any name": lines("{v},{s}", "b,a\n"),
    "numeric name": lines(head="time,2024\n"),
    "pandas series": lines(head=",0\n"),
    "pandas index": lines("{n},{t},{v}", ",when,load\n"),
    "r row names": lines('"{n}","{t}",{v}', '"when","load"\n').replace('"0",', '"1",'),
    "label": lines("{t},0,{v},1", "t,is_anomaly,load,Label\n"),
    "value among others": lines("{t},{n},{v},7.5", "t,other,VALUE,more\n"),
    "identifier": lines("{t},17,{v},ok", "t,sensor_id,load,status\n"),
    "two clocks": lines("{s},{t},{v}", "unix,date,load\n"),
    "notes": lines('{t},{v},"a; b, ""c""\nd"', "t,load,note\n"),
    "semicolons in notes": lines("{t},a;b;c,{v}", "t,tags,load\n"),
    "inches in notes": lines('{t},5" disk,{v}', "t,disk,load\n"),
    "decimal comma": lines("{t};{v}", "Zeit;Wert\n", number=comma),
    "decimal comma, no header": lines("{t};{v}", "", number=comma),
    "quoted decimal comma": lines('{t},"{v}"', number=comma),
    "thousands points": lines("{t:%d.%m.%Y %H:%M};{v}", "Zeit;Wert\n", number=german),
    "thousands commas": lines('{t},"{v}"', number="{:,.2f}".format),
    "thousands spaces": lines("{t};{v}", "t;v\n", number=lambda v: german(v).replace(".", "\u202f")),
    "thousands apostrophes": lines("{t};{v}", "t;v\n", number=lambda v: f"{v:,}".replace(",", "'")),
    "exponents": lines(number="{:+.6E}".format),
    "dollars": lines('{t},"${v}"', number="{:,.2f}".format),
    "euros": lines("{t};{v} €", "t;v\n", number=german),
    "percent": lines("{t},{v}%"),
    "degrees": lines("{t},{v} °C"),
    "date and clock": lines("{t:%d/%m/%Y};{t:%H:%M:%S};{v}", "Date;Time;Load\n"),
    "compact date and clock": lines("{t:%Y%m%d},{t:%H:%M},{v}", "Date,Time,Load\n"),
    "calendar columns": lines(
        "{t.year},{t.month},{t.day},{t.hour},{t.minute},{v}", "Year,Month,Day,Hour,Minute,kW\n"
    ),
    "serial days": "time,v\n"
    + "".join(f"{t.value / 864e11 + 25569:.5f},{v}\n" for t, v in zip(TIMES, VALUES, strict=True)),
    "newest first": lines(times=TIMES[::-1], values=VALUES[::-1]),
    "halves swapped": lines(times=np.roll(TIMES.astype(object), 50), values=np.roll(VALUES, 50)),
    "grafana": lines("{s}000,{v}", '"Time","{instance=""a:9100"", job=""node""}"\n'),
    "cloudwatch console": lines(
        "{t:%Y/%m/%d %H:%M:%S},{v}",
        "Id,m1\nStatusCode,Complete\nMessages,\nFull label,AWS/EC2 CPU\nLabel,CPU\n",
    ),
    "influx": lines(
        ",,0,2024-01-01T00:00:00Z,{t:%FT%TZ},{v},usage,web",
        "#group,false,false,true,false,false,true,true\n,result,table,_start,_time,_value,_field,host\n",
    ),
    "campbell logger": lines(
        '"{t}",{n},{v}',
        '"TOA5","Site","CR1000","1234"\n"TIMESTAMP","RECORD","AirT"\n"TS","RN","Deg C"\n"","","Avg"\n',
    ),
    "hobo logger": lines(
        "{n},{t:%m/%d/%y %I:%M:%S %p},{v},,",
        '"Plot Title: 1"\n"#","Date Time, GMT-05:00","Temp, °F","Coupler","End Of File"\n',
    ),
    "json lines": lines('{{"t": "{t}", "host": "a", "v": {v}}}', ""),
    "json lines, epochs": lines('{{"v":{v},"ts":{s}000}}', ""),
    "json lines, text": lines('{{"t": "{s}", "v": "{v}"}}', "// export\n"),
    "json lines, nested": lines('{{"@timestamp": "{t}", "cpu": {{"pct": {v}}}, "tags": ["a"]}}', ""),
    "json lines, dotted": lines('{{"@timestamp": "{t}", "cpu.pct": {v}}}', ""),
    "json lines, pairs": lines("[{s}, {v}]", ""),
    "json array": json.dumps([{"t": str(t), "v": v} for t, v in zip(TIMES, VALUES, strict=True)]),
    "json columns": json.dumps({"t": list(map(str, TIMES)), "v": list(VALUES)}),
    "cloudwatch statistics": json.dumps(
        {
            "Label": "CPU",
            "Datapoints": [
                {"Timestamp": str(TIMES[n]), "Average": VALUES[n], "Unit": "Percent"}
                for n in np.random.default_rng(0).permutation(120)
            ],
        },
        indent=4,
    ),
    "cloudwatch data": json.dumps(
        {
            "MetricDataResults": [
                {"Id": "m1", "Timestamps": list(map(str, TIMES[::-1])), "Values": list(VALUES[::-1])}
            ],
            "Messages": [],
        },
        indent=4,
    ),
}
TIME_FORMATS = [
    "{t:%Y-%m-%dT%H:%M:%SZ}",
    "{t:%Y-%m-%d %H:%M:%S}.000000000",
    '"{t:%Y-%m-%d %H:%M:%S},000"',
    "{t:%Y-%m-%d %H:%M:%S} UTC",
    "{t:%Y-%m-%d %H:%M:%S} +0000 UTC",
    "{t:%Y/%m/%d %H:%M}",
    "{t:%d/%m/%Y %H:%M}",
    "{t:%d-%m-%y %H:%M}",
    "{t:%y/%m/%d %H:%M}",
    "{t.month}/{t.day}/{t.year} {t.hour}:{t:%M}",
    '"{t.month}/{t.day}/{t.year}, {t:%I:%M:%S}\u202f{t:%p}"',
    "{t:%d.%m.%Y %H:%M} Uhr",
    "{t:%d-%b-%y %H:%M}",
    '"{t:%b %d, %Y @ %H:%M:%S}.000"',
    '"{t:%A, %B %d, %Y at %I:%M %p}"',
    "{t:%a %b %d %H:%M:%S UTC %Y}",
    "{t:%a %b %d %Y %H:%M:%S} GMT+0000 (Coordinated Universal Time)",
    "{t:%d/%b/%Y:%H:%M:%S} +0000",
    "{t:%Y%m%d%H%M%S}",
    "{t:%Y%m%d%H%M}",
    "{t:%Y%m%dT%H%M%SZ}",
    "{t:%Y%m%d_%H%M%S}",
    "[{t}]",
    "{t:%FT%H:%M}+00:00[Europe/London]",
    "{s}",
    "{s}.0",
    "{s}000",
    "{s}000000",
    "{s}000000000",
]
UNTIMED = {
    "one column": lines("{v}", "load\n"),
    "one column, no header": lines("{v}", ""),
    "one column under a title": lines("{v}", "My export\nvalue\n"),
    "one column, decimal commas": lines("{v}", "Wert\n", number=comma),
    "one column, thousands points": lines("{v}", "", number=german),
    "one column, thousands commas": lines('"{v}"', "load\n", number="{:,.2f}".format),
    "counter": lines("{n},{v}", "n,load\n"),
    "counter, no header": lines("{n},{v}", ""),
    "elapsed": lines("{n}.5,{v}", "Time (s),load\n"),
    "uptime": lines("1000{n:05},{v}", "millis,load\n"),
    "bare clock": lines("{t:%H:%M},{v}"),
}


@pytest.mark.parametrize("name", TIMED)
def test_shape(read, name):
    rows = read(TIMED[name])
    assert_clean(rows)
    assert not re.search(r"line \d+:", rows.attrs["remarks"])


@pytest.mark.parametrize("name", [name for name in TIMED if len(name) % 3 == 0])
def test_the_size_of_a_block_changes_nothing(read, name, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 701)
    assert_clean(read(TIMED[name]))


@pytest.mark.parametrize("form", TIME_FORMATS)
def test_time_format(read, form):
    assert_clean(read(lines(form + ",{v}", "stamped,load\n")))


@pytest.mark.parametrize("name", UNTIMED)
def test_shape_without_timestamps(read, name):
    assert_clean(read(UNTIMED[name]), times=None)


@pytest.mark.parametrize("row", ["{t},{v}", "{t:%d.%m.%Y %H:%M %z},{v}", '{{"t": "{t}", "v": {v}}}'])
@pytest.mark.parametrize("way", [1, -1])
def test_offsets_that_change(read, row, way):
    assert_clean(read(lines(row, "", times=BERLIN[::way], values=VALUES[::way])), BERLIN)


@pytest.mark.parametrize("way", [1, -1])
def test_a_local_clock_that_is_put_back_is_not_sorted(read, way):
    local = BERLIN.tz_localize(None)
    assert_clean(read(lines(times=local[::way], values=VALUES[::way])), local)


def test_midnight_without_its_clock(read):
    assert_clean(read(lines("{t:%m/%d/%Y %H:%M},{v}").replace(" 00:00", "")))


def test_compressed(read):
    assert_clean(read(gzip.compress(CLEAN.encode()), "data.csv.gz"))


def test_nanosecond_epochs_are_exact(read):
    assert_clean(read(lines("{s}000000001,{v}")), TIMES + pd.Timedelta(1))


@pytest.mark.parametrize(
    ("times", "values", "expected"),
    [
        (pa.array(TIMES).cast(pa.timestamp("ms")), pa.array(VALUES), TIMES),
        (pa.array(BERLIN), pa.array([Decimal(str(v)) for v in VALUES]), BERLIN),
        (pa.array(list(map(str, BERLIN)), pa.large_string()), pa.array(list(map(str, VALUES))), BERLIN),
        (pa.array(list(map(str, TIMES))).dictionary_encode(), pa.array([{"mean": v} for v in VALUES]), TIMES),
        (pa.array(TIMES.asi8), pa.array(VALUES), TIMES),
        (pa.array(TIMES.asi8 / 1e9), pa.array(VALUES), TIMES),
    ],
)
def test_parquet(read, times, values, expected):
    file = pa.BufferOutputStream()
    extras = {"ok": [True] * 120, "tags": [["a"]] * 120, "raw": [b"\xff"] * 120, "none": pa.nulls(120)}
    parquet.write_table(pa.table({"a": times, "b": values, **extras}), file, row_group_size=50)
    assert_clean(read(file.getvalue().to_pybytes(), "no extension"), expected)


def test_parquet_from_pandas(read):
    frame = pd.DataFrame({"load": VALUES}, index=BERLIN)
    assert_clean(read(frame.to_parquet()), BERLIN)
    assert_clean(read(frame.set_axis(TIMES.to_period("min")).to_parquet()))
    narrow = frame.astype("float32")
    assert list(read(narrow.to_parquet())["value0"]) == list(narrow["load"].astype(float))


EARLY = pd.date_range("2024-02-01", periods=120, freq="h", unit="ns")


def test_day_and_month_in_doubt(read):
    content = lines("{t:%d/%m/%Y %H:%M},{v}", times=EARLY)
    with pytest.raises(InputError, match=r"'01/02/2024 00:00'.*--day-first or --month-first"):
        read(content)
    assert_clean(read(content, date_order="dmy"), EARLY)
    assert_clean(read(lines("{t:%m/%d/%Y %H:%M},{v}", times=EARLY), date_order="mdy"), EARLY)
    assert_clean(read(content.replace("/", ".")), EARLY)


def test_days_first_in_some_rows_only(read):
    with pytest.raises(InputError, match="--day-first"):
        read("t,v\n13/01/2024,1\n01/14/2024,2\n")


def test_time_format_option(read):
    content = lines("{t:%Y day %j %Hh%M},{v}")
    with pytest.raises(InputError, match="--time-format"):
        read(content)
    assert_clean(read(content, time_format="%Y day %j %Hh%M"))
    assert_clean(read(content, time=["none"]), None)
    assert_clean(read(lines("{t:%Y %j %H%M %z},{v}", times=BERLIN), time_format="%Y %j %H%M %z"), BERLIN)
    assert list(read("t,v\n0,1\n1.5,2\n", time_format="s")["instant"]) == [0, 1_500_000_000]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1.234", "5"], [1.234, 5]),
        (",", ['"1,234"', "987"], [1234, 987]),
        (";", ["1,234", "5,678"], [1.234, 5.678]),
        (";", ["1.234", "5.670"], [1.234, 5.67]),
        (";", ["987", "1.230"], [987, 1230]),
        (";", ["1.234"] * 60 + ["1.234,5"], [1234] * 60 + [1234.5]),
        ("\t", ["7"] * 300 + ["1,5"], [7] * 300 + [1.5]),
        (",", ['"12,34,567.5"', "(12)", "\u22123", "-$4", ".5"], [1234567.5, -12, -3, -4, 0.5]),
        (",", ["980 ms", "1.2 s", "500 µs", "2 min", "0"], [980, 1200, 0.5, 120_000, 0]),
        (",", ["512 B", "1.5 KiB", "2 MB"], [512, 1536, 2e6]),
        (",", ["950", "1.5 K", "2 Mil"], [950, 1500, 2e6]),
        (",", ["950 req/s", "1.5K req/s"], [950, 1500]),
        (",", ["1e308", "5e-324", "-0"], [1e308, 5e-324, 0]),
        (",", ["true", "FALSE"], [1, 0]),
        (",", ["1", "", "NaN", "null", "n/a", "#N/A", "-", "inf", "1e999"], [1] + [np.nan] * 8),
    ],
)
def test_numbers(read, separator, cells, expected, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 500)
    rows = read(
        "".join(f"{row}\n" for row in [f"t{separator}v", *(f"2024-01-01{separator}{cell}" for cell in cells)])
    )
    np.testing.assert_array_equal(rows["value0"], expected)
    assert not re.search(r"line \d+:", rows.attrs["remarks"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("time,value\n", "no rows"),
        ("t;v\n2024-01-01;987\n2024-01-02;1.234\n", "--decimal"),
        ("t\tv\n2024-01-01\t1,234\n2024-01-02\t5,678\n", "--decimal"),
        ("12,5\n17,25\n11,75\n", "--decimal"),
        (lines(number=comma), "2 names but line 2 has 3 cells"),
        (lines("{t},up", "t,state\n"), "no column holds numbers"),
        (lines("{t},up,{v}", "t,value,other\n"), "'value' holds no numbers"),
        (lines("{t},1", "t,label\n"), "looks like a label"),
        (lines("{t:%d.%m.%Y %H.%M.%S},{v}", "stamped,v\n"), "--time-format"),
        (lines("{t.year}年{t.month}月{t.day}日 {t:%H:%M},{v}", "stamped,v\n"), "--time-format"),
        ("wann,v\n13. März 2024 10:00,1\n", "--time-format"),
        ("name,2024-01-01,2024-01-02,2024-01-03\ncpu,1,2,3\nram,4,5,6\n", "transpose"),
        (b"PK\x03\x04....", "save the table as CSV"),
        (b"PAR1 and no more", "damaged Parquet"),
        (bytes(range(256)) * 9, "not UTF-8 text"),
        ('[{"t": 1', "valid JSON"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("at", [1, 2, 60, 120])
@pytest.mark.parametrize(
    ("bad", "usable"),
    [
        ("{t},about 12", True),
        ("{t},#DIV/0!", True),
        ("{t}", True),
        ("{t},1,234.5", False),
        ('{t},"12', False),
        ("soon,12", False),
        ("2024-02-30 00:00,12", False),
    ],
)
def test_a_bad_line_is_named_and_keeps_its_place(read, bad, usable, at):
    content = CLEAN.splitlines()
    content[at] = bad.format(t=TIMES[at - 1])
    rows = read("\n".join(content))
    assert f"line {at + 1}: " in rows.attrs["remarks"]
    assert list(rows["value0"].drop(at - 1)) == list(np.delete(VALUES, at - 1))
    assert rows["usable"][at - 1] == usable
    assert not usable or np.isnan(rows["value0"][at - 1])


def test_an_empty_quoted_cell_is_a_missing_value_but_a_blank_line_is_nothing(read):
    np.testing.assert_array_equal(read('v\n""\n1\n\n""\n2\n')["value0"], [np.nan, 1, np.nan, 2])


def test_a_wide_file_gives_every_reading(read):
    content = lines("{n},{t},{v},on,{v},0,{v}", "id,time,response_time,mode,T,anomaly,late\n")
    assert read(content).attrs["values"] == ["response_time", "T", "late"]
    assert read(content, values=["ANOMALY"]).attrs["values"] == ["anomaly"]
    with pytest.raises(InputError, match="no column 'nope'; it has 'id', 'time'"):
        read(content, values=["nope"])


def test_a_column_that_starts_late_is_still_scored(read, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 500)
    content = lines("{t},{v},", "t,early,late\n") + "2024-03-01,1,2\n"
    assert read(content).attrs["values"] == ["early", "late"]


def test_large_readings_are_not_taken_for_epochs(read):
    rows = read(lines("{v},{v}", "used,free\n", number=lambda v: int(1.5e9 + v * 1e5)))
    assert rows.attrs["values"] == ["used", "free"]


@pytest.mark.parametrize("interleaved", [True, False])
def test_several_series_in_one_file_are_not_mixed(read, interleaved):
    a, b = (lines(f"{{t}},{name},ok,{{v}}", "").splitlines() for name in "ab")
    body = [line for pair in zip(a, b, strict=True) for line in pair] if interleaved else a + b
    rows = read("\n".join(["t,where,status,load", *body]))
    assert "for each 'where'" in rows.attrs["remarks"]
    assert list(rows["value0"][rows["key"] == "b"]) == list(VALUES)


@pytest.mark.parametrize("head", ["", "time,value\n", "a,b\n"])
@pytest.mark.parametrize("first", ["{s}", "{t}", "{n}", "{t:%Y%m%d%H%M}"])
def test_whole_numbers_after_a_comma_are_not_decimals(read, head, first):
    rows = read(lines(first + ",{v}", head, number=int))
    assert list(rows["value0"]) == list(VALUES.astype(int))
    assert len(rows.attrs["values"]) == 1


def test_series_with_their_own_times_one_under_another(read):
    later = lines("b,{t},{v}", "", times=TIMES + pd.Timedelta("1s"))
    rows = read(lines("a,{t},{v}", "entity_id,last_changed,state\n") + later)
    assert list(rows["key"]) == ["a"] * 120 + ["b"] * 120


def test_a_date_and_an_hour(read):
    hours = pd.date_range("2024-01-01", periods=120, freq="h", unit="ns")
    assert_clean(read(lines("{t:%F},{t.hour},{v}", "Date,Hour,Load\n", times=hours)), hours)


@pytest.mark.parametrize("first", ["about 12", "#DIV/0!", "NaN"])
def test_a_bad_first_value_is_not_a_header(read, first):
    rows = read(lines("{v}", f"load\n{first}\n"))
    assert (rows.attrs["values"], len(rows)) == (["load"], 121)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "crlf",
            "tabs",
            "blanks",
            "blank lines",
            "title",
            "units",
            "no header",
            "no header, epochs",
            "label",
        ),
        *("decimal comma", "dollars", "grafana", "pandas index", "json lines, nested", "cloudwatch data"),
    ],
)
def test_shape_in_a_slow_pipe(trickle, name):
    assert_clean(trickle(TIMED[name]))


@pytest.mark.parametrize("bad", ["garbage", "soon,12", "2024-01-01,oops", "1,2,3,4", '"open,1'])
def test_a_pipe_outlives_a_bad_first_line(trickle, bad):
    rows = trickle(lines(head=f"time,load\n{bad}\n"))
    assert "line 2" in rows.attrs["remarks"]
    assert_clean(rows[-120:])


def test_a_pipe_cannot_wait_to_learn_which_is_the_day(trickle):
    with pytest.raises(InputError, match="--day-first"):
        trickle(lines("{t:%d/%m/%Y %H:%M},{v}"))


@pytest.mark.parametrize(
    ("content", "bad"),
    [
        (CLEAN, "4-01-13 07:30:00,214.41"),
        (TIMED["compact date and clock"], "20240116+"),
        (TIMED["trailing separator"], "2024-,1-16 10:30:00,1850.64,"),
        (TIMED["json lines, epochs"], '{"v":1850.64,"ts":17054'),
        (UNTIMED["counter"], "7,oops"),
    ],
    ids=lambda each: each[:12],
)
def test_one_bad_line_does_not_change_how_the_others_are_read(read, content, bad):
    rows = read(content + bad)
    assert_clean(rows[:120], None if content.startswith("n,") else TIMES)
    assert "line 12" in rows.attrs["remarks"]


@pytest.mark.parametrize("form", ["%y/%m/%d", "%d/%m/%y", "%m/%d/%y"])
@pytest.mark.parametrize("step", ["1D", "7D", "20min"])
def test_two_digit_years(read, form, step, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 500)
    times = pd.date_range("2011-12-13", periods=120, freq=step, unit="ns")
    assert_clean(read(lines(f"{{t:{form} %H:%M}},{{v}}", times=times)), times)


def test_the_first_of_each_month_is_in_doubt(read):
    with pytest.raises(InputError, match="--day-first"):
        read(lines("{t:%d/%m/%y},{v}", times=pd.date_range("2011-01", periods=120, freq="MS", unit="ns")))
