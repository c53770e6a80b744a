"""Encodings, workbooks, documents of several series, line protocol and the limits."""

import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from htmdet.errors import InputError
from htmdet.read import spool, text
from htmdet.read.line_protocol import split_key

TIMES = pd.date_range("2024-05-01", periods=30, freq="6h", unit="ns")
FRAME = pd.DataFrame({"time": TIMES, "site": [7, 8] * 15, "load": np.arange(30) * 1.001})
EPOCHS = (TIMES.asi8 // 10**9).tolist()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_accents_survive(read, monkeypatch, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    rows = read("site,v\nSüd,992 µs\nSäd,1 ms\n€,2 ms\n".encode(encoding), keys=["site"])
    assert list(rows["key"]) == ["Süd", "Säd", "€"] and list(rows["value0"]) == [0.992, 1, 2]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("755m 1 2.5", [755, 1000, 2500]),
        ("755M 4.0G", [755e6, 4e9]),
        ("512Mi 1Gi", [2**29, 2**30]),
        ("3 \uff11\uff12 4", [3, 12, 4]),
        ("3m² 4m²", [3, 4]),
    ],
)
def test_bare_prefixes_and_wide_digits(read, cells, expected):
    assert list(read("\n".join(["v", *cells.split()]))["value0"]) == expected


def test_names_of_zones_are_offsets(read):
    rows = read("t,v\n2024-11-03 01:30:00 PDT,1\n2024-11-03 01:30:00 PST,2\n2024-11-03 11:00:00 CET,3\n")
    assert list(pd.to_datetime(rows["instant"]).dt.strftime("%H:%M")) == ["08:30", "09:30", "10:00"]


@pytest.mark.parametrize("year", [9999, 1600, 2300])
def test_a_year_out_of_range_is_a_bad_line(read, year):
    rows = read(FRAME.to_csv(index=False) + f"{year}-12-31 23:59:59,7,1\n")
    assert "line 32" in rows.attrs["remarks"] and not rows["usable"].iloc[-1]


def test_sar(read):
    rows = read(
        "Linux (h) \t03/12/2024\n\n05:55:00 PM CPU %user %nice %idle\n"
        "06:00:00 PM all 1.0 0.0 9.0\n06:05:00 PM all 2.0 0.0 8.0\nAverage: all 1.5 0.0 8.5\n"
    )
    assert rows.attrs["values"] == ["%user", "%nice", "%idle"]
    assert list(rows["axis"]) == ["06:00:00PM", "06:05:00PM"]


@pytest.mark.parametrize(
    ("end", "cut"), [("1,5", 11), ("1,5.2", 11), ("1,5.25", None), ("1,5\n", None), ("# x", None)]
)
def test_a_last_line_that_may_be_half_written(read, end, cut):
    assert read("a,v\n" + "7,1.25\n3,2.50\n" * 5 + end, values=["v"]).attrs["cut"] == cut


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO(), engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def test_a_workbook(read):
    notes = pd.DataFrame({"note": ["Exported in", 2024]})
    rows = read(workbook(notes=notes, data=FRAME, blank=pd.DataFrame()), keys=["site"])
    assert list(rows["instant"]) == list(TIMES.asi8) and set(rows["key"]) == {"7", "8"}
    np.testing.assert_allclose(rows["value0"], FRAME["load"], rtol=1e-15)
    both = workbook(a=FRAME, b=FRAME[:20])
    with pytest.raises(InputError, match="'a', 'b' with --sheet"):
        read(both)
    assert len(read(both, sheet="b")) == 20


def prometheus(*hosts):
    series = [
        {"metric": {"job": "j", "host": host}, "values": [[t, str(at)] for t in EPOCHS]}
        for at, host in enumerate(hosts)
    ]
    return {"status": "success", "data": {"resultType": "matrix", "result": series}}


@pytest.mark.parametrize(
    "document",
    [
        prometheus("a", "b"),
        {
            "Results": [{"Id": n, "Timestamps": EPOCHS, "Values": [at] * 30} for at, n in enumerate("ab")],
            "Messages": [],
        },
        {name: [{"t": t, "v": at} for t in EPOCHS] for at, name in enumerate("ab")},
    ],
)
def test_a_document_of_several_series(read, trickle, document):
    rows = read(json.dumps(document))
    assert rows.equals(trickle(json.dumps(document)))
    assert list(rows["key"]) == ["a"] * 30 + ["b"] * 30
    assert list(rows["value0"]) == [0] * 30 + [1] * 30 and list(rows["instant"]) == [*TIMES.asi8] * 2


