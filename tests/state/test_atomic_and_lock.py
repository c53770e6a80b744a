import errno
import fcntl
import io
import os
import random
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from htmdet.errors import StateError
from htmdet.state import Saveable, Snapshot, atomic
from htmdet.state.atomic import replacing
from htmdet.state.lock import owning

SAVES_FOR_EVER = """
import itertools, sys
import numpy as np
from htmdet.state import Saveable, Snapshot
from htmdet.state.lock import owning

class Writer(Saveable):
    kind, restore = "Generations", None
    def snapshot(self):
        return Snapshot({}, {}, [Snapshot({"generation": generation}, {"noise": noise})] * 20)

noise = np.random.default_rng(0).random(10_000)
with owning(sys.argv[1]):
    for generation in itertools.count():
        Writer().save(sys.argv[1])
        if generation == 0:
            print("saved", flush=True)
"""


class Generations(Saveable):
    kind = "Generations"

    def snapshot(self):
        return Snapshot({}, {})

    @classmethod
    def restore(cls, snapshot):
        return [part.meta["generation"] for part in snapshot.parts]


@contextmanager
def writer_until_killed(path):
    with subprocess.Popen([sys.executable, "-c", SAVES_FOR_EVER, path], stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline().strip() == b"saved"
            yield
        finally:
            writer.kill()


def test_a_kill_leaves_a_whole_state_and_the_next_owner_tidies_up(tmp_path):
    path, delays, killed_mid_write = tmp_path / "[a].htm", random.Random(0), 0
    for _ in range(40):
        with writer_until_killed(path):
            time.sleep(delays.uniform(0, 0.05))
        generations = Generations.load(path)
        assert generations == generations[:1] * 20 != []
        killed_mid_write += any(tmp_path.glob("*.tmp"))
        if killed_mid_write == 5:
            break
    assert killed_mid_write == 5
    with owning(path):
        assert not any(tmp_path.glob("*.tmp"))


def test_a_second_process_can_read_but_neither_own_nor_save(tmp_path):
    path, link = tmp_path / "state", tmp_path / "link"
    link.symlink_to(path)
    with writer_until_killed(path):
        for name in path, link:
            with pytest.raises(StateError, match="in use by another process"), owning(name):
                pass
            with pytest.raises(StateError, match="in use by another process"):
                Generations().save(name)
        assert len(Generations.load(path)) == 20
    Generations().save(path)
    assert Generations.load(path) == []


def test_a_plain_save_leaves_one_file(tmp_path):
    Generations().save(tmp_path / "state")
    assert os.listdir(tmp_path) == ["state"]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_file(tmp_path, failure):
    (tmp_path / "out").write_text("old")
    with pytest.raises(type(failure)), replacing(tmp_path / "out") as file:
        file.write(b"half")
        raise failure
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_a_link_and_its_private_mode_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as file, io.TextIOWrapper(file) as text:
        text.write("new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(tmp_path / "pipe") as file:
            file.write(b"rows")
        assert reader.read() == b"rows"


def test_errors_name_the_file_that_was_asked_for(tmp_path):
    path = tmp_path / "absent" / "state"
    with pytest.raises(FileNotFoundError, match=r"absent/state'$"):
        Generations().save(path)
    with pytest.raises(StateError, match="folder does not exist"), owning(path):
        pass


def test_a_loop_of_links_or_a_folder_is_refused_and_nothing_is_left(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "folder").mkdir()
    for enter in (replacing, owning):
        with pytest.raises(OSError, match="symbolic links"), enter(tmp_path / "loop"):
            pass
    with pytest.raises(StateError, match="not a regular file"), owning(tmp_path / "folder"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "loop"]


def test_threads_take_turns_at_a_file_that_has_had_an_owner(tmp_path):
    with owning(tmp_path / "state"):
        pass
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Generations().save, [tmp_path / "state"] * 100))
    assert Generations.load(tmp_path / "state") == []


@pytest.fixture
def windows(monkeypatch):
    """`os.replace` as on Windows: refused once for each item of the list."""
    refusals, replace = [], os.replace

    def unless_open(draft, target):
        if refusals:
            raise PermissionError(errno.EACCES, refusals.pop(), str(draft))
        replace(draft, target)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "replace", unless_open)
    return refusals


def test_on_windows_a_save_waits_for_a_reader(tmp_path, windows):
    windows += ["Access is denied"] * 3
    Generations().save(tmp_path / "state")
    assert Generations.load(tmp_path / "state") == windows == []


def test_on_windows_a_reader_that_stays_is_named_and_the_old_file_kept(tmp_path, windows, monkeypatch):
    windows += ["Access is denied"] * 1000
    monkeypatch.setattr(atomic, "READER_PATIENCE", 0.05)
    (tmp_path / "state").write_text("old")
    with pytest.raises(PermissionError, match=r"Another program keeps it open: .*/state'$"):
        Generations().save(tmp_path / "state")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"state": "old"}


def test_on_macos_the_drive_is_flushed_before_the_rename_and_after(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, code: calls.append((code, (tmp_path / "state").exists())))
    Generations().save(tmp_path / "state")
    assert calls == [(51, False), (51, True)]
