import json
import shutil
import zipfile

import numpy as np
import pytest

from htmdet.check.timestamps import DAY, NO_TIME
from htmdet.errors import InputError
from nab_runner import load_corpus
from nab_runner.corpus import LABELS, load_corpora
from nab_runner.scoreboard import NAB_DIGEST


def one_file(folder, text, windows=()):
    (folder / "data/c").mkdir(parents=True)
    (folder / "labels").mkdir()
    (folder / "data/c/f.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    (folder / LABELS).write_text(json.dumps({"c/f.csv": windows}))
    return folder


def test_nab_is_read_whole_and_recognised(nab):
    assert len(nab.streams) == 58
    assert sum(len(stream.values) for stream in nab.streams) == 365_558
    assert sum(len(stream.windows) for stream in nab.streams) == 116
    assert nab.digest == NAB_DIGEST


def test_rows_keep_their_order_and_an_edge_is_the_first_row_with_its_time(tmp_path):
    rows = "".join(f"2024-01-01 00:0{minute}:00,{i}\n" for i, minute in enumerate([2, 0, 1, 1, 3, 3, 2]))
    window = ["2024-01-01 00:01:00.000000", "2024-01-01T00:03:00"]
    (stream,) = load_corpus(one_file(tmp_path, "timestamp,value\n" + rows, [window])).streams
    assert stream.values.tolist() == [0, 1, 2, 3, 4, 5, 6]
    assert stream.windows == [(2, 4)]


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    text = '\ufeffvalue,note,timestamp\r\n"1.5",x,2024-01-01 00:00\r\n,,2024-01-01 00:05\r\n,,\r\n\r\n'
    (stream,) = load_corpus(one_file(tmp_path, text)).streams
    np.testing.assert_array_equal(stream.values, [1.5, np.nan])
    assert np.diff(stream.times.instant).tolist() == [300 * 10**9]


@pytest.mark.parametrize(
    ("text", "windows", "message"),
    [
        ("", [], "f.csv is not UTF-8 CSV"),
        ("timestamp,value\n", [], "f.csv has no rows"),
        ("timestamp;value\n2024-01-01;1\n", [], "does not name the columns timestamp and value"),
        ("timestamp,value\n2024-01-01,high\n", [], "'high'"),
        ("timestamp,value\n2024-01-01,1,5\n", [], "Expected 2 columns"),
        ("timestamp,value\n01/02/2024,1\n", [], "not ISO 8601"),
        ("timestamp,value\n2024-01-01,1\n,2\n", [], "no timestamp on row 2"),
        ("timestamp,value\n2024-01-01,1\n".encode("utf-16"), [], "f.csv is not UTF-8 CSV"),
        ("timestamp,value\n2024-01-01,1\n", [["2024-01-01", "2024-01-02"]], "c/f.csv: no row has"),
        ("timestamp,value\n2024-01-01,1\n", ["2024-01-01"], r"\['c/f.csv'\]\[0\] must map"),
        ("timestamp,value\n2024-01-01,1\n", [["2024-01-01"] * 2] * 2, "c/f.csv: .* overlaps"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, windows, message):
    with pytest.raises(InputError, match=message) as error:
        load_corpus(one_file(tmp_path, text, windows))
    assert "\n" not in str(error.value)


def test_a_wrong_layout_is_refused(folder):
    with pytest.raises(InputError, match="does not exist"):
        load_corpus(folder / "nowhere")
    with pytest.raises(InputError, match="is not a corpus"):
        load_corpus(folder / "data")
    (folder / "data/cpu/._a.csv").write_bytes(b"\0")
    assert len(load_corpus(folder).streams) == 3
    (folder / "data/cpu/a.csv").rename(folder / "data/cpu/z.csv")
    with pytest.raises(InputError, match=r"does not list cpu/z\.csv"):
        load_corpus(folder)
    (folder / "data/cpu/z.csv").unlink()
    with pytest.raises(InputError, match=r"lists cpu/a\.csv"):
        load_corpus(folder)
    (folder / LABELS).write_text("{")
    with pytest.raises(InputError, match="Invalid JSON"):
        load_corpus(folder)


def test_corpora_get_distinct_names(folder, corpus):
    names = [each.name for each in load_corpora([folder, corpus, folder / "data/.."])]
    assert len(set(names)) == len(names) == 2


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_zip_gives_what_its_folder_gives(folder, tmp_path, wrapped):
    zipped = shutil.make_archive(tmp_path / "z", "zip", *((tmp_path, "toy") if wrapped else (folder,)))
    with zipfile.ZipFile(zipped, "a") as archive:
        archive.writestr("__MACOSX/toy/._data", b"\0")
    assert load_corpus(zipped).digest == load_corpus(folder).digest
    assert load_corpus(zipped).name == "z"


def test_values_and_labels_in_a_folder_a_zip_or_one_file(tmp_path):
    (tmp_path / "set/more").mkdir(parents=True)
    (tmp_path / "set/a.csv").write_text("\ufeffvalue,label\r\n1,1\r\n,0\r\n3,1\r\n4,1\r\n", "utf-8")
    (tmp_path / "set/more/b.csv").write_text("timestamp,Data,Label\n2024-01-01,5,0\n2024-01-02,6,0\n")
    corpus = load_corpus(tmp_path / "set")
    timed, untimed = corpus.streams
    assert (timed.name, timed.windows, np.ptp(timed.times.instant)) == ("more/b.csv", [], DAY)
    assert (untimed.name, untimed.windows) == ("set/a.csv", [(0, 0), (2, 3)])
    np.testing.assert_array_equal(untimed.values, [1, np.nan, 3, 4])
    assert (untimed.times.instant == NO_TIME).all()
    assert load_corpus(shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")).digest == corpus.digest
    assert load_corpus(tmp_path / "set/a.csv").streams[0].windows == untimed.windows
    ranking = corpus.ranking([np.zeros(2), untimed.labels * 1.0])
    assert ranking.mean().tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "value,label\n1,2\n", "a.csv .* labels must be true or false"),
        ("a.csv", "value,label\nhigh,1\n", "a.csv .*high"),
        ("a.csv", "value,label\n1,5,0\n2,5,0\n", "a.csv .*Expected 2 columns"),
        ("a.csv", "value,label\n", "no rows of value and label"),
        ("a.csv", "x,y\n1,0\n", "no rows of value and label"),
        ("a.zip", "text", "a.zip is not a corpus .*not a zip file"),
    ],
)
def test_a_bad_file_of_labels_is_named_with_its_fault(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_corpus(tmp_path / name)