def test_a_document_of_one_series_has_no_key(read):
    assert "key" not in read(json.dumps(prometheus("a")))


@pytest.mark.parametrize("count", [1, 30])
def test_lists_inside_records_are_not_series(read, count):
    records = [{"t": t, "v": 1.5, "tags": ["a"], "parts": [{"n": "a", "q": 2}]} for t in EPOCHS[:count]]
    rows = read(json.dumps(records if count > 1 else records[0]))
    assert list(rows["value0"]) == [1.5] * count and "key" not in rows


def test_an_epoch_that_restarts_at_zero_is_scored_where_it_stands(read):
    stamps = [1000 * t for t in [*EPOCHS[:15], 0, 300, 600, *EPOCHS[15:]]]
    rows = read("time,v\n" + "".join(f"{t},1\n" for t in stamps))
    assert list(rows["instant"] // 10**6) == stamps and rows["usable"].all()


def test_line_protocol(read, trickle):
    now = TIMES.asi8[0] + 1
    lines = [
        rf'c\ pu,z=1,host=a\,b idle=1.5,up=true,note="x y" {now}',
        f'log message="only text" {now}',
        "broken",
        f"mem used=3i {now}",
    ]
    for reader in (read, trickle):
        rows = reader("\n".join(lines) + "\n")
        assert list(rows["raw"].dropna()) == lines
        assert (
            "line 3: it is not line protocol" in rows.attrs["remarks"]
            and "line 2" not in rows.attrs["remarks"]
        )
        rows = rows[rows["usable"]]
        tags = {"host": "a,b", "z": "1"}
        assert list(map(split_key, rows["key"])) == [
            ("c pu", tags, "idle"),
            ("c pu", tags, "up"),
            ("mem", {}, "used"),
        ]
        assert list(rows["value0"]) == [1.5, 1, 3] and set(rows["instant"]) == {now}


@pytest.mark.parametrize("first", ['log message="x" 1', "cpu a=1,,", "broken"])
def test_a_first_line_with_no_number_costs_a_pipe_nothing(trickle, first):
    rows = trickle(f"{first}\nmem used=3i {TIMES.asi8[0]}\n")
    assert (rows["key"][1], rows["instant"][1], rows["value0"][1]) == ("mem used", TIMES.asi8[0], 3)


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a", lambda: "1.5," * 1_000_000 + "\n", "line 1 is over 1 MB"),
        ("a.gz", lambda: gzip.compress(b"v\n1\n" + b"1" * 9_000_000), "line 3 is over 1 MB"),
        ("a.gz", lambda: gzip.compress((b"1," + b"x" * 9999 + b"\n") * 4000), "500 times"),
        ("a", lambda: zipped(b" " * 40_000_000), "500 times"),
        ("a", lambda: "1.5," * 30_000 + "\n", "over 20,000 columns"),
        ("a", lambda: json.dumps({f"c{at}": 1 for at in range(30_000)}), "over 20,000 columns"),
        ("a", lambda: ",".join(map(str, np.arange(300) / 4)), "along a row"),
    ],
)
def test_limits(read, name, make, cause):
    with pytest.raises(InputError, match=cause):
        read(make(), name)


def test_running_out_of_disk_is_named(read, monkeypatch):
    monkeypatch.setattr(spool.tempfile, "TemporaryFile", lambda: open("/dev/full", "r+b"))  # noqa: SIM115
    with pytest.raises(OSError, match=r"No space left.*TMPDIR"):
        read(FRAME.to_csv())


@pytest.mark.parametrize("ending", [",}", ", }", "},", ",} , ", ', "tags": [1, 2,],}'])
def test_a_trailing_comma_loses_no_json_line_and_changes_no_text(read, ending):
    host = r"a,} \",]"
    lines = [f'{{"host": "{host}", "value": {row}{ending if row % 2 else "}"}\n' for row in range(6)]
    rows = read("".join(lines), "data.jsonl", keys=("host",), values=("value",))
    clean = "".join(f'{{"host": "{host}", "value": {row}}}\n' for row in range(6))
    assert rows.equals(read(clean, "data.jsonl", keys=("host",), values=("value",)))
