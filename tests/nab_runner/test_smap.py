import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pooch
import pytest

from htmdet.errors import InputError
from nab_runner.smap import benchmark, data

LABELS = """chan_id,spacecraft,anomaly_sequences
A-10,SMAP,"[[500, 560]]"
A-2,SMAP,"[[500, 560], [800, 810]]"
M-1,MSL,"[[500, 560]]"
A-2,SMAP,"[[490, 570]]"
"""


@pytest.fixture(autouse=True)
def no_real_download(monkeypatch):
    monkeypatch.setenv("HTMDET_SMAP_URL", "unset://")


@pytest.fixture
def toy(tmp_path):
    """Level telemetry that steps at the seam and jumps at test row 510, and a flag that rises at row 650."""
    folder = tmp_path / "smap"
    rows = np.arange(900)
    for part, columns in (("train", [0 * rows, 0 * rows]), ("test", [1 + 9.0 * (rows == 510), rows > 650])):
        (folder / part).mkdir(parents=True)
        for name in ("A-2", "A-10", "M-1"):
            np.save(folder / part / name, np.column_stack(columns))
    (folder / data.LABELS).write_text(LABELS)
    return folder


def test_a_folder_and_an_archive_give_the_counts_on_paper(toy, command, tmp_path):
    archive = shutil.make_archive(tmp_path / "copy", "zip", tmp_path, "smap")
    code, out = command("smap", "--data", toy, "--json")
    assert (code, out) == command("smap", "--data", archive, "--json")
    found = json.loads(out)
    assert [found["SMAP"][name] for name in ("tp", "fp", "fn", "event_f1")] == [3, 0, 1, 6 / 7]
    assert found["MSL"]["event_f1"] == 1
    rows = found["SMAP"]["rows"]
    assert rows["all columns scored, live alarms"]["fp"] == 3
    assert rows["flags as context, live alarms"]["fp"] == 0
    assert rows["always"]["flagged_share"] == 1


def test_the_table_has_floors_and_published_figures(toy, command):
    out = command("smap", "--data", toy, "--only", "telemetry")[1]
    assert all(words in out for words in ("random", "always", "telemanom", "0.867", "MSL"))


def test_labels_cannot_move_alarms(toy):
    channel = data.load_channels(toy)[0]
    parts = [
        benchmark.score_channel(each, benchmark.SETUPS["context"])
        for each in (channel, channel._replace(events=np.array([[0, 5]])))
    ]
    for method in benchmark.METHODS.values():
        first, second = benchmark.flag(parts, method)
        assert first.alarms.any() and np.array_equal(first.alarms, second.alarms)


def test_a_channel_listed_twice_comes_twice(toy):
    channels = data.load_channels(toy)
    assert [channel.name for channel in channels] == ["A-2", "A-2", "A-10", "M-1"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda toy: (toy / "test/A-2.npy").unlink(), "A-2.npy is missing"),
        (lambda toy: (toy / "test/A-2.npy").write_bytes(b"\x93NUMPY"), "cannot read"),
        (lambda toy: np.save(toy / "test/A-2", np.array([{}])), "cannot read"),
        (lambda toy: np.save(toy / "test/A-2", np.zeros(900)), "rows and columns"),
        (lambda toy: np.save(toy / "test/A-2", np.zeros((900, 3))), "differ in their columns"),
        (lambda toy: np.save(toy / "test/A-2", np.zeros((90, 2))), "outside its 90 test rows"),
        (lambda toy: (toy / data.LABELS).write_text("a,b\n1,2\n"), "cannot read"),
        (lambda toy: shutil.rmtree(toy / "train"), "holds no train"),
    ],
)
def test_damaged_data_is_named(toy, command, damage, message):
    damage(toy)
    assert message in command("smap", "--data", toy)[0]


def test_a_file_that_is_no_archive(toy, command):
    assert "not a zip file" in command("smap", "--data", toy / data.LABELS)[0]


def test_the_download_is_checked_and_kept(toy, tmp_path, monkeypatch):
    pooch.make_registry(toy, tmp_path / "checksums.txt")
    monkeypatch.setattr(data, "CHECKSUMS", tmp_path / "checksums.txt")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=toy)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HTMDET_SMAP_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            (toy / data.LABELS).write_text("changed")
            with pytest.raises(InputError, match="does not match its checksum"):
                data.load_channels()
            (toy / data.LABELS).write_text(LABELS)
            assert len(data.load_channels()) == 4
        finally:
            server.shutdown()
    monkeypatch.setenv("HTMDET_SMAP_URL", "unset://")
    assert len(data.load_channels()) == 4


def test_the_real_labels_count_as_published(data_dir):
    channels = data.load_channels(data_dir / "smap-msl.zip")
    for spacecraft, names, events in (("SMAP", 54, 69), ("MSL", 27, 36)):
        own = [channel for channel in channels if channel.spacecraft == spacecraft]
        assert (len({channel.name for channel in own}), sum(len(channel.events) for channel in own)) == (
            names,
            events,
        )
